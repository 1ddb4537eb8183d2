"""Reading an experiment's log."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manchot.live.database import Database, Row
from manchot.live.roster import Change
from manchot.live.values import CLOCK_SKEW

CHUNK = 5_000  # Decisions handled in one transaction of a long job, so that traffic gets its turn.
TIMINGS = ("timely", "late", "early")

# Lookups are scalar subqueries. Given a join, a planner without statistics may scan the whole log.
_SAME_DECISION = "experiment = d.experiment AND decision = d.number"
_OUTCOME = f"""(SELECT reward FROM manchot_outcomes WHERE {_SAME_DECISION}),
    (SELECT COUNT(*) FROM manchot_voids WHERE {_SAME_DECISION})"""
_DECISIONS = "FROM manchot_decisions AS d WHERE experiment = ? AND"
_ENTRIES = (
    f"SELECT number, time, unit, arm, nonce, is_replacement, baseline, {_OUTCOME}, chances {_DECISIONS}"
)
_DECISION_ROWS = f"""SELECT number, time, unit, arm, nonce, previous, is_replacement,
    substr(chances, 8 * arm + 1, 8), {_OUTCOME} {_DECISIONS}"""
_UNIT_DECISIONS = "FROM manchot_decisions WHERE experiment + 0 = ? AND"  # As in the index of units.
_EVENT_VALUES = ", ".join(
    f"""(SELECT value FROM manchot_rewards
        WHERE experiment = ? AND decision = keys.number AND event = keys.id AND timing = '{timing}')"""
    for timing in TIMINGS
)


class DecisionRow(NamedTuple):
    """One decision, with what has become of it. The fields are those of the schema."""

    number: int
    time: float
    unit: str | None
    arm: int
    nonce: int
    previous: int
    is_replacement: bool
    packed_probability: bytes
    reward: float | None
    """The sum of the timely rewards, not capped."""
    is_void: bool

    @property
    def probability(self) -> float:
        return float(np.frombuffer(self.packed_probability, "<f8")[0])

    @property
    def credited_number(self) -> int:
        """The decision for which this one's rewards count."""
        return self.previous if self.is_replacement else self.number


@dataclass(frozen=True)
class Entries:
    """Decisions, column by column, with what has become of them."""

    number: NDArray[np.int64]
    time: NDArray[np.float64]
    unit: NDArray[np.object_]
    arm: NDArray[np.int64]
    nonce: NDArray[np.int64]
    is_replacement: NDArray[np.bool_]
    baseline: NDArray[np.float64]
    reward: NDArray[np.float64]
    """The sum of the timely rewards, not capped. NaN if none came."""
    is_void: NDArray[np.bool_]
    chances: NDArray[np.float64]
    """One column for each arm, 0 before it was added."""

    @property
    def probability(self) -> NDArray[np.float64]:
        return self.chances[np.arange(len(self.arm)), self.arm]

    def select(self, rows: NDArray[np.bool_]) -> Entries:
        return self if rows.all() else Entries(*(column[rows] for column in vars(self).values()))


_ENTRY_TYPES = (np.int64, float, object, np.int64, np.int64, bool, float, float, bool)


class Log:
    """One experiment's log, within a transaction."""

    def __init__(self, db: Database, experiment: int) -> None:
        self._db = db
        self._experiment = experiment

    def read_span(self, first: int, last: int, arm_count: int) -> Entries:
        return _build_entries(
            self._run(f"{_ENTRIES} number BETWEEN ? AND ? ORDER BY number", first, last), arm_count
        )

    def read_entries(self, numbers: Collection[int], arm_count: int) -> Entries:
        return _build_entries(sorted(self._select(_ENTRIES, "number", numbers)), arm_count)

    def read_decisions(self, numbers: Collection[int]) -> dict[int, DecisionRow]:
        """Those of the decisions that exist, by number."""
        return {row[0]: DecisionRow(*row) for row in self._select(_DECISION_ROWS, "number", numbers)}

    def read_latest_decisions(self, units: Sequence[str]) -> dict[str | None, DecisionRow]:
        """The latest decision of each known unit."""
        if not units:
            return {}
        keys, values = self._db.bind_keys(id=units)
        rows = self._run(f"SELECT (SELECT MAX(number) {_UNIT_DECISIONS} unit = keys.id) FROM {keys}", *values)
        return {
            row.unit: row for row in self.read_decisions([number for (number,) in rows if number]).values()
        }

    def find_by_units(self, units: Sequence[str]) -> list[tuple[int, str]]:
        """The number and unit of every decision of `units`."""
        return self._select(f"SELECT number, unit {_UNIT_DECISIONS}", "unit", units)

    def find_by_time(
        self, first: int, last: int, start: float, end: float, unrewarded_only: bool
    ) -> list[int]:
        """The decisions from `first` to `last` made from `start` up to, but not including, `end`."""
        query = f"SELECT number {_DECISIONS} number BETWEEN ? AND ? AND time >= ? AND time < ?"
        if unrewarded_only:
            query += f" AND (SELECT reward FROM manchot_outcomes WHERE {_SAME_DECISION}) IS NULL"
        return [number for (number,) in self._run(query, first, last, start, end)]

    def find_closed(self, cursor: int, last: int, window: float, now: float) -> tuple[int, float | None]:
        """The end of the run of closed windows after `cursor`, and when to look again, as a decision's time.

        A decision stamped in the future neither ends the run nor extends it. If its clock was wrong, it
        closes with the decisions after it. If `now` is wrong, it stays open.
        """
        query = f"SELECT number, time {_DECISIONS} number > ? AND"
        is_open = "time + ? > ? AND time <= ? ORDER BY number LIMIT 1"
        first_open = self._run(f"{query} {is_open}", cursor, window, now, now + CLOCK_SKEW)
        [(end, open_time)] = first_open or [(last + 1, now)]
        is_closed = "number < ? AND time + ? <= ? ORDER BY number DESC LIMIT 1"
        [(closed, _)] = self._run(f"{query} {is_closed}", cursor, end, window, now) or [(cursor, None)]
        return closed, open_time if closed < last else None

    def read_events(self, events: Collection[tuple[int, str]]) -> dict[tuple[int, str], dict[str, float]]:
        """For each (decision, event id) that is logged, its value under each of its timings."""
        if not events:
            return {}
        numbers, ids = zip(*events, strict=True)
        keys, values = self._db.bind_keys(number=numbers, id=ids)
        query = f"SELECT keys.number, keys.id, {_EVENT_VALUES} FROM {keys}"
        return {
            row[:2]: {
                timing: value for timing, value in zip(TIMINGS, row[2:], strict=True) if value is not None
            }
            for row in self._db.run(query, *[self._experiment] * len(TIMINGS), *values)
            if row[2:] != (None, None, None)
        }

    def count_decisions(self) -> list[Row]:
        """Rows of (arm, is_replacement, is_void, count)."""
        is_void = f"(SELECT COUNT(*) FROM manchot_voids WHERE {_SAME_DECISION}) AS is_void"
        decisions = f"SELECT arm, is_replacement, {is_void} {_DECISIONS} number > 0"
        return self._run(
            f"SELECT arm, is_replacement, is_void, COUNT(*) FROM ({decisions}) AS a GROUP BY 1, 2, 3"
        )

    def count_rewards(self) -> list[Row]:
        """Rows of (arm, timing, count, count beyond one a decision, last decision), less superseded ones."""
        return self._run("""
            SELECT arm, timing, COUNT(*), COUNT(*) - COUNT(DISTINCT decision), MAX(decision) FROM (
                SELECT decision, timing, (
                    SELECT arm FROM manchot_decisions WHERE experiment = r.experiment AND number = r.decision
                ) AS arm
                FROM manchot_rewards AS r WHERE experiment = ? AND (timing = 'timely' OR 0 = (
                    SELECT COUNT(*) FROM manchot_rewards WHERE experiment = r.experiment
                    AND decision = r.decision AND event = r.event AND timing = 'timely'))
            ) AS a GROUP BY 1, 2""")

    def read_changes(self) -> list[Change]:
        query = "SELECT kind, arm, time, decisions FROM manchot_changes WHERE experiment = ? ORDER BY number"
        return [Change(*row) for row in self._run(query)]

    def count_changes(self) -> int:
        return self._run("SELECT MAX(number) FROM manchot_changes WHERE experiment = ?")[0][0] or 0

    def _run(self, query: str, *values: object) -> list[Row]:
        return self._db.run(query, self._experiment, *values)

    def _select(self, query: str, column: str, keys: Collection[Any]) -> list[Row]:
        return self._db.select_by_keys(query, column, list(keys), self._experiment) if keys else []


def _build_entries(rows: list[Row], arm_count: int) -> Entries:
    *scalars, chances = zip(*rows, strict=True) if rows else [()] * (len(_ENTRY_TYPES) + 1)
    padded = b"".join([row.ljust(8 * arm_count, b"\0") for row in chances])
    arrays = map(np.array, scalars, _ENTRY_TYPES, strict=True)
    return Entries(*arrays, chances=np.frombuffer(padded, "<f8").reshape(-1, arm_count))  # type: ignore[misc]
