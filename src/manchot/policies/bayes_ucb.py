from dataclasses import dataclass

from manchot.bandits.rewards import Rewards
from manchot.policies.beta_quantile import BetaQuantile
from manchot.policies.contract import Arm, Game, IndexPolicy, Policy
from manchot.policies.fitting import share


@dataclass(frozen=True)
class BayesUCB(IndexPolicy):
    """Optimism by the posterior: pull the arm whose mean has the highest upper quantile.

    Rule: index = the quantile 1 - 1/r of Beta(1 + n m, 1 + n (1 - m)), with m brought to [0, 1]
    Rewards: bounded
    Guarantee: asymptotically optimal on 0/1 rewards.
    Source: Kaufmann, Cappe and Garivier (2012).
    """

    has_sublinear_regret = True

    def index(self, arm: Arm, game: Game) -> BetaQuantile:
        wins = arm.pulls * share(arm.mean, game)
        return BetaQuantile(1 + wins, 1 + (arm.pulls - wins), 1 / (game.t + 1), game.low, game.width)

    def fit(self, rewards: Rewards, arms: int, horizon: int | None) -> Policy:
        return self.variant(rewards)
