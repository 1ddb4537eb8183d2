"""A store of format 1 with every kind of event, beside the exports made when it was written."""

import json
import multiprocessing
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest

import manchot as mc
from manchot.live.sqlite import SQLite
from manchot.live.store import Store

STORED = Path(__file__).parents[1] / "stored"
START_TIME = 1_700_000_000.0
LOG_QUERIES = [
    "SELECT * FROM manchot_experiments ORDER BY 1",
    "SELECT experiment, number, time, unit, arm, chances, baseline FROM manchot_decisions ORDER BY 1, 2",
    *(f"SELECT * FROM manchot_{table} ORDER BY 1, 2, 3" for table in ("rewards", "voids", "changes")),
]


@pytest.fixture
def format_1(store, connect, clock):
    script = (STORED / "store-1-busy.sql").read_text("utf-8")
    with connect() as connection:
        if store.endswith(".db"):
            connection.executescript(script)
        else:
            connection.execute(re.sub(r",X'(\w+)'", r",'\\x\1'", script.replace("WITHOUT ROWID", "")))
    clock.advance(3660)
    return store


@pytest.fixture
def old(format_1, clock):
    with closing(Store(format_1)) as shared:
        yield [mc.Experiment.open(name, shared, clock=clock) for name in mc.experiments(shared)]


@pytest.fixture
def add_experiment(format_1, connect, sql):
    """Adds the experiment "shop" in format 1, with arms A and B, an even split and the winner A."""

    def add(decisions, proven_at, open_count=0, **changed_settings):
        """Each decision is (seconds since the start, unit, arm, whether it has a reward)."""
        [(text,)] = sql("SELECT settings FROM manchot_experiments WHERE name = 'router'")
        settings = json.loads(text) | {"arms": ["A", "B"], "window": 3600.0, "delta": 0.05} | changed_settings
        roster = {"names": ["A", "B"], "states": ["active"] * 2, "conclusion": None, "winner": "A"}
        chances = np.full(2, 0.5).tobytes()
        numbered = [(number, START_TIME + time, *rest) for number, (time, *rest) in enumerate(decisions, 1)]
        tables = {
            "experiments": [(3, "shop", START_TIME, "00" * 16, json.dumps(settings))],
            "states": [(3, len(decisions), len(decisions) - open_count, None, json.dumps(roster), b"")],
            "changes": [(3, 1, START_TIME, proven_at, "prove", "A")],
            "decisions": [(3, *row[:4], chances, 0.0) for row in numbered],
            "rewards": [
                (3, row[0], "", "timely", settings["low"] or 1.0, row[1], row[1])
                for row in numbered
                if row[4]
            ],
        }
        with connect() as connection:
            connection.execute("BEGIN")
            for table, rows in tables.items():
                marks = ",".join(["?" if format_1.endswith(".db") else "%s"] * len(rows[0]))
                connection.cursor().executemany(f"INSERT INTO manchot_{table} VALUES ({marks})", rows)
            connection.execute("COMMIT")

    return add


def figures(status):
    return [(arm.name, arm.state, arm.observed, arm.pending, arm.void, arm.mean) for arm in status.arms]


def test_its_log_and_totals_are_whole(old, tmp_path, assert_rebuilds):
    offer, router = old
    assert figures(offer.status()) == [
        ("none", "active", 1, 0, 0, 0),
        ("été", "active", 4, 2, 1, (100 + 12.5) / 4),
        ("gift", "retired", 0, 0, 0, None),
    ]
    assert figures(status := router.status()) == [
        ("small", "active", 5, 0, 0, 0),
        ("large", "active", 11, 1, 0, pytest.approx(10.5 / 11)),
    ]
    assert (status.winner, status.concluded) == ("large", "large")
    for experiment in old:
        experiment.export(path := tmp_path / "log.csv")
        exported = STORED / f"store-1-busy-{experiment.name}.csv"
        assert path.read_text("utf-8") == exported.read_text("utf-8")
        assert_rebuilds(experiment)


def test_its_experiments_go_on(old, create, clock):
    _, router = old
    settings = {"window": "1h", "cap": 100, "control": "none", "tolerance": 2, "seed": 1}
    offer = create(["none", "été"], "offer", start={"none": (4, 40, 10)}, **settings)
    assert offer.choose("ada")[:3] == ("d000000000001-a01f8c58792ddf77", "été", 0.5)
    assert offer.reward(unit="ada", value=30, event=1).repeated
    assert offer.reward(unit="dee", value=7)[1:] == ("late", True)
    assert offer.reward("d000000000007-aea413e0928f416b", 7.5).counted
    clock.advance(3600)
    assert offer.status().arms[1].mean == pytest.approx((100 + 12.5 + 7.5) / 6)
    assert offer.choose().id.startswith("d000000000009-")
    assert router.choose()[1:3] == ("large", 1)


def test_workers_that_open_it_together_migrate_it_once_and_change_no_event(format_1, sql):
    before = list(map(sql, LOG_QUERIES))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(mc.experiments, [format_1] * 4)) == [["offer", "router"]] * 4
    assert sql("SELECT version FROM manchot_schema") == [(2,)]
    assert list(map(sql, LOG_QUERIES)) == before


def open_until_killed(location, statement_count):
    """Open the store, and be killed after `statement_count` statements."""
    store, counter = Store(location), count(1)
    driver = store._driver.SQLite if location.endswith(".db") else store._driver.Postgres
    run = driver.run

    def run_then_exit(self, *arguments):
        rows = run(self, *arguments)
        if next(counter) == statement_count:
            os.kill(os.getpid(), signal.SIGKILL)
        return rows

    driver.run = run_then_exit
    mc.experiments(store)


@pytest.mark.skipif(os.name == "nt", reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_kill_at_any_point_of_the_migration_leaves_format_1_whole(format_1, sql, clock):
    queries = [*LOG_QUERIES, "SELECT * FROM manchot_states ORDER BY 1"]
    before = list(map(sql, queries))
    for statement_count in count(1, 3):
        process = multiprocessing.get_context("fork").Process(
            target=open_until_killed, args=(format_1, statement_count)
        )
        process.start()
        process.join()
        if sql("SELECT version FROM manchot_schema") == [(2,)]:
            break
        assert process.exitcode == -signal.SIGKILL
        assert list(map(sql, queries)) == before
    assert statement_count > 30
    with mc.Experiment.open("offer", format_1, clock=clock) as offer:
        assert offer.reward("d000000000007-aea413e0928f416b", 7.5).counted


@pytest.mark.parametrize(("later_best", "expected"), [(0, "A"), (1, "B")])
def test_a_stored_winner_stands_unless_its_later_data_reverse_it(add_experiment, store, later_best, expected):
    # A's early lead outweighs the whole reversal, so only a replay of the log in order can see it.
    early = [(0, None, index % 2, index % 2 == 0) for index in range(1000)]
    later = [(9000, None, index % 2, index % 100 == later_best) for index in range(11_000)]
    add_experiment(early + later, proven_at=1000)
    with mc.Experiment.open("shop", store) as shop:
        assert shop.status().winner == expected
        assert sum(arm.observed for arm in shop.status().arms) == 12_000


@pytest.mark.parametrize(("return_delay", "expected"), [(600, None), (7200, "A")])
def test_a_winner_that_took_another_arms_sales_is_withdrawn(add_experiment, store, return_delay, expected):
    first = [(0, str(index), index % 2, index % 2 == 0) for index in range(100)]
    replacements = [(return_delay, str(index), 0, True) for index in range(1, 100, 2)]
    add_experiment(first + replacements, proven_at=150)
    with mc.Experiment.open("shop", store) as shop:
        status = shop.status()
        assert status.winner == expected
        assert ("winner_withdrawn" in [alert.kind for alert in status.alerts]) == (expected is None)
        assert [(arm.observed, arm.mean) for arm in status.arms] == [(100, 1), (50, 0)]


def test_settings_that_create_now_rejects_still_open(add_experiment, create):
    policy = "discounted-thompson"
    add_experiment([(0, "u", 0, True)], 1, policy=policy, policy_after_winner=policy, seed=0, floor=None)
    assert create(window="1h", policy=policy).choose("u").arm == "A"
    with pytest.raises(ValueError, match="needs a discount"):
        create(name="new", window="1h", policy=policy)


def test_a_winner_that_never_reported_is_withdrawn(add_experiment, store):
    decisions = [(0, None, index % 2, index % 2 == 1) for index in range(200)]
    add_experiment(decisions, proven_at=200, low=-5.0, high=0.0, cap=0.0)
    with mc.Experiment.open("shop", store) as shop:
        assert shop.status().winner is None
        assert [alert.kind for alert in shop.status().alerts] == ["winner_withdrawn", "silent_arm"]


def test_a_few_returning_units_leave_the_winner_and_are_credited_by_their_first_arm(
    add_experiment, store, clock
):
    first = [(0, str(index), index % 2, index % 2 == 0) for index in range(1000)]
    add_experiment([*first, (60, "1", 0, True), (60, "3", 0, False), (61, "3", 1, False)], 1000, open_count=2)
    with mc.Experiment.open("shop", store, clock=clock) as shop:
        assert shop.status().winner == "A"
        assert [arm.replacements for arm in shop.status().arms] == [1, 1]
        assert shop.reward(unit="3", at=START_TIME + 90).id.startswith("d000000000004")


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_the_work_of_a_migration_is_linear_in_the_log(add_experiment, store, monkeypatch):
    add_experiment([(0, str(index % 2000), index % 2, index % 9 == 0) for index in range(3000)], 3000)
    steps = []

    def count_steps(db):
        db._connection.set_progress_handler(lambda: steps.append(1), 3000)

    monkeypatch.setattr(SQLite, "allow_long_statements", count_steps)
    mc.experiments(store)
    assert 0 < len(steps) < 1000  # Instructions for each decision.


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_a_role_that_could_use_the_store_still_can(format_1, sql, clock):
    role = f"app_{uuid4().hex}"
    [(schema,)] = sql("SELECT current_schema()")
    sql(f"CREATE ROLE {role}; GRANT USAGE ON SCHEMA {schema} TO {role}")
    try:
        sql(f"GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA {schema} TO {role}")
        mc.experiments(format_1)
        with mc.Experiment.open("offer", f"{format_1}%20-crole%3D{role}", clock=clock) as offer:
            assert offer.reward(offer.choose().id, 5).counted
            offer.rebuild()
    finally:
        sql(f"DROP OWNED BY {role}; DROP ROLE {role}")
