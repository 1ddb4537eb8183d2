"""Which arms an experiment has, which of them get traffic, and which has won."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

from manchot.errors import BadValueError, unknown
from manchot.live.database import ConflictError
from manchot.live.values import as_name, listed

MOST_ARMS = 500  # Every decision logs all arms, and the analysis compares all pairs.

_STATE_AFTER = {
    "add": "active",
    "resume": "active",
    "pause": "paused",
    "retire": "retired",
    "conclude": "active",
}


def require_distinct(names: Iterable[str]) -> None:
    """A table's reader drops the spaces around a name, so they cannot tell two arms apart in an export."""
    [(name, times)] = Counter(map(str.strip, names)).most_common(1)
    if times > 1:
        raise BadValueError(f"The arm {name!r} is listed twice. Spaces around a name do not count.")


class Change(NamedTuple):
    """A row of `manchot_changes`. It takes effect after `decision_count` decisions."""

    kind: str
    arm: str
    time: float
    decision_count: int


@dataclass(frozen=True)
class Roster:
    """Arms keep their rank for ever, retired or not, so their records follow their names.

    Attributes:
        withdrawal: the change that last withdrew a winner, unless that arm has won again.
        restart: the change that last restarted the comparisons.
    """

    names: tuple[str, ...]
    states: tuple[str, ...]
    conclusion: str | None = None
    winner: str | None = None
    withdrawal: Change | None = None
    restart: Change | None = None
    restart_count: int = 0

    @classmethod
    def of(cls, names: tuple[str, ...]) -> Roster:
        return cls(names, ("active",) * len(names))

    @cached_property
    def active(self) -> tuple[int, ...]:
        return tuple(arm for arm, state in enumerate(self.states) if state == "active")

    @cached_property
    def contenders(self) -> tuple[int, ...]:
        return tuple(arm for arm, state in enumerate(self.states) if state != "retired")

    @property
    def restarted_after(self) -> int:
        """The decisions up to this number are left out of the comparisons."""
        return 0 if self.restart is None else self.restart.decision_count

    def rank(self, name: object) -> int:
        if (name := as_name("An arm's name", name)) not in self.names:
            raise unknown("arm", name, self.names)
        return self.names.index(name)

    def eligible(self, available: Iterable[str] | None) -> tuple[int, ...]:
        """The arms that may be given to a unit that can be shown only those `available`."""
        arms = self.active
        if available is not None:
            ranks = {self.rank(name) for name in listed(available)}
            if not (arms := tuple(arm for arm in arms if arm in ranks)):
                raise BadValueError("None of the available arms is active, so there is nothing to choose.")
        if self.conclusion is not None and (chosen := self.rank(self.conclusion)) in arms:
            return (chosen,)
        return arms

    def after(self, change: Change) -> Roster:
        """The roster after a change to an arm or to the verdict."""
        if change.kind == "prove":
            is_reinstated = self.withdrawal is not None and self.withdrawal.arm == change.arm
            return replace(self, winner=change.arm, withdrawal=None if is_reinstated else self.withdrawal)
        if change.kind not in ("doubt", "restart", "discard"):
            return self._change_arm(change.kind, change.arm)
        roster = self if self.winner is None else replace(self, winner=None, withdrawal=change)
        if change.kind == "doubt":
            return roster
        return replace(roster, restart=change, restart_count=self.restart_count + 1)

    def _change_arm(self, kind: str, name: str) -> Roster:
        states = dict(zip(self.names, self.states, strict=True))
        if kind != "add":
            self.rank(name)
        elif name in states:
            return self  # Workers that add an arm at each start must not undo its pause.
        if kind == "pause" and states[name] == "retired":
            return self
        states[name] = _STATE_AFTER[kind]
        require_distinct(states)
        if len(states) > MOST_ARMS:
            raise BadValueError(f"An experiment holds at most {MOST_ARMS} arms, retired ones included.")
        if "active" not in states.values():
            raise ConflictError(f"{name!r} is the last active arm. Add or resume another first.")
        if kind != "conclude" and name == self.conclusion and states[name] != "active":
            raise ConflictError(f"The experiment concluded on {name!r}. Conclude on another arm first.")
        conclusion = name if kind == "conclude" else self.conclusion
        return replace(self, names=tuple(states), states=tuple(states.values()), conclusion=conclusion)

    @cached_property
    def text(self) -> str:
        return json.dumps({field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def parse(cls, text: str) -> Roster:
        values = json.loads(text)
        values |= {key: tuple(values[key]) for key in ("names", "states")}
        values |= {key: Change(*values[key]) for key in ("withdrawal", "restart") if values.get(key)}
        return cls(**values)
