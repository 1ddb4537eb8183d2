"""PostgreSQL as it is deployed: behind a pooler, with other defaults, and with locked experiments."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from services import (
    count_connections,
    create_database,
    find_free_port,
    lock_experiment,
    run_program,
    run_sql,
    wait_for_blocked_connection,
    wait_until,
)

import manchot as mc
from manchot.live.store import Store

psycopg = pytest.importorskip("psycopg")


@pytest.fixture
def database():
    with create_database() as url:
        yield url


@pytest.fixture
def pgbouncer(database, tmp_path):
    """The URL of a PgBouncer in transaction mode, whose clients all share one server connection."""
    port = find_free_port()
    target = " ".join(f"{key}={value}" for key, value in psycopg.conninfo.conninfo_to_dict(database).items())
    (config := tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\npooled = {target}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
    )
    user_options = ["-u", "nobody"] if os.name == "posix" and os.getuid() == 0 else []
    with run_program("pgbouncer", *user_options, config, port=port):
        yield f"postgresql://anyone@127.0.0.1:{port}/pooled"


def create_experiment(store, name="shop"):
    return mc.Experiment.create(name, ["A", "B"], every_reward=True, store=store)


def count_decisions(experiment):
    return sum(arm.decisions for arm in experiment.status().arms)


def set_default(database, setting):
    run_sql(database, f"ALTER DATABASE {urlsplit(database).path[1:]} SET {setting}")


def test_nothing_leaks_to_other_clients_of_pgbouncer(database, request):
    set_default(database, "synchronous_commit = off")
    url = request.getfixturevalue("pgbouncer")
    query = "SELECT name, setting, pg_backend_pid() FROM pg_settings ORDER BY name"
    expected = run_sql(url, query)
    with create_experiment(url) as experiment:
        for _ in range(10):
            experiment.reward(experiment.choose().id, 1)
        with Store(url, timeout=3).transaction() as db:
            for name, value in [
                ("lock_timeout", "3s"),
                ("enable_seqscan", "off"),
                ("synchronous_commit", "on"),
            ]:
                assert db.run(f"SHOW {name}") == [(value,)]
            db.allow_long_statements()
        assert run_sql(url, query) == expected
        assert run_sql(url, "SELECT name FROM pg_prepared_statements") == []


def test_clients_share_a_server_connection_through_pgbouncer(pgbouncer):
    def send_traffic(worker):
        with create_experiment(pgbouncer) as experiment:
            for visit in range(15):
                assert experiment.reward(experiment.choose(f"{worker}-{visit}").id, 1).counted
            experiment.choose_many(10)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(send_traffic, range(3)))
    assert count_decisions(create_experiment(pgbouncer)) == 75


def test_a_direct_connection_prepares_its_statements(postgres):
    experiment = create_experiment(store := Store(postgres))
    for _ in range(10):
        experiment.choose()
    with store.transaction(read_only=True) as db:
        assert any("FOR UPDATE" in text for (text,) in db.run("SELECT statement FROM pg_prepared_statements"))


@pytest.mark.parametrize(("encoding", "text"), [("SQL_ASCII", "é日本"), ("LATIN1", "é")])
def test_text_round_trips_in_another_encoding(encoding, text):
    with create_database(encoding) as url:
        decisions = create_experiment(url, text).choose_many([text, "ascii"])
        experiment = mc.Experiment.open(text, url)
        assert [experiment.choose(text), experiment.choose("ascii")] == decisions
        assert [experiment.reward(unit=text, value=1, event=text).repeated for _ in range(2)] == [False, True]
        assert mc.experiments(url) == [text]


def test_text_outside_the_encoding_is_rejected():
    with create_database("LATIN1") as url, create_experiment(url) as experiment:
        id = experiment.choose().id
        for call in (
            lambda: experiment.choose("日本"),
            lambda: experiment.choose_many(["é", "日本"]),
            lambda: experiment.add_arm("日本"),
            lambda: experiment.void(id, reason="日本"),
            lambda: experiment.void([id, *(d.id for d in experiment.choose_many(1))], reason="日本"),
        ):
            with pytest.raises(mc.BadValueError, match=r"(?s)LATIN1.*UTF8"):
                call()
        assert count_decisions(experiment) == 2


def test_a_retry_matches_with_rounded_float_output(database):
    set_default(database, "extra_float_digits = 0")
    experiment = create_experiment(database)
    id = experiment.choose().id
    assert [experiment.reward(id, 0.1 + 0.2).repeated for _ in range(2)] == [False, True]


def test_a_role_with_its_own_schema_uses_the_store_in_public(database):
    decision = create_experiment(database).choose("u")
    run_sql(database, "CREATE SCHEMA AUTHORIZATION CURRENT_USER")
    run_sql(database, "CREATE TABLE manchot_decisions AS TABLE public.manchot_decisions WITH NO DATA")
    assert mc.Experiment.open("shop", database).choose("u") == decision
    create_experiment(database, "other")
    with Store(database).transaction() as db:
        db.run("CREATE TABLE manchot_added (number INTEGER)")  # As in a migration.
    assert mc.experiments(database) == ["shop", "other"]
    query = "SELECT schemaname FROM pg_tables WHERE tablename IN ('manchot_schema', 'manchot_added')"
    assert run_sql(database, query) == [("public",), ("public",)]


def test_long_statements_are_allowed_until_the_transaction_ends(database):
    create_experiment(database)
    set_default(database, "statement_timeout = '1s'")
    store = Store(database, timeout=0.3)
    with store.transaction() as db:
        db.allow_long_statements()
        db.run("SELECT pg_sleep(1.5)")
        assert db.run("SHOW idle_in_transaction_session_timeout") == [("0",)]
    with store.transaction() as db:
        assert db.run("SHOW statement_timeout") == [("1s",)]
        assert db.run("SHOW idle_in_transaction_session_timeout") == [("1min",)]
        db.run("SET statement_timeout = 0")  # Leaves only the client's timeout.
    with pytest.raises(mc.StoreError, match="did not answer"), store.transaction() as db:
        db.run("SELECT pg_sleep(3)")


def test_a_locked_experiment_stalls_no_other_thread(database):
    store = Store(database, timeout=30)
    locked, other = create_experiment(store, "locked"), create_experiment(store, "other")
    with ThreadPoolExecutor(51) as pool:
        with lock_experiment(database, 1):
            futures = [pool.submit(lambda: mc.Experiment.open("locked", store).choose()) for _ in range(50)]
            wait_for_blocked_connection(database)
            for call in (other.choose, other.status, lambda: create_experiment(store, "new"), other.close):
                pool.submit(call).result(timeout=5)
            assert not any(future.done() for future in futures)
            assert count_connections(database, "wait_event_type = 'Lock'") == 1
        assert len({future.result().id for future in futures}) == count_decisions(locked) == 50


def test_connections_are_bounded_reused_and_closed(database):
    create_experiment(database).close()
    store, backend_pids = Store(database, timeout=1), set()
    for _ in range(2):
        with ExitStack() as stack:
            for _ in range(10):
                db = stack.enter_context(store.transaction(read_only=True))
                backend_pids.update(db.run("SELECT pg_backend_pid()"))
            with pytest.raises(mc.StoreError, match="did not answer within 1 s"):
                mc.experiments(store)
    assert len(backend_pids) == 10
    store.close()
    wait_until(lambda: count_connections(database) == 0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_fork_neither_waits_for_a_blocked_thread_nor_disturbs_it(database):
    experiment = create_experiment(Store(database, timeout=20))
    child = multiprocessing.get_context("fork").Process(target=experiment.choose)
    with ThreadPoolExecutor(1) as pool:
        with lock_experiment(database, 1):
            future = pool.submit(experiment.choose)
            wait_for_blocked_connection(database)
            child.start()
            assert not future.done()
        future.result()
    child.join()
    assert (child.exitcode, count_decisions(experiment)) == (0, 2)
