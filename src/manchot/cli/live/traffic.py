"""Commands that make decisions and log rewards."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from manchot.cli.live.shared import French, Name, StoreOptions, answer
from manchot.cli.options import IgnoredColumns, Json, Sheet, emit, reject_table_options, say
from manchot.errors import BadValueError
from manchot.files.numbers import parse_count, parse_number
from manchot.report.formats import count, number
from manchot.report.table import Table
lazy from manchot.files.write import check_table_path, write_table
lazy from manchot.live.tables import decision_frame, read_units

Available = Annotated[
    list[str] | None,
    typer.Option(metavar="ARM", help="An arm that can be shown. Repeat it. By default, all."),
]


def _column(holding: str) -> Any:
    return typer.Option(metavar="COL", help=f"The column of {holding}, if its heading is unusual.")


@dataclass(frozen=True)
class RewardColumns:
    id: Annotated[str | None, _column("decision ids")] = None
    unit: Annotated[str | None, _column("units")] = None
    reward: Annotated[str | None, _column("rewards")] = None
    event: Annotated[str | None, _column("event ids")] = None
    time: Annotated[str | None, _column("times")] = None


def choose(
    name: Name,
    where: StoreOptions,
    unit: Annotated[str | None, typer.Option(help="A visitor, who then keeps the same decision.")] = None,
    available: Available = None,
    as_json: Json = False,
) -> None:
    """Draw an arm, and print the id to reward."""
    decision = where.open(name).choose(unit, available)
    row = [decision.id, decision.arm, number(decision.probability)]
    emit(lambda: [Table("", ["id", "arm", "probability"], [row], "rlr")], decision._asdict, as_json)


def choose_many(
    name: Name,
    units: Annotated[str, typer.Argument(metavar="UNITS", help="A table of units, or a count.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where the decisions go: CSV, TSV, Parquet.")],
    where: StoreOptions,
    column: Annotated[str | None, _column("units")] = None,
    sheet: Sheet = None,
    ignore: IgnoredColumns = None,
    available: Available = None,
    french: French = False,
    as_json: Json = False,
) -> None:
    """Give an arm to each unit of a table, in one transaction."""
    where.connect().protect(file)
    check_table_path(file)
    if file.exists() and Path(units).exists() and file.samefile(units):
        raise BadValueError(f"{file} is the table of units itself. Write to another file.")
    experiment = where.open(name)
    data: dict[str, Any] = {"file": str(file)}
    if re.fullmatch(r"[-0-9_,]+(e[0-9]+)?", units):
        reject_table_options({"column": column, "sheet": sheet, "ignore": ignore}, "UNITS is a count")
        decisions = experiment.choose_many(parse_count(units, "UNITS"), available)
    else:
        table = read_units(units, column, sheet, ignore or ())
        decisions = experiment.choose_many(table.units, available)
        say(f"Read {table.description}.")
        data["usage"] = table.usage.to_dict()
    write_table(decision_frame(decisions), file, french=french)
    answer(
        f"Wrote {count(len(decisions))} decisions to {file}.", {"decisions": len(decisions), **data}, as_json
    )


def reward(
    name: Name,
    words: Annotated[list[str], typer.Argument(metavar="ID VALUE", help="With --unit, the value alone.")],
    where: StoreOptions,
    unit: Annotated[str | None, typer.Option(help="Reward this unit's decision.")] = None,
    event: Annotated[str | None, typer.Option(help="Rewards with different event ids add up.")] = None,
    time: Annotated[
        str | None, typer.Option("--at", metavar="TIME", help="When it happened: 2027-01-31T14:05Z.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Log a reward. Sending it again is harmless."""
    if len(words) != (2 if unit is None else 1):
        raise BadValueError("Give a decision's id and the reward, or --unit and the reward.")
    id, value = words[0] if unit is None else None, parse_number(words[-1], "The reward")
    receipt = where.open(name).reward(id, value, unit=unit, event=event, at=time)
    answer(receipt.message, receipt.to_dict(), as_json)


def reward_many(
    name: Name,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, JSON Lines, xlsx or Parquet.")],
    where: StoreOptions,
    columns: RewardColumns,
    zone: Annotated[str | None, typer.Option(help="For times with no offset: Europe/Paris.")] = None,
    sheet: Sheet = None,
    ignore: IgnoredColumns = None,
    skip_unknown: Annotated[
        bool, typer.Option("--skip-unknown", help="Pass over rows that match no decision.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Log all the rewards of a table, or none."""
    counts = where.open(name).reward_many(
        file, **vars(columns), zone=zone, sheet=sheet, ignore=ignore or (), skip_unknown=skip_unknown
    )
    say(f"Read {counts.description}.")
    parts = ", ".join(f"{count(rows)} {outcome}" for outcome, rows in counts.items() if rows)
    answer(f"Rewards: {parts or 'none'}.", {**counts, "usage": counts.usage.to_dict()}, as_json)
