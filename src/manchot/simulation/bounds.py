"""What theory says of a policy on a bandit, kept only where its assumptions hold."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from manchot.bandits.bandit import Bandit, Problem
from manchot.bandits.laws import Bernoulli, Exponential, Gaussian, Poisson
from manchot.bandits.rewards import Rewards
from manchot.bandits.varying import ChangingBandit
from manchot.numerics.divergences import bernoulli_kl, exponential_kl, gaussian_kl, poisson_kl
from manchot.numerics.structs import Floats, Ints
from manchot.policies.contract import Policy, game_for
from manchot.report.formats import interval, number
from manchot.theory.regret import lai_robbins_constant

_NOT_THE_RULE = {
    "upper_bound", "lower_bound", "pulls_bound", "has_sublinear_regret", "monotone", "name", "spec", "fit",
}  # fmt: skip
_DIVERGENCES: dict[type, Callable[[Any, float], float]] = {
    Bernoulli: lambda law, best: bernoulli_kl(law.mean, best),
    Gaussian: lambda law, best: gaussian_kl(law.mean, best, law.sd) if law.sd**2 else inf,
    Poisson: lambda law, best: poisson_kl(law.mean, best),
    Exponential: lambda law, best: exponential_kl(law.mean, best),
}


@dataclass(frozen=True, eq=False)
class Bounds:
    """Proven bounds on expectations. Each is None if there is none, and NaN where it says nothing."""

    upper: Floats | None = None
    """On the regret, at each checkpoint."""
    lower: Floats | None = None
    pulls: Floats | None = None
    """On each arm's pulls, at the horizon."""

    @property
    def final(self) -> tuple[float | None, float | None]:
        """The lower and the upper bound at the horizon."""
        return _last(self.lower), _last(self.upper)

    def __str__(self) -> str:
        low, high = self.final
        if (low is None) == (high is None):
            return interval(low, high)
        return f"<={number(high)}" if low is None else f">={number(low)}"


def bounds_of(fitted: Policy, bandit: Problem, rewards: Rewards, rounds: Ints) -> Bounds:
    """The bounds of a policy that is told `rewards` and sees each reward at once."""
    if not isinstance(bandit, Bandit) or not rewards.cover(bandit.laws):
        return Bounds()
    game = game_for(rewards, len(bandit), int(rounds[-1]))

    def stated(hook: str, size: int, *arguments: Floats) -> Floats | None:
        values = getattr(fitted, hook)(bandit.gaps, *arguments, game) if _vouches(fitted, hook) else None
        values = np.broadcast_to(np.asarray(values, float), size)
        return np.where(np.isfinite(values), values, np.nan) if np.isfinite(values).any() else None

    with np.errstate(all="ignore"):
        upper, lower = (
            stated(hook, len(rounds), rounds.astype(float)) for hook in ("upper_bound", "lower_bound")
        )
        return Bounds(upper, lower, stated("pulls_bound", len(bandit)))


def can_lock_in(policy: Policy, bandit: Problem, rewards: Rewards) -> bool:
    """Whether nothing proves that the policy's regret is sublinear on this problem."""
    assumptions_hold = not isinstance(bandit, ChangingBandit) and rewards.cover(bandit.laws)
    return not (assumptions_hold and policy.has_sublinear_regret and _vouches(policy, "has_sublinear_regret"))


def lai_robbins(bandit: Problem) -> float | None:
    """The limit of regret / ln T for the best consistent policies, if the arms are of one known family."""
    families = {type(law) for law in bandit.laws}
    if not isinstance(bandit, Bandit) or len(families) > 1 or not families <= _DIVERGENCES.keys():
        return None
    divergence, best = _DIVERGENCES[families.pop()], bandit.best_mean
    constant = lai_robbins_constant(bandit.gaps, [divergence(law, best) for law in bandit.laws])
    return constant if 0 < constant < inf else None


def _vouches(policy: Policy, hook: str) -> bool:
    """Whether the class that states a bound also has the last word on how the policy plays."""
    ancestry = type(policy).__mro__
    author = next(kind for kind in ancestry if hook in vars(kind))
    parameters = dataclasses.fields(author) if dataclasses.is_dataclass(author) else ()
    rule = set(dir(author)) - _NOT_THE_RULE - {parameter.name for parameter in parameters}
    heirs = ancestry[: ancestry.index(author)]
    return not any(name in rule and not name.startswith("__") for heir in heirs for name in vars(heir))


def _last(curve: Floats | None) -> float | None:
    return None if curve is None or np.isnan(curve[-1]) else float(curve[-1])
