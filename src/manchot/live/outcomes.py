"""Matching rewards with their decisions, and judging whether they count."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import batched
from typing import NamedTuple

from manchot.errors import BadValueError
from manchot.live.database import ConflictError, NotFoundError
from manchot.live.keys import parse_number
from manchot.live.ledger import Ledger, RewardRow
from manchot.live.log import CHUNK, DecisionRow
from manchot.live.settings import NO_VALUE
from manchot.live.values import CLOCK_SKEW, Moment, Unit, as_name, as_time, as_unit, normalize_unit, time_text

_EVENT_HISTORY_LENGTH = 16  # An event id is looked for among this many of a unit's counted decisions.

_MESSAGES = {
    "counted": "It counts.",
    "late": "It happened after its window had closed: it is kept in the log, but not counted.",
    "early": "It happened before its decision: it is kept in the log, but not counted.",
    "void": "Its decision is void: it is kept in the log, but not counted.",
    "replacement": "Its unit counts through an earlier decision: it is kept in the log, but not counted.",
}


class Reward(NamedTuple):
    """A request to log a reward, as `Experiment.reward` takes it."""

    id: str | None = None
    value: float | Decimal = NO_VALUE
    unit: Unit | None = None
    event: Unit | None = None
    at: Moment | None = None


class Receipt(NamedTuple):
    """What became of a reward. `id` is the decision credited. `outcome` is counted, late, early, void
    or replacement."""

    id: str
    outcome: str
    repeated: bool
    """The log already held it, so nothing changed."""

    @property
    def counted(self) -> bool:
        """Whether the reward counts toward the verdict."""
        return self.outcome == "counted"

    @property
    def message(self) -> str:
        """What became of it, in words."""
        opening = "This reward was already logged." if self.repeated else "The reward is logged."
        return f"{opening} {_MESSAGES[self.outcome]}"

    def to_dict(self) -> dict[str, object]:
        """As the server and `--json` give it."""
        return {**self._asdict(), "counted": self.counted, "message": self.message}


class _ValidReward(NamedTuple):
    """A reward whose fields are valid. It has either the `id` and `number` of a decision, or a `unit`."""

    id: str | None
    number: int
    unit: str | None
    value: float
    event: str
    at: float


def record(ledger: Ledger, rewards: Sequence[Reward]) -> list[Receipt | BadValueError]:
    """Log the rewards that can be. Each of the others gets its error, and changes nothing."""
    replies: list[Receipt | BadValueError] = []
    for chunk in batched(rewards, CHUNK, strict=False):
        checked = [_validate_reward(ledger, reward) for reward in chunk]
        matcher = _Matcher(ledger, [reward for reward in checked if isinstance(reward, _ValidReward)])
        replies += [
            matcher.receive(reward) if isinstance(reward, _ValidReward) else reward for reward in checked
        ]
        ledger.add_rewards(matcher.accepted)
    return replies


def find_decisions(ledger: Ledger, ids: Sequence[str], units: Sequence[Unit]) -> list[int]:
    """The numbers of the decisions with these `ids`, and of all those of these `units`."""
    named = [normalize_unit(unit) for unit in units]  # A stored placeholder can be voided.
    rows = ledger.log.find_by_units(named)
    if unknown := set(named).difference(unit for _, unit in rows):
        raise _build_unit_error(min(unknown))
    numbers = [number for number, _ in rows]
    for chunk in batched(ids, CHUNK, strict=False):
        chunk_numbers = [parse_number(id) or 0 for id in chunk]
        decisions = ledger.log.read_decisions(chunk_numbers)
        for id, number in zip(chunk, chunk_numbers, strict=True):
            if not _has_id(ledger, decisions.get(number), id):
                raise _build_id_error(id)
        numbers += chunk_numbers
    return numbers


def _has_id(ledger: Ledger, decision: DecisionRow | None, id: str) -> bool:
    return decision is not None and ledger.rules.keys.verify_id(id, decision.number, decision.nonce)


def _build_id_error(id: object) -> NotFoundError:
    return NotFoundError(f"This experiment made no decision with the id {id!r:.80}.")


def _build_unit_error(unit: object) -> NotFoundError:
    return NotFoundError(f"This experiment made no decision for the unit {unit!r:.80}.")


def _validate_reward(ledger: Ledger, reward: Reward) -> _ValidReward | BadValueError:
    try:
        if (reward.id is None) == (reward.unit is None):
            raise BadValueError("A reward needs the id of its decision or its unit, but not both.")
        unit = None if reward.unit is None else as_unit(reward.unit)
        if not (number := parse_number(reward.id) or 0) and unit is None:
            raise _build_id_error(reward.id)
        event = "" if reward.event is None else as_name("An event id", reward.event)
        at = ledger.now if reward.at is None else as_time(reward.at)
        if at > ledger.now + CLOCK_SKEW:
            raise BadValueError(f"The reward's time, {time_text(at)}, is in the future. Check its time zone.")
        return _ValidReward(
            reward.id, number, unit, ledger.rules.settings.check_reward(reward.value), event, at
        )
    except BadValueError as error:
        return error


class _Matcher:
    """Reads in a few queries what the log holds about some rewards, then takes them one by one."""

    def __init__(self, ledger: Ledger, rewards: Sequence[_ValidReward]) -> None:
        self._ledger, self._window = ledger, ledger.rules.settings.window
        self._histories = self._read_histories(rewards)
        events = {(row.number, reward.event) for reward, rows in self._histories.items() for row in rows}
        self._events = ledger.log.read_events(events)
        self._rewarded: set[int] = set()
        self._rewards_add_up = self._window is not None or ledger.state.added_reward_count > 0
        self.accepted: list[RewardRow] = []

    def receive(self, reward: _ValidReward) -> Receipt | BadValueError:
        if not (history := self._histories.get(reward)):
            return _build_id_error(reward.id) if reward.unit is None else _build_unit_error(reward.unit)
        decision = counted = self._select_counted(history, reward)
        if history[0].is_replacement and self._is_for_replacement(reward, history[0], counted):
            decision = history[0]
        id = self._ledger.rules.keys.id(decision.number, decision.nonce)
        logged = self._events.setdefault((decision.number, reward.event), {})
        if (value := next(iter(logged.values()), reward.value)) != reward.value:
            subject = f"The event {reward.event!r} of decision {id}" if reward.event else f"Decision {id}"
            return ConflictError(
                f"{subject} already has the reward {value:.15g}, not {reward.value:.15g}.\n"
                "To add rewards up, give each its own event id."
            )
        # A retry gets its first answer, unless it brings the time that shows it was timely after all.
        timing = "timely" if "timely" in logged else self._classify_delay(reward.at - counted.time)
        if not (repeated := timing in logged):
            self.accepted.append(RewardRow(decision, reward.event, timing, value, reward.at, tuple(logged)))
            logged[timing] = value
            if timing == "timely":
                self._rewards_add_up |= self._has_reward(decision)
                self._rewarded.add(decision.number)
        outcome = "replacement" if decision.is_replacement else timing.replace("timely", "counted")
        return Receipt(id, "void" if decision.is_void else outcome, repeated)

    def _read_histories(self, rewards: Sequence[_ValidReward]) -> dict[_ValidReward, list[DecisionRow]]:
        """For each reward with a known id or unit, the decision it names, then any earlier candidates."""
        log = self._ledger.log
        by_number = log.read_decisions({reward.number for reward in rewards if reward.unit is None})
        by_unit = log.read_latest_decisions(list({reward.unit for reward in rewards if reward.unit}))
        histories = {}
        for reward in rewards:
            row = by_number.get(reward.number) if reward.unit is None else by_unit.get(reward.unit)
            if row and (reward.id is None or _has_id(self._ledger, row, reward.id)):
                histories[reward] = [row]
        incomplete = histories
        while incomplete := {
            reward: rows for reward, rows in incomplete.items() if _needs_earlier(reward, rows)
        }:
            by_number = log.read_decisions({rows[-1].previous for rows in incomplete.values()})
            for rows in incomplete.values():
                rows[_EVENT_HISTORY_LENGTH:] = [by_number[rows[-1].previous]]
        return histories

    def _select_counted(self, history: list[DecisionRow], reward: _ValidReward) -> DecisionRow:
        """The counted decision that already has this event, else the one in force when it happened."""
        if len(rows := history[history[0].is_replacement :]) == 1:
            return rows[0]
        for row in rows if reward.event else ():
            if "timely" in self._events.get((row.number, reward.event), ()):
                return row
        return next((row for row in rows if row.time <= reward.at), rows[-1])

    def _is_for_replacement(
        self, reward: _ValidReward, replacement: DecisionRow, counted: DecisionRow
    ) -> bool:
        """Whether this is a second reward that only a displaced unit could get, which must not count."""
        logged = self._events.get((counted.number, reward.event), {})
        if reward.value in logged.values() and (reward.unit or self._rewards_add_up):
            return False  # A retry.
        if (replacement.number, reward.event) in self._events:
            return True
        if self._rewards_add_up:
            return bool(logged) and not reward.event
        return reward.id is not None or self._has_reward(counted)

    def _has_reward(self, decision: DecisionRow) -> bool:
        return decision.reward is not None or decision.number in self._rewarded

    def _classify_delay(self, delay: float) -> str:
        if delay < -CLOCK_SKEW:
            return "early"
        return "late" if self._window is not None and delay > self._window else "timely"


def _needs_earlier(reward: _ValidReward, history: list[DecisionRow]) -> bool:
    if (oldest := history[-1]).is_replacement:
        return True
    if not oldest.previous:
        return False
    if reward.id is not None:  # A sender may give a unit's latest id with a sale that happened before it.
        return oldest.time - CLOCK_SKEW > reward.at
    return oldest.time > reward.at or (bool(reward.event) and len(history) < _EVENT_HISTORY_LENGTH)
