"""Wide tables: one column of rewards for each arm."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from manchot.errors import BadValueError
from manchot.files import roles
from manchot.files.columns import Column, listed
from manchot.files.decisions import parse_time_column, select_time_column
from manchot.files.evidence import could_be_arm, is_row_weight
from manchot.files.headings import build_word_set, split_stems
from manchot.files.rows import reject_closing_total
from manchot.files.table import Table
from manchot.files.usage import Usage

_CONTROL_HEADINGS = build_word_set("control contrôle témoin baseline")
_FEATURE_WORDS = roles.MEASURE_WORDS | roles.SEGMENT_WORDS
# A heading with one of these words is no arm's name, unless every heading has that word.
_FLAG_WORDS = build_word_set(
    "is has flag treated exposed assigned group test bought paid converted clicked opened retained churned "
    "gender sex weekend ab subscribed truth target"
)
_QUANTITY_WORDS = _FEATURE_WORDS | build_word_set(
    "n total sum trial impression view visitor visit user session shown sent click conversion success "
    "failure weight mean average std sd bad poor fair good excellent agree disagree temperature"
)
_OFFER_WORDS = build_word_set("low high full half free no old new")  # As in the arm `low_price`.
_VISITOR_HEADINGS = roles.UNIT_HEADINGS - build_word_set("unit unit_id")
_MAX_SCALE_RATIO = 10
_MIN_TRIAL_COUNT = 20


@dataclass(frozen=True)
class FullInformation:
    """What every arm would have paid on every row.

    Attributes:
        names: the arms, in the order of their columns.
        rewards: with shape (rows, arms).
        description: a phrase that says what was used and what was not.
        reward_headings: the arms' headings.
        usage: the same report as data.
        times: a sortable time for each row, or None without a readable time column.
    """

    names: list[str]
    rewards: NDArray[np.float64]
    description: str
    reward_headings: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    times: NDArray[np.float64] | None = None


def has_reward_columns(table: Table) -> bool:
    """Whether two or more columns of numbers could be arms, and no column names the arms."""
    has_control = any(column.has_heading(_CONTROL_HEADINGS) for column in table.columns)
    arm_columns = table.find_columns(roles.ARM)
    # Beside `control`, a column of numbers headed `treatment` is an arm.
    names_arms = table.is_given(roles.ARM) or any(
        not (has_control and each.is_numeric) for each in arm_columns
    )
    return not names_arms and len(_find_reward_columns(table)) >= 2


def read_wide_table(table: Table, headings: Sequence[str]) -> FullInformation:
    """Read the columns with these `headings`, or else all those that look like rewards on one scale."""
    columns = list(map(table.get_named_column, headings)) or _find_reward_columns(table)
    names = [column.heading for column in columns]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise BadValueError(f"{table.name} has two columns for the arm {repeated!r}.")
    table.use_columns("reward_columns", columns)
    for column in table.get_unused_columns():
        reject_closing_total(table, column)
    if not headings:
        _require_evidence(table, columns)
    table.reject_unused("each row's number of trials", "give each trial its own row", is_row_weight)
    rewards = np.column_stack([table.read_numbers(column) for column in columns])
    times = parse_time_column(select_time_column(table)) if table.find_columns(roles.TIME) else None
    return FullInformation(names, rewards, table.describe(), names, table.get_usage(), times)


def _find_reward_columns(table: Table) -> list[Column]:
    columns = [column for column in table.columns if column.is_numeric and not _labels_rows(column)]
    # Beside scores in [0, 1], a price or a token count is a feature.
    scores = [column for column in columns if column.is_binary or not column.has_word(_FEATURE_WORDS)]
    are_fractions = all(column.is_fraction for column in scores)
    return scores if len(scores) >= 2 and are_fractions else columns


def _labels_rows(column: Column) -> bool:
    if column.has_heading(roles.ROUND_HEADINGS) or column.is_counter or column.is_unix_time:
        return True
    ends_with_number = split_stems(column.heading)[-1:] in (("number",), ("num",), ("no",))
    is_named_identifier = column.is_identifier or ends_with_number
    return is_named_identifier and column.is_count and not (column.is_binary and column.has_duplicates)


def _require_evidence(table: Table, columns: list[Column]) -> None:
    """Reject columns that merely remain: they must be named as a series, or be alike."""
    names = [column.heading for column in columns]
    if table.has_inferred_header and _are_numbers(names):
        raise BadValueError(f"{table.name} starts with numbers. Add a first row that names the arms.")
    if not _are_named_as_series(columns) and (problem := _find_difference(table, columns)):
        raise BadValueError(
            f"{table.name} has no usual heading, and {listed(names)} do not look like the rewards of as many "
            f"arms: {problem}.\nName each arm's column with --reward-columns. For another form, use --arm "
            "with --reward, with --trials and --successes, or with --ratings."
        )
    are_scores = all(column.is_binary for column in columns)
    described = roles.FREE_TEXT_WORDS | roles.IDENTIFIER_WORDS | roles.ROUND_HEADINGS

    def could_name_arms(column: Column) -> bool:
        names_each_row = not (are_scores or column.has_duplicates or column.has_word(described))
        return column.is_text and (names_each_row or could_be_arm(column))

    advice = (
        "name it with --arm, and its numbers with --reward, --mean, --trials and --successes, or --ratings"
    )
    table.reject_unused("the arms", f"{advice}. With --reward-columns, columns are arms", could_name_arms)


def _are_numbers(headings: list[str]) -> bool:
    """Whether headings are all numbers, other than arms numbered in order."""
    is_numbered = any(headings == [str(start + index) for index in range(len(headings))] for start in (0, 1))
    is_numeric = all(re.fullmatch(r"[-.,%0-9]+", heading) for heading in headings)
    return is_numeric and (not is_numbered or headings == ["0", "1"])


def _are_named_as_series(columns: list[Column]) -> bool:
    """Whether the headings differ only by a number or by a last letter, as `Ad 1` and `Ad 2` do."""
    patterns = {re.sub(r"[0-9]+|(?<![a-z])[a-z]$", "#", column.heading.lower()) for column in columns}
    return len(patterns) == 1


def _find_difference(table: Table, columns: list[Column]) -> str | None:
    """Why the columns are not alike, if they are not."""
    shared_words = frozenset.intersection(*(frozenset(split_stems(column.heading)) for column in columns))
    for column in columns:
        words = _FLAG_WORDS if column.is_binary else _QUANTITY_WORDS
        is_offer = column.has_word(_OFFER_WORDS)
        if not column.heading or (column.has_word(words - shared_words) and not is_offer):
            return f"the heading of the column {column} is no arm's name"
    visitors = [each for each in table.columns if each.has_heading(_VISITOR_HEADINGS) and each not in columns]
    if visitors and not shared_words and not any(each.has_heading(_CONTROL_HEADINGS) for each in columns):
        return f"each row is one {visitors[0]}, who would have seen only one arm"
    if (
        len(columns) == 2
        and not shared_words
        and all(each.is_count and not each.is_binary for each in columns)
    ):
        smaller, larger = sorted(columns, key=lambda each: each.finite_values.sum())
        if (2 * smaller.values <= larger.values).all() and larger.finite_values.min() >= _MIN_TRIAL_COUNT:
            return f"{smaller} could count successes among {larger}"
    scales = {column: np.abs(column.finite_values).max(initial=0) for column in columns}
    paying = [column for column in columns if scales[column] > 0]
    binary = [column for column in paying if column.is_binary]
    if len(binary) == len(paying):
        return None
    if binary:
        return f"{binary[0]} holds only 0 and 1, and {next(c for c in paying if not c.is_binary)} does not"
    smallest = min(paying, key=scales.__getitem__)
    largest = max(paying, key=scales.__getitem__)
    if scales[largest] > _MAX_SCALE_RATIO * scales[smallest]:
        return f"{largest} reaches {scales[largest]:g}, and {smallest} only {scales[smallest]:g}"
    return None
