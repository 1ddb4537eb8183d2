"""The order of a log's rows: restoring it from their times, and detecting that they were sorted."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from manchot.numerics.structs import Floats, Ints, Struct
from manchot.offline.rows import Chunk, Indices, Rows, scan_rows

_P_VALUE = 1e-4
_MAX_REVERSAL_FRACTION = 0.1  # Of the reversals that a random order gives. Drift alone leaves more.
_MAX_SINGLETON_FRACTION = 0.05  # Random assignment leaves about a quarter of the runs, or more, of length 1.


class Ordering(NamedTuple):
    """An order in which the rows could have been logged, as far as one can be recovered.

    Attributes:
        indices: the rows of the file, in that order.
        is_chronological: whether a range of these rows stands for a period, not for an arm or a reward.
        is_replayable: whether the order of each arm's rewards is usable.
    """

    indices: Indices | slice
    is_chronological: bool = True
    is_replayable: bool = True


def select_times(times: Floats | None) -> Floats | None:
    """`times`, if they tell some rows apart."""
    return times if times is not None and times.min() < times.max() else None


def restore_order(rows: Rows, times: Floats | None) -> Ordering:
    """Sort `rows` by `times`, if any. Rows that were sorted by arm or reward within a period are shuffled."""
    if times is not None:
        return _order_by_time(rows, times)
    is_replayable = not is_sorted_by_reward(rows)
    if is_grouped_by_arm(rows.arms):
        starts = _find_cycle_starts(rows.arms)
        if len(starts) == 1:
            return Ordering(slice(None), False, is_replayable)
        ranges = np.maximum.reduceat(rows.rewards, starts) - np.minimum.reduceat(rows.rewards, starts)
        if is_replayable or ranges.all():  # In a file sorted by reward and then arm, a cycle has one reward.
            cycles = starts.searchsorted(np.arange(rows.row_count), side="right")
            return Ordering(_shuffle_within(cycles), True, is_replayable)
    return Ordering(slice(None), is_replayable, is_replayable)


def order_table(table: Floats, times: Floats | None) -> Floats:
    """`table` (rounds, arms) from oldest to newest, if `times` tell its rows apart."""
    if (times := select_times(times)) is None:
        return table
    if not is_in_time_order(times):
        return table[_shuffle_within(times)]
    return table[:: -1 if times[0] > times[-1] else 1]


def is_in_time_order(times: Floats) -> bool:
    """Whether the rows run from oldest to newest, or from newest to oldest."""
    return _is_monotonic(np.diff(times))


def _order_by_time(rows: Rows, times: Floats) -> Ordering:
    """Rows of equal time keep the file's order, unless something other than time has set it."""
    indices: Indices | slice = slice(None, None, -1 if times[0] > times[-1] else 1)
    if not is_in_time_order(times) or _has_sorted_ties(rows, times):
        indices = _shuffle_within(times)
    return Ordering(indices, is_replayable=not is_sorted_by_reward(rows.select(indices)))


def _has_sorted_ties(rows: Rows, times: Floats) -> bool:
    is_tie = times[1:] == times[:-1]
    if not is_tie.any():
        return False
    arm_steps = np.diff(rows.arms)[is_tie]
    reward_steps = np.diff(rows.rewards)[is_tie][arm_steps == 0]
    is_reward_sorted = bool(reward_steps.any()) and _is_monotonic(reward_steps)
    return is_reward_sorted or _is_monotonic(arm_steps) or is_grouped_by_arm(rows.arms)


def _is_monotonic(steps: Floats | Indices) -> bool:
    return bool((steps >= 0).all() or (steps <= 0).all())


def _shuffle_within(periods: Floats | Indices) -> Indices:
    """The rows in order of `periods`, and in random order within each."""
    # A constant seed, so that the checks and the estimates of fixed policies depend on the log alone.
    shuffle = np.random.default_rng(0).permutation(len(periods))
    return shuffle[np.argsort(periods[shuffle], kind="stable")]


def is_grouped_by_arm(arms: Indices) -> bool:
    """Whether the rows come in runs of one arm, as in a file sorted by arm, or by day and then arm."""
    changes = arms[1:] != arms[:-1]
    run_count = np.count_nonzero(changes) + 1
    singleton_count = np.count_nonzero(changes[1:] & changes[:-1])
    if singleton_count < _MAX_SINGLETON_FRACTION * run_count:
        return True
    return bool(run_count <= arms.max() + 1 < len(arms) and run_count == len(np.unique(arms)))


def _find_cycle_starts(arms: Indices) -> Indices:
    """The first row of each cycle of a log grouped by arm. A new cycle starts when an arm returns."""
    run_starts = np.flatnonzero(np.diff(arms, prepend=-1))
    cycle_starts = [0]
    visited: set[int] = set()
    for start, arm in zip(run_starts.tolist(), arms[run_starts].tolist(), strict=True):
        if arm in visited:
            cycle_starts.append(start)
            visited.clear()
        visited.add(arm)
    return np.array(cycle_starts)


def is_sorted_by_reward(rows: Rows) -> bool:
    """Whether the rewards, or one arm's, rise or fall along `rows` with too few reversals to be random."""
    if rows.row_count < 2:
        return False
    state = _Reversals()
    state.threshold = rows.rewards.mean()
    state.previous = np.full(rows.arm_count, np.nan)
    state.counts = np.zeros((rows.arm_count, 4), np.int64)
    scan_rows(rows, _count_reversals, state)
    pooled = state.counts.sum(axis=0)
    pooled[2] = np.count_nonzero(rows.rewards[1:] > rows.rewards[:-1])
    pooled[3] = np.count_nonzero(rows.rewards[1:] < rows.rewards[:-1])
    row_count, high_count, rises, falls = np.vstack([state.counts, pooled]).T
    reversals = np.minimum(rises, falls)
    low_count = row_count - high_count
    is_rare = reversals * row_count < _MAX_REVERSAL_FRACTION * high_count * low_count
    # The high rewards then form at most `reversals + 1` runs, a count that is hypergeometric if random.
    run_count = reversals[is_rare] + 1
    log_probability = (
        _log_binomial(high_count[is_rare] - 1, run_count - 1)
        + _log_binomial(low_count[is_rare] + 1, run_count)
        - _log_binomial(row_count[is_rare], high_count[is_rare])
    )
    return bool((log_probability < np.log(_P_VALUE / rows.arm_count)).any())


def _log_binomial(n: Ints, k: Ints) -> Floats:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


class _Reversals(Struct):
    threshold: float
    previous: Floats  # Each arm's last reward.
    counts: Ints  # For each arm: rows, rewards above `threshold`, rises, falls.


def _count_reversals(chunk: Chunk, state: _Reversals) -> int:
    for row in range(chunk.row_count):
        arm = chunk.arms[row]
        reward = chunk.rewards[row]
        previous = state.previous[arm]
        state.previous[arm] = reward
        state.counts[4 * arm] += 1
        state.counts[4 * arm + 1] += reward > state.threshold
        state.counts[4 * arm + 2] += reward > previous
        state.counts[4 * arm + 3] += reward < previous
    return 0
