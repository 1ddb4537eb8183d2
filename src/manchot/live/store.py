"""Transactions on a store, safe to share between threads and across a fork."""

import os
import re
import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from weakref import WeakSet

from manchot.errors import BadValueError, require_number
from manchot.live.database import Database, StoreError
lazy from manchot.live.migration import prepare_store

Location = str | os.PathLike[str]

DEFAULT_STORE = "manchot.db"
DEFAULT_TIMEOUT = 10.0

# Taken for a path, a mistyped URL would show its password in messages.
_LIKE_A_URL = re.compile(r"://|password=|postgres(ql)?:|:(?![/\\]).*@")


class Store:
    """A SQLite file or a PostgreSQL database, with a bounded pool of connections that open on demand."""

    def __init__(self, location: Location, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._idle: list[Database] = []
        location = os.fspath(location) if isinstance(location, str | os.PathLike) else ""
        if location.startswith(("postgresql://", "postgres://")):
            driver = "postgres"
        elif location == ":memory:" or location.startswith("file:"):
            raise BadValueError(
                "store cannot be ':memory:' or a 'file:' URI, since an experiment must outlive its process.\n"
                "Give the path of a file. For a test, use one in a temporary directory."
            )
        elif not location or _LIKE_A_URL.search(location):
            raise BadValueError("A store is the path of a file, or a URL that starts with postgresql://.")
        else:
            driver, location = "sqlite", os.path.abspath(os.path.expanduser(location))
        self._driver = import_module(f"manchot.live.{driver}")
        self._location = location
        self.timeout = require_number("timeout", timeout, 0, 1e6, strict=True)
        self._yield_seconds = 0.0
        self._create_locks()
        self.name: str = self._driver.describe(location)
        with _registry:
            _stores.add(self)

    @classmethod
    def of(cls, store: Location | Store, timeout: float) -> Store:
        return store if isinstance(store, Store) else cls(store, timeout)

    def __del__(self) -> None:
        self._close_idle()

    def __reduce__(self) -> tuple[type, tuple[str, float]]:
        return Store, (self._location, self.timeout)

    @contextmanager
    def transaction(
        self, create: bool = False, *, read_only: bool = False, lock_key: Hashable = None
    ) -> Iterator[Database]:
        """All or nothing, and on disk once the block has ended. `create` makes a missing store.

        `lock_key` identifies the row that a writer will lock. Writers with the same key queue here, before
        they take a connection, so that a locked row cannot exhaust the pool. `read_only` ignores the key.
        """
        slots, db = self._slots, None
        key_lock = self._key_locks.setdefault(lock_key, threading.Lock())
        with ExitStack() as acquired:
            deadline = time.monotonic() + self.timeout
            for lock in (slots,) if read_only else (key_lock, slots):
                if not lock.acquire(timeout=max(deadline - time.monotonic(), 0)):
                    raise self.build_timeout_error()
                acquired.callback(lock.release)
            try:
                db = self._begin_idle(read_only) or self._begin_new(create, read_only)
                try:
                    yield db
                    db.commit()
                except BadValueError:
                    db.run("ROLLBACK")
                    self._idle.append(db)
                    db = None
                    raise
                self._idle.append(db)
            except BaseException as error:
                if db is not None:
                    db.close()  # Whatever state it was in, closing rolls back.
                if not isinstance(error, self._driver.Failure):
                    raise
                if self._driver.timed_out(error):
                    raise self.build_timeout_error() from None
                raise StoreError(
                    f"The store {self.name} cannot be used: {self._driver.explain(error)}."
                ) from None

    def build_timeout_error(self) -> StoreError:
        """The error for a call that has waited `timeout` seconds."""
        return StoreError(f"The store {self.name} did not answer within {self.timeout:g} s.")

    def protect(self, output: Location) -> None:
        """Refuse an output file that would take the store's place."""
        with suppress(OSError):
            if os.path.samefile(os.path.expanduser(output), self._location):
                raise BadValueError(f"{output} is the store itself. Write to another file.")

    def give_way(self) -> None:
        """Call between the transactions of a long job."""
        time.sleep(self._yield_seconds)

    def close(self) -> None:
        """Close the connections that no other thread is using. A later transaction connects again."""
        with self._slots:
            self._close_idle()

    def _create_locks(self) -> None:
        self._slots = threading.Semaphore(self._driver.MAX_CONNECTIONS)
        self._key_locks: dict[Hashable, threading.Lock] = {}

    def _begin_idle(self, read_only: bool) -> Database | None:
        """Begin on the most recently used connection. Returns None if there is none, or if it is stale."""
        try:
            db = self._idle.pop()
        except IndexError:
            return None
        try:
            db.begin(read_only)
        except BaseException as error:
            db.close()
            self._close_idle()  # After a server restart the other connections are stale too.
            if isinstance(error, self._driver.Failure) and not self._driver.timed_out(error):
                return None
            raise
        return db

    def _begin_new(self, create: bool, read_only: bool) -> Database:
        db = self._driver.connect(self._location, self.timeout, create)
        self._yield_seconds = db.breather
        try:
            prepare_store(db, self.name, create)
            db.begin(read_only)
        except BaseException:
            db.close()
            raise
        return db

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()


_stores: WeakSet[Store] = WeakSet()
_registry = threading.Lock()
_inherited: list[Database] = []
_paused: list[threading.Semaphore] = []


def _before_fork() -> None:
    _registry.acquire()
    _paused.extend(store._slots for store in _stores if store._driver.BLOCKS_FORK)
    for slot in _paused:
        slot.acquire()


def _after_fork() -> None:
    while _paused:
        _paused.pop().release()
    _registry.release()


def _in_child() -> None:
    for store in _stores:
        _inherited.extend(store._idle)  # The parent's: never used or closed here.
        store._idle = []
        store._create_locks()  # The threads that held the old ones do not exist in the child.
    _paused.clear()
    _registry.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
