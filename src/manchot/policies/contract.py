"""What a policy is: a frozen dataclass of parameters, and the few lines of its formula.

A policy holds no state and makes no draw. Engines keep the records, and show them as `Arm` and `Game`.
"""

import dataclasses
import re
from dataclasses import dataclass
from math import nan
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from manchot.bandits.rewards import Rewards
from manchot.errors import BadValueError, require_count, require_number
from manchot.numerics.hashing import digest
from manchot.numerics.jit import inline
from manchot.numerics.structs import Floats
from manchot.policies.chances import chances_of_best

_MAX_ITEMS_IN_SPEC = 6


class _ArmFields(NamedTuple):
    pulls: Any
    mean: Any
    variance: Any
    seen: Any
    total: Any


class Arm(_ArmFields):
    """One arm's record. In `chances`, each field is an array over the arms.

    A field that is left out follows from the others: `Arm(pulls=10, mean=0.5)` has `seen` 10 and `total` 5.

    Attributes:
        pulls: N_t(i), counting the pulls whose outcome is still awaited.
        mean: total / seen, in the user's units.
        variance: the biased variance of the outcomes; by default 0.
        seen: the number of outcomes known.
        total: their sum.
    """

    __slots__ = ()

    def __new__(
        cls, pulls: Any = None, mean: Any = None, variance: Any = 0.0, seen: Any = None, total: Any = None
    ) -> Self:
        if seen is None:
            seen = 0.0 if pulls is None else pulls
        if mean is None:
            mean = 0.0 if total is None else total / np.where(seen, seen, 1)[()]
        return super().__new__(
            cls,
            seen if pulls is None else pulls,
            mean,
            variance,
            seen,
            mean * seen if total is None else total,
        )


class Game(NamedTuple):
    """What is common to all arms."""

    t: float = 0.0
    """The rounds completed."""
    arms: int = 1
    """K."""
    horizon: float = nan
    """T."""
    width: float = 1.0
    """high - low for bounded rewards, twice the sd for Gaussian ones."""
    low: float = 0.0
    """The least reward, or 0 if there is none."""
    best_mean: float = nan
    """The largest of the arms' means so far."""


@dataclass(frozen=True)
class Memory:
    """How an arm's record follows its rewards. By default it is their plain average."""

    discount: float = 1.0
    """Every arm's counts and sums shrink by this factor each round."""
    window: int = 0
    """If above 0, only the outcomes of this many latest rounds are kept."""
    step: float = 0.0
    """If above 0, the mean moves this share of the way to each reward."""
    start: float = 0.0
    """The mean before any outcome."""

    def __post_init__(self) -> None:
        require_number("discount", require_number("discount", self.discount, 0, strict=True), 0, 1)
        require_count("window", self.window, 0)
        require_number("step", self.step, 0, 1)
        require_number("start", self.start)

    @property
    def forgets(self) -> bool:
        """Whether a record depends on the order of its rewards."""
        return self.discount < 1 or self.window > 0 or self.step > 0


class Policy:
    """A rule that gives each arm a chance. Most policies derive from `IndexPolicy` instead."""

    @property
    def sweeps(self) -> int:
        """How many times each arm is pulled, in a random order, before the rule applies."""
        return 1

    @property
    def memory(self) -> Memory:
        """How records follow rewards."""
        return Memory()

    @property
    def has_sublinear_regret(self) -> bool:
        """Whether that is proven, on arms that do not change. If not, a rare run may lock onto a suboptimal
        arm, so the interval on the mean regret allows for runs that the sample missed."""
        return False

    def fit(self, rewards: Rewards, arms: int, horizon: int | None) -> Policy:
        """The variant of this policy for a problem, or a refusal. Plain Python, run once."""
        return self

    def credit(self, reward: float, chance: float, u: float, game: Game) -> float:
        """What to record for a reward. `chance` is the one the arm had; `u` is uniform, keyed on the pull."""
        return reward

    def chances(self, arms: Arm, game: Game, out: Floats) -> None:
        """Fill `out` with each arm's probability."""
        raise NotImplementedError

    def upper_bound(self, gaps: Floats, rounds: Floats, game: Game) -> Floats | None:
        """A proven bound on the expected regret after `rounds`, given Hoeffding's inequality. NaN if none."""
        return None

    def lower_bound(self, gaps: Floats, rounds: Floats, game: Game) -> Floats | None:
        """A proven floor under the expected regret after `rounds`. NaN where there is none."""
        return None

    def pulls_bound(self, gaps: Floats, game: Game) -> Floats | None:
        """A proven bound on each arm's expected pulls at the horizon. NaN for the best arms."""
        return None

    @classmethod
    def name(cls) -> str:
        """The class name in lower case with hyphens, as the command line takes it."""
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "-", cls.__name__).lower()

    @property
    def spec(self) -> str:
        """The name, and the parameters that differ from their defaults: `ucb:alpha=4`."""
        fields: Any = dataclasses.fields(self) if dataclasses.is_dataclass(self) else ()
        values = {field.name: (getattr(self, field.name), field.default) for field in fields}
        changed = {name: value for name, (value, default) in values.items() if _differs(value, default)}
        settings = ",".join(f"{name}={_format_parameter(value)}" for name, value in changed.items())
        return f"{self.name()}:{settings}" if settings else self.name()

    def variant(self, rewards: Rewards, **by_family: type[Policy]) -> Policy:
        """For `fit`: this policy on bounded rewards, else its parameters in the family's class."""
        if rewards.family == "bounded":
            return self
        kind = by_family.get(rewards.family)
        if kind is None:
            raise self.refuse(rewards)
        if not issubclass(kind, type(self)):  # A user's subclass: its own methods come first.
            kind = type(type(self).__name__, (type(self), kind), {"monotone": False})
        fitted = object.__new__(kind)
        vars(fitted).update(vars(self))
        return fitted

    def refuse(self, rewards: Rewards) -> BadValueError:
        """The error for rewards that this policy cannot serve, naming one that can."""
        others = "epsilon-greedy, or declare the rewards" if rewards.family == "unknown" else "thompson"
        return BadValueError(f"{self.name()} cannot serve rewards that are {rewards}. Use {others}.")


class IndexPolicy(Policy):
    """Play the arm with the largest index, ties at random."""

    monotone: ClassVar[bool] = False
    """Set this to let the policy leap. It promises that the index never falls as the mean or t rises, moves
    one way only with the pulls, and reads nothing else that changes; and that `explore` never rises.
    The promise is tested before it is used. A subclass that rewrites `index`, `explore` or a helper method
    must promise again."""

    def __init_subclass__(cls) -> None:
        methods = {name for name in vars(cls).keys() - dir(Policy) if callable(vars(cls)[name])}
        if "monotone" not in vars(cls) and any(name[:2] != "__" for name in methods):
            cls.monotone = False

    def index(self, arm: Arm, game: Game) -> Any:
        """A number, a law such as `Beta(a, b)` for the engine to draw from, or a `Bound`."""
        raise NotImplementedError

    def explore(self, game: Game) -> float:
        """The chance of playing a uniform arm instead."""
        return 0.0

    def chances(self, arms: Arm, game: Game, out: Floats) -> None:
        fewest = arms.pulls.min()
        if fewest < self.sweeps and (fewest == 0 or self.sweeps > 1):  # A discount alone takes pulls under 1.
            out[:] = (arms.pulls == fewest) / np.sum(arms.pulls == fewest)
            return
        best = chances_of_best([self.index(arm_at(arms, arm), game) for arm in range(len(out))])
        epsilon = min(self.explore(game), 1.0)
        out[:] = (1 - epsilon) * best + epsilon / len(out)


class StatefulPolicy(Policy):
    """A policy that keeps its own history. It is simulated and replayed, not solved, leapt or run live."""

    sweeps = 0
    reads_history: ClassVar[bool] = False
    """Whether each round goes over every distinct reward so far. It serves only the estimate of time."""

    def start(self, game: Game) -> Any:
        """The state before the first round. Plain Python; a float64 array lets the rest compile."""
        raise NotImplementedError

    def choose(self, state: Any, game: Game, rng: Any) -> int:
        """The arm to play, from 0. `rng` has NumPy's usual scalar draws, such as `rng.beta(a, b)`."""
        raise NotImplementedError

    def update(self, state: Any, arm: int, reward: float) -> None:
        """Change `state` in place."""
        raise NotImplementedError


def _differs(value: Any, default: Any) -> bool:
    try:
        return bool(value != default)
    except ValueError:  # An array, or a container of arrays, has no single truth value.
        return value is not default


def _format_parameter(value: Any) -> str:
    """On one line. A long array is cut short, with a hash that tells it from others."""
    if not isinstance(value, np.ndarray):
        return str(value).removesuffix(".0")
    text = " ".join(str(item).removesuffix(".0") for item in value.ravel()[:_MAX_ITEMS_IN_SPEC].tolist())
    return f"[{text}]" if value.size <= _MAX_ITEMS_IN_SPEC else f"[{text} ... {digest(value.tolist())[:6]}]"


@inline
def arm_at(arms: Arm, arm: int) -> Arm:
    """One arm's record, out of the arrays that `chances` is given."""
    return Arm(arms.pulls[arm], arms.mean[arm], arms.variance[arm], arms.seen[arm], arms.total[arm])


def game_for(rewards: Rewards, arms: int, horizon: int | None) -> Game:
    """The game before its first round."""
    low = rewards.low if np.isfinite(rewards.low) else 0.0
    return Game(0.0, arms, nan if horizon is None else float(horizon), rewards.width, low)


def is_built_in(policy: Policy) -> bool:
    """Whether all of the policy's classes are ours, which the conformance suite has tested."""
    return all(base.__module__.startswith("manchot.") for base in type(policy).__mro__[:-1])


def overrides(policy: Policy, method: str) -> bool:
    """Whether the policy has a version of its own of one of the contract's methods."""
    return getattr(type(policy), method, None) not in (getattr(IndexPolicy, method, None), None)
