"""What a log says of one policy or arm, and of the difference between two."""

from collections.abc import Callable
from dataclasses import dataclass
from math import nan
from typing import NamedTuple


@dataclass(frozen=True)
class Answer:
    """A mean reward a round, in the log's units. Where the log cannot answer, `value` is NaN."""

    method: str
    """The estimator: "snips", "replay", "counts", or "direct" on a table of every arm's reward."""
    value: float = nan
    low: float = nan
    """With `high`, a 95% interval."""
    high: float = nan
    effective_rows: float = 0
    """The number of equally weighted rows that would give the same variance."""
    rows: int = 0
    """The rows used: for a learning policy, by each run."""
    name: str = ""
    ips: float = nan
    """For a fixed policy on a log, the unbiased estimate, which is noisier than `value`."""
    plain: float = nan
    """For an arm, its unweighted mean over all its rows."""
    rounds: int | None = None
    """For a learning policy, `value` is its mean over this many first rounds."""
    note: str | None = None
    """A limit on what `value` stands for."""
    problem: str | None = None
    """Why the log cannot answer."""

    @property
    def snips(self) -> float:
        """The self-normalised estimate, which is `value` for a fixed policy on a log."""
        return self.value if self.method == "snips" else nan


@dataclass(frozen=True)
class Difference:
    """The mean reward of `policy` minus that of `against`, on the rows where both could be chosen."""

    policy: str
    """The label of a policy, or the name of an arm."""
    against: str
    value: float
    low: float
    """With `high`, an interval. Those of all pairs hold together with probability 95%."""
    high: float
    rows: int
    """The rows of the log that they share, or the rounds if one is a learning policy."""

    @property
    def excludes_zero(self) -> bool:
        """Whether the interval shows which of the two is higher."""
        return self.low > 0 or self.high < 0

    def reverse(self) -> Difference:
        """`against` minus `policy`."""
        return Difference(self.against, self.policy, -self.value, -self.high, -self.low, self.rows)


class Candidates(NamedTuple):
    """The policies or the arms, as an estimator hands them over for ranking.

    Attributes:
        answers: each one's value, by name.
        compare: `compare(name, others, tail)` gives `name` minus each of `others` that shares enough rows.
            Each end of an interval errs with probability `tail`.
    """

    answers: dict[str, Answer]
    compare: Callable[[str, list[str], float], list[Difference]]
