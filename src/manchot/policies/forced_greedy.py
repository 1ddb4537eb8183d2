from dataclasses import dataclass
from math import inf

from manchot.errors import require_number
from manchot.policies.contract import Arm, Game, IndexPolicy


@dataclass(frozen=True)
class ForcedGreedy(IndexPolicy):
    """Play greedily, but first pull any arm that has fallen behind a schedule.

    Rule: index = infinite if n < c (t / K)^power, else m
    Rewards: any
    Guarantee: every arm is pulled without end, so it finds the best. Its regret is of order T^power.
    Source: the forcing scheme of Robbins (1952), with a power law for a schedule.

    Args:
        c: the scale of the schedule.
        power: how fast it grows, between 0 and 1.
    """

    c: float = 2.0
    power: float = 0.5
    monotone = True
    has_sublinear_regret = True

    def __post_init__(self) -> None:
        require_number("c", self.c, 0, strict=True)
        require_number("power", self.power, 0, 1, strict=True)

    def index(self, arm: Arm, game: Game) -> float:
        return inf if arm.pulls < self.c * (game.t / game.arms) ** self.power else arm.mean
