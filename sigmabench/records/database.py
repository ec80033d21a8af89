"""Where the ledger is kept: a SQLite file or Postgres. Each runs plain SQL, and has locks of its own kind.

SQLAlchemy takes longer to import than most commands take in all. So a SQLite ledger is read and appended to
with Python's own driver, and `engine` is for making tables and for the server's accounts.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from sigmabench.lazy import filelock, sa
from sigmabench.records.hashing import hash_value

Execute: TypeAlias = Callable[[str, Sequence[Any]], Iterable[Any]]
"""(statement, a value for each `?` in it) → its rows."""

_BUSY_SECONDS = 120


def execute_on(connection: sa.Connection) -> Execute:
    mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    return lambda statement, values: connection.exec_driver_sql(statement.replace("?", mark), tuple(values))


@lru_cache(maxsize=8)
def _engine(url: sa.URL) -> sa.Engine:
    """Kept, with the statements that it has compiled."""
    options = (
        {"timeout": _BUSY_SECONDS, "isolation_level": None} if url.get_backend_name() == "sqlite" else {}
    )
    # No pool: a lease lasts exactly as long as its connection, and threads never queue for one.
    return sa.create_engine(url, poolclass=sa.NullPool, connect_args=options, hide_parameters=True)


class Sqlite:
    def __init__(self, file: Path, locks: Path) -> None:
        self._file = file
        self._locks = locks

    @property
    def engine(self) -> sa.Engine:
        # Not written out as text, where a ? or a % in the path would mean something else.
        return _engine(sa.URL.create("sqlite", database=str(self._file)))

    @contextmanager
    def connect(self) -> Iterator[Execute]:
        with closing(sqlite3.connect(self._file, timeout=_BUSY_SECONDS, isolation_level=None)) as connection:
            yield lambda statement, values: connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self, name: str) -> Iterator[Execute]:
        """Closing the connection takes back what is not committed."""
        with self.connect() as execute:
            self.lock(execute, name)
            yield execute
            execute("COMMIT", ())

    def lock(self, execute: Execute, name: str) -> None:
        """Keep out, until the transaction ends, at least the writers that lock the same name."""
        execute("BEGIN IMMEDIATE", ())

    def has_table(self, name: str) -> bool:
        if not self._file.exists():
            return False
        with self.connect() as execute:
            return any(execute("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?", [name]))

    def prepare(self, *, for_writing: bool) -> None:
        # SQLite would make the file readable for all. Its log files take the mode of this one.
        if not self._file.exists():
            self._file.touch(mode=0o600)
        if for_writing:
            with self.connect() as execute:
                execute("PRAGMA journal_mode=WAL", ())

    @contextmanager
    def lease(self, name: str, wait: bool) -> Iterator[bool]:
        lock = filelock.FileLock(self._locks / hash_value(name)[:32])
        with ExitStack() as held:
            with suppress(filelock.Timeout):
                held.enter_context(lock.acquire(blocking=wait, poll_interval=0.02))
            yield lock.is_locked


class Postgres:
    def __init__(self, url: sa.URL) -> None:
        self.engine = _engine(url)

    @contextmanager
    def connect(self) -> Iterator[Execute]:
        with self.engine.connect() as connection:
            yield execute_on(connection)

    @contextmanager
    def transaction(self, name: str) -> Iterator[Execute]:
        with self.engine.begin() as connection:
            self.lock(execute := execute_on(connection), name)
            yield execute

    def lock(self, execute: Execute, name: str) -> None:
        execute("SELECT pg_advisory_xact_lock(?)", [_lock_id(name)])

    def has_table(self, name: str) -> bool:
        return sa.inspect(self.engine).has_table(name)

    def prepare(self, *, for_writing: bool) -> None:
        """The operator has made the database."""

    @contextmanager
    def lease(self, name: str, wait: bool) -> Iterator[bool]:
        take = sa.func.pg_advisory_lock if wait else sa.func.pg_try_advisory_lock
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            yield connection.scalar(sa.select(take(_lock_id(name)))) is not False


def open_database(place: Path | str, locks: Path) -> Sqlite | Postgres:
    """`place` is a SQLite file, or a database's URL."""
    if isinstance(place, Path):
        return Sqlite(place, locks)
    url = sa.make_url(place)
    return Sqlite(Path(str(url.database)), locks) if url.get_backend_name() == "sqlite" else Postgres(url)


def _lock_id(name: str) -> int:
    return int(hash_value(name)[:15], 16)
