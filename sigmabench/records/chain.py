"""One season's events in the ledger, each chained to the one before by its hash."""

import json
import time
from collections.abc import Collection
from typing import Any, NamedTuple, TypeVar

from sigmabench.records.database import Execute
from sigmabench.records.events import KINDS, Payload, RunStarted
from sigmabench.records.hashing import canonical, hash_value
from sigmabench.records.heads import Head

P = TypeVar("P", bound=Payload)

GENESIS = "0" * 64
NO_RUNS = ""
"""In place of a run's id: only the events of the whole season."""
# SQLite takes 32,766 in one statement.
_MOST_PARAMETERS = 30_000
_NO_LIMIT = 2**62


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
    def payload(self) -> Payload:
        return self.read(KINDS.get(self.kind, Payload))

    def read(self, kind: type[P]) -> P:
        return kind.model_validate_json(self.text)

    @property
    def expected_hash(self) -> str:
        return hash_value(self[:-1])


_COLUMNS = "season, seq, ts, kind, run, data, previous, hash"


def _marks(values: Collection[object]) -> str:
    """A list of parameters. Postgres takes no empty one."""
    return f"({', '.join('?' * len(values)) or 'NULL'})"


def index_run(execute: Execute, started: Event) -> None:
    run = started.read(RunStarted)
    row = (started.season, started.seq, started.run, run.task, run.track, run.entrant.casefold())
    execute(f"INSERT INTO run_index (season, seq, run, task, track, owner) VALUES {_marks(row)}", row)


class Chain:
    """One season's events, within one transaction."""

    def __init__(self, execute: Execute, season: str, actor: str | None = None) -> None:
        self._actor = actor
        self._execute = execute
        self.season = season
        self.appended: Event | None = None

    def select(self, columns: str, table: str, rest: str = "", *values: object) -> list[Any]:
        """The season's rows of a table. `rest` follows `WHERE season = ?`, with a `?` for each value."""
        statement = f"SELECT {columns} FROM {table} WHERE season = ? {rest}"
        return list(self._execute(statement, (self.season, *values)))

    def events(self, run: str | None = None) -> list[Event]:
        """All events, or those of one run together with those of the whole season."""
        return self._read() if run is None else self.of_runs([run])

    def of_runs(self, runs: Collection[str]) -> list[Event]:
        """The events of these runs, together with those of the whole season."""
        if len(names := {NO_RUNS, *runs}) > _MOST_PARAMETERS:
            return [event for event in self.events() if event.run in names]
        return self._read(f"AND run IN {_marks(names)}", *names)

    def runs_of(self, entrants: Collection[str]) -> list[str]:
        owners = [entrant.casefold() for entrant in entrants]
        return [run for (run,) in self.select("run", "run_index", f"AND owner IN {_marks(owners)}", *owners)]

    def count_runs(self, task: str) -> int:
        return int(self.select("count(*)", "run_index", "AND task = ?", task)[0][0])

    def entries(self, task: str | None, track: str | None, offset: int, limit: int | None) -> list[Any]:
        """Each task, track and entrant that has a run, by task and track and then in the order of entry."""
        chosen = {column: value for column, value in (("task", task), ("track", track)) if value}
        firsts = f"""
            {" ".join(f"AND {column} = ?" for column in chosen)}
            AND NOT EXISTS (
                SELECT 1 FROM run_index AS earlier
                WHERE earlier.season = entry.season AND earlier.owner = entry.owner
                AND earlier.task = entry.task AND earlier.track = entry.track AND earlier.seq < entry.seq
            )
            ORDER BY task, track, seq LIMIT ? OFFSET ?
        """
        page = (_NO_LIMIT if limit is None else limit, offset)
        return self.select("task, track, owner", "run_index AS entry", firsts, *chosen.values(), *page)

    def newest(self, most: int, after: int = 0) -> list[Event]:
        """The last `most` events, as far as they come after row `after`."""
        return self._read("AND seq > ? ORDER BY seq DESC LIMIT ?", after, most)

    def _read(self, rest: str = "", *values: object) -> list[Event]:
        # Sorted here: asked for the order, SQLite walks the whole season and leaves the index of runs unused.
        return sorted(map(Event._make, self.select(_COLUMNS, "events", rest, *values)))

    def holds(self, head: Head) -> bool:
        return bool(self.select("1", "events", "AND seq = ? AND hash = ?", head.seq, head.hash))

    def now(self) -> int:
        """The ledger's time, which never runs backwards, whatever the machine's clock does."""
        return _after(self._last())

    def append(self, payload: Payload, run: str = "") -> Event:
        data = payload.model_dump(exclude_unset=True) | {"actor": payload.actor or self._actor}
        last = self._last()
        seq, previous = (last.seq + 1, last.hash) if last else (1, GENESIS)
        event = Event(self.season, seq, _after(last), payload.kind, run, canonical(data), previous, "")
        self.appended = event = event._replace(hash=event.expected_hash)
        self._execute(f"INSERT INTO events ({_COLUMNS}) VALUES {_marks(event)}", event)
        if isinstance(payload, RunStarted):
            index_run(self._execute, event)
        return event

    def _last(self) -> Event | None:
        rows = self.select(_COLUMNS, "events", "ORDER BY seq DESC LIMIT 1")
        return Event._make(rows[0]) if rows else None


def _after(last: Event | None) -> int:
    return max(time.time_ns(), last.ts + 1 if last else 0)
