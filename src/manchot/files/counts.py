"""Count tables: trials and successes, or counts of ratings. An arm may have several rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manchot.errors import BadValueError
from manchot.files import roles
from manchot.files.arm_column import read_arm_labels
from manchot.files.columns import Column
from manchot.files.evidence import could_be_time
from manchot.files.headings import build_word_set
from manchot.files.rows import reject_closing_total, reject_subtotals
from manchot.files.table import Table
from manchot.files.usage import Usage

_NUMBER = r"(?:(?<![\w-])-)?[0-9]+(?:[.,][0-9]+)?"
_SCALE_WORD = r"(?:stars?|[ée]toiles?|[★*]|points?|pts?|ratings?|rated|notes?|scores?|votes?|counts?|n|nb)"
# `5 stars`, `rating_5`, `5`, `5 - excellent` or `excellent (5)`, but not `Ad 5`.
_RATING_HEADING = re.compile(
    rf"(?:{_SCALE_WORD}[ _]*)*{_NUMBER}(?:[ _-]*{_SCALE_WORD})*|{_NUMBER} ?[-:=(] ?\D+|\D+\({_NUMBER}\)", re.I
)
_METRIC_WORDS = build_word_set("metric métrique goal objectif kpi indicateur")
_MAX_RATING = 10
_MEAN_TOLERANCE = 0.005  # A mean may be rounded to two decimals.
_MIN_CUMULATIVE_ROWS = 4


@dataclass(frozen=True)
class CountTable:
    """How often each reward value occurred, row by row. An arm may have several rows.

    Attributes:
        names: the arms, in order of appearance.
        arms: each row's index in `names`.
        values: the reward values: [0, 1] for trials and successes.
        counts: the occurrences of each value, with shape (rows, values).
        strata: each row's index among the combinations of the date and segment columns, if there are any.
        description: a phrase that says what was used and what was not.
        reward_headings: the heading of the successes, or those of the ratings.
        usage: the same report as data.
    """

    names: list[str]
    arms: NDArray[np.int32]
    values: NDArray[np.float64]
    counts: NDArray[np.int64]
    strata: NDArray[np.int32] | None
    description: str
    reward_headings: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    def sum_by_arm(self) -> NDArray[np.int64]:
        """The counts over all of each arm's rows, with shape (arms, values)."""
        return _sum_by_arm(self.counts, self.arms)


def read_trials_and_successes(table: Table) -> CountTable:
    """Read a table whose rows each give an arm's successes, and its trials or else its failures."""
    has_failures = not table.has_role(roles.TRIALS) and table.has_role(roles.FAILURES)
    trials_column = table.use_role(roles.FAILURES if has_failures else roles.TRIALS)
    successes_column = table.use_role(roles.SUCCESSES)
    names, arms = read_arm_labels(table, sort=False)
    strata = read_strata(table, arms)
    successes = table.read_counts(successes_column)
    trials = table.read_counts(trials_column) + (successes if has_failures else 0)
    table.require_cells(
        successes_column, successes <= trials, "is more than the trials. A total of amounts cannot be read"
    )
    counts = np.column_stack([trials - successes, successes])
    require_observations(table, trials_column, counts, arms, "leaves this arm with no mean")
    if not (table.is_given(roles.TRIALS) or table.is_given(roles.SUCCESSES)):
        _reject_other_outcomes(table, successes / np.maximum(trials, 1))
        if strata is not None and _are_cumulative(trials, successes, arms):
            raise BadValueError(
                f"{table.name}: the column {trials_column} looks like a running total, which "
                "cannot be summed.\nIf it is, keep only each arm's last row. If not, name it with --trials."
            )
    values = np.array([0.0, 1.0])
    headings = [successes_column.heading]
    return CountTable(names, arms, values, counts, strata, table.describe(), headings, table.get_usage())


def read_ratings(table: Table, headings: Sequence[str]) -> CountTable:
    """Read counts of ratings from the columns with these `headings`, worst first, or with numbered ones."""
    columns = list(map(table.get_named_column, headings)) or find_rating_columns(table)
    if len(set(columns)) < max(len(columns), 2):
        raise BadValueError("--ratings takes two or more different columns: repeat it for each, worst first.")
    table.use_columns("ratings", columns)
    names, arms = read_arm_labels(table, sort=False)
    strata = read_strata(table, arms)
    counts = np.column_stack([table.read_counts(column) for column in columns])
    require_observations(
        table, columns[0], counts, arms, "and the other counts leave this arm with no rating"
    )
    values = _parse_rating_values(columns) or list(range(1, len(columns) + 1))
    scale = ", ".join(f"{value:g} = {column}" for value, column in zip(values, columns, strict=True))
    description = f"{table.describe()}; ratings are worth {scale}"
    used = [column.heading for column in columns]
    return CountTable(
        names, arms, np.array(values, float), counts, strata, description, used, table.get_usage()
    )


def find_rating_columns(table: Table) -> list[Column]:
    """The columns whose headings number a scale of ratings, if there are two or more."""
    columns = [column for column in table.columns if _RATING_HEADING.fullmatch(column.heading)]
    values = _parse_rating_values(columns)
    if len(values) < 2 or max(map(abs, values)) > _MAX_RATING:
        return []
    if any(re.search(r"(?i)star|toile|★", column.heading) for column in columns):
        return columns
    # `1, 2, 3` or `score_1, score_2` could number the arms, unless another column names them.
    names_arms = table.has_role(roles.ARM) or any(
        column.is_text and not column.has_word(roles.FREE_TEXT_WORDS) for column in table.columns
    )
    are_counts = all(column.is_count for column in columns) and not all(each.is_binary for each in columns)
    return columns if names_arms and are_counts and len(columns) > 2 else []


def _parse_rating_values(columns: Sequence[Column]) -> list[float]:
    """The number in each heading, if each has one of its own."""
    matches = [re.findall(_NUMBER, column.heading) for column in columns]
    values = [float(numbers[0].replace(",", ".")) for numbers in matches if len(numbers) == 1]
    return values if len(set(values)) == len(columns) else []


def _sum_by_arm(counts: NDArray[np.int64], arms: NDArray[np.int32]) -> NDArray[np.int64]:
    sums = np.zeros((arms.max() + 1, counts.shape[1]), np.int64)
    np.add.at(sums, arms, counts)
    return sums


def require_observations(
    table: Table, column: Column, counts: NDArray[np.int64], arms: NDArray[np.int32], problem: str
) -> None:
    """Reject counts that overflow, or that leave an arm with none. `problem` ends the message for that."""
    if counts.sum(dtype=float) > 2**62:
        raise BadValueError(f"{table.name}: the counts add up to more than 2^62.")
    table.require_cells(column, _sum_by_arm(counts, arms).any(axis=1)[arms], problem)


def read_strata(table: Table, arms: NDArray[np.int32]) -> NDArray[np.int32] | None:
    """Index the combinations of the columns that tell an arm's rows apart, such as date and device."""
    unused = table.get_unused_columns()
    if arms.max() + 1 == len(arms):
        for column in unused:
            reject_closing_total(table, column)
        columns = [column for column in unused if column.has_heading(roles.AUDIENCE_WORDS)]
    else:
        reject_subtotals(table, table.get_used_column(roles.ARM), is_segment=False)
        columns = [column for column in unused if _is_segment(column, arms)]
    if table.is_given(roles.TIME):
        columns += [column for column in table.find_columns(roles.TIME) if column not in columns]
    for column in columns:
        reject_subtotals(table, column, is_segment=True)
    table.reject_unused(
        "the names of several metrics, which cannot be summed",
        "keep the rows of one",
        lambda column: column in columns and column.has_word(_METRIC_WORDS) and not column.is_constant,
    )
    if not (columns := [column for column in columns if not column.is_constant]):
        return None
    table.use_columns("strata", columns)
    keys = pl.DataFrame({str(column.index): column.text.fill_null("") for column in columns})
    return (keys.to_struct().rank("dense") - 1).cast(pl.Int32).to_numpy()


def _is_segment(column: Column, arms: NDArray[np.int32]) -> bool:
    if not column.is_scalar or column.has_word(roles.FREE_TEXT_WORDS):
        return False
    if could_be_time(column) or column.has_heading(roles.AUDIENCE_WORDS):
        return True
    pairs = column.text.to_frame("value").with_columns(arm=arms).drop_nulls()
    # A second name for each arm, or an id for each row, has no value that two arms share.
    is_shared = pairs.unique()["value"].is_duplicated()
    if column.is_text or column.has_heading(roles.SEGMENT_WORDS):
        return is_shared.any()
    # Numbers may be one more outcome, unless they number the periods: one row of each arm in each.
    return column.is_count and is_shared.all() and pairs.is_unique().all()


def _reject_other_outcomes(table: Table, rates: NDArray[np.float64]) -> None:
    """Reject a `reward` column beside the counts, or a `mean` that they do not explain."""

    def is_other_mean(column: Column) -> bool:
        if column not in means or not column.is_numeric:
            return False
        return not any(np.allclose(column.values / unit, rates, atol=_MEAN_TOLERANCE) for unit in (1, 100))

    means = table.find_columns(roles.MEAN)
    table.reject_unused("means that the counts do not give", "name it with --mean", is_other_mean)
    table.reject_unused("the rewards", "name it with --reward", lambda each: each.heading.lower() == "reward")


def _are_cumulative(trials: NDArray[np.int64], successes: NDArray[np.int64], arms: NDArray[np.int32]) -> bool:
    """Whether every arm's counts only grow, at about the pace of a running total."""
    rows = pl.DataFrame({"arm": arms, "trials": trials, "successes": successes})
    is_cumulative = (
        (pl.len() >= _MIN_CUMULATIVE_ROWS)
        & (pl.col("trials").diff().min() > 0)
        & (pl.col("successes").diff().min() >= 0)
        & (2 * pl.col("trials").last() >= pl.len() * pl.col("trials").first())
    )
    return any(
        ordered.group_by("arm").agg(result=is_cumulative)["result"].all()
        for ordered in (rows, rows.reverse())
    )
