"""A home as an auditor opens it: nothing is created, locked or appended."""

import os
from pathlib import Path

import sqlalchemy as sa

from sigmabench.errors import BadInput, NotFound, Refused
from sigmabench.home import Home
from sigmabench.records.database import execute_on
from sigmabench.records.ledger import Chain, Event
from sigmabench.records.ledger_tables import SCHEMA

LEDGER = "ledger.sqlite"


class DamagedLedger(BadInput):
    """The database cannot be read as a ledger."""


class Snapshot:
    """A ledger that is read once for each season, so that all checks see the same rows."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._read: dict[str, list[Event]] = {}

    def events(self, season: str, run: str | None = None) -> list[Event]:
        if season not in self._read:
            self._read[season] = self._fetch(season)
        return [event for event in self._read[season] if run is None or event.run in ("", run)]

    def _url(self) -> str | sa.URL:
        path = self._root.absolute() / LEDGER
        # Even a read-only connection makes a log beside the database, unless it is told that none is needed.
        quiet = {} if path.with_name(f"{LEDGER}-wal").exists() else {"immutable": "1"}
        local = sa.URL.create("sqlite", database=path.as_uri(), query={"uri": "true", "mode": "ro"} | quiet)
        return os.environ.get("SIGMABENCH_LEDGER_URL") or local

    def _fetch(self, season: str) -> list[Event]:
        engine = sa.create_engine(self._url(), poolclass=sa.NullPool)
        on_sqlite = engine.dialect.name == "sqlite"
        try:
            with engine.connect() as connection:
                if on_sqlite and connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
                    raise DamagedLedger("the ledger's database fails SQLite's integrity check")
                if SCHEMA.found(connection) not in range(1, SCHEMA.version + 1):
                    raise DamagedLedger("the ledger's database has no format version")
                return Chain(execute_on(connection), season).events()
        except (sa.exc.DBAPIError, UnicodeError) as error:
            if not on_sqlite and isinstance(error, sa.exc.OperationalError):
                raise Refused("the ledger at SIGMABENCH_LEDGER_URL cannot be reached") from None
            raise DamagedLedger("the ledger's database is missing or cannot be read") from None


class ReadOnlyHome(Home):
    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise NotFound(f"there is no home at {root}")
        super().__init__(root)
        self.__dict__["ledger"] = Snapshot(root)
