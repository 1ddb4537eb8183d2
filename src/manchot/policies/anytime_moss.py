from dataclasses import dataclass
from math import sqrt

from manchot.errors import require_number
from manchot.numerics.floats import log
from manchot.policies.contract import Arm, Game, IndexPolicy


@dataclass(frozen=True)
class AnytimeMOSS(IndexPolicy):
    """MOSS for an unknown horizon: the rounds so far stand in for it.

    Rule: index = m + w sqrt((1 + alpha) / 2 x ln+(t / (K n)) / n)
    Rewards: bounded, or Gaussian with known sd
    Guarantee: regret of order sqrt(K T), whatever the gaps. The published constant was not confirmed, so no
        bound is drawn.
    Source: Degenne and Perchet (2016).

    Args:
        alpha: 1.35 in theory. A smaller one, such as 0.1, often does better.
    """

    alpha: float = 1.35
    monotone = True

    def __post_init__(self) -> None:
        require_number("alpha", self.alpha, 0)

    @property
    def has_sublinear_regret(self) -> bool:
        return self.alpha > 0

    def index(self, arm: Arm, game: Game) -> float:
        shortfall = max(log(game.t / game.arms) - log(arm.pulls), 0.0)
        return arm.mean + game.width * sqrt((1 + self.alpha) / 2 * shortfall / arm.pulls)
