from dataclasses import dataclass
from math import log, sqrt

from manchot.errors import require_number
from manchot.numerics.structs import Floats
from manchot.policies.contract import Arm, Game, IndexPolicy
from manchot.theory.regret import ucb_pulls_bound, ucb_regret_bound


@dataclass(frozen=True)
class UCB(IndexPolicy):
    """Optimism in the face of uncertainty: pull the arm whose mean could be the highest.

    Rule: index = m + w sqrt(alpha ln t / (2n))
    Rewards: bounded, or Gaussian with known sd
    Guarantee: regret <= 2 alpha w^2 ln T sum 1/D + (1 + pi^2/3) sum D, for alpha >= 3 only. On [0, 1] the
        last sum is rounded up to K.
    Source: the chapter, section 3.4.

    Args:
        alpha: an index falls short of the true mean with chance at most t^-alpha.
    """

    alpha: float = 3.0
    monotone = True

    def __post_init__(self) -> None:
        require_number("alpha", self.alpha, 0)

    @property
    def has_sublinear_regret(self) -> bool:
        return self.alpha > 1  # The proof's error terms then sum to T^(2 - alpha) at most.

    def index(self, arm: Arm, game: Game) -> float:
        return arm.mean + game.width * sqrt(self.alpha * log(game.t) / (2 * arm.pulls))

    def upper_bound(self, gaps: Floats, rounds: Floats, game: Game) -> Floats | None:
        return ucb_regret_bound(gaps, rounds, game.width, self.alpha) if self.alpha >= 3 else None

    def pulls_bound(self, gaps: Floats, game: Game) -> Floats | None:
        return ucb_pulls_bound(gaps, game.horizon, game.width, self.alpha) if self.alpha >= 3 else None
