"""The tables of a store. Every later release must open them, so any change needs a new version.

The log is the truth, and only ever grows: an experiment's settings, then its decisions, rewards,
voids and changes. Times are seconds since 1970 in UTC. An arm is its rank in the order of arrival.
"""

from manchot.live.database import Database

VERSION = 2

FORMAT_2_DECISION_COLUMNS = (
    "nonce BIGINT NOT NULL DEFAULT 0",  # Signed into the id.
    "previous BIGINT NOT NULL DEFAULT 0",  # The unit's previous decision that is no replacement, or 0.
    "is_replacement INTEGER NOT NULL DEFAULT 0",  # If 1, its rewards count for `previous`.
)

_LOG = {
    "manchot_decisions": f"""
        number BIGINT NOT NULL,              -- from 1, with no gap
        time DOUBLE PRECISION NOT NULL,
        unit TEXT,
        arm INTEGER NOT NULL,
        chances BYTEA NOT NULL,              -- of every arm known then, as little-endian doubles
        baseline DOUBLE PRECISION NOT NULL,  -- the mean reward so far, scaled to [0, 1]
        {", ".join(FORMAT_2_DECISION_COLUMNS)},
        PRIMARY KEY (experiment, number)""",
    "manchot_rewards": """
        decision BIGINT NOT NULL,
        event TEXT NOT NULL,                 -- empty if the sender gave no event id
        timing TEXT NOT NULL,                -- timely, early or late: only the first counts
        value DOUBLE PRECISION NOT NULL,     -- as sent, never capped
        happened DOUBLE PRECISION NOT NULL,
        received DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (experiment, decision, event, timing)""",
    "manchot_voids": """
        decision BIGINT NOT NULL,
        time DOUBLE PRECISION NOT NULL,
        reason TEXT NOT NULL,
        PRIMARY KEY (experiment, decision)""",
    "manchot_changes": """
        number BIGINT NOT NULL,
        time DOUBLE PRECISION NOT NULL,
        decisions BIGINT NOT NULL,           -- it takes effect after this many
        kind TEXT NOT NULL,                  -- see `Roster.after`
        arm TEXT NOT NULL,                   -- by name
        PRIMARY KEY (experiment, number)""",
}

_EXPERIMENTS = """
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    created DOUBLE PRECISION NOT NULL,
    secret TEXT NOT NULL,                    -- signs the ids of decisions
    settings TEXT NOT NULL                   -- JSON"""

# The other tables are derived from the log. Writers take turns by locking their experiment's state.
_STATES = """
    experiment INTEGER PRIMARY KEY,
    decisions BIGINT NOT NULL,
    commit_id BIGINT NOT NULL,
    analysis_id BIGINT NOT NULL,
    analyzed BIGINT NOT NULL,
    analyzed_at DOUBLE PRECISION NOT NULL,
    oldest_open DOUBLE PRECISION,
    last_rewarded BIGINT NOT NULL,
    added_reward_count BIGINT NOT NULL,
    stale_count BIGINT NOT NULL,
    counts BYTEA NOT NULL,
    revisions BYTEA NOT NULL"""

_ANALYSES = """
    experiment INTEGER PRIMARY KEY,
    roster TEXT NOT NULL,                    -- JSON, from the changes
    totals BYTEA NOT NULL                    -- from the decisions, rewards and voids; empty for zeros"""

_OUTCOMES = """
    experiment INTEGER NOT NULL,
    decision BIGINT NOT NULL,
    reward DOUBLE PRECISION NOT NULL,        -- the sum of its timely rewards
    PRIMARY KEY (experiment, decision)"""


def read_version(db: Database) -> int | None:
    return db.run("SELECT MAX(version) FROM manchot_schema")[0][0]


def create_tables(db: Database) -> None:
    db.run("CREATE TABLE manchot_schema (version INTEGER NOT NULL)")
    db.insert("manchot_schema", [(VERSION,)])
    db.run(f"CREATE TABLE manchot_experiments ({_EXPERIMENTS}\n)")
    for table, columns in _LOG.items():
        db.run(f"CREATE TABLE {table} (experiment INTEGER NOT NULL, {columns}) {db.clustered}")
    create_derived_tables(db)


def create_derived_tables(db: Database) -> list[str]:
    """Create them and the index of units. Returns their names."""
    db.run(f"CREATE TABLE manchot_states ({_STATES})")
    db.run(f"CREATE TABLE manchot_analyses ({_ANALYSES}\n)")
    db.run(f"CREATE TABLE manchot_outcomes ({_OUTCOMES}) {db.clustered}")
    # Given a bare `experiment`, a planner may prefer the primary key, and read the whole log for one unit.
    columns = "(experiment + 0), unit, number"
    db.run(f"CREATE INDEX manchot_units ON manchot_decisions ({columns}) WHERE unit IS NOT NULL")
    return ["manchot_states", "manchot_analyses", "manchot_outcomes"]
