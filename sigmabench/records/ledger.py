"""The ledger: one append-only, hash-chained list of events for each season, on SQLite or Postgres."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sigmabench.errors import Refused
from sigmabench.lazy import sa
from sigmabench.records.chain import GENESIS, NO_RUNS, Chain, Event
from sigmabench.records.database import execute_on, open_database
from sigmabench.records.events import Payload
from sigmabench.records.formats import refuse_newer
from sigmabench.records.heads import Head, Heads

if TYPE_CHECKING:
    from sigmabench.records.schema import Schema

__all__ = ["GENESIS", "NO_RUNS", "Chain", "Event", "Ledger", "behind_its_season"]

VERSION = 3
"""That of `ledger_tables.SCHEMA`, which is loaded only to make or migrate the tables."""
_WITH_RUNS = 3


class Ledger:
    """Reading writes nothing. The tables are made, or migrated, before the first event is appended."""

    def __init__(
        self, place: Path | str, locks: Path, heads: Heads | None = None, actor: str | None = None
    ) -> None:
        self._actor = actor
        self._heads = heads
        self._database = open_database(place, locks)
        self._version: int | None = None

    @property
    def engine(self) -> sa.Engine:
        return self._database.engine

    def written_by(self, actor: str) -> Self:
        """The same ledger, for another actor's events."""
        self._stored_version()
        other = copy.copy(self)
        other._actor = actor
        return other

    def events(self, season: str, run: str | None = None) -> list[Event]:
        with self.reading(season) as chain:
            return chain.events(run) if chain else []

    def of_entrants(self, season: str, entrants: Collection[str]) -> list[Event]:
        """The events of at least these entrants' runs, together with those of the whole season."""
        with self.reading(season) as chain:
            if chain and self._version and self._version >= _WITH_RUNS:
                return chain.of_runs(chain.runs_of(entrants))
            return chain.events() if chain else []

    @contextmanager
    def reading(self, season: str) -> Iterator[Chain | None]:
        """The season's chain, or None where the ledger has not been made yet."""
        seen = self._heads.seen(season) if self._heads else None
        if not self._stored_version():
            _refuse_unless_held(None, season, seen)
            yield None
            return
        with self._database.connect() as execute:
            chain = Chain(execute, season)
            _refuse_unless_held(chain, season, seen)
            yield chain

    @contextmanager
    def writing(self, season: str) -> Iterator[Chain]:
        """A transaction with no other writer, so that a check and its event cannot be parted."""
        seen = self._heads.seen(season) if self._heads else None
        if self._stored_version() != VERSION:
            from sigmabench.records.ledger_tables import SCHEMA

            # Read first, so that a lost ledger is refused and no empty one takes its place.
            self.events(season, NO_RUNS)
            self.migrate(SCHEMA)
            self._version = SCHEMA.version
        with self._database.transaction(f"chain {season}") as execute:
            chain = Chain(execute, season, self._actor)
            _refuse_unless_held(chain, season, seen)
            yield chain
        if self._heads and chain.appended:
            self._heads.note(season, Head(chain.appended.seq, chain.appended.hash))

    def migrate(self, schema: Schema) -> None:
        with self.lease("ledger schema"):
            self._database.prepare(for_writing=True)
            with self._migrating(schema) as connection:
                connection.commit()

    def as_if_migrated(self, schema: Schema) -> AbstractContextManager[sa.Connection]:
        """For reading tables that may be older. The migration is taken back, so nothing is written."""
        self._database.prepare(for_writing=False)
        return self._migrating(schema)

    @contextmanager
    def _migrating(self, schema: Schema) -> Iterator[sa.Connection]:
        with self.engine.connect() as connection:
            self._database.lock(execute_on(connection), "schema")
            schema.migrate(connection)
            yield connection

    def _stored_version(self) -> int | None:
        if self._version is None and self._database.has_table("ledger_format"):
            with self._database.connect() as execute:
                found = max(
                    (version for (version,) in execute("SELECT version FROM ledger_format", ())), default=None
                )
            refuse_newer("the ledger tables", found or 0, VERSION)
            self._version = found
        return self._version

    def append(self, season: str, payload: Payload, run: str = "") -> Event:
        with self.writing(season) as chain:
            return chain.append(payload, run)

    def lease(self, name: str, *, wait: bool = True) -> AbstractContextManager[bool]:
        """Hold `name` against all other workers, and yield whether it was got. A killed holder lets go."""
        return self._database.lease(name, wait)

    def is_leased(self, name: str) -> bool:
        with self.lease(name, wait=False) as free:
            return not free


def _refuse_unless_held(chain: Chain | None, season: str, seen: Head | None) -> None:
    if seen and not (chain and chain.holds(seen)):
        raise behind_its_season(season, f"has seen row {seen.seq} of its ledger")


def behind_its_season(season: str, evidence: str) -> Refused:
    return Refused(
        f"season {season} {evidence}, and this ledger holds no such row. The ledger is missing, is an older "
        "copy, or is not the one that SIGMABENCH_LEDGER_URL named before. Put the right one back, or restore "
        "the whole home from one backup. Nothing was changed."
    )
