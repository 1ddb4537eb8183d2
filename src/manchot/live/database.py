"""What an experiment needs of a database, and the errors of a store."""

from collections.abc import Sequence
from typing import Any, Protocol

from manchot.errors import BadValueError, ManchotError

Row = tuple[Any, ...]


class StoreError(ManchotError):
    """The store is missing, busy, full or not ours. The same call may work later."""


class NotFoundError(BadValueError):
    """No experiment, decision or unit goes by that name."""


class ConflictError(BadValueError):
    """The store already says otherwise."""


class Database(Protocol):
    """One connection. Statements are the same for every database, and mark their values with `?`."""

    for_update: str
    """Ends a SELECT whose rows no one else may change until the commit."""
    clustered: str
    """Ends a CREATE TABLE whose rows are read in the order of their key."""
    breather: float
    """Seconds to leave between the transactions of a long job, so that others get their turn."""
    now_expression: str
    """SQL for the store's own time, in seconds since 1970."""

    def begin(self, read_only: bool = False) -> None:
        """Start a transaction. A `read_only` one sees a single snapshot, and takes no write lock."""

    def commit(self) -> None: ...

    def run(self, statement: str, *values: object) -> list[Row]: ...

    def insert(self, table: str, rows: Sequence[Row]) -> None: ...

    def select_by_keys(
        self, query: str, column: str, keys: Sequence[int] | Sequence[str], *values: object
    ) -> list[Row]:
        """Run `query`, which ends in AND, for the rows whose `column` is one of `keys`, by its index."""

    def bind_keys(self, **columns: Sequence[int] | Sequence[str]) -> tuple[str, Row]:
        """A FROM item named `keys` with these non-empty `columns`, and the values to bind to it."""

    def allow_long_statements(self) -> None:
        """Until this transaction ends, disable every timeout except the one on locks, for a migration."""

    def copy_privileges(self, source: str, table: str) -> None:
        """Give `table` the owner and the grants of `source`. Roles that can update it can also delete."""

    def tables(self) -> set[str]:
        """The tables that could be ours. Later statements use, and create, tables in the same schema."""

    def exclude_creators(self) -> None:
        """Until the commit, let no one else create tables or experiments."""

    def close(self) -> None: ...
