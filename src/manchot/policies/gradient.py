from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from manchot.bandits.rewards import Rewards
from manchot.errors import require_number
from manchot.numerics.floats import exp
from manchot.numerics.structs import Floats
from manchot.policies.contract import Game, Policy, StatefulPolicy
from manchot.policies.fitting import unit

PREFERENCES, WEIGHTS, NOTES = range(3)  # The rows of the state. An arm's weight is exp(H - the largest H).
TOTAL_WEIGHT, BASELINE, SEEN = range(3)  # The notes.


@dataclass(frozen=True)
class Gradient(StatefulPolicy):
    """Climb the gradient of the expected reward, with a preference H for each arm in place of a mean.

    Rule: chances p = softmax(H); H_i += step (x - the mean of earlier rewards) (1[i was played] - p_i)
    Rewards: any
    Guarantee: none.
    Source: Sutton and Barto, section 2.8.

    Args:
        step: the learning rate, for rewards counted in the range's width, or a Gaussian's known sd, or else
            as they come.
    """

    step: float = 0.1

    def __post_init__(self) -> None:
        require_number("step", self.step, 0, strict=True)

    def start(self, game: Game) -> Floats:
        state = np.zeros((3, max(game.arms, 3)))
        state[PREFERENCES, game.arms :] = -np.inf
        state[WEIGHTS, : game.arms], state[NOTES, TOTAL_WEIGHT] = 1.0, game.arms
        return state

    def choose(self, state: Floats, game: Game, rng: Any) -> int:
        left, arm = rng.random() * state[NOTES, TOTAL_WEIGHT], 0
        for passed in range(game.arms - 1):
            left -= state[WEIGHTS, passed]
            arm += 1 if left >= 0 else 0
        return arm

    def update(self, state: Floats, arm: int, reward: float) -> None:
        preferences, weights, notes = state[PREFERENCES], state[WEIGHTS], state[NOTES]
        push = self.step * (reward - notes[BASELINE]) if notes[SEEN] else 0.0
        notes[SEEN] += 1
        notes[BASELINE] += (reward - notes[BASELINE]) / notes[SEEN]
        preferences[arm] += push
        pull, largest = push / notes[TOTAL_WEIGHT], -np.inf
        for other in range(len(weights)):
            preferences[other] -= pull * weights[other]
            largest = max(largest, preferences[other])
        for other in range(len(weights)):
            weights[other] = exp(max(preferences[other] - largest, -700.0))
        notes[TOTAL_WEIGHT] = weights.sum()

    def fit(self, rewards: Rewards, arms: int, horizon: int | None) -> Policy:
        return replace(self, step=self.step / unit(rewards))
