"""How an experiment's settings turn what is logged into what is learnt."""

import numpy as np
from numpy.typing import NDArray

from manchot.bandits.rewards import Range
from manchot.errors import BadValueError
from manchot.live.keys import Keys
from manchot.live.settings import Settings
from manchot.policies.catalog import parse_policy
from manchot.policies.contract import Policy, StatefulPolicy
from manchot.policies.fixed import on_arms

Floats = NDArray[np.float64]


def fit_policy(spec: str, settings: Settings) -> Policy:
    """The policy fitted to the experiment's rewards, if running totals are all that it needs."""
    policy = on_arms(parse_policy(spec), settings.arms)
    policy = policy.fit(Range(settings.low, settings.cap), len(settings.arms), None)
    if isinstance(policy, StatefulPolicy) or policy.memory.window or policy.memory.step:
        raise BadValueError(
            f"{spec} depends on the order of its rewards, which live arrive in any order.\n"
            "Use the default, or a discounted policy if the rates change."
        )
    return policy


class Rules:
    def __init__(self, name: str, settings: Settings, secret: str) -> None:
        self.settings, self.secret = settings, secret
        self.keys = Keys(secret, None if settings.seed is None else f"{settings.seed} {name}")
        self.discount = fit_policy(settings.policy, settings).memory.discount

    def find_settled(self, rewards: Floats) -> NDArray[np.bool_]:
        """Which outcomes are known, of decisions whose windows, if any, have closed. NaN is no reward."""
        return ~np.isnan(rewards) | (self.settings.window is not None)

    def scale_rewards(self, rewards: Floats) -> Floats:
        """Capped and scaled to [0, 1]. NaN, for no reward, is a reward of 0."""
        rewards = np.where(np.isnan(rewards), 0.0, rewards)
        return ((rewards - self.settings.low) / self.settings.width).clip(0, 1)

    def build_start_record(self, arm_count: int) -> Floats:
        """For each arm, the count, sum and sum of squares of the scaled rewards in `settings.start`."""
        settings = self.settings
        record = np.zeros((3, arm_count))
        for arm, name in enumerate(settings.arms):
            trials, total, *sd = settings.start.get(name, (0, 0))
            scaled_total = (total - trials * settings.low) / settings.width
            # Without an sd, take the largest: every reward at one end of the range.
            squares = scaled_total
            if sd and trials:
                squares = trials * (sd[0] / settings.width) ** 2 + scaled_total**2 / trials
            record[:, arm] = trials, scaled_total, squares
        return record
