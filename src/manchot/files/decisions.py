"""Logs of decisions: on each row an arm and its reward, with its propensity and time where known."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manchot.errors import BadValueError
from manchot.files import roles
from manchot.files.arm_column import find_arm_columns, read_arm_labels
from manchot.files.columns import Column
from manchot.files.evidence import could_be_propensity, could_be_time, could_be_trials
from manchot.files.rows import describe_dropped_rows, keep_counted_rows, reject_closing_total
from manchot.files.segments import is_filled
from manchot.files.table import Table
from manchot.files.times import parse_sort_keys
from manchot.files.usage import Usage

PROBABILITY_PREFIX = "probability:"


@dataclass(frozen=True)
class Log:
    """One row for each decision, in the order of the file.

    Attributes:
        names: the arms: in the order of their `probability:` columns, or else sorted.
        arms: each row's index in `names`.
        rewards: each row's reward.
        propensities: the probability that each row's arm had, if the log gives it.
        probabilities: every arm's probability, with shape (rows, arms), if the log gives them.
        left_out: the number of rows dropped, by status: pending, void, replacement.
        description: a phrase that says what was used and what was not.
        reward_headings: the heading of the reward column.
        usage: the same report as data.
        parse_times: computes `times`.
        unused_columns: the other columns, against which an estimator tests its assumptions.
    """

    names: list[str]
    arms: NDArray[np.int32]
    rewards: NDArray[np.float64]
    propensities: NDArray[np.float64] | None
    probabilities: NDArray[np.float64] | None
    left_out: dict[str, int]
    description: str
    reward_headings: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    parse_times: Callable[[], NDArray[np.float64] | None] = field(default=lambda: None, repr=False)
    unused_columns: list[Column] = field(default_factory=list, repr=False)

    @cached_property
    def times(self) -> NDArray[np.float64] | None:
        """A sortable time for each row, or None without a readable time column. Parsed on first use."""
        return self.parse_times()


def read_log_rows(table: Table) -> Log:
    """Read a log with all that an estimator needs: its propensities and its times too."""
    dropped_counts = keep_counted_rows(table)
    names, arms, rewards = read_arms_and_rewards(table, sort=True)  # No arm may be first by luck.
    reward_heading = table.get_used_column(roles.REWARD).heading
    propensities = None
    if table.has_role(roles.PROPENSITY):
        column = table.use_role(roles.PROPENSITY)
        propensities = table.read_quantities(column)
        table.require_cells(column, (propensities > 0) & (propensities <= 1), "must be above 0 and at most 1")
    probabilities = None
    if columns := _find_probability_columns(table):
        arms = _reindex_arms(table, names, arms, list(columns))
        names = list(columns)
        probabilities = _read_probabilities(table, list(columns.values()))
        if propensities is None:
            propensities = probabilities[np.arange(len(arms)), arms]
            arm_column = table.get_used_column(roles.ARM)
            table.require_cells(arm_column, propensities > 0, "was chosen with a probability of 0")
    if propensities is None:
        is_plausible = partial(could_be_propensity, arms=arms, arm_count=len(names))
        advice = "name it with --propensity, once it holds the probability, from 0 to 1, of each row's arm"
        table.reject_unused("the propensities", advice, is_plausible)
    parse_times = partial(parse_time_column, select_time_column(table))
    description = table.describe() + describe_dropped_rows(dropped_counts)
    return Log(
        names=names,
        arms=arms,
        rewards=rewards,
        propensities=propensities,
        probabilities=probabilities,
        left_out=dropped_counts,
        description=description,
        reward_headings=[reward_heading],
        usage=table.get_usage(),
        parse_times=parse_times,
        unused_columns=table.get_unused_columns(),
    )


def read_arms_and_rewards(
    table: Table, *, sort: bool
) -> tuple[list[str], NDArray[np.int32], NDArray[np.float64]]:
    """The arms' names, each row's index among them, and each row's reward, which is that of one trial."""
    if not find_arm_columns(table):
        raise table.build_missing_error("arm column", "Name it with --arm.")
    reward_column = table.use_role(roles.REWARD)
    names, arms = read_arm_labels(table, sort=sort)
    for column in table.get_unused_columns():
        if not column.is_text:  # Among free text, a word such as "average" is no total.
            reject_closing_total(table, column)
    rewards = table.read_quantities(reward_column)
    is_plausible = partial(
        could_be_trials, table=table, arm=table.get_used_column(roles.ARM), reward=reward_column
    )
    advice = (
        "name it with --trials, and either the successes among them with --successes or the reward of each "
        "with --reward. A total of amounts cannot be read"
    )
    table.reject_unused("each row's number of trials", advice, is_plausible)
    return names, arms, rewards


def _find_probability_columns(table: Table) -> dict[str, Column]:
    """The `probability:NAME` columns, by arm name."""
    columns: dict[str, Column] = {}
    for column in table.columns:
        if column.heading.lower().startswith(PROBABILITY_PREFIX):
            name = column.heading[len(PROBABILITY_PREFIX) :].strip()
            if columns.setdefault(name, column) is not column:
                raise BadValueError(f"{table.name} has two columns for the arm {name!r}.")
    return columns


def _reindex_arms(
    table: Table, names: list[str], arms: NDArray[np.int32], new_names: list[str]
) -> NDArray[np.int32]:
    if names == new_names:
        return arms
    index_by_name = {name: index for index, name in enumerate(new_names)}
    arms = np.array([index_by_name.get(name, -1) for name in names], np.int32)[arms]
    problem = f"has no {PROBABILITY_PREFIX} column, though other arms do"
    table.require_cells(table.get_used_column(roles.ARM), arms >= 0, problem)
    return arms


def _read_probabilities(table: Table, columns: list[Column]) -> NDArray[np.float64]:
    table.use_columns("probabilities", columns)
    probabilities = np.empty((len(columns), table.row_count))
    for index, column in enumerate(columns):
        values = table.read_numbers(column, optional=True)
        table.require_cells(column, ~((values < 0) | (values > 1)), "must be between 0 and 1")
        probabilities[index] = np.fmax(values, 0.0)  # An empty cell means that the arm was not available.
    return probabilities.T


def select_time_column(table: Table) -> Column | None:
    """The column that dates the rows. Under an unknown heading it must agree with the order of the file."""
    if table.is_given(roles.TIME):
        column = table.use_role(roles.TIME)
        table.read_text(column)
        is_readable = parse_sort_keys(column.text).is_not_null().to_numpy()
        table.require_cells(
            column, is_readable, "is not a number, or an unambiguous time such as 2026-01-31 14:05"
        )
        return column
    candidates = [column for column in table.get_unused_columns() if _has_readable_times(column)]
    ranks = {column: rank for column in candidates if (rank := roles.TIME.rank_heading(column.heading))}
    best = [column for column, rank in ranks.items() if rank == min(ranks.values())]
    if len(best) == 1:
        return table.use_column(roles.TIME.name, best[0])
    times = {column: parse_time_column(column) for column in best or candidates}
    for column, values in times.items():
        if values is not None and (np.diff(values) >= 0).all():
            return table.use_column(roles.TIME.name, column)
    table.reject_unused("the time of each decision", "name it with --time", times.__contains__)
    return None


def _has_readable_times(column: Column) -> bool:
    if not (could_be_time(column) and is_filled(column)):
        return False
    return not parse_sort_keys(pl.Series(column.sample, dtype=pl.String)).has_nulls()


def parse_time_column(column: Column | None) -> NDArray[np.float64] | None:
    """Sort keys for the rows. One of the few rows with no readable time takes its neighbour's."""
    if column is None:
        return None
    return (
        parse_sort_keys(column.text).fill_null(strategy="forward").fill_null(strategy="backward").to_numpy()
    )
