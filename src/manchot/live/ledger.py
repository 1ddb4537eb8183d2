"""An experiment within one transaction: every write to its log, and the schedule of its analysis.

A write appends to the log and updates the `State`. The `Analysis`, whose size is quadratic in the arms, is
refreshed only when enough outcomes or time have passed to pay for it.
"""

import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, count, repeat
from math import ceil
from typing import NamedTuple

from manchot.live.analysis import Analysis
from manchot.live.database import Database, StoreError
from manchot.live.log import CHUNK, DecisionRow, Log
from manchot.live.roster import Change, Roster
from manchot.live.rules import Rules
from manchot.live.state import STATE_COLUMNS, Counts, State
from manchot.live.totals import Totals
from manchot.live.values import as_name

Clock = Callable[[], float]

_CATCH_UP_CELLS = 200_000  # Decisions times arms analysed by one small request, if more than `CHUNK`.
_PAIRS_PER_OUTCOME = 100  # A refresh waits for one changed outcome for each this many pairs of arms,
_DECISIONS_PER_OUTCOME = 1000  # and for each this many decisions, up to `_MAX_QUEUE_SIZE`.
_PAIRS_PER_SECOND = 4000  # It waits at most one second, or one for each this many pairs.
_MAX_QUEUE_SIZE = 256

# The secret tells this experiment from one that took its place when the store was replaced.
_LOAD = f"""SELECT {", ".join(STATE_COLUMNS)}, {{}} FROM manchot_states
    WHERE experiment = (SELECT id FROM manchot_experiments WHERE id = ? AND secret = ?) """
_SAVE = f"UPDATE manchot_states SET {' = ?, '.join(STATE_COLUMNS)} = ? WHERE experiment = ?"


@dataclass
class Context:
    """What the transactions of one `Experiment` share.

    Attributes:
        clock: gives the seconds since 1970. By default the store does.
        cached: the last analysis that was loaded or stored, under its `analysis_id`.
    """

    experiment: int
    rules: Rules
    clock: Clock | None = None
    cached: tuple[int, Analysis] | None = None


class RewardRow(NamedTuple):
    """A reward to log. `superseded` holds the timings under which its event was logged before."""

    decision: DecisionRow
    event: str
    timing: str
    value: float
    happened: float
    superseded: Iterable[str]


class Ledger:
    """Unless `read_only`, it holds the experiment's lock from its creation to the end of the transaction."""

    def __init__(self, db: Database, context: Context, read_only: bool = False) -> None:
        self._db, self._context, self._experiment = db, context, context.experiment
        self.rules = context.rules
        query = _LOAD.format(db.now_expression) + ("" if read_only else db.for_update)
        if not (rows := db.run(query, self._experiment, self.rules.secret)):
            raise StoreError("The experiment is no longer in its store, which was emptied or replaced.")
        self._loaded = rows[0][:-1]
        self.state = State.from_row(self._loaded)
        # Read under the lock, so that times follow numbers.
        self.now: float = rows[0][-1] if context.clock is None else float(context.clock())
        self.nonce = _draw_id()
        self.log = Log(db, self._experiment)

    @staticmethod
    def start(db: Database, experiment: int, roster: Roster, state: State) -> None:
        """Insert the rows of an experiment that has no analysis yet."""
        state.counts = state.counts.widen(len(roster.names))
        state.analysis_id = _draw_id()
        db.insert("manchot_states", [(experiment, *state.to_row())])
        db.insert("manchot_analyses", [(experiment, roster.text, b"")])

    @cached_property
    def analysis(self) -> Analysis:
        """The stored analysis. It is read only if another process has changed it."""
        cached = self._context.cached
        if cached is None or cached[0] != self.state.analysis_id:
            query = "SELECT roster, totals FROM manchot_analyses WHERE experiment = ?"
            [(text, stored)] = self._db.run(query, self._experiment)
            roster = Roster.parse(text)
            analysis = Analysis(self.rules, roster, Totals(len(roster.names), stored), self.state.cursor)
            cached = self._context.cached = self.state.analysis_id, analysis
        return cached[1]

    def save(self) -> None:
        """Write nothing if nothing changed, so that a repeated request does not wait for the disk."""
        self._limit_revisions()
        if self.state.to_row() != self._loaded:
            self.state.commit_id = self.nonce
            self._db.run(_SAVE, *self.state.to_row(), self._experiment)

    def find_target(self) -> tuple[int, float | None]:
        """The last decision that an up-to-date analysis covers, and the `oldest_open` that follows."""
        state, window = self.state, self.rules.settings.window
        if window is None:
            return max(state.cursor, state.last_rewarded), None
        return self.log.find_closed(state.cursor, state.decision_count, window, self.now)

    def refresh_if_due(self, decision_count: int) -> None:
        """Call before making `decision_count` decisions."""
        state, window = self.state, self.rules.settings.window
        is_overdue = window and state.oldest_open is not None and state.oldest_open + window <= self.now
        min_interval = 1.0 if window is None else min(1.0, window / 1000)
        interval = max(min_interval, self._pair_count / _PAIRS_PER_SECOND)
        min_batch_size = min(state.decision_count / _DECISIONS_PER_OUTCOME, _MAX_QUEUE_SIZE)
        batch_size = self._compute_batch_size(min_batch_size)
        if state.stale_count >= batch_size or (
            (state.stale_count or is_overdue) and abs(self.now - state.analyzed_at) >= interval
        ):
            self.refresh(decision_count)

    def refresh(self, decision_count: int = 0) -> None:
        """Bring the stored analysis up to date, or at least `decision_count` decisions nearer to that."""
        max_decisions = max(decision_count, CHUNK, _CATCH_UP_CELLS // len(self.state.counts.decisions))
        target, oldest_open = self.find_target()
        self._advance(self.analysis, min(target, self.state.cursor + max_decisions))
        if self.state.cursor == target:
            self.state.oldest_open = oldest_open
        else:
            self._request_refresh()

    def add_decisions(
        self,
        units: Sequence[str | None],
        arms: list[int],
        chances: list[bytes],
        previous: Iterable[int],
        is_replacement: bool,
    ) -> None:
        """Log decisions that `state.counts` already includes."""
        state = self.state
        numbers = count(state.decision_count + 1)
        baseline = self.analysis.totals.baseline
        columns = repeat(self._experiment), numbers, repeat(self.now), units, arms, chances, repeat(baseline)
        rows = zip(*columns, repeat(self.nonce), previous, repeat(int(is_replacement)), strict=False)
        self._db.insert("manchot_decisions", list(rows))
        state.decision_count += len(arms)
        if self.rules.settings.window is not None:
            state.oldest_open = self.now if state.oldest_open is None else min(state.oldest_open, self.now)

    def add_rewards(self, rewards: Sequence[RewardRow]) -> None:
        state, experiment = self.state, self._experiment
        sums: dict[int, float] = {}
        replaced = []
        count_changes: Counter[tuple[int, str]] = Counter()
        for decision, _, timing, value, _, superseded in rewards:
            count_changes[decision.arm, timing] += 1
            if timing != "timely":
                continue
            state.added_reward_count += decision.number in sums or decision.reward is not None
            for previous_timing in superseded:
                count_changes[decision.arm, previous_timing] -= 1
            if decision.number not in sums:
                sums[decision.number] = decision.reward or 0.0
                self._mark_changed(decision)
                if decision.reward is not None:
                    replaced.append(decision.number)
            sums[decision.number] += value
        for (arm, timing), change in count_changes.items():
            state.counts.add_reward(arm, timing, change)
        state.last_rewarded = max([state.last_rewarded, *sums])
        for number in replaced:
            query = "UPDATE manchot_outcomes SET reward = ? WHERE experiment = ? AND decision = ?"
            self._db.run(query, sums.pop(number), experiment, number)
        self._db.insert("manchot_outcomes", [(experiment, *row) for row in sums.items()])
        self._db.insert(
            "manchot_rewards", [(experiment, row[0].number, *row[1:5], self.now) for row in rewards]
        )

    def void(self, numbers: Iterable[int], reason: str) -> int:
        """Leave decisions out of all figures. Returns how many were not void before."""
        reason = reason and as_name("A reason", reason)
        counts, void_count = self.state.counts, 0
        for chunk in batched(sorted(set(numbers)), CHUNK, strict=False):
            decisions = [row for row in self.log.read_decisions(chunk).values() if not row.is_void]
            self._db.insert(
                "manchot_voids", [(self._experiment, row.number, self.now, reason) for row in decisions]
            )
            for decision in decisions:
                (counts.replacements if decision.is_replacement else counts.decisions)[decision.arm] -= 1
                counts.voids[decision.arm] += 1
                self._mark_changed(decision, is_void=True)
            void_count += len(decisions)
        return void_count

    def change(self, kind: str, arm: str) -> None:
        """Add, pause, resume or retire `arm`, or conclude on it."""
        change = Change(kind, arm, self.now, self.state.decision_count)
        if (roster := self.analysis.roster.after(change)) != self.analysis.roster:
            self.refresh()
            self.state.counts = self.state.counts.widen(len(roster.names))
            self._store_analysis(self.analysis.apply(self.log, self.state, change))

    def rebuild(self) -> None:
        """Recompute all that is derived from the log."""
        state, experiment = self.state, self._experiment
        self._db.allow_long_statements()
        if state.stale_count:  # Its revisions may undo a proof that the log of changes still holds.
            self.refresh()
        roster = Roster.of(self.rules.settings.arms)
        proven_at = 0
        for change in self.log.read_changes():
            roster = roster.after(change)
            proven_at = change.decision_count if change.kind == "prove" else proven_at
        self._db.run("DELETE FROM manchot_outcomes WHERE experiment = ?", experiment)
        self._db.run(
            """INSERT INTO manchot_outcomes SELECT experiment, decision, SUM(value) FROM manchot_rewards
            WHERE experiment = ? AND timing = 'timely' GROUP BY 1, 2""",
            experiment,
        )
        self._recount(len(roster.names))
        target = state.cursor if self.rules.settings.window else state.last_rewarded
        # The decisions since a winner was named are replayed, to restore the search for a reversal.
        start = target if roster.winner is None else min(proven_at, target)
        self._advance(Analysis.rebuild(self.rules, roster, self.log, start), target)

    @property
    def _pair_count(self) -> int:
        return len(self.state.counts.decisions) ** 2

    def _compute_batch_size(self, minimum: float) -> int:
        return ceil(max(minimum, self._pair_count / _PAIRS_PER_OUTCOME))

    def _mark_changed(self, decision: DecisionRow, is_void: bool = False) -> None:
        if decision.is_void or decision.is_replacement:
            return
        is_analyzed = decision.number <= self.state.cursor
        if is_analyzed:
            self.state.record_revision(decision.number, decision.reward, is_void)
        self.state.stale_count += is_analyzed or self.rules.settings.window is None

    def _limit_revisions(self) -> None:
        # No window closes and no verdict changes here, since the rest of a file of rewards may be on its way.
        if len(self.state.revisions) > self._compute_batch_size(_MAX_QUEUE_SIZE):
            self._store_analysis(self.analysis.revise(self.log, self.state.revisions))
            self.state.revisions = {}
            self._request_refresh()

    def _request_refresh(self) -> None:
        """Make the next decision refresh the analysis."""
        self.state.stale_count = self._compute_batch_size(_MAX_QUEUE_SIZE)

    def _recount(self, arm_count: int) -> None:
        state = self.state
        counts = state.counts = Counts(b"").widen(arm_count)
        for arm, is_replacement, is_void, total in self.log.count_decisions():
            row = counts.voids if is_void else counts.replacements if is_replacement else counts.decisions
            row[arm] += total
        state.last_rewarded = state.added_reward_count = 0
        for arm, timing, total, added_count, latest in self.log.count_rewards():
            counts.add_reward(arm, timing, total)
            if timing == "timely":
                state.last_rewarded = max(state.last_rewarded, latest)
                state.added_reward_count += added_count

    def _advance(self, analysis: Analysis, target: int) -> None:
        analysis = analysis.advance(self.log, self.state, target, self.now)
        while analysis.cursor < target:
            analysis = analysis.advance(self.log, self.state, target, self.now)
        self.state.revisions = {}
        self.state.stale_count = 0
        self.state.analyzed_at = self.now
        self._store_analysis(analysis)

    def _store_analysis(self, analysis: Analysis) -> None:
        if analysis.changes:
            rows = [
                (self._experiment, number, change.time, change.decision_count, change.kind, change.arm)
                for number, change in enumerate(analysis.changes, self.log.count_changes() + 1)
            ]
            self._db.insert("manchot_changes", rows)
            analysis.changes.clear()
        query = "UPDATE manchot_analyses SET roster = ?, totals = ? WHERE experiment = ?"
        self._db.run(query, analysis.roster.text, analysis.totals.values.tobytes(), self._experiment)
        self.state.cursor = analysis.cursor
        self.state.analysis_id = _draw_id()
        self.analysis = analysis
        self._context.cached = self.state.analysis_id, analysis


def _draw_id() -> int:
    return secrets.randbits(63)
