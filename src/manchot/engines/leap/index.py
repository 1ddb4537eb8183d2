"""Leaps for a monotone index: the leader keeps every round in which its mean stays above a level."""

from math import inf, sqrt

import numpy as np

from manchot.engines.leap.run import RIVAL, Run, add_pulls, least_index, refresh, run_stage, tails_at
from manchot.engines.leap.tails import pulls_above
from manchot.engines.step.block import largest_alone
from manchot.numerics.jit import inline

_MOST_WINDOWS = 64  # In one call, so that calls stay short.


def follow_index(run: Run, leader: int, t: int, stop: int) -> int:
    """Give the leader the rounds from t that are certainly its own. Returns the rounds completed."""
    block, arm = run.block, tails_at(run, leader)
    window = run.window[leader]
    for _ in range(_MOST_WINDOWS):
        rounds = min(window, stop - t)
        level = _safe_level(run, leader, t, rounds)
        left, first_slack = rounds, block.total[leader] - level * block.seen[leader]
        if not first_slack >= 0:
            if rounds == 1:
                break
            window = np.ceil(rounds / 8)
            continue
        slack, run.window[leader] = first_slack, window
        # As the slack runs out, a shorter window asks less of the leader, and allows longer leaps.
        while left and slack >= first_slack / 8:
            count = min(np.floor(pulls_above(arm, slack, level)) + 1, left)
            add_pulls(run, leader, count)
            left, slack = left - count, block.total[leader] - level * block.seen[leader]
        refresh(run, leader)
        t += int(rounds - left)
        window = (
            np.ceil(rounds / 4) if left else min(max(window, 2 * rounds), 2.0**50 if run.leaping else 2.0**16)
        )
        if t == stop:
            run.window[leader] = window
            break
    return t


@inline
def _safe_level(run: Run, leader: int, t: int, rounds: float) -> float:
    """A mean at or above which the leader beats every rival throughout these rounds, or infinity."""
    arm, mean, pulls = tails_at(run, leader), run.block.mean[leader], run.block.seen[leader]
    ceiling = _rivals_ceiling(run, leader, t + int(rounds) - 1)
    now = least_index(run, mean, pulls, rounds - 1, t)
    if not now > ceiling:
        return inf
    fall = min(now - ceiling, 1e3 * sqrt(arm.variance))  # Right if the index moves as the mean does.
    for _ in range(3):
        level = max(mean - 0.98 * fall, arm.least) if arm.variance else arm.least
        lowered = least_index(run, level, pulls, rounds - 1, t)
        if lowered > ceiling:
            # No mean can fall under the least reward, whatever rounding makes of the sums.
            return level if level > arm.least else arm.least - 1e-6 * abs(arm.least)
        ratio = (now - ceiling) / (now - lowered)  # NaN if the indices are infinite.
        fall = (mean - level) * (ratio if ratio < 0.95 else 0.95)
    return inf


@inline
def _rivals_ceiling(run: Run, leader: int, t: int) -> float:
    """The largest index that an idle rival will have reached by round t."""
    block = run.block
    if block.arms == 1:
        return -inf
    # Bounds under this arm's are skipped, so it must be a rival, and the stronger the better.
    rival = run.counters[RIVAL]
    block.cell[0] = rival if rival != leader else (leader + 1) % block.arms
    run_stage(block.score, block, t)
    block.scores[leader] = -inf
    return largest_alone(block, block.scores)
