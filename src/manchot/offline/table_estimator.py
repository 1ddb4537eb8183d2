"""Values and paired differences from a table of what every arm pays in every round."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from manchot.bandits.rewards import Rewards
from manchot.engines.player import Player
from manchot.engines.replay import replay
from manchot.numerics.structs import Floats
from manchot.offline.answer import Answer, Candidates, Difference
from manchot.offline.direction import reflect_rewards
from manchot.offline.intervals import TAIL, add_variance, compute_interval, compute_paired_interval
from manchot.offline.ordering import is_sorted_by_reward
from manchot.offline.rows import Rows
from manchot.offline.weighted_sums import Sums, sum_by_arm
from manchot.policies.contract import Policy

type Target = Floats | Policy
"""A policy to evaluate: each arm's probability if it is fixed, or else the learning policy itself."""

SORTED_BY_REWARD = "the rows are sorted by reward, and a replay needs their original order or their times"


@dataclass(frozen=True)
class ReplaySettings:
    """How learning policies are played: the arguments of `evaluate`, and the root key of its seed."""

    reward_model: Rewards
    horizon: int | None
    runs: int
    root_key: int
    minimize: bool


class _Trajectory(NamedTuple):
    """What a policy earns on the table.

    Attributes:
        rewards: its mean reward in each round.
        run_errors: for a learning policy, the value of each run from another starting row, minus the mean.
        pull_fractions: each arm's fraction of its pulls.
    """

    rewards: Floats
    run_errors: Floats
    pull_fractions: Floats


class TableEstimator:
    """Plays policies directly on a table (rounds, arms), whose rewards lie within `span`.

    `is_sampled` says that the table was sampled from a log, so that a row's rewards are only roughly
    simultaneous.
    """

    def __init__(
        self,
        names: list[str],
        table: Floats,
        span: Rewards,
        settings: ReplaySettings,
        *,
        is_sampled: bool = False,
    ) -> None:
        self.method = "replay" if is_sampled else "direct"
        self._names = names
        self._table = table
        self._span = span
        self._settings = settings
        self._is_sampled = is_sampled
        self._replayed = table[: settings.horizon]
        self._trajectories: dict[int, _Trajectory] = {}

    def estimate_arms(self) -> Candidates:
        """Each column's mean, and the differences between columns, paired by row."""
        columns = dict(zip(self._names, np.ascontiguousarray(self._table.T), strict=True))

        def compare(name: str, others: list[str], tail: float) -> list[Difference]:
            return [
                Difference(name, other, *self._summarize(columns[name] - columns[other], 0, tail))
                for other in others
            ]

        return Candidates(dict(zip(self._names, self._estimate_columns(self._table), strict=True)), compare)

    def estimate_policies(self, targets: dict[str, Target]) -> Candidates:
        """Each policy's value, and the differences between policies, paired by round."""
        answers = {label: self.estimate_policy(target) for label, target in targets.items()}

        def compare(label: str, others: list[str], tail: float) -> list[Difference]:
            return [
                Difference(label, other, *self.compare_policies(targets[label], targets[other], tail))
                for other in others
                if not (answers[label].problem or answers[other].problem)
            ]

        return Candidates(answers, compare)

    def estimate_policy(self, target: Target) -> Answer:
        """The value of a fixed policy over all rounds, or of a learning one up to the horizon."""
        if not isinstance(target, Policy):
            return self._estimate_columns((self._table @ target)[:, None])[0]
        if not self._is_sampled and self._is_sorted:
            return Answer(self.method, problem=SORTED_BY_REWARD)
        trajectory = self._play(target)
        rounds = len(trajectory.rewards)
        value = float(trajectory.rewards.mean())
        # All runs share the table, so its noise is that of the rewards of one typical run.
        typical = Sums(*(sums @ trajectory.pull_fractions for sums in self._replayed_sums))
        limits = value + self._span.width * (np.array(compute_interval(typical)) - typical.mean)
        low, high = add_variance(value, limits[0], limits[1], np.mean(trajectory.run_errors**2), TAIL)
        low = max(low, min(self._span.low, value))
        high = min(high, max(self._span.high, value))
        return Answer(self.method, value, low, high, rounds, rounds, rounds=rounds)

    def compare_policies(self, first: Target, second: Target, tail: float) -> tuple[float, float, float, int]:
        """`first` minus `second` over the rounds that both play: the value, its limits and the rounds."""
        trajectories = self._play(first), self._play(second)
        rounds = min(len(trajectory.rewards) for trajectory in trajectories)
        differences = trajectories[0].rewards[:rounds] - trajectories[1].rewards[:rounds]
        run_variance = np.mean((trajectories[0].run_errors - trajectories[1].run_errors) ** 2)
        return self._summarize(differences, run_variance + self._misalignment_variance, tail)

    def _summarize(
        self, differences: Floats, variance: float, tail: float
    ) -> tuple[float, float, float, int]:
        """The mean of `differences`, its limits with `variance` added, and their number."""
        value = float(differences.mean())
        low, high = compute_paired_interval(differences, self._span.width, tail)
        if variance:
            low, high = add_variance(value, low, high, variance, tail)
        return value, min(low, value), max(high, value), len(differences)

    def _estimate_columns(self, table: Floats) -> list[Answer]:
        sums = sum_by_arm(Rows.from_table(table), self._span)
        estimates = self._span.low + self._span.width * np.array([sums.mean, *compute_interval(sums)])
        return [
            Answer(self.method, value, low, high, len(table), len(table))
            for value, low, high in estimates.T.tolist()
        ]

    def _play(self, target: Target) -> _Trajectory:
        if not isinstance(target, Policy):
            return _Trajectory(self._table @ target, np.zeros(1), target)
        if id(target) not in self._trajectories:
            self._trajectories[id(target)] = self._replay(target)
        return self._trajectories[id(target)]

    def _replay(self, policy: Policy) -> _Trajectory:
        """Each seed's run starts at the first row. As many more start further down, to vary early rewards."""
        settings = self._settings
        rounds, arm_count = self._replayed.shape
        offsets = (2 * np.arange(settings.runs) + 1) * rounds // (2 * settings.runs)
        starts = np.concatenate([np.zeros_like(offsets), offsets])
        feedback = (
            reflect_rewards(self._replayed, settings.reward_model) if settings.minimize else self._replayed
        )
        player = Player(policy, settings.reward_model, arm_count, rounds)
        result = replay(player, self._replayed, feedback, starts, settings.runs, settings.root_key)
        run_errors = result.run_values[settings.runs :] - result.round_values.mean()
        return _Trajectory(result.round_values, run_errors, result.pull_fractions)

    @cached_property
    def _replayed_sums(self) -> Sums:
        return sum_by_arm(Rows.from_table(self._replayed), self._span)

    @cached_property
    def _is_sorted(self) -> bool:
        """Whether the table is sorted by one of its columns, or by their total."""
        tables = self._table, self._table.sum(axis=1, keepdims=True)
        return any(is_sorted_by_reward(Rows.from_table(table)) for table in tables)

    @cached_property
    def _misalignment_variance(self) -> float:
        """Sampled columns drift apart in time by about sqrt(rounds) rows, so pairing does not cancel drift.

        The variance of the drift is the rewards' autocovariance at lag 1. It counts once for each policy.
        """
        if not self._is_sampled or len(self._replayed) < 2:
            return 0.0
        centred = self._replayed - self._replayed.mean(axis=0)
        autocovariance = np.vdot(centred[1:], centred[:-1]) / centred[1:].size
        return 2 * max(float(autocovariance), 0.0) / len(centred)
