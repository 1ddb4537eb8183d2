"""The rows on which each arm could be chosen: from the probabilities, or from gaps in its rows."""

from math import log
from typing import NamedTuple

import numpy as np

from manchot.numerics.structs import Floats, Ints, Struct
from manchot.offline.rows import Bools, Chunk, Indices, Rows, scan_rows

_P_VALUE = 1e-3
_MIN_EXPECTED_ROWS = 5
_NEGLIGIBLE_FRACTION = 0.01  # Of the uniform probability.
_NEIGHBOUR_COUNT = 16
_SAMPLE_SIZE = 1024


class Availability(NamedTuple):
    """A partition of the rows into strata, within which the same arms could be chosen.

    Attributes:
        strata: each row's stratum.
        is_available: whether each arm could be chosen in each stratum, (arms, strata).
    """

    strata: Indices
    is_available: Bools


def find_availability(
    rows: Rows, probabilities: Floats | None, is_chronological: bool
) -> Availability | None:
    """The availability of the arms, or None if nothing shows that one was ever unavailable."""
    if probabilities is not None:
        # A probability too small for the arm to appear in a log of this length counts as 0.
        threshold = min(_MIN_EXPECTED_ROWS / rows.row_count, _NEGLIGIBLE_FRACTION / rows.arm_count)
        return _group_patterns(probabilities >= threshold)
    if rows.arm_count == 2 and rows.propensities.max() == 1 > rows.propensities.min():
        return _group_patterns((rows.propensities < 1)[:, None] | (rows.arms[:, None] == np.arange(2)))
    return _group_even_splits(rows) or (_split_at_gaps(rows) if is_chronological else None)


def _group_patterns(is_available: Bools) -> Availability | None:
    """A stratum for each distinct row of `is_available` (rows, arms)."""
    if is_available.all():
        return None
    starts = np.flatnonzero(np.r_[True, (is_available[1:] != is_available[:-1]).any(axis=1)])
    packed = np.ascontiguousarray(np.packbits(is_available[starts], axis=1))
    keys = packed.view(np.dtype((np.void, packed.shape[1]))).ravel()
    _, examples, strata = np.unique(keys, return_index=True, return_inverse=True)
    run_lengths = np.diff(starts, append=len(is_available))
    return Availability(np.repeat(strata, run_lengths), is_available[starts[examples]].T)


def _group_even_splits(rows: Rows) -> Availability | None:
    """A stratum for each propensity 1 / m, if there are several and each is shared by exactly m arms."""
    if not _are_reciprocals(rows.propensities[:_SAMPLE_SIZE]):  # Spares most logs a pass over their rows.
        return None
    if rows.propensities.min() == rows.propensities.max() or not _are_reciprocals(rows.propensities):
        return None
    arm_counts, strata = np.unique(np.rint(1 / rows.propensities), return_inverse=True)
    if len(arm_counts) < 2 or arm_counts[-1] > rows.arm_count:
        return None
    is_available = np.zeros((rows.arm_count, len(arm_counts)), bool)
    is_available[rows.arms, strata] = True
    return Availability(strata, is_available) if (is_available.sum(axis=0) == arm_counts).all() else None


def _are_reciprocals(propensities: Floats) -> bool:
    """Whether each is 1 over an integer, up to rounding to two decimals."""
    return bool(np.abs(propensities - 1 / np.rint(1 / propensities)).max() < 0.0051)


def _split_at_gaps(rows: Rows) -> Availability | None:
    """A stratum between each two consecutive ends of gaps."""
    arms, starts, stops = _find_gaps(rows)
    if not len(arms):
        return None
    edges = np.unique(np.concatenate([[0, rows.row_count], starts, stops]))
    is_available = np.ones((rows.arm_count, len(edges) - 1), bool)
    for arm, first, last in zip(arms, edges.searchsorted(starts), edges.searchsorted(stops), strict=True):
        is_available[arm, first:last] = False
    return Availability(np.repeat(np.arange(len(edges) - 1), np.diff(edges)), is_available)


def _find_gaps(rows: Rows) -> tuple[Indices, Indices, Indices]:
    """The arm, start and stop of each range of rows from which an arm is absent for implausibly long.

    At probability p, a gap of g rows has probability below exp(-g p). For p we take the least propensity
    among the arm's nearest rows on both sides, since a logger that learns or sees a context varies it.
    """
    state = _Gaps()
    state.threshold = log(rows.row_count / _P_VALUE)
    state.previous = np.full(rows.arm_count, -1, np.int64)
    state.propensities = np.ones(rows.arm_count)
    state.gap_count = np.zeros(1, np.int64)
    state.ends = np.empty((rows.row_count, 2), np.int64)  # Only the pages that are written take memory.
    scan_rows(rows, _record_gaps, state)
    starts, stops = state.ends[: state.gap_count[0]].T
    trailing_lengths = rows.row_count - 1 - state.previous
    is_retired = (state.previous >= 0) & (trailing_lengths * state.propensities > state.threshold)
    arms = np.concatenate([rows.arms[stops], np.flatnonzero(is_retired)])
    starts = np.concatenate([starts, state.previous[is_retired] + 1])
    stops = np.concatenate([stops, np.full(np.count_nonzero(is_retired), rows.row_count)])
    if not len(arms):
        return arms, starts, stops
    is_gap = (stops - starts) * _find_least_nearby(rows, arms, starts) > state.threshold
    return arms[is_gap], starts[is_gap], stops[is_gap]


def _find_least_nearby(rows: Rows, arms: Indices, positions: Indices) -> Floats:
    """For each of `arms`, the least propensity among its rows nearest to its entry in `positions`."""
    keys = np.sort(rows.arms.astype(np.int64) * rows.row_count + np.arange(rows.row_count))
    offsets = arms.astype(np.int64)[:, None] * rows.row_count
    neighbours = keys.searchsorted(offsets + positions[:, None]) + np.arange(
        -_NEIGHBOUR_COUNT, _NEIGHBOUR_COUNT
    )
    neighbours = neighbours.clip(keys.searchsorted(offsets), keys.searchsorted(offsets + rows.row_count) - 1)
    return rows.propensities[keys[neighbours] - offsets].min(axis=1)


class _Gaps(Struct):
    threshold: float
    previous: Ints  # Each arm's last row.
    propensities: Floats  # Each arm's last propensity.
    gap_count: Ints
    ends: Ints  # The start and stop of each gap.


def _record_gaps(chunk: Chunk, state: _Gaps) -> int:
    """Record the gaps that are long for the propensities at their two ends."""
    for row in range(chunk.row_count):
        arm = chunk.arms[row]
        start = state.previous[arm] + 1
        stop = chunk.start + row
        if (stop - start) * min(state.propensities[arm], chunk.propensities[row]) > state.threshold:
            state.ends[2 * state.gap_count[0]] = start
            state.ends[2 * state.gap_count[0] + 1] = stop
            state.gap_count[0] += 1
        state.previous[arm] = stop
        state.propensities[arm] = chunk.propensities[row]
    return 0
