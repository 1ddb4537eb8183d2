"""What a study found: the `Results` of each bandit at each swept value."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import isclose
from os import PathLike
from typing import Any, NamedTuple

lazy import polars
lazy import polars as pl
lazy from matplotlib.axes import Axes

from manchot.errors import BadValueError
from manchot.report.formats import count, json_text
from manchot.report.table import Table, Tabular
from manchot.simulation.archive import Arrays, pack, unpack, write_archive
from manchot.simulation.results import Results
from manchot.simulation.study.summary import comparison_table, study_tables
lazy from manchot.files.write import write_table


class Case(NamedTuple):
    """A bandit's name, "" if it is alone, and the swept value, None if there is no sweep."""

    bandit: str
    value: Any

    @property
    def value_text(self) -> str:
        if isinstance(self.value, int):
            return count(self.value)
        return f"{self.value:.12g}" if isinstance(self.value, float) else str(self.value)

    def is_about(self, other: Case) -> bool:
        """Equal but for rounding: NumPy's ranges hold 0.30000000000000004 for 0.3."""
        if isinstance(self.value, float) and isinstance(other.value, float):
            return self.bandit == other.bandit and isclose(self.value, other.value, rel_tol=1e-12)
        return self == other

    def text(self, swept: str) -> str:
        """`easy, gap = 0.1`."""
        return ", ".join(filter(None, [self.bandit, swept and f"{swept} = {self.value_text}"]))


class NoSuchCaseError(BadValueError, KeyError):
    """A study was asked for a bandit or a value that it does not have."""

    __str__ = BadValueError.__str__


@dataclass(repr=False, eq=False)
class StudyResults(Tabular):
    """`Results` by bandit name, by swept value, or by both: `["easy"]`, `[0.1]`, `["easy", 0.1]`."""

    title: str
    swept: str
    """The name of what was swept, or ""."""
    cases: dict[Case, Results]
    command: str = ""
    """The command line that made these results, if one did."""

    def __getitem__(self, key: Any) -> Results:
        alone = Case(self.bandits[0], key) if self.swept and len(self.bandits) == 1 else Case(key, None)
        wanted = Case(*key) if isinstance(key, tuple) and len(key) == 2 else alone
        for case in (wanted, *self.cases):
            if case in self.cases and case.is_about(wanted):
                return self.cases[case]
        parts = [f"a bandit among {self.bandits}"] * (len(self.bandits) > 1)
        parts += [f"a value among {self.values}"] * bool(self.swept)
        raise NoSuchCaseError(f"The study has no {key!r}. Give {', then '.join(parts)}.")

    def __iter__(self) -> Iterator[Results]:
        return iter(self.cases.values())

    def __len__(self) -> int:
        return len(self.cases)

    @property
    def bandits(self) -> list[str]:
        """The bandits' names."""
        return list(dict.fromkeys(case.bandit for case in self.cases))

    @property
    def values(self) -> list[Any]:
        """The swept values."""
        return list(dict.fromkeys(case.value for case in self.cases)) if self.swept else []

    @property
    def runs(self) -> int:
        """How many runs each policy played in each case."""
        return next(iter(self)).runs

    @property
    def seed(self) -> int:
        """The seed that all cases share."""
        return next(iter(self)).seed

    def along(self, bandit: str) -> dict[Case, Results]:
        """The cases of one bandit."""
        return {case: results for case, results in self.cases.items() if case.bandit == bandit}

    def tables(self) -> list[Table]:
        return study_tables(self)

    def comparison(self) -> Table:
        """The paired differences between policies, case by case."""
        return comparison_table(self)

    def plot(self, kind: str | Axes = "regret", ax: Axes | None = None, **options: Any) -> Axes:
        """A panel for each bandit, of which the first is returned. The arguments are those of `Results.plot`.

        In a sweep, "regret" is the final regret against the swept value; other kinds draw each case.
        """
        from manchot.simulation.study.drawing import draw_study

        kind, ax = (kind, ax) if isinstance(kind, str) else ("regret", kind)
        return draw_study(self, kind, ax, **options)

    def to_frame(self, rows: str = "policies") -> polars.DataFrame:
        """The frames of `Results.to_frame`, one under the other, after the bandit and the swept value."""
        parts = []
        for case, results in self.cases.items():
            frame = results.to_frame(rows)
            keys = {"bandit": case.bandit} if case.bandit else {}
            if self.swept:
                is_taken = self.swept in [*frame.columns, "bandit"] and self.swept != "horizon"
                keys["swept_" * is_taken + self.swept] = case.value
            leading = (
                pl.Series([value]).new_from_index(0, len(frame)).alias(key) for key, value in keys.items()
            )
            parts.append(frame.select(*leading, pl.exclude(list(keys))))
        return pl.concat(parts, how="vertical_relaxed")

    def to_csv(self, path: str | PathLike[str], rows: str = "policies", *, french: bool = False) -> None:
        """Write `to_frame(rows)`, for a French spreadsheet if asked."""
        write_table(self.to_frame(rows), path, french=french)

    def to_dict(self) -> dict[str, Any]:
        """The settings, and under "cases" each `Results.to_dict` with its bandit and swept value."""
        cases = [case._asdict() | results.to_dict() for case, results in self.cases.items()]
        return {
            "title": self.title,
            "runs": self.runs,
            "seed": self.seed,
            "sweep": self.swept or None,
            "cases": cases,
        }

    def to_json(self) -> str:
        """`to_dict` as strict JSON."""
        return json_text(self.to_dict())

    def report(self, path: str | PathLike[str]) -> None:
        """Write one self-contained HTML page: tables, plots, settings, formulas and how to reproduce it."""
        from manchot.simulation.study.page import study_page

        study_page(self).save(path)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one .npz file, which `load` opens without the policies' code."""
        cases = []
        arrays: dict[str, Any] = {}
        for place, (case, results) in enumerate(self.cases.items()):
            settings, own = pack(results, f"case{place}.")
            cases.append(case._asdict() | {"results": settings})
            arrays |= own
        about = {"title": self.title, "sweep": self.swept, "command": self.command}
        write_archive(path, about | {"cases": cases}, arrays)


def unpack_study(settings: dict[str, Any], arrays: Arrays) -> StudyResults:
    """The inverse of `StudyResults.save`."""
    cases = {
        Case(str(case["bandit"]), case["value"]): unpack(case["results"], arrays, f"case{place}.")
        for place, case in enumerate(settings["cases"])
    }
    if not cases:
        raise ValueError("A study has at least one case.")
    return StudyResults(str(settings["title"]), str(settings["sweep"]), cases, str(settings["command"]))
