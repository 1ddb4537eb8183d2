"""Tables in and out of an experiment: its units, its decisions and its log."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from manchot.files.columns import Column
from manchot.files.headings import Role
from manchot.files.reader import read_table
from manchot.files.rows import reject_closing_total
from manchot.files.sources import Source
from manchot.files.table import Table
from manchot.files.usage import Usage
from manchot.live.decisions import Decision
from manchot.live.log import Entries
from manchot.live.rules import Rules
from manchot.live.values import PLACEHOLDER_PROBLEM, is_placeholder

UNIT = Role(
    "unit",
    "--unit",
    (
        "unit",
        "unité unit_id visitor visiteur visitor_id user utilisateur user_id customer client customer_id "
        "client_id id_client",
        "email e_mail courriel mail",
        "email_address adresse_email customer_email user_email",
    ),
)
BARE_ID = Role("id", "", ("id", "identifiant"))

_DATABASE_NULL = r"\N"  # In the text exports of PostgreSQL and MySQL.
_ROUNDED_ID = r"^[0-9][.,][0-9]+[Ee]\+[0-9]+$"


class UnitTable(NamedTuple):
    """The units of a table, with the report of which columns were used."""

    units: list[str | None]
    description: str
    usage: Usage


def read_units(source: Source, heading: str | None, sheet: str | None, ignore: Sequence[str]) -> UnitTable:
    """Read the units under `heading`, or else under a usual heading of units or ids."""
    unit_role = replace(UNIT, option="--column", heading=heading)
    table_roles = [unit_role, BARE_ID]
    table = read_table(
        source,
        table_roles,
        sheet=sheet,
        ignore=ignore,
        is_readable=lambda each: any(map(each.has_role, table_roles)),
    )
    if not table.has_role(unit_role) and len(ids := table.find_columns(BARE_ID)) == 1:
        column = table.use_column(UNIT.name, ids[0])
    else:
        column = table.use_role(unit_role)
    reject_closing_total(table, column)
    units = read_identifiers(table, column)
    table.require_cells(column, np.array([not _is_missing(unit) for unit in units]), PLACEHOLDER_PROBLEM)
    return UnitTable(units, table.describe(), table.get_usage())


def read_identifiers(table: Table, column: Column, *, optional: bool = False) -> list[str | None]:
    """The ids in `column`. If they are `optional`, an empty cell or a placeholder such as `NULL` is None."""
    text = table.read_text(column, optional=optional)
    is_rounded = text.str.contains(_ROUNDED_ID).fill_null(False).to_numpy()
    table.require_cells(
        column, ~is_rounded, "is an id that was rounded as a number. Export the column as text"
    )
    # A column of numbers that was saved as 1001.0 still names order 1001, which must not count twice.
    if text.str.contains(r"^[0-9]+\.0+$").all():
        text = text.str.replace(r"\.0+$", "")
    return [None if _is_missing(each) else each for each in text] if optional else text.to_list()


def _is_missing(cell: str | None) -> bool:
    return is_placeholder(cell) or cell == _DATABASE_NULL


def decision_frame(decisions: Sequence[Decision]) -> pl.DataFrame:
    schema = {"id": pl.String, "arm": pl.String, "probability": pl.Float64, "unit": pl.String}
    return pl.DataFrame(decisions, schema, orient="row")


def log_frame(entries: Entries, closed: int, names: Sequence[str], rules: Rules) -> pl.DataFrame:
    """Rewards are summed but not capped, and empty if pending or credited to an earlier decision."""
    is_settled = ~np.isnan(entries.reward) if rules.settings.window is None else entries.number <= closed
    status = np.select(
        [entries.is_void, entries.is_replacement, is_settled], ["void", "replacement", "counted"], "pending"
    )
    silence = np.where(entries.is_replacement, np.nan, 0)
    rewards = np.where(is_settled, np.where(np.isnan(entries.reward), silence, entries.reward), np.nan)
    moments = pl.Series((entries.time * 1000).round().astype(np.int64)).cast(pl.Datetime("ms"))
    return pl.DataFrame(
        {
            "id": pl.Series(
                map(rules.keys.id, entries.number.tolist(), entries.nonce.tolist(), strict=True),
                dtype=pl.String,
            ),
            "time": moments.dt.strftime("%Y-%m-%dT%H:%M:%S%.3fZ"),
            "unit": pl.Series(list(entries.unit), dtype=pl.String),
            "arm": pl.Series(names).gather(entries.arm),
            "probability": entries.probability,
            "reward": pl.Series(rewards, nan_to_null=True),
            "status": pl.Series(status.tolist(), dtype=pl.String),
            **{f"probability:{name}": entries.chances[:, arm] for arm, name in enumerate(names)},
        }
    )
