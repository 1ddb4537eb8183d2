"""The column that names each row's arm."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

from manchot.errors import BadValueError
from manchot.files import roles
from manchot.files.columns import Column
from manchot.files.evidence import could_be_arm
from manchot.files.rows import reject_total_arm
from manchot.files.table import Table

_FIRST_GENERIC_TIER = 4  # From this tier on, a heading such as `page` may as well be a segment.


def find_arm_columns(table: Table) -> list[Column]:
    """The columns with a heading of arms, or else those of text that no other meaning accounts for."""
    other_meanings = (
        roles.SEGMENT_WORDS | roles.MEASURE_WORDS | roles.FREE_TEXT_WORDS | roles.IDENTIFIER_WORDS
    )
    columns = table.find_columns(roles.ARM) or [
        column
        for column in table.columns
        if column.is_text and not column.has_word(other_meanings)
        if table.row_count == 1 or not column.is_constant
        if not any(role.rank_heading(column.heading) for role in (roles.STATUS, roles.REWARD, roles.TIME))
    ]
    return [column for column in columns if len(columns) == 1 or not column.is_constant] or columns


def read_arm_labels(table: Table, *, sort: bool) -> tuple[list[str], NDArray[np.int32]]:
    """The arms' names, and each row's index among them. With no column of names, rows are numbered from 1."""
    columns = find_arm_columns(table) or _find_row_names(table)
    if not columns:
        table.reject_unused("the arms", "name it with --arm", _could_group_rows)
        return [str(row + 1) for row in range(table.row_count)], np.arange(table.row_count, dtype=np.int32)
    # Where each row is an arm under the first of several names, the choice changes no result.
    if len(columns) > 1 and (columns[0].has_duplicates or _has_several_rows_per_arm(table, columns)):
        candidates = " or ".join(map(str, columns[:12]))
        raise BadValueError(f"{table.name}: the arm column could be {candidates}. Name one with --arm.")
    column = table.use_column(roles.ARM.name, columns[0])
    names, arms = table.read_labels(column, sort=sort)
    reject_total_arm(table, column, names, arms)
    if len(names) < len(arms) and not table.is_given(roles.ARM) and not table.has_role(roles.STATUS):
        _reject_respelt_names(table, names)
    rank = roles.ARM.rank_heading(column.heading)
    is_certain = table.is_given(roles.ARM) or (rank is not None and rank[0] < _FIRST_GENERIC_TIER)
    if not is_certain and len(names) < len(arms):
        advice = f"name it with --arm, in place of {column}"
        table.reject_unused(
            "the arms", advice, lambda each: could_be_arm(each) and (each.is_text or not rank)
        )
    return names, arms


def _reject_respelt_names(table: Table, names: list[str]) -> None:
    """Reject `old` beside `OLD`, which are one arm more often than two."""
    name_by_key: dict[str, str] = {}
    for name in names:
        first = name_by_key.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if first != name:
            raise BadValueError(
                f"{table.name}: the arms {first!r} and {name!r} differ only in spelling.\n"
                "If they are one arm, spell it one way. If they are two, name their column with --arm."
            )


def _could_group_rows(column: Column) -> bool:
    """Whether `column` suggests that several rows belong to one arm."""
    is_label = column.is_date or column.is_text or (column.index == 0 and column.has_duplicates)
    return is_label and not column.is_constant


def _has_several_rows_per_arm(table: Table, columns: list[Column]) -> bool:
    return table.has_role(roles.ARM) and any(column.has_duplicates for column in columns)


def _find_row_names(table: Table) -> list[Column]:
    """The first column of text, or else of identifiers, that has another name on each row."""
    texts = [column for column in table.columns if column.is_text]
    identifiers = [column for column in table.columns if column.has_word(roles.IDENTIFIER_WORDS)]
    return [column for column in texts + identifiers if not column.has_duplicates][:1]
