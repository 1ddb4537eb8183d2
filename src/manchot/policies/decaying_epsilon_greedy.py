from dataclasses import dataclass
from math import log

from manchot.errors import require_number
from manchot.policies.contract import Game
from manchot.policies.greedy import Greedy


@dataclass(frozen=True)
class DecayingEpsilonGreedy(Greedy):
    """Epsilon-greedy with an epsilon that falls with the round r = t + 1.

    Rule: epsilon = min(1, c K / (d^2 r)); with no d, min(1, (K ln r / r)^(1/3))
    Rewards: any
    Guarantee: logarithmic regret if c > 5 and d is at most the smallest gap, which is seldom known. Such a c
        explores too much to be useful; a small one works, unproven. With no d, regret of order T^(2/3).
    Source: the chapter, section 3.3; Auer, Cesa-Bianchi and Fischer (2002), Theorem 3.

    Args:
        d: a lower bound on the smallest gap, as a share of the rewards' width.
        c: the scale of the schedule that uses d.
    """

    d: float | None = None
    c: float = 0.2
    monotone = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("c", self.c, 0, strict=True)
        if self.d is not None:
            require_number("d", self.d, 0, strict=True)

    @property
    def has_sublinear_regret(self) -> bool:
        return self.d is None and self.step is None

    def explore(self, game: Game) -> float:
        r = game.t + 1
        if self.d is None:
            r = max(r, 3.0)  # ln r / r falls only from here on.
            return min(1.0, (game.arms * log(r) / r) ** (1 / 3))
        return min(1.0, self.c * game.arms / (self.d**2 * r))
