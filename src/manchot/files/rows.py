"""Rows that are not data: a report's totals, and decisions that an experiment did not count."""

import re

import numpy as np
from numpy.typing import NDArray

from manchot.errors import BadValueError
from manchot.files.columns import Column
from manchot.files.roles import STATUS
from manchot.files.table import Table

_STATUSES = ("counted", "pending", "void", "replacement")
_TOTAL_WORD = r"(grand|sub|sous)?[ _-]?(totals?|totaux)( g[eé]n[eé]ral)?"
_TOTAL = rf"(?i)^({_TOTAL_WORD}(\s*[:(-].*)?|sum|somme|average|moyenne|overall)\W*$"
_SEGMENT_TOTAL = rf"{_TOTAL}|^(all|tous|toutes|ensemble)\b|\s{_TOTAL_WORD}$|^{_TOTAL_WORD}\s"


def reject_total_arm(table: Table, column: Column, names: list[str], arms: NDArray[np.int32]) -> None:
    """Reject a closing total, which would pass for one more arm."""
    last_name = names[arms[-1]]
    if (
        re.match(rf"{_TOTAL}|^(all|tous|ensemble)$", last_name)
        and np.argmax(arms == arms[-1]) == len(arms) - 1
    ):
        problem = f"{last_name!r} looks like a total. Delete that row or, if it is an arm, move it up"
        raise table.build_cell_error(len(arms) - 1, column, problem)


def reject_closing_total(table: Table, column: Column) -> None:
    """Reject a last row that `column` labels as a total."""
    last_cell = column.cells[-1]
    if isinstance(last_cell, str) and re.match(_TOTAL, last_cell.strip()) and not column.is_constant:
        problem = f"{last_cell!r} looks like a total. Delete that row"
        raise table.build_cell_error(table.row_count - 1, column, problem)


def reject_subtotals(table: Table, column: Column, *, is_segment: bool) -> None:
    """Reject any row that `column` labels as a total of others, since a sum would count those twice."""
    is_total = column.text.str.contains(_SEGMENT_TOTAL if is_segment else _TOTAL).fill_null(False)
    if not is_total.all():
        table.require_cells(column, ~is_total.to_numpy(), "looks like a total. Delete such rows")


def keep_counted_rows(table: Table) -> dict[str, int]:
    """In an experiment's export, keep the counted rows. Returns the number of others, by status."""
    if len(columns := table.find_columns(STATUS)) != 1 or not columns[0].is_scalar:
        return {}
    found = set(columns[0].cells.unique().cast(str).drop_nulls().str.strip_chars().str.to_lowercase())
    if "counted" not in found and not found <= set(_STATUSES):
        return {}  # This status means something else.
    column = table.use_role(STATUS)
    names, codes = table.read_labels(column)
    names = [name.lower() for name in names]
    statuses = np.array([_STATUSES.index(name) if name in _STATUSES else -1 for name in names], np.int8)[
        codes
    ]
    table.require_cells(column, statuses >= 0, "is not counted, pending, void or replacement")
    counts = {status: int(np.count_nonzero(statuses == index)) for index, status in enumerate(_STATUSES)}
    dropped_counts = {status: count for status, count in counts.items() if count and status != "counted"}
    if not counts["counted"]:
        raise BadValueError(f"{table.name} has no counted row yet{describe_dropped_rows(dropped_counts)}.")
    if dropped_counts:
        table.keep_rows(statuses == 0)
    return dropped_counts


def describe_dropped_rows(dropped_counts: dict[str, int]) -> str:
    """A clause to append to a table's description, if any row was dropped."""
    counts = ", ".join(f"{count:,} {status}" for status, count in dropped_counts.items())
    return f"; left out: {counts}" if dropped_counts else ""
