"""Forks, kills, a full disk, and a database that is lost or does not answer."""

import multiprocessing
import os
import random
import select
import socket
import threading
import time
from itertools import count, pairwise
from pathlib import Path
from urllib.parse import urlsplit

import polars as pl
import pytest

import manchot as mc

CAN_FORK = "fork" in multiprocessing.get_all_start_methods()
processes = multiprocessing.get_context("fork" if CAN_FORK else "spawn")
needs_fork = pytest.mark.skipif(not CAN_FORK, reason="this system cannot fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def decisions(shop):
    return sum(arm.decisions for arm in shop.status().arms)


@needs_fork
@pytest.mark.parametrize(
    ("store", "seed"), [("sqlite", None), ("sqlite", 3), ("postgres", 3)], indirect=["store"]
)
def test_forked_workers_have_their_own_connections_and_draws(create, sql, seed):
    shop = create(window="1h", seed=seed)
    shop.status()
    for _ in range(25):
        workers = [processes.Process(target=shop.choose) for _ in range(4)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
    arms = [arm for (arm,) in sql("SELECT arm FROM manchot_decisions ORDER BY number")]
    assert decisions(shop) == len(arms) == 100
    assert abs(sum(arms) - 50) < 30  # Six standard errors, since one case has no seed.
    assert abs(sum(a != b for a, b in pairwise(arms)) - 49.5) < 30


def serve(shop, receipts, worker):
    """Two threads choose and reward for ever, and write down what was acknowledged."""

    def traffic(thread):
        with open(receipts / f"{worker}-{thread}", "wb", buffering=0) as file:
            for visit in count():
                made = shop.choose_many(
                    [f"{worker}-{thread}-{visit}-{unit}" for unit in range(1 + visit % 3)]
                )
                file.write("".join(f"chose {one.id} {one.unit} {one.arm}\n" for one in made).encode())
                shop.reward(made[0].id, 0.5, at=time.time() - 1)
                file.write(f"paid {made[0].id}\n".encode())

    threading.Thread(target=traffic, args=[0]).start()
    traffic(1)


def test_nothing_acknowledged_is_lost_to_100_kills(store, sql, tmp_path, assert_rebuilds):
    shop = mc.Experiment.create(
        "shop", ["A", "B", "C"], window=0.2, policy="epsilon-greedy", store=store, timeout=60
    )
    shop.reward(shop.choose().id, 0)
    (receipts := tmp_path / "receipts").mkdir()
    rng, workers = random.Random(0), []
    try:
        for worker in range(108):
            if len(workers) == 8:
                time.sleep(rng.uniform(0, 0.05))
                victim = workers.pop(rng.randrange(8))
                assert victim.is_alive()
                victim.kill()
                victim.join()
            workers.append(processes.Process(target=serve, args=(shop, receipts, worker)))
            workers[-1].start()
        while len(lines := acknowledged(receipts)) < 200:
            assert all(worker.is_alive() for worker in workers)
            time.sleep(0.05)
    finally:
        for worker in workers:
            worker.kill()
            worker.join()

    lines = acknowledged(receipts)
    time.sleep(0.2)
    shop.export(tmp_path / "log.csv")
    log = pl.read_csv(tmp_path / "log.csv")
    chosen = [tuple(line[1:]) for line in lines if line[0] == "chose"]
    assert len({id for id, *_ in chosen}) == len(chosen)
    assert set(chosen) <= set(log.select("id", "unit", "arm").rows())
    assert {line[1] for line in lines if line[0] == "paid"} <= set(log.filter(pl.col("reward") == 0.5)["id"])
    assert log["unit"].n_unique() == len(log) == decisions(shop)
    assert sql("SELECT COUNT(*), MAX(number) FROM manchot_decisions") == [(len(log), len(log))]
    assert_rebuilds(shop)


def acknowledged(receipts):
    return [line.split() for file in receipts.iterdir() for line in file.read_text().split("\n")[:-1]]


def test_a_full_disk_loses_nothing_and_service_resumes(create, store, sql, assert_rebuilds):
    shop = create(window="1h")
    first = shop.choose("u")
    if store.endswith(".db"):
        shop._store._idle[-1].run("PRAGMA max_page_count = 1")  # It may not grow, until we connect again.
    else:
        sql("""CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
               AS $$ BEGIN RAISE disk_full USING MESSAGE = 'disk is full'; END $$;
               CREATE TRIGGER refuse BEFORE UPDATE ON manchot_states EXECUTE FUNCTION refuse()""")
    with pytest.raises(mc.StoreError, match="disk is full"):
        shop.choose_many(2000)
    if not store.endswith(".db"):
        sql("DROP TRIGGER refuse ON manchot_states")
    shop.choose_many(2000)
    assert (shop.choose("u"), decisions(shop)) == (first, 2001)
    assert_rebuilds(shop)


def test_a_busy_store_gives_a_clear_error(create, store, connect):
    shop = create(window="1h", timeout=0.2)
    with connect() as other:
        other.execute("BEGIN")
        other.execute("UPDATE manchot_states SET decisions = decisions")
        with pytest.raises(mc.StoreError, match=r"did not answer within 0\.2 s"):
            shop.choose()
        other.execute("ROLLBACK")
    shop.choose()
    assert decisions(shop) == 1


@pytest.mark.skipif(os.name == "nt", reason="Windows does not let an open file be moved")
def test_a_lost_file_is_never_written_to_or_made_afresh(sqlite):
    shop = mc.Experiment.create("shop", ["A", "B"], window="1h", store=sqlite)
    first = shop.choose("u")
    moved = Path(sqlite).rename(f"{sqlite}.moved")
    for call in (shop.status, shop.choose):
        with pytest.raises(mc.StoreError, match="no store at"):
            call()
    mc.Experiment.create("shop", ["A", "B"], window="1h", store=sqlite).close()
    with pytest.raises(mc.StoreError, match="replaced"):
        shop.choose()
    moved.replace(sqlite)
    assert (shop.choose("u"), decisions(shop)) == (first, 1)


class Relay(threading.Thread):
    """The network between a client and the test's server, which is "up", "down" or "silent"."""

    def __init__(self, server):
        super().__init__(daemon=True)
        self.server, self.state = server, "up"
        self.listener = socket.create_server(("127.0.0.1", 0))

    def run(self):
        peers = {}
        while self.state != "over":
            for source in select.select([self.listener, *peers], [], [], 0.01)[0]:
                if source is self.listener:
                    client, server = source.accept()[0], socket.create_connection(self.server)
                    peers |= {client: server, server: client}
                elif source in peers and not self.forward(source, peers[source]):
                    for end in (source, peers[source]):
                        peers.pop(end)
                        end.close()
        for end in (self.listener, *peers):
            end.close()

    def forward(self, source, target):
        try:
            data = source.recv(65536)
            if self.state == "up":
                target.sendall(data)
        except OSError:
            return False
        return data and self.state != "down"


def test_service_resumes_after_the_server_was_lost(postgres):
    url = urlsplit(postgres)
    if not url.hostname:
        pytest.skip("the server is not reached over TCP")
    relay = Relay((url.hostname, url.port or 5432))
    relay.start()
    address = f"{url.username or ''}:{url.password or ''}@127.0.0.1:{relay.listener.getsockname()[1]}"
    try:
        store = url._replace(netloc=address).geturl()
        with mc.Experiment.create("shop", ["A", "B"], window="1h", store=store, timeout=1) as shop:
            for state, message in (("down", "cannot be used"), ("silent", "did not answer")):
                relay.state = state
                with pytest.raises(mc.StoreError, match=message):
                    shop.choose()
                relay.state = "up"
                shop.choose()
            with pytest.raises(Exception, match="terminating"):  # As at a restart between two calls.
                shop._store._idle[-1].run("SELECT pg_terminate_backend(pg_backend_pid())")
            assert decisions(shop) == 2
    finally:
        relay.state = "over"
        relay.join()
