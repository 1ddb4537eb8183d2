from dataclasses import dataclass
from math import sqrt
from typing import Any

from manchot.bandits.laws import Beta, Gaussian
from manchot.bandits.rewards import Rewards
from manchot.errors import BadValueError, require_number
from manchot.policies.contract import Arm, Game, IndexPolicy, Policy
from manchot.policies.scores import Gamma, InverseGamma, Student


@dataclass(frozen=True, kw_only=True)
class Thompson(IndexPolicy):
    """Draw a mean for each arm from its posterior, and pull the best.

    Rule: index ~ Beta(a + successes, b + failures); a reward x inside (0, 1) is a success with chance x
    Rewards: bounded, Gaussian (sd known or not), Poisson, exponential
    Guarantee: asymptotically optimal on 0/1 rewards and on Gaussians. On other bounded rewards it is
        logarithmic, but not optimal.
    Source: Thompson (1933); for an unknown sd, Honda and Takemura (2014).

    Args:
        a: the prior's successes. For Poisson and exponential rewards, the shape of its Gamma law.
        b: the prior's failures. For Poisson and exponential rewards, the rate of its Gamma law.
        prior_mean: for Gaussian rewards of known sd, the mean of the prior.
        prior_sd: its sd. With none, the prior is flat, after one pull of each arm.
    """

    a: float | None = None
    b: float | None = None
    prior_mean: float = 0.0
    prior_sd: float | None = None
    sweeps = 0
    monotone = True

    def __post_init__(self) -> None:
        require_number("prior_mean", self.prior_mean)
        for name in ("a", "b", "prior_sd"):
            if getattr(self, name) is not None:
                require_number(name, getattr(self, name), 0, strict=True)

    @property
    def has_sublinear_regret(self) -> bool:
        return max(self.a or 1, self.b or 1) <= 1 and self.prior_sd is None  # A firm prior can lock in.

    def index(self, arm: Arm, game: Game) -> Any:
        return Beta(_or(self.a, 1.0) + arm.total, _or(self.b, 1.0) + (arm.seen - arm.total))

    def credit(self, reward: float, chance: float, u: float, game: Game) -> float:
        return 1.0 if game.low + u * game.width < reward else 0.0

    def fit(self, rewards: Rewards, arms: int, horizon: int | None) -> Policy:
        if rewards.family == "gaussian" and (self.a or self.b):
            raise BadValueError(
                "On Gaussian rewards Thompson's prior is prior_mean and prior_sd, not a and b."
            )
        if (self.prior_sd or self.prior_mean) and not (rewards.sd and self.prior_sd):
            raise BadValueError(
                "Thompson's prior_mean and prior_sd go together, for Gaussian rewards of known sd."
            )
        gaussian = _UnknownSd if rewards.sd is None else _Gaussian
        return self.variant(rewards, gaussian=gaussian, poisson=_Poisson, exponential=_Exponential)


def _or(value: float | None, default: float) -> float:
    return default if value is None else value + 0.0


class _Gaussian(Thompson):
    credit = Policy.credit

    @property
    def sweeps(self) -> int:  # type: ignore[override]
        return 0 if self.prior_sd else 1

    def index(self, arm: Arm, game: Game) -> Gaussian:
        sd = game.width / 2
        prior_pulls = 0.0 if self.prior_sd is None else (sd / self.prior_sd) ** 2
        pulls = max(arm.seen + prior_pulls, 1e-12)
        return Gaussian((arm.total + prior_pulls * self.prior_mean) / pulls, sd / sqrt(pulls))


class _UnknownSd(Thompson):
    credit = Policy.credit
    sweeps = 4

    def index(self, arm: Arm, game: Game) -> Student:
        freedom = max(arm.seen - 2, 1.0)
        return Student(freedom, arm.mean, sqrt(arm.variance / freedom))


class _Poisson(Thompson):
    credit = Policy.credit

    def index(self, arm: Arm, game: Game) -> Gamma:
        return Gamma(_or(self.a, 1.0) + arm.total, _or(self.b, 1e-100) + arm.seen)


class _Exponential(Thompson):
    credit = Policy.credit

    @property
    def sweeps(self) -> int:  # type: ignore[override]
        return 0 if self.a and self.b else 1

    def index(self, arm: Arm, game: Game) -> InverseGamma:
        return InverseGamma(_or(self.a, 0.0 if arm.seen else 1.0) + arm.seen, _or(self.b, 1e-100) + arm.total)
