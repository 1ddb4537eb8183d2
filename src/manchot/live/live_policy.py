"""A built-in policy's own formula, applied to an experiment's estimates."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from math import inf

import numpy as np

from manchot.bandits.rewards import Range
from manchot.errors import BadValueError
from manchot.live.estimates import ArmEstimates
from manchot.live.rules import Floats, fit_policy
from manchot.live.settings import Settings
from manchot.policies.amount_thompson import AmountThompson
from manchot.policies.contract import Arm, Game, game_for, overrides
from manchot.policies.fixed import Fixed


class LivePolicy:
    def __init__(self, spec: str, settings: Settings) -> None:
        self._policy = fit_policy(spec, settings)
        self._settings = settings
        self._game = game_for(Range(settings.low, settings.cap), len(settings.arms), None)
        self.sweeps = self._policy.sweeps

    def compute_weights(
        self, names: Sequence[str], estimates: ArmEstimates, pending: Floats | float, round_count: float
    ) -> Floats:
        """The policy's probabilities for the arms with these `names`."""
        policy = self._policy
        if isinstance(policy, Fixed):
            weights = np.array([policy.weights.get(name, 0.0) for name in names])
            return weights / weights.sum() if weights.any() else np.full(len(names), 1 / len(names))
        arms, game = self._build_arguments(estimates, pending, round_count)
        weights = np.full(len(names), np.nan)
        with suppress(ArithmeticError):
            policy.chances(arms, game, weights)
        if not 0 < weights.sum() < inf:
            raise BadValueError(
                f"{policy.spec} gives no usable probabilities here. Are its parameters extreme?"
            )
        return weights / weights.sum()

    @cached_property
    def depends_on_pending(self) -> bool:
        """Whether the formula reads the pulls or the round, found by trying it on a tie and on a lead."""
        pending = np.array([1e6, 0.0])
        return any(self._probe(lead) != self._probe(lead, pending, 1e15) for lead in (0.0, 0.1))

    @cached_property
    def is_greedy(self) -> bool:
        """Whether the formula plays the best index, whatever its lead."""
        return self._probe(0.1) == self._probe(0.2)

    def _probe(self, lead: float, pending: Floats | float = 0.0, round_count: float = 30.0) -> list[float]:
        mean = np.array([0.5 + lead, 0.5])
        estimates = ArmEstimates(np.full(2, 10.0 + self.sweeps), mean, mean * (1 - mean))
        return self.compute_weights(self._settings.arms[:2], estimates, pending, round_count).tolist()

    def _build_arguments(
        self, estimates: ArmEstimates, pending: Floats | float, round_count: float
    ) -> tuple[Arm, Game]:
        policy, game = self._policy, self._game
        count, mean, variance = estimates
        if self._settings.minimize:
            # Rewards are mirrored within their range. For amounts it ends at the largest typical amount,
            # since a mirrored cap far above that would be taken for their scale.
            amounts = (mean + variance / np.maximum(mean, 1e-12))[mean > 1e-12]
            mean = (amounts.max() if isinstance(policy, AmountThompson) and amounts.size else 1) - mean
        if overrides(policy, "credit"):
            # The expected credit: these policies' credits are linear in the reward, on average.
            probabilities = (count / max(count.sum(), 1e-12)).tolist()
            bottom, top = np.array(
                [
                    [policy.credit(reward, probability, 0.5, game) for probability in probabilities]
                    for reward in (self._settings.low, self._settings.cap)
                ]
            )
        else:
            bottom, top = self._settings.low, self._settings.cap
        mean = np.where(count > 0, bottom + (top - bottom) * mean, policy.memory.start)
        arms = Arm(count + pending, mean, (top - bottom) ** 2 * variance, count, count * mean)
        return arms, game._replace(t=round_count, arms=len(count), best_mean=float(mean.max()))
