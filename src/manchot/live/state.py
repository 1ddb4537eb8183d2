"""The part of an experiment that every write changes. Its size is linear in the arms."""

from dataclasses import dataclass, field
from struct import Struct

import numpy as np

from manchot.live.database import Row

STATE_COLUMNS = (
    "decisions",
    "commit_id",
    "analysis_id",
    "analyzed",
    "analyzed_at",
    "oldest_open",
    "last_rewarded",
    "added_reward_count",
    "stale_count",
    "counts",
    "revisions",
)

type Revisions = dict[int, tuple[float, bool]]

_COUNT_ROWS = 6
_REVISION = Struct("<qd?")


class Counts:
    """Views on one array of counts, with a column for each arm.

    Attributes:
        decisions: those that count or will count. `voids` and `replacements` are the others.
        timely_rewards: the reward events that count.
        late_rewards: those that happened after their window, and were never sent with a better time.
        early_rewards: the same, before their decision.
    """

    def __init__(self, stored: bytes) -> None:
        self.values = np.frombuffer(bytearray(stored), "<i8").reshape(-1, _COUNT_ROWS).T
        rows = self.values  # Indexing is quicker than unpacking, and this runs at every decision.
        self.decisions = rows[0]
        self.voids = rows[1]
        self.replacements = rows[2]
        self.timely_rewards = rows[3]
        self.late_rewards = rows[4]
        self.early_rewards = rows[5]

    def widen(self, arm_count: int) -> Counts:
        return Counts(self.to_bytes().ljust(8 * _COUNT_ROWS * arm_count, b"\0"))

    def add_reward(self, arm: int, timing: str, count: int) -> None:
        getattr(self, f"{timing}_rewards")[arm] += count

    def to_bytes(self) -> bytes:
        return self.values.T.tobytes()


@dataclass
class State:
    """A row of `manchot_states`, in the order of `STATE_COLUMNS`.

    Attributes:
        decision_count: the number of the latest decision.
        commit_id: a random number that changes with every write.
        analysis_id: a random number that changes with the stored analysis.
        cursor: the stored analysis covers the decisions up to this number.
        analyzed_at: when it was stored.
        oldest_open: with a window, the earliest time of a decision after `cursor`.
        last_rewarded: the latest decision that has a timely reward.
        added_reward_count: how many timely rewards were added to a decision that already had one.
        stale_count: how many outcomes have changed since the analysis, closed windows apart.
        revisions: for each changed decision up to `cursor`, the reward that the analysis holds (NaN for
            none), and whether the decision is now void.
    """

    decision_count: int = 0
    commit_id: int = 0
    analysis_id: int = 0
    cursor: int = 0
    analyzed_at: float = 0.0
    oldest_open: float | None = None
    last_rewarded: int = 0
    added_reward_count: int = 0
    stale_count: int = 0
    counts: Counts = field(default_factory=lambda: Counts(b""))
    revisions: Revisions = field(default_factory=dict)

    @classmethod
    def from_row(cls, row: Row) -> State:
        *scalars, counts, stored = row
        revisions = {number: (reward, is_void) for number, reward, is_void in _REVISION.iter_unpack(stored)}
        return cls(*scalars, counts=Counts(counts), revisions=revisions)  # type: ignore[misc]

    def to_row(self) -> Row:
        *scalars, counts, revisions = vars(self).values()
        records = b"".join([_REVISION.pack(number, *revision) for number, revision in revisions.items()])
        return *scalars, counts.to_bytes(), records

    def record_revision(self, number: int, previous_reward: float | None, is_void: bool = False) -> None:
        """Note a change to the outcome of a decision that the analysis covers."""
        reward = np.nan if previous_reward is None else previous_reward
        self.revisions[number] = self.revisions.get(number, (reward,))[0], is_void
