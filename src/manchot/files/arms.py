"""Reading a table in any form, and reducing it to what each arm pays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manchot.files import roles
from manchot.files.arm_column import read_arm_labels
from manchot.files.columns import Column
from manchot.files.counts import read_ratings, read_trials_and_successes
from manchot.files.decisions import read_arms_and_rewards
from manchot.files.evidence import could_be_propensity, could_be_sd
from manchot.files.forms import open_table
from manchot.files.frequencies import read_frequencies
from manchot.files.options import Form, TableOptions
from manchot.files.rows import describe_dropped_rows, keep_counted_rows
from manchot.files.sources import Source
from manchot.files.table import Table
from manchot.files.usage import Usage
from manchot.files.wide import read_wide_table


@dataclass(frozen=True)
class _Arms:
    names: list[str]
    description: str
    usage: Usage


@dataclass(frozen=True)
class Means(_Arms):
    means: NDArray[np.float64]
    sds: NDArray[np.float64] | None


@dataclass(frozen=True)
class Counts(_Arms):
    trials: NDArray[np.int64]
    successes: NDArray[np.int64]

    @property
    def means(self) -> NDArray[np.float64]:
        return self.successes / self.trials


@dataclass(frozen=True)
class Ratings(_Arms):
    values: NDArray[np.float64]  # The ratings that can be given.
    counts: NDArray[np.int64]  # (arms, values)

    @property
    def means(self) -> NDArray[np.float64]:
        return self.counts @ self.values / self.counts.sum(axis=1)


@dataclass(frozen=True)
class Observations(_Arms):
    rewards: list[NDArray[np.float64]]  # For each arm, in the order of the file.

    @property
    def means(self) -> NDArray[np.float64]:
        return np.array([rewards.mean() for rewards in self.rewards])


Arms = Means | Counts | Ratings | Observations


def read_arms(source: Source, **keywords: Any) -> Arms:
    """Read the arms in whichever form the table has.

    Args:
        source: a path or a data frame.
        keywords: the fields of `TableOptions`.

    Raises:
        FileError: if the file cannot be read.
        BadValueError: if a cell is invalid, the form is unclear, or an unused column could change the result.
    """
    options = TableOptions.from_keywords(**keywords)
    form, table = open_table(source, options, accepts_means=True)
    match form:
        case Form.MEANS:
            return _read_means(table)
        case Form.LOG:
            return _read_observations(table)
        case Form.WIDE:
            wide = read_wide_table(table, options.reward_columns)
            return Observations(wide.names, wide.description, wide.usage, list(wide.rewards.T))
        case Form.COUNTS:
            counts = read_trials_and_successes(table)
        case Form.FREQUENCIES:
            counts = read_frequencies(table)
        case Form.RATINGS:
            counts = read_ratings(table, options.ratings)
    sums = counts.sum_by_arm()
    if form != Form.RATINGS and counts.values.tolist() == [0, 1]:
        return Counts(counts.names, counts.description, counts.usage, sums.sum(axis=1), sums[:, 1])
    return Ratings(counts.names, counts.description, counts.usage, counts.values, sums)


def _read_means(table: Table) -> Means:
    role = next(filter(table.has_role, (roles.MEAN, roles.RATE, roles.REWARD)), roles.MEAN)
    mean_column = table.use_role(role)
    sd_column = table.use_role(roles.SD) if table.has_role(roles.SD) else None
    names, arms = read_arm_labels(table, sort=False)
    if len(names) < len(arms):
        row = int(np.argmax(arms != np.arange(len(arms))))
        problem = (
            f"{names[arms[row]]!r} is already on {table.locate_row(int(arms[row]))}, and means cannot be "
            "summed. Name counts with --trials and --successes, or each row's reward with --reward"
        )
        raise table.build_cell_error(row, table.get_used_column(roles.ARM), problem)
    if not table.has_role(roles.ARM) and not table.is_given(roles.MEAN):
        advice = "name it with --reward, or with --reward-columns"
        table.reject_unused(
            "rewards",
            advice,
            _could_be_outcomes,
        )
    means = table.read_quantities(mean_column)
    sds = None
    if sd_column is None:
        _reject_unused_sd(table)
    else:
        sds = table.read_quantities(sd_column)
        table.require_cells(sd_column, sds >= 0, "is negative")
    return Means(names, table.describe(), table.get_usage(), means, sds)


def _read_observations(table: Table) -> Means | Observations:
    dropped_counts = keep_counted_rows(table)
    names, arms, rewards = read_arms_and_rewards(table, sort=False)
    description = table.describe() + describe_dropped_rows(dropped_counts)
    if len(names) == len(arms) and not table.is_given(roles.REWARD):  # One value is nothing to resample.
        table.reject_unused("the means", "name it with --mean", table.find_columns(roles.RATE).__contains__)
        _reject_unused_sd(table)
        return Means(names, description, table.get_usage(), rewards, None)
    candidates = table.find_columns(roles.PROPENSITY) or table.get_unused_columns()
    if varying := [column for column in candidates if could_be_propensity(column, arms, len(names))]:
        description += f"; rewards are resampled without weights, though {varying[0]} may be their propensity"
    rewards_by_arm = np.split(rewards[np.argsort(arms, kind="stable")], np.cumsum(np.bincount(arms))[:-1])
    return Observations(names, description, table.get_usage(), rewards_by_arm)


def _could_be_outcomes(column: Column) -> bool:
    return column.is_binary and column.has_duplicates and not column.is_constant


def _reject_unused_sd(table: Table) -> None:
    advice = "name it with --sd, once it holds standard deviations and not variances"
    table.reject_unused("the spread of each arm's rewards", advice, could_be_sd)
