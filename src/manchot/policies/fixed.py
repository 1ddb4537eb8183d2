import copy
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manchot.bandits.bandit import arm_names
from manchot.bandits.rewards import Rewards
from manchot.errors import BadValueError, require_number, unknown
from manchot.files.numbers import parse_number
from manchot.numerics.structs import Floats
from manchot.policies.contract import Arm, Game, Policy

_WEIGHT_THEN_NAME = re.compile(r"\s*(-?\d*[.,]?\d+(?:e-?\d+)?\s*%?)\s*[,;](.+)", re.DOTALL)


@dataclass(frozen=True)
class Fixed(Policy):
    """Always pull one arm, or share the pulls by given weights.

    Rule: each arm has chance weight / sum of weights, whatever it has paid
    Rewards: any
    Guarantee: regret is exactly T times the weighted average gap.
    Source: the definition of regret in the chapter, section 3.1.

    Args:
        arm: one arm's name, or a dict of weights by name. Typed as `fixed:arm=A` or `fixed:A=0.7,B=0.3`.
    """

    arm: str | int | Mapping[Any, float]
    sweeps = 0
    exploits = False
    shares = np.empty(0)  # Each arm's chance, once `among` has been told the arms.

    def __post_init__(self) -> None:
        if not isinstance(self.arm, str | int | np.integer | Mapping):
            raise BadValueError(f"fixed takes an arm's name or a dict of weights by name, not {self.arm!r}.")
        if not sum(self.weights.values()) > 0:
            raise BadValueError("fixed needs an arm with a weight above 0.")

    def __hash__(self) -> int:
        return hash(frozenset(self.weights.items()))

    def chances(self, arms: Arm, game: Game, out: Floats) -> None:
        for arm in range(len(out)):
            out[arm] = self.shares[arm]

    @property
    def weights(self) -> dict[str, float]:
        """The weights as given, by arm name."""
        given = self.arm if isinstance(self.arm, Mapping) else {self.arm: 1}
        return {str(name): require_number(f"The weight of {name!r}", given[name], 0) for name in given}

    def among(self, names: Sequence[str]) -> Fixed:
        """This policy on arms with these names."""
        weights, known = self.weights, set(names)
        for name in weights:
            if weights[name] and name not in known:
                raise unknown("arm", name, names)
        placed = copy.copy(self)
        vars(placed)["shares"] = np.array([weights.get(name, 0.0) for name in names]) / sum(weights.values())
        return placed

    def fit(self, rewards: Rewards, arms: int, horizon: int | None) -> Policy:
        return self if len(self.shares) == arms else self.among(arm_names(arms))

    @property
    def spec(self) -> str:
        if not isinstance(self.arm, Mapping):
            return f"fixed:arm={self.arm}"
        return "fixed:" + ",".join(f"{name}={weight:.15g}" for name, weight in self.weights.items())

    @classmethod
    def parse(cls, settings: str) -> Fixed:
        """From what follows `fixed:`. Names may hold commas, and weights decimal commas."""
        if not settings.strip():
            raise BadValueError("fixed needs an arm or weights, as in fixed:arm=A or fixed:A=0.7,B=0.3.")
        if "=" not in settings or settings.startswith("arm="):
            return cls(settings.removeprefix("arm=").strip())
        name, *middles, last = settings.split("=")
        weights = {}
        for middle in middles:
            if not (found := _WEIGHT_THEN_NAME.fullmatch(middle)):
                raise BadValueError(f"Weights are written fixed:A=0.7,B=0.3, not fixed:{settings}.")
            weights[name.strip()], name = found[1], found[2]
        weights[name.strip()] = last
        if len(weights) <= len(middles):
            raise BadValueError(f"An arm has two weights in fixed:{settings}.")
        return cls({name: parse_number(text, f"The weight of {name!r}") for name, text in weights.items()})


def on_arms(policy: Policy, names: Sequence[str]) -> Policy:
    """The policy, told the arms' names if it goes by them."""
    return policy.among(names) if isinstance(policy, Fixed) else policy
