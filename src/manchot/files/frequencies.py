"""Frequency tables: a row for each arm and reward value, with how often it occurred, as GROUP BY gives."""

import numpy as np
import polars as pl

from manchot.errors import BadValueError
from manchot.files import roles
from manchot.files.arm_column import find_arm_columns, read_arm_labels
from manchot.files.columns import Column
from manchot.files.counts import CountTable, read_strata, require_observations
from manchot.files.evidence import has_unit_column, is_plural, is_row_label, is_visitor_activity
from manchot.files.headings import Role, build_word_set
from manchot.files.table import Table

_FREQUENCY_HEADINGS = build_word_set("n nb count nombre effectif freq frequency fréquence occurrence")
_MAX_VALUE_COUNT = 1000


def has_frequencies(table: Table) -> bool:
    """Whether the rows of each arm differ by an outcome that arms share, beside a count of trials."""
    arms = find_arm_columns(table)
    rewards = table.find_columns(_get_reward_role(table))
    frequencies = _find_frequency_columns(table)
    if not len(arms) == len(rewards) == len(frequencies) == 1 or is_plural(rewards[0]):
        return False
    [reward], [frequency] = rewards, frequencies
    if has_unit_column(table) or (is_visitor_activity(frequency) and not table.is_given(roles.TRIALS)):
        return False
    if not (reward.is_binary or frequency.has_heading(_FREQUENCY_HEADINGS) or table.is_given(roles.TRIALS)):
        return False  # Beside `visitors`, `revenue` is a total.
    labels = [each for each in table.columns if not each.is_numeric or each.has_word(roles.SEGMENT_WORDS)]
    keys = pl.DataFrame({str(each.index): each.text for each in (*arms, *labels) if each.is_scalar})
    has_shared_values = 3 * reward.text.n_unique() <= 2 * table.row_count
    is_split_by_reward = (
        not keys.is_unique().all() and keys.with_columns(reward=reward.text).is_unique().all()
    )
    return has_shared_values and is_split_by_reward and not frequency.is_binary


def read_frequencies(table: Table) -> CountTable:
    """Read a table whose rows each give a reward, and the number of trials of one arm that paid it."""
    reward_column = table.use_role(_get_reward_role(table))
    frequency_column = table.use_column("frequency", _find_frequency_columns(table)[0])
    names, arms = read_arm_labels(table, sort=False)
    values, value_indices = np.unique(table.read_quantities(reward_column), return_inverse=True)
    if len(values) == len(arms) or len(values) > _MAX_VALUE_COUNT:
        raise BadValueError(
            f"{table.name}: with --trials, {reward_column} must be the reward of each of those trials, "
            f"with at most {_MAX_VALUE_COUNT:,} values that recur.\n"
            "A total of amounts hides their spread, so it cannot be read. Export a row for each trial."
        )
    strata = read_strata(table, arms)
    counts = np.zeros((len(arms), len(values)), np.int64)
    counts[np.arange(len(arms)), value_indices] = table.read_counts(frequency_column)
    require_observations(table, frequency_column, counts, arms, "leaves this arm with no mean")
    headings = [reward_column.heading]
    return CountTable(names, arms, values, counts, strata, table.describe(), headings, table.get_usage())


def _get_reward_role(table: Table) -> Role:
    return roles.SUCCESSES if table.is_given(roles.SUCCESSES) else roles.REWARD


def _find_frequency_columns(table: Table) -> list[Column]:
    if table.is_given(roles.TRIALS):
        return table.find_columns(roles.TRIALS)
    named = [column for column in table.columns if column.has_heading(_FREQUENCY_HEADINGS)]
    return [
        each for each in named or table.find_columns(roles.TRIALS) if each.is_count and not is_row_label(each)
    ]
