from dataclasses import dataclass
from math import log, sqrt
from typing import Any

from manchot.bandits.rewards import Rewards
from manchot.errors import require_number
from manchot.numerics.divergences import exponential_kl_bound, poisson_kl_bound
from manchot.numerics.floats import expm1
from manchot.policies.contract import Arm, Game, IndexPolicy, Policy
from manchot.policies.scores import KLBound


@dataclass(frozen=True)
class KLUCB(IndexPolicy):
    """UCB with the tightest confidence bound that the rewards' family allows.

    Rule: index = the largest q with n kl(m, q) <= ln t + c ln ln t
    Rewards: bounded, Gaussian (sd known or not), Poisson, exponential
    Guarantee: with c = 3, asymptotically optimal on Bernoulli rewards and in the one-parameter families.
        On other bounded rewards it is logarithmic, but not optimal.
    Source: Garivier and Cappe (2011).

    Args:
        c: 0 in practice, 3 in theory.
    """

    c: float = 0.0
    monotone = True
    has_sublinear_regret = True

    def __post_init__(self) -> None:
        require_number("c", self.c, 0)

    @classmethod
    def name(cls) -> str:
        return "kl-ucb" if cls.__module__ == __name__ else super().name()

    def level(self, arm: Arm, game: Game) -> float:
        return (log(game.t) + self.c * log(max(log(game.t), 1.0))) / arm.pulls

    def index(self, arm: Arm, game: Game) -> Any:
        return KLBound(arm.mean, self.level(arm, game), game.low, game.width)

    def fit(self, rewards: Rewards, arms: int, horizon: int | None) -> Policy:
        gaussian = _UnknownSd if rewards.sd is None else _Gaussian
        return self.variant(rewards, gaussian=gaussian, poisson=_Poisson, exponential=_Exponential)


class _Gaussian(KLUCB):
    monotone = True

    def index(self, arm: Arm, game: Game) -> float:
        return arm.mean + game.width / 2 * sqrt(2 * self.level(arm, game))


class _UnknownSd(KLUCB):
    sweeps = 3

    def index(self, arm: Arm, game: Game) -> float:
        # The least divergence to a Gaussian of mean q is ln(1 + (q - m)^2 / V) / 2; two pulls pay for V.
        level = self.level(arm, game) * arm.pulls / max(arm.seen - 2, 1.0)
        return arm.mean + sqrt(arm.variance * expm1(2 * level))


class _Poisson(KLUCB):
    monotone = True

    def index(self, arm: Arm, game: Game) -> float:
        return poisson_kl_bound(arm.mean, self.level(arm, game))


class _Exponential(KLUCB):
    monotone = True

    def index(self, arm: Arm, game: Game) -> float:
        return exponential_kl_bound(arm.mean, self.level(arm, game))
