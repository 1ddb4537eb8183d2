"""A store in a PostgreSQL database, which many machines can share."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from manchot.errors import BadValueError, MissingExtraError
from manchot.live.database import Row

try:
    import psycopg
    from psycopg import generators, sql
except ImportError:
    raise MissingExtraError("A PostgreSQL store", "postgres") from None

Failure = psycopg.Error

MAX_CONNECTIONS = 10
BLOCKS_FORK = False  # psycopg never closes a connection in a process that did not open it.

_CREATORS_LOCK = int.from_bytes(b"manchot")

_SETTINGS = {
    "idle_in_transaction_session_timeout": "60s",  # A frozen client must not hold an experiment for ever.
    "enable_seqscan": "off",  # A plan made while a table was small must not go on scanning it.
    "jit": "off",  # Forbidding scans inflates the costs that trigger compilation.
    "extra_float_digits": "3",  # Below 1, doubles are rounded on output.
}
_DISABLE_TIMEOUTS = """SELECT set_config(name, '0', true) FROM pg_settings
    WHERE name IN ('statement_timeout', 'idle_in_transaction_session_timeout', 'transaction_timeout')"""
_FIND_GRANTS = """SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM pg_class, aclexplode(relacl) WHERE oid = ?::regclass"""
_FIND_STORE_SCHEMA = """SELECT schemaname, schemaname = current_schema() FROM pg_tables
    WHERE tablename = 'manchot_schema' AND schemaname = ANY(current_schemas(false))
    ORDER BY array_position(current_schemas(false), schemaname) LIMIT 1"""


def describe(location: str) -> str:
    """The URL without its password."""
    try:
        parts = psycopg.conninfo.conninfo_to_dict(location)
        host, port, name = (str(parts.get(key, "")) for key in ("host", "port", "dbname"))
        # An unescaped @ or / spills the password into the parts that messages show.
        if "@" not in host + name and not port.strip("0123456789,"):
            return f"postgresql://{host}{':' if port else ''}{port}/{name}"
    except Failure:
        pass  # Its message quotes the URL.
    raise BadValueError(
        "The store's URL must look like postgresql://user:password@host:5432/database.\n"
        "In a password, write @ as %40, / as %2F and % as %25."
    )


def timed_out(error: BaseException) -> bool:
    return isinstance(error, psycopg.errors.LockNotAvailable | psycopg.errors.ConnectionTimeout)


def explain(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


def connect(location: str, timeout: float, create: bool) -> Postgres:
    connection = _Connection.connect(
        location,
        autocommit=True,
        prepare_threshold=None,
        connect_timeout=ceil(timeout),
        client_encoding="UTF8",
    )
    try:
        return Postgres(connection, timeout)
    except BaseException:
        connection.close()
        raise


def _build_set_local(**settings: str) -> str:
    return "".join(f"SET LOCAL {name} = {sql.quote(value)};" for name, value in settings.items())


class _Connection(psycopg.Connection[Row]):
    """Gives up on a server that has gone silent, which none of the server's own timeouts can do."""

    response_timeout: float | None = None

    def run_script(self, statements: str) -> None:
        """Run `statements` in one round trip. It skips the cursor, whose overhead every call would pay."""
        self.pgconn.send_query(statements.encode())
        for result in self.wait(generators.execute(self.pgconn)):
            if result.status != psycopg.pq.ExecStatus.COMMAND_OK:
                raise psycopg.errors.error_from_result(result)

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self.response_timeout)
        except psycopg.errors._WaitTimeout:
            self.close()
            raise psycopg.errors.ConnectionTimeout from None
        except psycopg.errors.UntranslatableCharacter as error:
            raise BadValueError(
                f"The database cannot store this text: {explain(error)}.\nUse a database with encoding UTF8."
            ) from None


class Postgres:
    """Leaves no state in the session, which a pooler such as PgBouncer may share between clients."""

    for_update = "FOR UPDATE"
    clustered = ""
    breather = 0.001
    now_expression = "date_part('epoch', clock_timestamp())"

    def __init__(self, connection: _Connection, timeout: float) -> None:
        self._connection = connection
        # One second more than `lock_timeout`, since the server's own error says more.
        self._response_timeout = connection.response_timeout = timeout + 1
        # A cursor that repeats its statement need not work out again how to convert its values.
        self._cursors: dict[str, tuple[psycopg.Cursor[Row], bytes]] = {}
        self._held: tuple[str, Row] | None = None
        [(backend_pid, synchronous_commit)] = self.run(
            "SELECT pg_backend_pid(), current_setting('synchronous_commit')"
        )
        # Prepared statements belong to the session. A pooler announces a process id of its own making.
        if backend_pid == connection.info.backend_pid:
            connection.prepare_threshold = 5
        self._set_local = _build_set_local(
            lock_timeout=str(ceil(timeout * 1000)),
            synchronous_commit="on" if synchronous_commit == "off" else synchronous_commit,
            **_SETTINGS,
        )
        self._set_search_path = ""

    def begin(self, read_only: bool = False) -> None:
        self._connection.response_timeout = self._response_timeout
        # After waiting for a row's lock, a writer must see what its last holder wrote.
        mode = "REPEATABLE READ READ ONLY" if read_only else "READ COMMITTED"
        self._connection.run_script(f"BEGIN ISOLATION LEVEL {mode};{self._set_local}{self._set_search_path}")

    def commit(self) -> None:
        self._send_held()
        self._connection.commit()

    def run(self, statement: str, *values: object) -> list[Row]:
        if self._held and statement.startswith("UPDATE"):
            (insert, row), self._held = self._held, None
            return self._execute(f"WITH held AS ({insert}) {statement}", row + values)
        self._send_held()
        return self._execute(statement, values)

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        self._send_held()
        if len(rows) == 1:  # It waits to share a round trip with the UPDATE that usually follows.
            self._held = f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows[0]
        elif rows:
            with self._connection.cursor() as cursor, cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)

    def select_by_keys(
        self, query: str, column: str, keys: Sequence[int] | Sequence[str], *values: object
    ) -> list[Row]:
        if len(keys) == 1:
            return self.run(f"{query} {column} = ?", *values, keys[0])
        # With stale statistics, `= ANY` or a join compares each row with each key. OFFSET prevents a join.
        table, arrays = self.bind_keys(id=keys)
        return self.run(
            f"SELECT a.* FROM {table}, LATERAL ({query} {column} = keys.id OFFSET 0) AS a", *arrays, *values
        )

    def bind_keys(self, **columns: Sequence[int] | Sequence[str]) -> tuple[str, Row]:
        parameters = [f"?::{'text' if isinstance(keys[0], str) else 'bigint'}" for keys in columns.values()]
        alias, arrays = f"keys({', '.join(columns)})", tuple(map(list, columns.values()))
        if len(arrays[0]) == 1:  # A statement on an array is planned again at each call.
            return f"(VALUES ({', '.join(parameters)})) AS {alias}", tuple(key for (key,) in arrays)
        return f"unnest({'[], '.join(parameters)}[]) AS {alias}", arrays

    def allow_long_statements(self) -> None:
        self._connection.response_timeout = None
        self.run(_DISABLE_TIMEOUTS)

    def copy_privileges(self, source: str, table: str) -> None:
        [(owner,)] = self.run("SELECT relowner::regrole::text FROM pg_class WHERE oid = ?::regclass", source)
        script = f"ALTER TABLE {table} OWNER TO {owner};"
        for privilege, role in self.run(_FIND_GRANTS, source):
            script += f"GRANT {privilege}{', DELETE' * (privilege == 'UPDATE')} ON {table} TO {role};"
        self._connection.run_script(script)

    def tables(self) -> set[str]:
        # A role's own schema comes first in the default search path, and may not be the store's.
        for schema, is_first in self.run(_FIND_STORE_SCHEMA):
            if not is_first:
                self._set_search_path = _build_set_local(search_path=schema)
                self._connection.run_script(self._set_search_path)
        ours = "schemaname = current_schema() AND starts_with(tablename, 'manchot_')"
        return {name for (name,) in self.run(f"SELECT tablename FROM pg_tables WHERE {ours}")}

    def exclude_creators(self) -> None:
        self.run("SELECT pg_advisory_xact_lock(?)", _CREATORS_LOCK)

    def close(self) -> None:
        self._connection.close()

    def _send_held(self) -> None:
        held, self._held = self._held, None
        if held:
            self._execute(*held)

    def _execute(self, statement: str, values: Row) -> list[Row]:
        if statement not in self._cursors:
            self._cursors[statement] = self._connection.cursor(), statement.replace("?", "%s").encode()
        cursor, query = self._cursors[statement]
        cursor.execute(query, values or None)
        return [] if cursor.rownumber is None else cursor.fetchall()
