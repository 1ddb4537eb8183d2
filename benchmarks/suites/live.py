"""Live experiments against their bare store and an empty route. MANCHOT_TEST_POSTGRES adds PostgreSQL."""

import asyncio
import multiprocessing
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path
from random import randrange
from tempfile import TemporaryDirectory
from uuid import uuid4

from benchmarks.timing import Ratio, best_seconds, ratio_table
from manchot import Experiment
from manchot.live.outcomes import Reward
from manchot.live.store import Store
from manchot.report.table import Table

ARMS = ["A", "B", "C", "D"]
CONNECTIONS = 64
_INSERT = "INSERT INTO manchot_decisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"


def tables(
    singles: int = 100, batch: int = 10_000, events: int = 10**6, requests: int = 1_920
) -> list[Table]:
    stores = {"SQLite": _sqlite} | (
        {"PostgreSQL": _postgres} if "MANCHOT_TEST_POSTGRES" in os.environ else {}
    )
    found = []
    for name, fresh in stores.items():
        ratios = [
            *_single(fresh, singles),
            *_batch(fresh, batch),
            _served(fresh, requests),
            _aged(fresh, singles, events),
        ]
        found.append(ratio_table(f"Live experiments on {name}", "µs a decision", ratios))
    return found


@contextmanager
def _sqlite() -> Iterator[str]:
    # Not the system's temporary folder, which may be in memory, where a sync costs nothing.
    with TemporaryDirectory(dir=Path(__file__).parent) as folder:
        yield str(Path(folder, "store.db"))


@contextmanager
def _postgres() -> Iterator[str]:
    import psycopg

    url, schema = os.environ["MANCHOT_TEST_POSTGRES"], f"benchmark_{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE SCHEMA {schema}")
        try:
            yield f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{schema}"
        finally:
            admin.execute(f"DROP SCHEMA {schema} CASCADE")


def _experiment(store: str, decisions: int = 1_000) -> Experiment:
    """The default policy, with outcomes to learn from, and an hour's window in which to be timed."""
    now = [1.8e9]
    shop = Experiment.create("shop", ARMS, window="1h", store=store, clock=lambda: now[0])
    for first in range(0, decisions, 100_000):
        made = shop.choose_many(
            [f"early-{unit:09}" for unit in range(first, min(first + 100_000, decisions))]
        )
        shop.apply([Reward(decision.id) for decision in made[::50]])
    now[0] += 3600
    shop.rebuild()  # It closes every window.
    return shop


@contextmanager
def _bare(store: str) -> Iterator[Callable[[list[tuple]], None]]:
    """The driver's quickest way to insert rows in one transaction, with the store's own durability."""
    _experiment(store).close()
    if store.endswith(".db"):
        with closing(sqlite3.connect(store)) as connection:
            connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")

            def insert(rows: list[tuple]) -> None:
                with connection:
                    connection.executemany(_INSERT, rows)

            yield insert
    else:
        import psycopg

        with psycopg.connect(store) as server, server.cursor() as cursor:

            def copy(rows: list[tuple]) -> None:
                if len(rows) == 1:
                    cursor.execute(_INSERT.replace("?", "%s"), rows[0])
                else:
                    with cursor.copy("COPY manchot_decisions FROM STDIN") as stream:
                        for row in rows:
                            stream.write_row(row)
                server.commit()

            yield copy


def _against_bare(fresh: Callable, calls: int, size: int, named: bool) -> tuple[float, float]:
    """Microseconds a decision, ours then bare, over `calls` transactions of `size` rows made beforehand."""
    numbers, chances, repeats = count(10**6), bytes(8 * len(ARMS)), 15

    def rows() -> list[tuple]:
        fresh_numbers = [next(numbers) for _ in range(size)]
        return [
            (1, n, 1.8e9, f"visitor-{n}" if named else None, n % 4, chances, 0.02, 2**62, 0, 0)
            for n in fresh_numbers
        ]

    batches = [rows() for _ in range(calls * (repeats + 1))]
    bare_rows, units = iter(batches), iter([[row[3] for row in batch] for batch in batches])
    with fresh() as store, fresh() as other, _experiment(store) as shop, _bare(other) as insert:

        def ours() -> None:
            for _ in range(calls):
                shop.choose(next(units)[0]) if size == 1 else shop.choose_many(next(units))

        def bare() -> None:
            for _ in range(calls):
                insert(next(bare_rows))

        mine, theirs = best_seconds(ours, bare, repeats=repeats)
    return 1e6 * mine / (calls * size), 1e6 * theirs / (calls * size)


def _single(fresh: Callable, calls: int) -> Iterator[Ratio]:
    for case, named in (("one durable choose", False), ("the same, for a new unit", True)):
        ours, bare = _against_bare(fresh, calls, 1, named)
        yield Ratio(case, ours, "a bare one-row transaction", bare, at_most=2)


def _batch(fresh: Callable, size: int) -> Iterator[Ratio]:
    for case, named in ((f"a batch of {size:,}", False), ("the same, for new units", True)):
        ours, bare = _against_bare(fresh, 1, size, named)
        yield Ratio(case, ours, "a bare bulk insert", bare, at_most=3)


def _aged(fresh: Callable, calls: int, events: int) -> Ratio:
    def choosing(shop: Experiment, known: int) -> Callable[[], object]:
        # New names fall among the old ones, all over the index.
        return lambda: [shop.choose(f"early-{randrange(known):09}-{uuid4().hex}") for _ in range(calls)]

    with fresh() as store, fresh() as other, _experiment(store, events) as old, _experiment(other) as young:
        seconds = best_seconds(choosing(old, events), choosing(young, 1_000), repeats=15)
    late, early = (1e6 * taken / calls for taken in seconds)
    return Ratio(f"choose after {events:,} decisions", late, "after 1,000", early, at_most=1.5)


def _served(fresh: Callable, requests: int) -> Ratio:
    each = max(requests // CONNECTIONS, 1)
    with fresh() as store, ExitStack() as servers:
        _experiment(store).close()
        ports = [servers.enter_context(_server(target)) for target in (store, None)]
        seconds = best_seconds(*(lambda port=port: asyncio.run(_load(port, each)) for port in ports))
    ours, empty = (1e6 * taken / (each * CONNECTIONS) for taken in seconds)
    return Ratio(f"served, {CONNECTIONS} connections", ours, "an empty FastAPI route", empty, at_most=3)


@contextmanager
def _server(store: str | None) -> Iterator[int]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    (process := context.Process(target=_serve, args=(store, theirs), daemon=True)).start()
    theirs.close()
    try:
        yield ours.recv()
    finally:
        process.terminate()
        process.join()


def _serve(store: str | None, parent: multiprocessing.connection.Connection) -> None:
    """Our server or, with no store, an empty route under the same Uvicorn settings."""
    from fastapi import FastAPI

    from manchot.server.app import create_app
    from manchot.server.listening import open_port, server_of

    async def empty() -> None:
        pass

    if store is None:
        (app := FastAPI()).post("/experiments/shop/choose")(empty)
    else:
        app = create_app(Store(store), "token-of-the-benchmark")
    listening = open_port("127.0.0.1", 0)
    parent.send(listening.getsockname()[1])
    server_of(app).run([listening])


async def _load(port: int, each: int) -> None:
    """Every connection asks for `each` new visitors, one after the other."""

    async def visit() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for _ in range(each):
            writer.write(
                b"POST /experiments/shop/choose HTTP/1.1\r\nHost: localhost\r\n"
                b"Authorization: Bearer token-of-the-benchmark\r\n"
                b'Content-Type: application/json\r\nContent-Length: 44\r\n\r\n{"unit": "%b"}'
                % os.urandom(16).hex().encode()
            )
            head = await reader.readuntil(b"\r\n\r\n")
            if not head.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(head.decode())
            await reader.readexactly(int(head.partition(b"content-length:")[2].partition(b"\r")[0]))
        writer.close()

    await asyncio.wait_for(asyncio.gather(*(visit() for _ in range(CONNECTIONS))), 60)
