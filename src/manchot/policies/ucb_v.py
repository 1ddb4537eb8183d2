from dataclasses import dataclass
from math import log, sqrt

from manchot.bandits.rewards import Rewards
from manchot.errors import require_number
from manchot.policies.contract import Arm, Game, IndexPolicy, Policy


@dataclass(frozen=True)
class UCBV(IndexPolicy):
    """UCB with Bernstein's inequality in place of Hoeffding's, on each arm's observed variance.

    Rule: index = m + sqrt(2 V zeta ln t / n) + 3 w zeta ln t / n
    Rewards: bounded
    Guarantee: for zeta > 1, regret of order ln T sum (variance / D + w). The published constant was not
        confirmed, so no bound is drawn.
    Source: Audibert, Munos and Szepesvari (2009).

    Args:
        zeta: the scale of exploration.
    """

    zeta: float = 1.2

    def __post_init__(self) -> None:
        require_number("zeta", self.zeta, 0)

    @classmethod
    def name(cls) -> str:
        return "ucb-v" if cls.__module__ == __name__ else super().name()

    @property
    def has_sublinear_regret(self) -> bool:
        return self.zeta > 1

    def index(self, arm: Arm, game: Game) -> float:
        radius = sqrt(self.zeta * log(game.t) / arm.pulls)
        return arm.mean + sqrt(2 * arm.variance) * radius + 3 * game.width * radius**2

    def fit(self, rewards: Rewards, arms: int, horizon: int | None) -> Policy:
        return self.variant(rewards)
