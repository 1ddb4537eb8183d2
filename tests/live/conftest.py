import os
import sqlite3
from contextlib import closing
from uuid import uuid4

import numpy as np
import pytest

from manchot import Experiment


class Clock:
    now = 1_800_000_000.0

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += seconds


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def postgres():
    """The URL of a schema that no other test uses."""
    if not (url := os.environ.get("MANCHOT_TEST_POSTGRES")):
        pytest.skip("no PostgreSQL server: set MANCHOT_TEST_POSTGRES to its URL")
    import psycopg

    schema = f"test_{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE SCHEMA {schema}")
        yield f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{schema}"
        admin.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture
def sqlite(tmp_path):
    return str(tmp_path / "my shop #1.db")


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def connect(store):
    """Opens a connection of the test's own, in autocommit."""
    if store.endswith(".db"):
        return lambda: closing(sqlite3.connect(store, isolation_level=None))
    import psycopg

    return lambda: psycopg.connect(store, autocommit=True)


@pytest.fixture
def sql(connect):
    def run(statement):
        with connect() as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    return run


@pytest.fixture
def create(store, clock):
    made = []

    def make(arms=("A", "B"), name="shop", **settings):
        made.append(Experiment.create(name, arms, **{"store": store, "clock": clock, "seed": 0, **settings}))
        return made[-1]

    yield make
    for experiment in made:
        experiment.close()


@pytest.fixture(scope="session")
def assert_rebuilds():
    """Checks that the running totals are those that the log gives."""

    def check(experiment):
        running, snapshot = experiment._compute_analysis()
        experiment.rebuild()
        rebuilt, rebuilt_snapshot = experiment._compute_analysis()
        assert running.roster == rebuilt.roster
        assert snapshot.state.counts.to_bytes() == rebuilt_snapshot.state.counts.to_bytes()
        assert snapshot.state.added_reward_count == rebuilt_snapshot.state.added_reward_count
        for name in ("lifetime", "compared", "record", "overlap", "pair_sums", "pending_sums"):
            np.testing.assert_allclose(running.totals.values[name], rebuilt.totals.values[name], atol=1e-8)

    return check
