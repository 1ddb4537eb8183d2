"""The result of `evaluate`: values, differences and verdicts."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from manchot.bandits.rewards import Rewards
from manchot.errors import unknown
from manchot.files.usage import Usage
from manchot.offline.answer import Answer, Difference
from manchot.offline.presentation import build_tables, describe_verdict
from manchot.offline.ranking import Ranking
from manchot.report.table import Table, Tabular


@dataclass(frozen=True, repr=False)
class Evaluation(Tabular):
    """Each policy's `Answer`, by position or by label, with the arms' means and the differences."""

    policies: list[Answer]
    arms: dict[str, Answer]
    """Each arm's mean, weighted by its propensities, on the rows where the arms could all be chosen."""
    policy_ranking: Ranking
    arm_ranking: Ranking
    minimize: bool
    """Whether lower values are better."""
    rows: int
    """The rows of a log, or the trials of a count table."""
    clicks: int | None
    """The rewards that are not 0, counted only if there are few."""
    logged_value: float | None
    """The mean reward of the policy that made the log."""
    rewards: Rewards
    seed: int
    runs: int
    source: str
    """What was read, and what was left out."""
    usage: Usage
    """The columns and sheets that were used, and those that were not."""

    def __len__(self) -> int:
        return len(self.policies)

    def __iter__(self) -> Iterator[Answer]:
        return iter(self.policies)

    def __getitem__(self, key: int | str) -> Answer:
        if not isinstance(key, str):
            return self.policies[key]
        by_label = {policy.name: policy for policy in self}
        if key not in by_label:
            raise unknown("policy", key, by_label)
        return by_label[key]

    @property
    def differences(self) -> list[Difference]:
        """The paired differences between policies, the leader's first."""
        return self.policy_ranking.differences

    @property
    def best(self) -> str | None:
        """The policy that beats every other, if the log can rank them."""
        return self.policy_ranking.best

    @property
    def verdict(self) -> str | None:
        """Which policy is best, or why the log cannot rank them."""
        return describe_verdict(self.policy_ranking, "policies", self.minimize)

    @property
    def arm_differences(self) -> list[Difference]:
        """The paired differences between arms, the leader's first."""
        return self.arm_ranking.differences

    @property
    def best_arm(self) -> str | None:
        """The arm that beats every other, if the log can rank them."""
        return self.arm_ranking.best

    @property
    def arm_verdict(self) -> str | None:
        """Which arm is best, or why the log cannot rank them."""
        return describe_verdict(self.arm_ranking, "arms", self.minimize)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `manchot evaluate --json` prints it."""
        return {
            "rows": self.rows,
            "minimize": self.minimize,
            "policies": [asdict(policy) | {"snips": policy.snips} for policy in self],
            "differences": [*map(asdict, self.differences)],
            "best": self.best,
            "verdict": self.verdict,
            "arms": [*map(asdict, self.arms.values())],
            "arm_differences": [*map(asdict, self.arm_differences)],
            "best_arm": self.best_arm,
            "arm_verdict": self.arm_verdict,
            "logged_value": self.logged_value,
            "rewards": str(self.rewards),
            "seed": self.seed,
            "runs": self.runs,
            "source": self.source,
            "usage": self.usage.to_dict(),
        }

    def tables(self) -> list[Table]:
        return build_tables(self)
