"""A store in one SQLite file."""

import json
import os
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from manchot.live.database import Row, StoreError

Failure = sqlite3.Error

MAX_CONNECTIONS = 1  # A writer locks the whole file, so more would only poll.
BLOCKS_FORK = True  # A child forked during a transaction would consider the file locked for ever.

# Left to itself SQLite soon tries a locked file only ten times a second, and starves beside busy writers.
_POLL = 0.005
_MOVED = "the file was moved or deleted"


def describe(location: str) -> str:
    return location


def timed_out(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY


def explain(error: BaseException) -> str:
    moved = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_READONLY_DBMOVED
    return _MOVED if moved else str(error)


def connect(location: str, timeout: float, create: bool) -> SQLite:
    path = Path(location)
    if not path.parent.is_dir():
        raise StoreError(f"There is no folder {path.parent} for the store {path.name}.")
    if not (create or path.is_file()):
        raise StoreError(f"There is no store at {path}. Check the path, or create an experiment there.")
    uri = f"file:///{quote(path.as_posix().removeprefix('/'), safe='/:')}?mode={'rwc' if create else 'rw'}"
    connection = sqlite3.connect(uri, timeout=_POLL, isolation_level=None, check_same_thread=False, uri=True)
    return SQLite(connection, location, timeout)


def _get_file_id(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


class SQLite:
    for_update = ""
    clustered = "WITHOUT ROWID"
    breather = 2 * _POLL
    now_expression = "unix_time()"

    def __init__(self, connection: sqlite3.Connection, path: str, timeout: float) -> None:
        self._connection, self._timeout = connection, timeout
        self._path, self._file_id = path, _get_file_id(path)
        connection.create_function("unix_time", 0, lambda: time.time())
        # We keep the rollback journal, as WAL fails on network file systems. With that journal, FULL
        # can lose the last commit at a power cut. macOS flushes the disk's cache only if asked.
        try:
            self.run("PRAGMA synchronous = EXTRA")
            self.run("PRAGMA fullfsync = ON")
        except BaseException:
            connection.close()
            raise

    def begin(self, read_only: bool = False) -> None:
        # SQLite checks this only before a write, and would go on reading a deleted or replaced file.
        if _get_file_id(self._path) != self._file_id:
            raise sqlite3.OperationalError(_MOVED)
        # A deferred transaction that reads and then writes fails at once instead of waiting its turn.
        self.run("BEGIN" if read_only else "BEGIN IMMEDIATE")

    def commit(self) -> None:
        self.run("COMMIT")

    def run(self, statement: str, *values: object) -> list[Row]:
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                return self._connection.execute(statement, values).fetchall()
            except Failure as error:
                if not timed_out(error) or time.monotonic() > deadline:
                    raise

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        if rows:
            self._connection.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)

    def select_by_keys(
        self, query: str, column: str, keys: Sequence[int] | Sequence[str], *values: object
    ) -> list[Row]:
        if len(keys) == 1:
            return self.run(f"{query} {column} = ?", *values, keys[0])
        return self.run(f"{query} {column} IN (SELECT value FROM json_each(?))", *values, json.dumps(keys))

    def bind_keys(self, **columns: Sequence[int] | Sequence[str]) -> tuple[str, Row]:
        rows = list(zip(*columns.values(), strict=True))
        if len(rows) == 1:
            return f"(SELECT {', '.join(f'? AS {name}' for name in columns)}) AS keys", rows[0]
        fields = (f"json_extract(value, '$[{index}]') AS {name}" for index, name in enumerate(columns))
        return f"(SELECT {', '.join(fields)} FROM json_each(?)) AS keys", (json.dumps(rows),)

    def allow_long_statements(self) -> None:
        pass  # The timeout applies only to locks.

    def copy_privileges(self, source: str, table: str) -> None:
        pass  # Only the file has any.

    def tables(self) -> set[str]:
        return {name for (name,) in self.run("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def exclude_creators(self) -> None:
        pass  # Every transaction holds the whole file.

    def close(self) -> None:
        self._connection.close()
