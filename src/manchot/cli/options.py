"""What commands share: their arguments and options, and how they print.

A parameter annotated with a dataclass, such as `ArmOptions`, stands for all the options that are its fields:

    def command(arms: ArmOptions, policy: Policies = None, horizon: Horizon = 100, as_json: Json = False):
        answer = solve(arms.bandit(), load_policies(policy), horizon)
        emit(answer.tables, answer.to_dict, as_json)
"""

import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from os.path import isfile
from pathlib import Path
from typing import Annotated, Any

import typer

from manchot.errors import BadValueError
from manchot.files.numbers import parse_count, parse_number
from manchot.report.formats import json_text, printable
from manchot.report.table import Table, print_tables
lazy from manchot.bandits.bandit import Bandit
lazy from manchot.files.arms import Arms, read_arms
lazy from manchot.policies.contract import Policy
lazy from manchot.policies.loader import load_policy
lazy from manchot.simulation.bandit_table import bandit_of
lazy from manchot.simulation.bandit_text import parse_bandit


def count_option(*names: str, help: str, metavar: str = "N") -> Any:
    """An option for a whole number, typed as 10000, 10_000 or 1e4."""
    return typer.Option(*names, help=help, metavar=metavar, parser=_typed(parse_count))


def number_option(*names: str, help: str, metavar: str = "X") -> Any:
    """An option for a number, typed as 0.05, 0,05 or 5%."""
    return typer.Option(*names, help=help, metavar=metavar, parser=_typed(parse_number))


def _typed(parse: Callable[[str, str], Any]) -> Callable[[Any], Any]:
    def parser(text: Any) -> Any:
        try:
            return parse(text, "it") if isinstance(text, str) else text
        except BadValueError as error:
            raise typer.BadParameter(str(error)) from None

    return parser


def build_column_option(name: str, holding: str) -> Any:
    """The option `--name`, which gives a column's heading."""
    return typer.Option(f"--{name}", metavar="COL", help=f"In a table, the column of {holding}.")


Policies = Annotated[
    list[str] | None,
    typer.Option(
        "-p",
        "--policy",
        metavar="POLICY",
        help="name, name:key=value,key=value or file.py:Class. Repeat it to compare several.",
    ),
]
Horizon = Annotated[int, count_option("-T", "--horizon", help="Rounds in each run.")]
Runs = Annotated[int, count_option("--runs", help="Independent runs.")]
Seed = Annotated[int | None, count_option("--seed", metavar="S", help="By default a fresh one, printed.")]
Threads = Annotated[int | None, count_option("--threads", help="By default, one for each core.")]
ToldRewards = Annotated[
    str | None,
    typer.Option(
        "--rewards",
        metavar="TOLD",
        help="What policies are told: a range such as 0..10, or gaussian, gaussian:sd=2, poisson, "
        "exponential. By default it follows from the arms.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
ArmColumn = Annotated[str | None, build_column_option("arm", "arm names")]
TrialsColumn = Annotated[str | None, build_column_option("trials", "trials")]
SuccessesColumn = Annotated[str | None, build_column_option("successes", "successes")]
RewardColumn = Annotated[str | None, build_column_option("reward", "each row's reward")]
RatingColumns = Annotated[
    list[str] | None, build_column_option("ratings", "one rating's counts. Repeat it, worst first")
]
WideColumns = Annotated[
    list[str] | None, build_column_option("reward-columns", "one arm's rewards. Repeat it for each arm")
]
Sheet = Annotated[
    str | None, typer.Option("--sheet", metavar="NAME", help="In a workbook, the sheet to read.")
]
IgnoredColumns = Annotated[
    list[str] | None,
    typer.Option("--ignore", metavar="COL", help="In a table, a column to leave out. Repeat it."),
]


@dataclass(frozen=True)
class ArmOptions:
    """MEANS or a table of arms, with `--law` and the options that name the table's columns."""

    means: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="MEANS",
            show_default=False,
            help="Each arm's mean (0.5, 0,5, 50%, name=0.5) or law (name=gaussian:mean=1,sd=2), "
            "or one table of arms (CSV, JSON Lines, xlsx, Parquet).",
        ),
    ] = None
    law: Annotated[
        str | None,
        typer.Option(
            "--law",
            metavar="LAW",
            help="What the arms pay: bernoulli (the default), gaussian:sd=1, beta:concentration=10, "
            "uniform:width=1, poisson or exponential.",
        ),
    ] = None
    arm: ArmColumn = None
    mean: Annotated[str | None, build_column_option("mean", "means")] = None
    sd: Annotated[str | None, build_column_option("sd", "standard deviations")] = None
    trials: TrialsColumn = None
    successes: SuccessesColumn = None
    reward: RewardColumn = None
    ratings: RatingColumns = None
    reward_columns: WideColumns = None
    sheet: Sheet = None
    ignore: IgnoredColumns = None

    @property
    def path(self) -> Path | None:
        """The file that was given in place of means, if any."""
        if not self.means or len(self.means) > 1:
            return None
        word = self.means[0]
        has_extension = re.search(r"\.[A-Za-z][A-Za-z0-9]+$", word)
        return Path(word) if has_extension or (re.search(r"[^-+0-9.,%]", word) and isfile(word)) else None

    @property
    def columns(self) -> dict[str, Any]:
        """The options that were given for reading a table."""
        return {name: value for name, value in asdict(self).items() if value and name not in ("means", "law")}

    def bandit(self) -> Bandit:
        """The bandit. For a table, standard error is told which columns were used."""
        if self.path:
            bandit = bandit_of(self._table, self.law)
            say(f"Read {self._table.description}.")
            return bandit
        if not self.means:
            raise BadValueError("Give the arms: their means, as in 0.5 0.2 0.6, or a table such as arms.csv.")
        reject_table_options(self.columns, "the arms do not come from a table")
        return parse_bandit(self.means, self.law)

    def get_json_fields(self) -> dict[str, Any]:
        """What `--json` adds about the table, if the arms come from one."""
        return {"usage": self._table.usage.to_dict()} if self.path else {}

    @cached_property
    def _table(self) -> Arms:
        return read_arms(self.path, **self.columns)


def reject_table_options(options: Mapping[str, Any], reason: str) -> None:
    """Reject the first of `options` that was given, since there is no table to apply it to."""
    for name in filter(options.get, options):
        subject = "sheet" if name == "sheet" else "column"
        hint = " Did you mean --rewards?" if name == "reward" else ""
        raise BadValueError(f"--{name.replace('_', '-')} names a {subject}, but {reason}.{hint}")


def load_policies(texts: Iterable[str] | None) -> list[Policy] | None:
    """The policies given with -p, or None if there are none."""
    return [load_policy(text) for text in texts or ()] or None


def emit(
    tables: Callable[[], Iterable[Table]], data: Callable[[], Any], as_json: bool, **json_fields: Any
) -> None:
    """Print `data()` and `json_fields` as strict JSON, or else `tables()`, on standard output."""
    if as_json:
        print(json_text(data() | json_fields if json_fields else data()))
    else:
        print_tables(tables())


def say(message: str) -> None:
    """Tell the user something on standard error, which keeps standard output for results."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)
