from dataclasses import dataclass
from math import log, sqrt

from manchot.policies.contract import Arm, Game, IndexPolicy


@dataclass(frozen=True)
class UCBTuned(IndexPolicy):
    """UCB with a smaller bonus for arms whose rewards vary little.

    Rule: index = m + sqrt(ln t / n x min(w^2 / 4, V + w^2 sqrt(2 ln t / n)))
    Rewards: bounded, or Gaussian with known sd
    Guarantee: none is proven, though it does well in practice.
    Source: Auer, Cesa-Bianchi and Fischer (2002).
    """

    def index(self, arm: Arm, game: Game) -> float:
        radius = sqrt(log(game.t) / arm.pulls)
        variance = arm.variance + game.width**2 * sqrt(2) * radius
        return arm.mean + sqrt(min(variance, game.width**2 / 4)) * radius
