"""Programs and PostgreSQL databases that a test sets up for itself."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import urlsplit
from uuid import uuid4

import pytest


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(0.02)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def run_program(name, *arguments, port):
    """Run a server that listens on `port`. A missing program skips the test, except in CI."""
    if not (path := shutil.which(name) or shutil.which(name, path="/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    with subprocess.Popen([path, *arguments]) as process:
        try:
            wait_until(lambda: process.poll() is not None or is_listening(port))
            assert process.poll() is None
            yield
        finally:
            process.terminate()


@contextmanager
def create_database(encoding="UTF8"):
    """The URL of a new database, which is dropped afterwards."""
    if not (url := os.environ.get("MANCHOT_TEST_POSTGRES")):
        pytest.skip("no PostgreSQL server: set MANCHOT_TEST_POSTGRES to its URL")
    name = f"test_{uuid4().hex}"
    run_sql(url, f"CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'")
    try:
        yield urlsplit(url)._replace(path=f"/{name}").geturl()
    finally:
        run_sql(url, f"DROP DATABASE {name} WITH (FORCE)")


def run_sql(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def count_connections(url, condition="true"):
    """How many other clients of the database meet `condition` on `pg_stat_activity`."""
    others = "datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'"
    return run_sql(url, f"SELECT COUNT(*) FROM pg_stat_activity WHERE {others} AND {condition}")[0][0]


def wait_for_blocked_connection(url):
    wait_until(lambda: count_connections(url, "wait_event_type = 'Lock'"))


@contextmanager
def lock_experiment(url, experiment_id):
    import psycopg

    with psycopg.connect(url) as connection:
        connection.execute(
            "UPDATE manchot_states SET decisions = decisions WHERE experiment = %s", [experiment_id]
        )
        yield
