"""The files that commands write: checked before the long work, and each written on its own."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path
from tempfile import gettempdir
from typing import Annotated, Any, Protocol
from uuid import uuid4

import typer

from manchot.cli.options import Json, count_option, emit, say
from manchot.errors import BadValueError, FileError, ManchotError
from manchot.files.atomic import check_writable, replacing
from manchot.report.figure import check_plot_path, new_axes, save_figure
from manchot.report.table import Table
lazy from manchot.files.write import check_table_path
lazy from manchot.simulation.drawing import check_plot
lazy from manchot.simulation.frames import check_rows

_ENDINGS = {"report": (".html", ".htm"), "save": (".npz",)}


class Findings(Protocol):
    """What `Outputs` needs of results. Options that were not given are not passed on."""

    def tables(self) -> Sequence[Table]: ...
    def to_dict(self) -> dict[str, Any]: ...
    def latex(self) -> str: ...
    def report(self, path: str) -> None: ...
    def save(self, path: str) -> None: ...

    @property
    def plot(self) -> Callable[..., Any]:
        """`plot(ax=, [kind=], [scale=], [single_runs=], [bounds=])`"""

    @property
    def to_csv(self) -> Callable[..., None]:
        """`to_csv(path, french=, [rows=])`"""


def _option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(f"--{name}", metavar=metavar, help=help)


@dataclass(frozen=True)
class Outputs:
    """Call `check` before the work, and `deliver` after it."""

    plot: Annotated[list[str] | None, _option("plot", "F.png", "Draw a plot, as PNG, SVG or PDF.")] = None
    kind: Annotated[
        list[str] | None,
        _option(
            "kind",
            "KIND",
            "What --plot shows: regret (the default), pulls, spread or histogram (the final regret as a box "
            "plot or a histogram), gain or gain-histogram (the same for the final gain), chances or best. "
            "Repeat both options for several plots.",
        ),
    ] = None
    scale: Annotated[str | None, _option("scale", "SCALE", "The axes: auto, linear, log or semilog.")] = None
    single_runs: Annotated[
        int | None, count_option("--single-runs", help="Also draw the regret of the first N runs.")
    ] = None
    no_bounds: Annotated[bool, typer.Option("--no-bounds", help="Leave the proven bounds out of --plot.")] = (
        False
    )
    report: Annotated[str | None, _option("report", "F.html", "Write a self-contained page.")] = None
    csv: Annotated[str | None, _option("csv", "F", "Write a table, as CSV, TSV or Parquet.")] = None
    rows: Annotated[
        str | None,
        _option("rows", "ROWS", "The rows of --csv: policies (the default), runs, rounds or arms."),
    ] = None
    french: Annotated[bool, typer.Option("--french", help="CSV with semicolons and decimal commas.")] = False
    latex: Annotated[str | None, _option("latex", "F.tex", "Write the tables in LaTeX.")] = None
    save: Annotated[str | None, _option("save", "F.npz", "Keep the results for manchot show.")] = None
    compare: Annotated[bool, typer.Option("--compare", help="Also print paired differences.")] = False
    as_json: Json = False

    def check(self, inputs: Sequence[str | Path] = (), arms: int = 1) -> None:
        """Refuse now what would fail later. No output may replace one of the files in `inputs`."""
        self._check_companions()
        taken = {_identity(path): "an input" for path in inputs}
        for option, path in self._paths():
            if (identity := _identity(path)) in taken:
                raise BadValueError(f"--{option} would overwrite {path}, which is {taken[identity]}.")
            taken[identity] = f"the file of --{option}"
            if (endings := _ENDINGS.get(option)) and not path.lower().endswith(endings):
                raise BadValueError(f"--{option} takes a name that ends in {endings[0]}, not {path}.")
            check_writable(path)
        if self.csv is not None:
            check_table_path(self.csv)
            check_rows(self.rows or "policies")
        for path, kind in self._plots():
            check_plot_path(path)
            check_plot(kind or "regret", self.scale or "auto", self.single_runs or 0, arms)

    def deliver(self, findings: Findings, kept_in: str | Path | None = None, **json_fields: Any) -> None:
        """Print, and write every file. If one fails, findings that are not `kept_in` a file get saved."""
        try:
            emit(partial(self._tables, findings), findings.to_dict, self.as_json, **json_fields)
        finally:  # A closed pipe must not cost the files.
            failures = {path: _failure_of(write, path) for path, write in self._writers(findings).items()}
            if written := [path for path, failure in failures.items() if not failure]:
                say(f"Wrote {', '.join(written)}")
            if len(written) < len(failures):
                advice = _rescue(findings, self.save if self.save in written else kept_in)
                raise FileError("\n".join(filter(None, [*failures.values(), advice])))

    def _tables(self, findings: Any) -> list[Table]:
        return [*findings.tables(), *([findings.comparison()] if self.compare else [])]

    def _check_companions(self) -> None:
        needs = dict.fromkeys(("kind", "scale", "single_runs", "no_bounds"), "plot")
        needs |= dict.fromkeys(("rows", "french"), "csv")
        for option, needed in needs.items():
            if getattr(self, option) and not getattr(self, needed):
                raise BadValueError(f"--{option.replace('_', '-')} needs --{needed} FILE.")
        plots, kinds = len(self.plot or ()), len(self.kind or ())
        if kinds != plots and (kinds or plots > 1):
            raise BadValueError(
                f"Give one --kind for each --plot, in the same order, not {kinds} for {plots}."
            )

    def _paths(self) -> Iterator[tuple[str, str]]:
        yield from (("plot", path) for path in self.plot or ())
        options = ("report", "csv", "latex", "save")
        yield from ((option, path) for option in options if (path := getattr(self, option)) is not None)

    def _plots(self) -> Iterator[tuple[str, str | None]]:
        return zip_longest(self.plot or (), self.kind or ())

    def _writers(self, findings: Findings) -> dict[str, Callable[[str], None]]:
        """By path. The results file comes first, since all the others can be made from it."""
        writers: dict[str | None, Callable[[str], None]] = {
            self.save: findings.save,
            self.csv: partial(findings.to_csv, **_given(rows=self.rows), french=self.french),
            self.latex: partial(_write_latex, findings),
            **{path: partial(self._draw, findings, kind) for path, kind in self._plots()},
            self.report: findings.report,
        }
        return {path: write for path, write in writers.items() if path is not None}

    def _draw(self, findings: Findings, kind: str | None, path: str) -> None:
        options = _given(kind=kind, scale=self.scale, single_runs=self.single_runs)
        options |= {"bounds": False} if self.no_bounds else {}
        save_figure(findings.plot(ax=new_axes(), **options), path)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _identity(path: str | Path) -> str:
    return os.path.normcase(os.path.realpath(os.path.expanduser(path)))


def _write_latex(findings: Findings, path: str) -> None:
    with replacing(path) as draft:
        draft.write_text(findings.latex(), encoding="utf-8")


def _failure_of(write: Callable[[str], None], path: str) -> str | None:
    try:
        write(path)
    except ManchotError as error:
        return str(error)
    except Exception as error:  # Whatever went wrong, the other files are still worth having.
        return f"Cannot write {path}: {type(error).__name__}: {error}"
    return None


def _rescue(findings: Findings, kept_in: str | Path | None) -> str | None:
    """Say where the findings are, after saving them if need be."""
    name = f"manchot-{uuid4().hex[:8]}.npz"
    places = (name, os.path.join(gettempdir(), name))
    kept_in = kept_in or next((path for path in places if not _failure_of(findings.save, path)), None)
    return f"The results are safe. Try again with: manchot show {kept_in} ..." if kept_in else None
