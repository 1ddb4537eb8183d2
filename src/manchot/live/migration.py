"""From store format 1 to the current one. No event of the log is changed or deleted."""

from math import sqrt

from manchot.live import registry, schema
from manchot.live.database import Database, StoreError
from manchot.live.ledger import Context, Ledger
from manchot.live.log import Log
from manchot.live.roster import Roster
from manchot.live.rules import Rules
from manchot.live.state import State

# SQLite uses the index of units only if both sides are expressions.
_EARLIER_DECISION = """(SELECT MAX(number) FROM manchot_decisions
    WHERE experiment + 0 = d.experiment + 0 AND unit = d.unit AND number < d.number AND is_replacement = 0)"""
_HAS_REWARD = """0 < (SELECT COUNT(*) FROM manchot_rewards
    WHERE experiment = d.experiment AND decision = d.number AND timing = 'timely')"""
_PREVIOUS_TIME = (
    "(SELECT time FROM manchot_decisions WHERE experiment = d.experiment AND number = d.previous)"
)
_REPEATS = "WHERE experiment = ? AND previous > 0"
_MAX_MOVED_SCORE = 0.1  # Moved rewards up to this multiple of the root of all rewards are within their noise.


def prepare_store(db: Database, store_name: str, create: bool) -> None:
    """Check that this release can read the store, and migrate it if need be. `create` fills an empty one."""
    db.begin(read_only=True)
    is_current = "manchot_schema" in db.tables() and schema.read_version(db) == schema.VERSION
    db.commit()
    if is_current:
        return
    db.begin()
    db.exclude_creators()
    tables = db.tables()
    if create and not tables:
        schema.create_tables(db)
    elif not tables:
        raise StoreError(f"{store_name} holds no experiment. Check its name, or create one there.")
    elif "manchot_schema" not in tables:
        raise StoreError(f"{store_name} is another program's database. It was left untouched.")
    elif (version := schema.read_version(db)) == 1:
        _migrate_format_1(db)
    elif version != schema.VERSION:
        raise StoreError(
            f"{store_name} was written by a newer manchot, and was left untouched. Upgrade manchot."
        )
    db.commit()


def _migrate_format_1(db: Database) -> None:
    db.allow_long_statements()
    # This waits for the transactions of format 1 clients. Their next ones fail on the missing columns.
    db.run("ALTER TABLE manchot_states RENAME TO manchot_states_1")
    db.run("DROP INDEX manchot_units")
    for column in schema.FORMAT_2_DECISION_COLUMNS:
        db.run(f"ALTER TABLE manchot_decisions ADD COLUMN {column}")
    for table in schema.create_derived_tables(db):
        db.copy_privileges("manchot_states_1", table)
    db.run(f"UPDATE manchot_decisions AS d SET previous = {_EARLIER_DECISION} WHERE {_EARLIER_DECISION} > 0")
    for name in registry.read_names(db):
        _migrate_experiment(db, registry.find(db, name))
    db.run("DROP TABLE manchot_states_1")
    db.run("UPDATE manchot_schema SET version = ?", schema.VERSION)


def _migrate_experiment(db: Database, record: registry.Record) -> None:
    query = "SELECT decisions, closed, oldest_open, roster FROM manchot_states_1 WHERE experiment = ?"
    [(decision_count, closed, oldest_open, roster_text)] = db.run(query, record.id)
    roster = Roster.parse(roster_text)
    Ledger.start(db, record.id, roster, State(decision_count, cursor=closed, oldest_open=oldest_open))
    ledger = Ledger(db, Context(record.id, Rules(record.name, record.settings, record.secret)))
    if last := _find_last_misattribution(db, record, ledger.log):
        row = record.id, ledger.log.count_changes() + 1, ledger.now, last, "discard", roster.winner or ""
        db.insert("manchot_changes", [row])
    if (window := record.settings.window) is not None:
        # A repeat decision that is still open and has no reward becomes the replacement that it would be now.
        condition = f"number > ? AND time <= {_PREVIOUS_TIME} + ? AND NOT {_HAS_REWARD}"
        update = "UPDATE manchot_decisions AS d SET"
        db.run(f"{update} is_replacement = 1 {_REPEATS} AND {condition}", record.id, closed, window)
        db.run(f"{update} previous = {_EARLIER_DECISION} {_REPEATS} AND number > ?", record.id, closed)
    ledger.rebuild()
    ledger.save()


def _find_last_misattribution(db: Database, record: registry.Record, log: Log) -> int | None:
    """The last decision that took a reward from its unit's previous decision, if enough did to matter.

    Format 1 credited a returning unit's rewards to its latest arm. Comparisons that include them are biased.
    """
    timely = [row[2:4] for row in log.count_rewards() if row[1] == "timely"]
    query = f"SELECT COUNT(*), MAX(number) FROM manchot_decisions AS d {_REPEATS} AND {_HAS_REWARD}"
    if (window := record.settings.window) is not None:
        [(moved_count, last)] = db.run(f"{query} AND time <= {_PREVIOUS_TIME} + ?", record.id, window)
    elif any(added_count for _, added_count in timely):  # Only rewards that add up can have moved.
        [(moved_count, last)] = db.run(query, record.id)
    else:
        return None
    return last if moved_count > _MAX_MOVED_SCORE * sqrt(sum(count for count, _ in timely)) else None
