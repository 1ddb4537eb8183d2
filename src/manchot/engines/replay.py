"""A policy played on a table of rewards, with the simulator's own stages."""

from dataclasses import dataclass

import numpy as np

from manchot.engines.player import Player
from manchot.engines.step.block import Block
from manchot.engines.step.picking import PolicyFailedError
from manchot.numerics.jit import call, kernel
from manchot.numerics.lanes import WIDTH
from manchot.numerics.structs import Floats, Ints, Struct

_MAX_ARMS_IN_LOCKSTEP = 1024
_CELLS_PER_CALL = 200_000  # Short calls, so that Ctrl-C answers.


class _RewardTable(Struct):
    """What each arm pays in each round, and where each run of a block starts."""

    rewards: Floats  # By row, then arm.
    feedback: Floats  # What the policy is told in place of each reward.
    row_count: int
    starts: Ints
    recorded_lanes: int
    round_totals: Floats  # Each round's reward, summed over the first `recorded_lanes` lanes.
    lane_totals: Floats


@dataclass(frozen=True)
class Replays:
    """What some runs earned."""

    run_values: Floats
    """Each run's mean reward."""
    round_values: Floats
    """Each round's mean reward, over the recorded runs."""
    pull_fractions: Floats
    """Each arm's fraction of the pulls of all runs."""


def replay(
    player: Player, rewards: Floats, feedback: Floats, starts: Ints, recorded_runs: int, root_key: int
) -> Replays:
    """Play one run from each row in `starts`, through the whole table and wrapping round at its end.

    Args:
        player: the policy.
        rewards: what each arm earns in each round, (rounds, arms).
        feedback: what the policy learns from, of the same shape.
        starts: each run's first row.
        recorded_runs: how many of the first runs count in `round_values`.
        root_key: the key of the policy's random streams.
    """
    row_count, arm_count = rewards.shape
    player.compile()
    block = player.block(WIDTH if player.compiled and arm_count <= _MAX_ARMS_IN_LOCKSTEP else 1)
    table = _RewardTable()
    table.rewards = np.ascontiguousarray(rewards, np.float64)
    table.feedback = np.ascontiguousarray(feedback, np.float64)
    table.row_count = row_count
    table.round_totals = np.zeros(row_count)
    run_values = np.empty(len(starts))
    pulls = np.zeros(arm_count)
    rounds_per_call = max(_CELLS_PER_CALL // block.cells, 1)
    with player.blamed(block):
        for first in range(0, len(starts), block.lanes):
            run_count = min(block.lanes, len(starts) - first)
            table.starts = np.resize(starts[first : first + run_count], block.lanes).astype(np.int64)
            table.recorded_lanes = recorded_runs - first
            table.lane_totals = np.zeros(block.lanes)
            player.restart(block, root_key, first)
            for t in range(0, row_count, rounds_per_call):
                kernel(_play_rounds)(block.address, table.address, t, min(t + rounds_per_call, row_count))
            run_values[first : first + run_count] = table.lane_totals[:run_count] / row_count
            pulls += block.plays[: block.cells].reshape(arm_count, block.lanes)[:, :run_count].sum(axis=1)
    return Replays(run_values, table.round_totals / recorded_runs, pulls / pulls.sum())


def _play_rounds(block: Block, table: _RewardTable, start: int, stop: int) -> int:
    for t in range(start, stop):
        if call(block.choose, block, t, t):
            raise PolicyFailedError
        round_total = 0.0
        for lane in range(block.lanes):
            cell = block.cell[lane]
            row = table.starts[lane] + t
            row -= table.row_count * (row >= table.row_count)
            index = row * block.arms + (cell >> block.shift)
            block.reward[lane] = feedback = table.feedback[index]
            block.pull[lane] = block.plays[cell]
            block.gain[lane] += feedback
            reward = table.rewards[index]
            table.lane_totals[lane] += reward
            round_total += reward * (lane < table.recorded_lanes)
        table.round_totals[t] += round_total
        call(block.learn, block, t)
    return 0
