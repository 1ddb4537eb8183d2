from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from manchot.bandits.rewards import Rewards
from manchot.errors import require_count
from manchot.numerics.structs import Floats
from manchot.policies.contract import Game, Policy, StatefulPolicy
from manchot.policies.scores import Gamma

# The history has a row for each distinct reward of each arm, in the order of the arms. Unused rows are last.
ARM, REWARD, COUNT = range(3)


@dataclass(frozen=True)
class NonParametricThompson(StatefulPolicy):
    """Thompson with no model of the rewards: each arm's own history, weighted at random.

    Rule: index = the average of the arm's rewards and of one at the top of the range, under
        Dirichlet(1, ..., 1) weights
    Rewards: bounded
    Guarantee: asymptotically optimal on any bounded rewards, while the history fits. A round costs a draw for
        each distinct reward seen, so continuous rewards make a run cost T^2.
    Source: Riou and Honda (2020).

    Args:
        capacity: how many distinct rewards are kept, T at most. Past it, a new one is averaged into the
            nearest.
    """

    capacity: int = 100_000
    reads_history = True
    has_sublinear_regret = True

    def __post_init__(self) -> None:
        require_count("capacity", self.capacity, 1, 10**8)

    def start(self, game: Game) -> Floats:
        # An arm's first reward always gets a row, and one row stays unused to mark the end.
        return np.tile([inf, 0.0, 0.0], (int(self.capacity) + game.arms + 1, 1))

    def choose(self, state: Floats, game: Game, rng: Any) -> int:
        best, least_shortfall, ties, row = 0, inf, 0, 0
        top = game.low + game.width
        for arm in range(game.arms):
            # Dirichlet weights are exponentials over their sum, and a sum of exponentials is a Gamma draw.
            weights, shortfall = rng.exponential(), 0.0
            while state[row, ARM] == arm:
                count = state[row, COUNT]
                weight = rng.exponential() if count == 1 else rng.draw(Gamma(count, 1.0))
                weights, shortfall = weights + weight, shortfall + weight * (top - state[row, REWARD])
                row += 1
            shortfall /= weights
            if shortfall < least_shortfall:
                best, least_shortfall, ties = arm, shortfall, 1
            elif shortfall == least_shortfall:
                ties += 1
                best = arm if rng.integers(ties) == 0 else best
        return best

    def update(self, state: Floats, arm: int, reward: float) -> None:
        nearest, distance, place, used = 0, inf, 0, 0
        while state[used, ARM] < inf:
            if state[used, ARM] == arm and abs(state[used, REWARD] - reward) < distance:
                nearest, distance = used, abs(state[used, REWARD] - reward)
            place += 1 if state[used, ARM] <= arm else 0
            used += 1
        if distance == 0 or (used >= self.capacity and distance < inf):
            state[nearest, COUNT] += 1
            state[nearest, REWARD] += (reward - state[nearest, REWARD]) / state[nearest, COUNT]
            return
        for row in range(used, place, -1):
            for column in range(3):
                state[row, column] = state[row - 1, column]
        state[place, ARM], state[place, REWARD], state[place, COUNT] = arm, reward, 1.0

    def fit(self, rewards: Rewards, arms: int, horizon: int | None) -> Policy:
        return replace(self, capacity=int(min(self.capacity, horizon or inf))).variant(rewards)
