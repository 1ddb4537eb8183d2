"""An experiment on real traffic."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from numbers import Real
from typing import Any

lazy import polars as pl

from manchot.errors import BadValueError, require_count
from manchot.live import outcomes, registry
from manchot.live.allocation import Allocation
from manchot.live.analysis import Analysis
from manchot.live.database import ConflictError, StoreError
from manchot.live.decisions import Choice, Decision, decide, decide_each
from manchot.live.ledger import Clock, Context, Ledger
from manchot.live.log import CHUNK
from manchot.live.outcomes import Receipt, Reward
from manchot.live.rules import Rules
from manchot.live.settings import NO_VALUE, Settings
from manchot.live.status import Status, build_status
from manchot.live.store import DEFAULT_STORE, DEFAULT_TIMEOUT, Location, Store
from manchot.live.values import Moment, Unit, as_name, as_time, as_unit, as_units, is_table, listed, time_text
lazy from manchot.files.sources import Source
lazy from manchot.files.write import write_table
lazy from manchot.live.reward_table import OutcomeCounts, read_rewards
lazy from manchot.live.tables import log_frame, read_units

LARGEST_BATCH = 1_000_000  # Other traffic waits for a batch, which is one transaction.


def experiments(store: Location | Store = DEFAULT_STORE, *, timeout: float = DEFAULT_TIMEOUT) -> list[str]:
    """The names of the experiments in a store, oldest first."""
    with Store.of(store, timeout).transaction(read_only=True) as db:
        return registry.read_names(db)


class Experiment:
    """Chooses arms for real traffic, and learns from their rewards. Get one from `create` or `open`.

    Whatever a method has returned is on disk. Threads, forked workers and other machines may all use
    the same experiment at once.
    """

    def __init__(self, store: Store, record: registry.Record, clock: Clock | None) -> None:
        self.name = record.name
        self.settings = record.settings
        self._store, self._record = store, record
        self._context = Context(record.id, Rules(record.name, record.settings, record.secret), clock)
        self._allocation = Allocation(self._context.rules)
        self._checkpoint: tuple[int, Analysis] | None = None

    @classmethod
    def create(
        cls,
        name: str,
        arms: Iterable[str],
        *,
        store: Location | Store = DEFAULT_STORE,
        timeout: float = DEFAULT_TIMEOUT,
        clock: Clock | None = None,
        **settings: Any,
    ) -> Experiment:
        """Start an experiment, or open it if it exists with the same settings.

        Say either `window="1h"`, if silence means 0 once that has passed, or `every_reward=True`.
        The other settings are `minimize`, `policy`, `rewards`, `cap`, `floor`, `control`, `control_share`,
        `delta`, `tolerance`, `start` and `seed`: see docs/live.md. `store` is a SQLite file or a postgresql://
        URL, which has `timeout` seconds to answer. `clock` gives the seconds since 1970, in place of the
        store's own clock. A `start` table takes the options of `read_bandit`, such as `sheet` and `trials`.
        """
        name, requested = as_name("An experiment's name", name), Settings.of(arms, **settings)
        Allocation(Rules(name, requested, secret="")).validate()  # Before the store is touched.
        store = Store.of(store, timeout)
        if error := requested.find_creation_error():
            with suppress(StoreError):
                error = None if name in experiments(store) else error
            if error:
                raise error
        with store.transaction(create=True) as db:
            return cls(store, registry.register(db, name, requested, clock), clock)

    @classmethod
    def open(
        cls,
        name: str,
        store: Location | Store = DEFAULT_STORE,
        *,
        timeout: float = DEFAULT_TIMEOUT,
        clock: Clock | None = None,
    ) -> Experiment:
        """An experiment that exists. A mistyped name or store is an error, and creates nothing."""
        name, store = as_name("An experiment's name", name), Store.of(store, timeout)
        with store.transaction(read_only=True) as db:
            return cls(store, registry.find(db, name), clock)

    def choose(self, unit: Unit | None = None, available: Iterable[str] | None = None) -> Decision:
        """Draw an arm among those `available`. A unit keeps its decision as long as that arm can be shown."""
        return self._decide([unit if unit is None else as_unit(unit)], available)[0]

    def choose_many(
        self,
        units: int | Iterable[Unit | None] | Source,
        available: Iterable[str] | None = None,
        *,
        column: str | None = None,
        sheet: str | None = None,
        ignore: Sequence[str] = (),
    ) -> list[Decision]:
        """In one transaction, a decision for each of some units, a count, or a `column` of a table.

        For a table, `sheet` selects a workbook's sheet and `ignore` leaves columns out.
        """
        if is_table(units):
            units = read_units(units, column, sheet, ignore).units
        elif column or sheet or ignore:
            raise BadValueError(
                "column, sheet and ignore apply to a table, not to a count or a list of units."
            )
        elif isinstance(units, Real):
            units = [None] * require_count("The number of decisions", units, 0, LARGEST_BATCH)
        named = as_units(units)  # type: ignore[arg-type]
        if len(named) > LARGEST_BATCH:
            raise BadValueError(f"A batch holds at most {LARGEST_BATCH:,} units, not {len(named):,}.")
        return self._decide(named, available)

    def reward(
        self,
        id: str | None = None,
        value: float | Decimal = NO_VALUE,
        *,
        unit: Unit | None = None,
        event: Unit | None = None,
        at: Moment | None = None,
    ) -> Receipt:
        """Log a reward for the decision `id`, or for a `unit`. Sending it again is harmless.

        `value` may be left out, for 1, only if rewards run from 0 to 1. Rewards with different `event` ids
        add up. `at` is when it happened, by default now.
        """
        with self._ledger() as ledger:
            [reply] = outcomes.record(ledger, [Reward(id, value, unit, event, at)])
            if isinstance(reply, BadValueError):
                raise reply
            return reply

    def reward_many(
        self,
        source: Source,
        *,
        id: str | None = None,
        unit: str | None = None,
        reward: str | None = None,
        event: str | None = None,
        time: str | None = None,
        zone: str | None = None,
        sheet: str | None = None,
        ignore: Sequence[str] = (),
        skip_unknown: bool = False,
    ) -> OutcomeCounts:
        """Log all the rewards in a file or data frame, or none. Returns how many rows had each outcome.

        The first five options name columns. `zone` serves times with no offset. `sheet` selects a workbook's
        sheet, and `ignore` leaves columns out. `skip_unknown` passes over rows that match no decision, such
        as sales to visitors outside the experiment. The result's `usage` says which columns were used.
        """
        headings = {"id": id, "unit": unit, "reward": reward, "event": event, "time": time}
        table = read_rewards(source, self.settings, headings, zone=zone, sheet=sheet, ignore=ignore)
        with self._ledger() as ledger:
            return table.record(ledger, skip_unknown)

    def apply(self, requests: Sequence[Choice | Reward]) -> list[Decision | Receipt | BadValueError]:
        """Serve many requests with one commit, choices first. A bad one gets its error as its reply."""
        choices = [request for request in requests if isinstance(request, Choice)]
        rewards = [request for request in requests if isinstance(request, Reward)]
        with self._ledger() as ledger:
            if choices:
                ledger.refresh_if_due(len(choices))
            decisions = iter(decide_each(ledger, self._allocation, choices))
            receipts = iter(outcomes.record(ledger, rewards))
        return [next(decisions) if isinstance(request, Choice) else next(receipts) for request in requests]

    def status(self) -> Status:
        """The traffic, the means, their differences and the verdict. Read it as often as you like."""
        analysis, snapshot = self._compute_analysis()
        if analysis.changes and self.settings.window is None:
            # A new verdict that depends on no clock is recorded, so that the next status agrees.
            with suppress(StoreError), self._ledger() as ledger:
                ledger.refresh()
        return build_status(self.name, analysis, snapshot.state.counts, self._allocation, snapshot.now)

    def add_arm(self, name: str) -> None:
        """Bring in a new arm. If the name is already there, nothing changes."""
        self._change("add", name)

    def pause_arm(self, name: str) -> None:
        """Stop an arm's traffic. A winner must still beat it."""
        self._change("pause", name)

    def retire_arm(self, name: str) -> None:
        """Take an arm out of the traffic and of the verdict. Its rewards are still logged."""
        self._change("retire", name)

    def resume_arm(self, name: str) -> None:
        """Give traffic again to an arm that was paused or retired."""
        self._change("resume", name)

    def conclude(self, arm: str | None = None) -> str:
        """From now on, show `arm` to everyone who can see it. By default, the proven winner."""
        if arm is None and (arm := self.status().winner) is None:
            raise ConflictError("There is no winner yet. To conclude all the same, name the arm.")
        self._change("conclude", arm)
        return arm

    def void(
        self, ids: str | Iterable[str] = (), *, units: Unit | Iterable[Unit] = (), reason: str = ""
    ) -> int:
        """Leave decisions out of all figures, as after a bounce. Returns how many were newly voided."""
        with self._ledger() as ledger:
            return ledger.void(outcomes.find_decisions(ledger, listed(ids), listed(units)), reason)

    def void_span(self, start: Moment, end: Moment, *, reason: str = "", pending_only: bool = False) -> int:
        """Void the decisions made from `start` up to, but not including, `end`. Nothing is deleted.

        With `pending_only`, in an experiment with no window, only those whose reward has not come.
        """
        if pending_only and self.settings.window is not None:
            raise BadValueError("pending_only needs every_reward. With a window, a missing reward is a 0.")
        start, end = as_time(start), as_time(end)
        if start >= end:
            raise BadValueError(f"The span must end after its start, {time_text(start)}.")
        voided = 0
        with self._ledger(read_only=True) as ledger:
            decision_count = ledger.state.decision_count
        for first, last in self._chunks(decision_count):
            with self._ledger() as ledger:
                voided += ledger.void(ledger.log.find_by_time(first, last, start, end, pending_only), reason)
        return voided

    def export(self, path: str | os.PathLike[str], *, french: bool = False) -> None:
        """Write the log of decisions as CSV, TSV or Parquet, while traffic goes on."""
        self._store.protect(path)
        write_table(self._frames(), path, french=french)

    def rebuild(self) -> None:
        """Work the totals out afresh from the log. Traffic waits until it is done."""
        with self._ledger() as ledger:
            ledger.rebuild()
            ledger.refresh(ledger.state.decision_count)

    def close(self) -> None:
        """Let go of the store. A later call connects again."""
        self._store.close()

    def __enter__(self) -> Experiment:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type, tuple]:
        return Experiment, (self._store, self._record, self._context.clock)

    def __repr__(self) -> str:
        return f"Experiment({self.name!r}, store={self._store.name!r})"

    @contextmanager
    def _ledger(self, read_only: bool = False) -> Iterator[Ledger]:
        with self._store.transaction(read_only=read_only, lock_key=self._record.id) as db:
            ledger = Ledger(db, self._context, read_only)
            yield ledger
            if not read_only:
                ledger.save()

    def _decide(self, units: list[str | None], available: Iterable[str] | None) -> list[Decision]:
        with self._ledger() as ledger:
            eligible = ledger.analysis.roster.eligible(available)
            ledger.refresh_if_due(len(units))
            return decide(ledger, self._allocation, units, eligible)

    def _compute_analysis(self) -> tuple[Analysis, Ledger]:
        """The up-to-date analysis, and the snapshot that it starts from. It writes nothing.

        A long backlog is read in short transactions, and the next call resumes from its last full chunk.
        """
        with self._ledger(read_only=True) as snapshot:
            state, (target, _) = snapshot.state, snapshot.find_target()
            commit_id, analysis = self._checkpoint or (None, snapshot.analysis)
            if commit_id != state.commit_id or analysis.cursor > target:
                analysis = snapshot.analysis
            analysis = analysis.advance(snapshot.log, state, target, snapshot.now)
        while analysis.cursor < target:
            self._checkpoint = state.commit_id, analysis
            self._store.give_way()
            with self._ledger(read_only=True) as ledger:
                analysis = analysis.advance(ledger.log, state, target, snapshot.now)
        return analysis, snapshot

    def _change(self, kind: str, arm: str) -> None:
        with self._ledger() as ledger:
            ledger.change(kind, as_name("An arm's name", arm))

    def _frames(self) -> Iterator[pl.DataFrame]:
        with self._ledger(read_only=True) as snapshot:
            closed, _ = snapshot.find_target()
            names = snapshot.analysis.roster.names
        for first, last in self._chunks(snapshot.state.decision_count):
            with self._ledger(read_only=True) as ledger:
                entries = ledger.log.read_span(first, last, len(names))
            yield log_frame(entries, closed, names, snapshot.rules)

    def _chunks(self, decisions: int) -> Iterator[tuple[int, int]]:
        """The first and last number of each part of the log. An empty log has one, which is empty."""
        for first in range(1, max(decisions, 1) + 1, CHUNK):
            if first > 1:
                self._store.give_way()
            yield first, min(first + CHUNK - 1, decisions)
