"""The experiments that a store holds, by name."""

import secrets
from typing import NamedTuple

from manchot.errors import unknown
from manchot.live.database import ConflictError, Database, NotFoundError
from manchot.live.ledger import Clock, Ledger
from manchot.live.roster import Roster
from manchot.live.settings import Settings
from manchot.live.state import State


class Record(NamedTuple):
    id: int
    name: str
    secret: str
    settings: Settings


def read_names(db: Database) -> list[str]:
    """The names of the experiments, oldest first."""
    return [name for (name,) in db.run("SELECT name FROM manchot_experiments ORDER BY id")]


def find(db: Database, name: str) -> Record:
    if (record := _record(db, name)) is None:
        raise NotFoundError(str(unknown("experiment", name, read_names(db))))
    return record


def register(db: Database, name: str, settings: Settings, clock: Clock | None) -> Record:
    """Add the experiment, or find it with the same settings."""
    db.exclude_creators()
    if (record := _record(db, name)) is not None:
        _require_same(db, name, record, settings)
        return record
    [(id, now)] = db.run(f"SELECT COALESCE(MAX(id), 0) + 1, {db.now_expression} FROM manchot_experiments")
    record = Record(id, name, secrets.token_hex(16), settings)
    db.insert(
        "manchot_experiments", [(id, name, now if clock is None else clock(), record.secret, settings.text)]
    )
    Ledger.start(db, id, Roster.of(settings.arms), State())
    return record


def _record(db: Database, name: str) -> Record | None:
    for id, secret, settings in db.run(
        "SELECT id, secret, settings FROM manchot_experiments WHERE name = ?", name
    ):
        return Record(id, name, secret, Settings.parse(settings))
    return None


def _require_same(db: Database, name: str, record: Record, wanted: Settings) -> None:
    for key, stored in vars(record.settings).items():
        if key != "arms" and stored != getattr(wanted, key):
            raise ConflictError(
                f"The experiment {name!r} already exists with {key} = {stored!r}, "
                f"not {getattr(wanted, key)!r}.\nOpen it as it is, or choose another name."
            )
    # Old and new workers run side by side, so any list from the first arms to today's will do.
    [(text,)] = db.run("SELECT roster FROM manchot_analyses WHERE experiment = ?", record.id)
    roster = Roster.parse(text)
    needed = {roster.names[arm] for arm in roster.contenders}.intersection(record.settings.arms)
    if not needed <= set(wanted.arms) <= set(roster.names):
        raise ConflictError(
            f"The experiment {name!r} already exists with the arms {', '.join(map(repr, roster.names))}.\n"
            "Open it, then add or retire arms; or choose another name."
        )
