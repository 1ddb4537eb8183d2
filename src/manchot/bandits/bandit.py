"""The problem: named arms, each with its law of rewards."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sized
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from manchot.bandits.laws import REWARD_LAWS, Bernoulli, Gaussian, RewardLaw
from manchot.bandits.tables import LawTable, law_table
from manchot.errors import BadValueError, require_count
from manchot.numerics.jit import inline
from manchot.numerics.structs import Floats

if TYPE_CHECKING:
    from manchot.bandits.casino import Casino

MOST_ARMS = 10**6
_ROUNDING = 4 * np.finfo(float).eps


def arm_names(arms: Any) -> tuple[str, ...]:
    """Distinct names, from a list of them or from their number (1 to K)."""
    if isinstance(arms, str):
        raise BadValueError(f"arms must be a list of names or a count, not {arms!r}.")
    if not isinstance(arms, Iterable):
        return tuple(map(str, range(1, require_count("The number of arms", arms, 1, MOST_ARMS) + 1)))
    names = tuple(map(str, arms))
    require_count("The number of arms", len(names), 1, MOST_ARMS)
    if len(set(names)) < len(names):
        raise BadValueError(f"Two arms are called {Counter(names).most_common(1)[0][0]!r}.")
    return names


@inline
def gap_to(best: Any, mean: Any) -> Any:
    """best - mean, where a mere rounding error counts as a tie."""
    return (best - mean) * (best - mean > _ROUNDING * abs(best))


def gaps_of(means: Floats) -> Floats:
    """How far each mean is under the largest, along the first axis."""
    return gap_to(means.max(axis=0), means)


def named(values: Any) -> dict[str, Any]:
    """A mapping as it is, or a list under the names 1 to K."""
    if hasattr(values, "items"):
        return dict(zip(arm_names(values.keys()), (value for _, value in values.items()), strict=True))
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise BadValueError(f"Arms are given as a list or a dict, not {values!r}.")
    values = values if isinstance(values, Sized) else list(values)
    return dict(zip(arm_names(len(values)), values, strict=True))


class Problem:
    """What the engines play: a `Bandit`, a `RandomBandit` or a `ChangingBandit`."""

    names: tuple[str, ...]
    laws: tuple[RewardLaw, ...]
    """Laws that between them span all the rewards that can come."""

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Problem) and self.describe() == other.describe()

    def __hash__(self) -> int:
        return hash(self.names)

    @cached_property
    def table(self) -> LawTable:
        """`laws` as kernels read them."""
        return law_table(self.laws)

    def describe(self) -> dict[str, Any]:
        """Plain data from which `problem_from` builds it again."""
        raise NotImplementedError

    def play(self, seed: int | None = None, run: int = 0) -> Casino:
        """Arms to pull in a loop of your own. They pay as in that run of `simulate` under the same seed."""
        from manchot.bandits.casino import Casino

        return Casino(self, seed, run)


class Bandit(Problem):
    """Arms that keep their laws: `Bandit({"A": Gaussian(1.0, sd=2.0), "B": Poisson(1.2)})`, or a list."""

    def __init__(self, arms: Mapping[Any, RewardLaw] | Iterable[RewardLaw]) -> None:
        by_name = named(arms)
        for name, law in by_name.items():
            if not isinstance(law, RewardLaw):
                raise BadValueError(
                    f"Arm {name!r} must be a law such as Bernoulli(0.5), not {law!r}. "
                    "For a list of means, use Bandit.bernoulli."
                )
        self.names, self.laws = tuple(by_name), tuple(by_name.values())
        self.means: Floats = np.array([law.mean for law in self.laws])
        self.gaps = gaps_of(self.means)
        self.means.flags.writeable = self.gaps.flags.writeable = False

    @classmethod
    def bernoulli(cls, means: Mapping[Any, float] | Iterable[float]) -> Bandit:
        """Arms that pay 1 or 0, from a list of means or a dict of them by name."""
        return cls({name: Bernoulli(mean) for name, mean in named(means).items()})

    @classmethod
    def gaussian(cls, means: Mapping[Any, float] | Iterable[float], sd: float = 1.0) -> Bandit:
        """Gaussian arms with one sd."""
        return cls({name: Gaussian(mean, sd) for name, mean in named(means).items()})

    @property
    def best_mean(self) -> float:
        """The largest mean."""
        return float(self.means.max())

    @property
    def best_arms(self) -> tuple[str, ...]:
        """The names of the arms tied for the best mean."""
        return tuple(self.names[arm] for arm in np.flatnonzero(self.gaps == 0))

    def best_gain(self, horizon: int) -> float:
        """The expected gain of always pulling a best arm."""
        return require_count("horizon", horizon, 0) * self.best_mean

    def regret(self, pulls: Any) -> Any:
        """The sum of pulls x gaps (equation 3.1), along the last axis."""
        return np.asarray(pulls) @ self.gaps

    def describe(self) -> dict[str, Any]:
        return {"kind": "fixed", "names": list(self.names), "laws": [describe_law(law) for law in self.laws]}

    def __repr__(self) -> str:
        shown = ", ".join(f"{name!r}: {law}" for name, law in zip(self.names[:12], self.laws, strict=False))
        return f"Bandit({{{shown}{f', ... {len(self)} arms' if len(self) > 12 else ''}}})"


def as_problem(bandit: Any) -> Problem:
    """`bandit`, if it is one."""
    if not isinstance(bandit, Problem):
        raise BadValueError(
            f"A bandit is an object such as Bandit.bernoulli([0.5, 0.2]), not {bandit!r:.60}."
        )
    return bandit


def describe_law(law: RewardLaw) -> dict[str, Any]:
    """Plain data from which `law_from` builds it again."""
    return {"law": law.name} | law.parameters


def law_from(description: Mapping[str, Any]) -> RewardLaw:
    """The inverse of `describe_law`."""
    return REWARD_LAWS[description["law"]](
        **{key: value for key, value in description.items() if key != "law"}
    )
