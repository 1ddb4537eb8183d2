"""Rejection sampling, which turns a log into a table that learning policies can play."""

import numpy as np

from manchot.numerics.streams import REWARDS, branch, uniform
from manchot.numerics.structs import Floats, Ints, Struct
from manchot.offline.rows import Chunk, Rows, scan_rows


def build_replay_table(rows: Rows, root_key: int) -> Floats:
    """A table (rounds, arms) whose row t holds each arm's t-th accepted reward.

    A row is accepted with probability (least propensity) / (its propensity). That leaves what a uniform
    logger would have seen: every arm's rows are spread alike over the log, whatever the real logger favoured.
    """
    state = _Sampler()
    state.min_propensity = rows.propensities.min()
    state.key = branch(branch(root_key, -2), REWARDS)
    state.capacity = rows.row_count // rows.arm_count
    state.counts = np.zeros(rows.arm_count, np.int64)
    state.table = np.empty((state.capacity, rows.arm_count))
    scan_rows(rows, _accept_rows, state)
    return state.table[: state.counts.min()]


class _Sampler(Struct):
    min_propensity: float
    key: int
    capacity: int
    counts: Ints  # Each arm's accepted rows.
    table: Floats


def _accept_rows(chunk: Chunk, state: _Sampler) -> int:
    for row in range(chunk.row_count):
        arm = chunk.arms[row]
        draw = uniform(branch(state.key, chunk.start + row))
        if draw * chunk.propensities[row] <= state.min_propensity and state.counts[arm] < state.capacity:
            state.table[state.counts[arm] * chunk.arm_count + arm] = chunk.rewards[row]
            state.counts[arm] += 1
    return 0
