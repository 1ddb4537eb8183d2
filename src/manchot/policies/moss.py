from dataclasses import dataclass
from math import nan, sqrt

import numpy as np

from manchot.bandits.rewards import Rewards
from manchot.numerics.floats import log
from manchot.numerics.structs import Floats
from manchot.policies.contract import Arm, Game, IndexPolicy, Policy
from manchot.policies.fitting import require_horizon


@dataclass(frozen=True)
class MOSS(IndexPolicy):
    """UCB for the worst case: an arm that has had its even share of the horizon gets no bonus.

    Rule: index = m + w sqrt(ln+(T / (K n)) / n)
    Rewards: bounded, or Gaussian with known sd
    Guarantee: regret <= 19.5 w sqrt(K T) + sum D, whatever the gaps, at the horizon T that it was told.
    Source: Audibert and Bubeck (2009); the bound is Lattimore and Szepesvari's Theorem 9.1, rescaled.
    """

    monotone = True
    has_sublinear_regret = True

    def index(self, arm: Arm, game: Game) -> float:
        shortfall = max(log(game.horizon / game.arms) - log(arm.pulls), 0.0)
        return arm.mean + game.width * sqrt(shortfall / arm.pulls)

    def fit(self, rewards: Rewards, arms: int, horizon: int | None) -> Policy:
        require_horizon(self, horizon, "use anytime-moss")
        return self

    def upper_bound(self, gaps: Floats, rounds: Floats, game: Game) -> Floats:
        bound = 19.5 * game.width * sqrt(game.arms * game.horizon) + gaps.sum()
        return np.where(rounds == game.horizon, bound, nan)
