"""The totals and the verdict over a prefix of the log, and how they advance.

Nothing here writes to the store. A transaction saves the result, and a status only shows it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import batched

import numpy as np

from manchot.live import reversal, verdict
from manchot.live.estimates import Estimates, build_start_overlap
from manchot.live.log import CHUNK, Entries, Log
from manchot.live.roster import Change, Roster
from manchot.live.rules import Rules
from manchot.live.state import Revisions, State
from manchot.live.totals import Totals
from manchot.theory.sequences import log_evidence, swap_pair

_MAX_BATCH_CELLS = 100_000  # Decisions times arms in memory at once.
# Bounces and nightly files of sales revise outcomes every day. A proof survives that while this fraction of
# its log threshold remains, or a new winner would come and go.
_ROUTINE_FRACTION = 0.25
_MAX_ROUTINE_VOID_LOSS = (
    1.0  # A void that costs a proof more log evidence than this requires it in full again.
)


@dataclass(eq=False)
class Analysis:
    """Threads share an analysis, so its public methods return a new one.

    Attributes:
        cursor: `totals` cover the decisions up to this number. With a window, those have closed.
        changes: the changes of `roster` that are not yet in the log.
    """

    rules: Rules
    roster: Roster
    totals: Totals
    cursor: int = 0
    changes: list[Change] = field(default_factory=list)

    @classmethod
    def start(cls, rules: Rules, roster: Roster) -> Analysis:
        return cls(rules, roster, Totals(len(roster.names)))

    @classmethod
    def rebuild(cls, rules: Rules, roster: Roster, log: Log, cursor: int) -> Analysis:
        """The totals up to `cursor`, under a `roster` whose verdict is taken as it stands."""
        analysis = cls.start(rules, roster)
        analysis._add_span(log, cursor)
        reversal.watch_proofs(analysis.totals, roster, rules.settings)
        return analysis

    @cached_property
    def estimates(self) -> Estimates:
        """What guides the traffic: the comparisons and, until they restart, the earlier counts of `start`."""
        totals, rules = self.totals, self.rules
        if not rules.settings.start or self.roster.restart_count:
            return Estimates(totals.record, totals.overlap)
        start = rules.build_start_record(totals.arm_count)
        factor = rules.discount**totals.frontier
        return Estimates(totals.record + factor * start, totals.overlap + factor * build_start_overlap(start))

    def find_leader(self, arms: list[int]) -> int:
        """Of `arms`, the winner, or else the best estimate among those that no other beats."""
        if self.roster.winner is not None and (winner := self.roster.rank(self.roster.winner)) in arms:
            return winner
        is_beaten = self.totals.beats[np.ix_(arms, arms)].any(axis=0)
        candidates = np.compress(~is_beaten, arms).tolist()
        return self.estimates.find_best(candidates or arms, self.rules.settings.minimize)

    def advance(self, log: Log, state: State, target: int, now: float) -> Analysis:
        """Take in the revisions and at most `CHUNK` decisions toward `target`, then update the verdict."""
        analysis = self.revise(log, state.revisions if self.cursor == state.cursor else {})
        analysis._add_span(log, min(target, self.cursor + CHUNK))
        analysis._update_verdict(log, state, now)
        return analysis

    def revise(self, log: Log, revisions: Revisions) -> Analysis:
        """Take in `revisions`, but leave the verdict to the next `advance`."""
        analysis = self._copy(self.roster)
        totals, settings = analysis.totals, self.rules.settings
        voided = {number: reward for number, (reward, is_void) in revisions.items() if is_void}
        amended = {number: reward for number, (reward, is_void) in revisions.items() if not is_void}
        if analysis._replace_terms(log, voided):
            before, after = (reversal.get_reversal_sums(each, settings) for each in (self.totals, totals))
            # A void corrects the past, so it is no evidence of a reversal. An amendment may be news.
            totals.reversal_sums += after - before
            loss = (log_evidence(swap_pair(before)) - log_evidence(swap_pair(after))).max()
            totals.require_evidence(1.0 if loss > _MAX_ROUTINE_VOID_LOSS else _ROUTINE_FRACTION)
        if analysis._replace_terms(log, amended):
            totals.require_evidence(_ROUTINE_FRACTION)
        return analysis

    def apply(self, log: Log, state: State, change: Change) -> Analysis:
        """Add, pause, resume or retire an arm, or conclude on one."""
        analysis = self._copy(self.roster.after(change))
        analysis.changes.append(change)
        roster = analysis.roster
        self.rules.settings.check_room(len(roster.active))
        has_new_rival = not set(roster.contenders) <= set(self.roster.contenders)
        if roster.winner is not None and (
            has_new_rival or roster.rank(roster.winner) not in roster.contenders
        ):
            analysis._record(change._replace(kind="doubt", arm=roster.winner))
        analysis._update_verdict(log, state, change.time)
        return analysis

    def _copy(self, roster: Roster) -> Analysis:
        return Analysis(self.rules, roster, self.totals.copy(len(roster.names)), self.cursor, [*self.changes])

    @property
    def _batch_size(self) -> int:
        # Each batch also costs a pass over all pairs, so it never has fewer decisions than twice the arms.
        return min(CHUNK, max(_MAX_BATCH_CELLS // self.totals.arm_count, 2 * self.totals.arm_count))

    def _add_span(self, log: Log, last: int) -> None:
        while self.cursor < last:
            first, self.cursor = self.cursor + 1, min(self.cursor + self._batch_size, last)
            entries = log.read_span(first, self.cursor, self.totals.arm_count)
            self.totals.add(entries, self.rules, self.roster.restarted_after)

    def _read_backward(self, log: Log) -> Iterator[Entries]:
        """The compared decisions, in batches from the latest."""
        start = self.roster.restarted_after
        for last in range(self.cursor, start, -self._batch_size):
            yield log.read_span(max(last - self._batch_size, start) + 1, last, self.totals.arm_count)

    def _replace_terms(self, log: Log, previous_rewards: dict[int, float]) -> bool:
        """Replace the terms of some decisions. Returns whether any had counted as an outcome."""
        if not previous_rewards:
            return False
        for numbers in batched(sorted(previous_rewards), self._batch_size, strict=False):
            entries = log.read_entries(numbers, self.totals.arm_count)
            rewards = np.array([previous_rewards[number] for number in numbers])
            previous = replace(entries, reward=rewards, is_void=np.zeros(len(numbers), bool))
            self.totals.add(previous, self.rules, self.roster.restarted_after, -1)
            self.totals.add(entries, self.rules, self.roster.restarted_after)
        return bool(self.rules.find_settled(np.array([*previous_rewards.values()])).any())

    def _update_verdict(self, log: Log, state: State, now: float) -> None:
        """A proof stands while its evidence ebbs. It ends on a reversal, or if revisions undo it."""
        totals, settings = self.totals, self.rules.settings
        claims = totals.compute_claims()
        totals.beats[:] = verdict.find_proofs(claims, self.roster, settings)
        is_lost = np.zeros_like(totals.watched)
        if fraction := float(totals.required_fraction):
            is_lost = ~verdict.find_proofs(claims, self.roster, settings, fraction=fraction)
            totals.required_fraction[()] = 0
        # An arm whose tracking is broken looks like one that has no adverse event.
        silent_arms = np.flatnonzero(state.counts.timely_rewards == 0)
        totals.beats[silent_arms] = False
        is_lost[silent_arms] = True
        is_lost &= totals.watched
        totals.watched &= ~is_lost
        reversed_arm = reversal.detect_reversal(totals, self.rules, lambda: self._read_backward(log), now)
        if reversed_arm is not None:
            self._record(Change("restart", self.roster.names[reversed_arm], now, self.cursor))
            totals.restart()
        elif (winner := verdict.find_winner(totals.beats, self.roster)) is not None:
            self._record(Change("prove", self.roster.names[winner], now, self.cursor))
        elif self.roster.winner is not None and is_lost.any():
            self._record(Change("doubt", self.roster.winner, now, self.cursor))
        reversal.watch_proofs(totals, self.roster, settings)

    def _record(self, change: Change) -> None:
        if (roster := self.roster.after(change)) != self.roster:
            self.roster = roster
            self.changes.append(change)
