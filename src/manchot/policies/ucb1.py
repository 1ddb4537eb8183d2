from dataclasses import dataclass
from math import log, sqrt

from manchot.numerics.structs import Floats
from manchot.policies.contract import Arm, Game, IndexPolicy
from manchot.theory.regret import ucb_pulls_bound, ucb_regret_bound


@dataclass(frozen=True)
class UCB1(IndexPolicy):
    """The UCB that most papers compare with. It is `ucb` with alpha = 4.

    Rule: index = m + w sqrt(2 ln t / n)
    Rewards: bounded, or Gaussian with known sd
    Guarantee: regret <= 8 w^2 ln T sum 1/D + (1 + pi^2/3) sum D, by the chapter's proof.
    Source: Auer, Cesa-Bianchi and Fischer (2002).
    """

    monotone = True
    has_sublinear_regret = True

    def index(self, arm: Arm, game: Game) -> float:
        return arm.mean + game.width * sqrt(2 * log(game.t) / arm.pulls)

    def upper_bound(self, gaps: Floats, rounds: Floats, game: Game) -> Floats:
        return ucb_regret_bound(gaps, rounds, game.width, alpha=4)

    def pulls_bound(self, gaps: Floats, game: Game) -> Floats:
        return ucb_pulls_bound(gaps, game.horizon, game.width, alpha=4)
