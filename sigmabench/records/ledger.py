"""The ledger: one append-only, hash-chained list of events for each season, on SQLite or Postgres."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
from filelock import FileLock, Timeout

from sigmabench.errors import BadInput
from sigmabench.records.hashing import canonical, hash_value

FORMAT = 1
GENESIS = "0" * 64

SCHEMA = sa.MetaData()
EVENTS = sa.Table(
    "events",
    SCHEMA,
    sa.Column("season", sa.Text, primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("ts", sa.BigInteger, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("run", sa.Text, nullable=False),
    sa.Column("data", sa.Text, nullable=False),
    sa.Column("previous", sa.Text, nullable=False),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Index("events_by_run", "season", "run"),
)
_FORMAT = sa.Table("ledger_format", SCHEMA, sa.Column("version", sa.Integer, nullable=False))


class Event(NamedTuple):
    season: str
    seq: int
    ts: int
    kind: str
    run: str
    """Empty for an event of the whole season."""
    text: str
    """The data as stored. The hash covers these very characters."""
    previous: str
    hash: str

    @property
    def data(self) -> dict[str, Any]:
        return dict(json.loads(self.text))

    @property
    def due_hash(self) -> str:
        return hash_value(self[:-1])


class Chain:
    """One season's events, within one transaction."""

    def __init__(self, connection: sa.Connection, season: str) -> None:
        self.connection = connection
        self.season = season
        self._select = EVENTS.select().where(EVENTS.c.season == season)

    def events(self, run: str | None = None) -> list[Event]:
        """All events, or those of one run together with those of the whole season."""
        query = self._select if run is None else self._select.where(EVENTS.c.run.in_(("", run)))
        return [Event(*row) for row in self.connection.execute(query.order_by(EVENTS.c.seq))]

    def append(self, kind: str, run: str = "", /, **data: Any) -> Event:
        last = self.connection.execute(self._select.order_by(EVENTS.c.seq.desc()).limit(1)).first()
        seq, previous = (last.seq + 1, last.hash) if last else (1, GENESIS)
        event = Event(self.season, seq, time.time_ns(), kind, run, canonical(data), previous, "")
        event = event._replace(hash=event.due_hash)
        self.connection.execute(EVENTS.insert().values(tuple(event)))
        return event


class Ledger:
    def __init__(self, url: str, locks: Path) -> None:
        self._locks = locks
        self._on_sqlite = url.startswith("sqlite")
        # No pool: a lease lasts exactly as long as its connection, and threads never queue for one.
        options: dict[str, Any] = {"timeout": 120, "isolation_level": None} if self._on_sqlite else {}
        self.engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=options, hide_parameters=True)
        with self.lease("ledger schema"), self.engine.begin() as connection:
            if self._on_sqlite:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            SCHEMA.create_all(connection)
            if (version := connection.scalar(sa.select(_FORMAT.c.version))) is None:
                connection.execute(_FORMAT.insert().values(version=FORMAT))
            elif version > FORMAT:
                raise BadInput(f"the ledger was written by a newer σ-Bench (format {version}); upgrade")

    def events(self, season: str, run: str | None = None) -> list[Event]:
        with self.engine.connect() as connection:
            return Chain(connection, season).events(run)

    @contextmanager
    def writing(self, season: str) -> Iterator[Chain]:
        """A transaction with no other writer, so that a check and its event cannot be parted."""
        with self.engine.begin() as connection:
            if self._on_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_lock_id(f"chain {season}"))))
            yield Chain(connection, season)

    def append(self, season: str, kind: str, run: str = "", /, **data: Any) -> Event:
        with self.writing(season) as chain:
            return chain.append(kind, run, **data)

    @contextmanager
    def lease(self, name: str, *, wait: bool = True) -> Iterator[bool]:
        """Hold `name` against all other workers, and yield whether it was got. A killed holder lets go."""
        if self._on_sqlite:
            lock = FileLock(self._locks / hash_value(name)[:32])
            try:
                lock.acquire(blocking=wait, poll_interval=0.02)
            except Timeout:
                pass
            else:
                try:
                    yield True
                finally:
                    lock.release()
                return
            yield False
        else:
            take = sa.func.pg_advisory_lock if wait else sa.func.pg_try_advisory_lock
            with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
                yield connection.scalar(sa.select(take(_lock_id(name)))) is not False


def _lock_id(name: str) -> int:
    return int(hash_value(name)[:15], 16)
