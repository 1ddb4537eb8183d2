"""Tests that a log without propensities chose its arms uniformly: in total, and all along."""

from math import log, sqrt

import numpy as np
from scipy.special import chdtrc, ndtri, rel_entr

from manchot.bandits.rewards import Rewards
from manchot.errors import BadValueError
from manchot.numerics.structs import Floats
from manchot.offline.ordering import is_grouped_by_arm, is_in_time_order, is_sorted_by_reward, restore_order
from manchot.offline.rows import Rows
from manchot.offline.weighted_sums import Windows, sum_by_window
from manchot.report.formats import count, percent

_TOTAL_P_VALUE = 1e-3
_LOCAL_P_VALUE = 5e-4
_MIN_EXPECTED_COUNT = 2  # Below this, a table of counts is too sparse for the chi-squared approximation.


def require_uniform(names: list[str], rows: Rows, times: Floats | None, span: Rewards) -> None:
    """Raise if the counts of `rows` are uneven, or if their split changes along the file or its `times`."""
    if len(names) < 2:
        return
    reason = _check_totals(names, rows) or _check_order(names, rows, times, span)
    if times is None:
        reason = reason or _check_groups(rows, span)
    elif not is_in_time_order(times):  # The file may be in order of something else that sets the split.
        reason = reason or _check_order(names, rows, None, span)
    if reason:
        raise BadValueError(
            f"The log has no propensity column, and {reason}.\n"
            "Add a column 'propensity', the chosen arm's probability, or name it with --propensity."
        )


def _check_totals(names: list[str], rows: Rows) -> str | None:
    counts = np.bincount(rows.arms, minlength=len(names))
    statistic = ((counts - counts.mean()) ** 2).sum() / counts.mean()
    if chdtrc(len(names) - 1, statistic) >= _TOTAL_P_VALUE:
        return None
    return (
        f"its counts are not uniform: {names[counts.argmax()]!r} has {count(int(counts.max()))} rows, "
        f"{names[counts.argmin()]!r} has {count(int(counts.min()))}"
    )


def _check_order(names: list[str], rows: Rows, times: Floats | None, span: Rewards) -> str | None:
    ordering = restore_order(rows, times)
    rows = rows.select(ordering.indices)
    scope = "" if times is None else " in time order"
    if not ordering.is_chronological:
        # Sorting by reward moves the better arm to one end, but keeps the order among equal rewards.
        values, frequencies = np.unique(rows.rewards, return_counts=True)
        mode = values[frequencies.argmax()]
        rows = rows.select(rows.rewards == mode)
        ordering = restore_order(rows, None)
        if not ordering.is_chronological:
            return None
        rows = rows.select(ordering.indices)
        scope += f" among those with reward {mode:g}"
    if not (window := _find_uneven_window(sum_by_window(rows, span))):
        return None
    start, counts, arm = window
    return (
        f"its split is not uniform along the log: {names[arm]!r} has {percent(counts[arm] / counts.sum())} "
        f"of rows {count(start + 1)} to {count(start + counts.sum())}{scope}"
    )


def _check_groups(rows: Rows, span: Rewards) -> str | None:
    """In a file sorted by arm, only the rewards can show that the arms did not run side by side."""
    if not is_grouped_by_arm(rows.arms) or is_sorted_by_reward(rows):
        return None
    counts = np.bincount(rows.arms, minlength=rows.arm_count)
    order = np.argsort(rows.arms, kind="stable")
    progress = np.empty(rows.row_count)  # From 0 to 1 along each arm's rows.
    progress[order] = np.arange(rows.row_count) - np.repeat(counts.cumsum() - counts, counts) + 0.5
    progress /= counts[rows.arms]
    is_high = rows.rewards > rows.rewards.mean()
    high_rows = rows.select(np.flatnonzero(is_high)[np.argsort(progress[is_high])])
    if _find_uneven_window(sum_by_window(high_rows, span)) or _is_one_trend(rows, is_high.astype(float)):
        return (
            "it is sorted by arm with no times, while its rewards drift as if the arms ran at different times"
        )
    return None


def _is_one_trend(rows: Rows, x: Floats) -> bool:
    """Whether `x` has a trend within the arms that continues from each arm's rows to the next's."""
    counts = np.maximum(np.bincount(rows.arms), 1)
    position = np.arange(rows.row_count) / rows.row_count
    arm_position = (np.bincount(rows.arms, position) / counts)[rows.arms]
    within = position - arm_position
    between = arm_position - position.mean()
    if not (within.any() and between.any() and (deviation := x.std())):
        return False
    within_slope = within @ x / (within @ within)
    between_slope = between @ x / (between @ between)
    is_trend = abs(within_slope) > -ndtri(_LOCAL_P_VALUE / 2) * deviation / sqrt(within @ within)
    return bool(is_trend and 0.5 < between_slope / within_slope < 2)


def _find_uneven_window(windows: Windows) -> tuple[int, Floats, int] | None:
    """The first row, the counts and the outlying arm of a window whose split differs from the whole log's.

    At each scale, a Chernoff bound on each count finds a short change, and a chi-squared test on all the
    counts finds one that is spread over many windows or arms.
    """
    totals = windows.totals.rows
    if np.count_nonzero(totals) < 2:
        return None
    is_present = totals > 0
    p_value = _LOCAL_P_VALUE / windows.scale_count
    outliers = []
    for scale, (stride, sums) in enumerate(windows.iterate_scales()):
        sizes = sums.rows.sum(axis=1, keepdims=True)
        expected = sizes * totals / totals.sum()
        divergence = rel_entr(sums.rows, expected) + rel_entr(sizes - sums.rows, sizes - expected)
        disjoint = np.s_[:: 2 if scale else 1, is_present]
        pearson = (sums.rows - expected)[disjoint] ** 2 / expected[disjoint]
        is_dense = expected[0, is_present].min() >= _MIN_EXPECTED_COUNT
        degrees = len(pearson) * (pearson.shape[1] - 1)
        has_local_change = divergence.max() > log(divergence.size / p_value)
        has_spread_change = is_dense and chdtrc(degrees, pearson.sum()) < p_value / 2
        if has_local_change or has_spread_change:
            window, arm = divmod(int(divergence.argmax()), len(totals))
            outliers.append((divergence.max(), (window * stride, sums.rows[window], arm)))
    return max(outliers, key=lambda outlier: outlier[0])[1] if outliers else None
