"""One tick file, decoded once and handed out session by session."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from typing import IO

import numpy as np

from sigmabench.markets.faults import BadFile
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.readers.events import Batch, SymbolSpan, require_whole
from sigmabench.markets.fx.readers.routing import Rows, extent, route
from sigmabench.markets.fx.readers.scan import SHORT_SPAN, open_file
from sigmabench.markets.fx.readers.symbols import Naming
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.vendor import VendorFile
from sigmabench.season.sessions import DAY, Session


def session_edges(calendar: Calendar, session: Session) -> Int64:
    """The previous session's close, then the open and close of each segment."""
    day = session.date - DAY
    while not calendar.is_session(day):
        day -= DAY
    edges = (ts for segment in session.segments for ts in (segment.open, segment.close))
    return np.array([calendar.session(day).close, *edges])


class SessionReader:
    def __init__(self, calendar: Calendar, file: VendorFile, sessions: Sequence[Session]) -> None:
        self.file, self._calendar = file, calendar
        self._naming = Naming(calendar.season.contracts, file.path, file.source)
        self.listed = [named for symbol in file.symbols if (named := self._naming(symbol))]
        self._edges = {s: session_edges(calendar, s) for s in sessions if file.overlaps(s)}
        self._batches = open_file(file.path, file.source).batches()
        self._reached = 0
        self._ids: dict[Session, tuple[int, Int64]] = {}
        self._held: dict[Session, list[dict[int, Rows]]] = defaultdict(list)
        # A long file that is not in order must be read to its end, so later sessions wait on disk.
        self._spills = file.order != "ascending" and file.end - file.start > SHORT_SPAN
        self._spill: IO[bytes] | None = None
        self._spilled: dict[Session, list[int]] = defaultdict(list)

    def take(self, session: Session) -> dict[int, list[Rows]]:
        """The session's pieces by contract, in the order in which they happened."""
        while self.file.order != "ascending" or self._reached < session.close:
            if (batch := next(self._batches, None)) is None:
                break
            self._sort_out(batch)
        pieces = self._held.pop(session, [])
        for offset in self._spilled.pop(session, []):
            assert self._spill
            self._spill.seek(offset)
            pieces.append(pickle.load(self._spill))
        del self._edges[session]
        self._ids.pop(session, None)
        by_contract = defaultdict(list)
        for piece in pieces[::-1] if self.file.order == "descending" else pieces:
            for contract, rows in piece.items():
                by_contract[contract].append(rows)
        return by_contract

    @property
    def finished(self) -> bool:
        return not self._edges

    def close(self) -> None:
        self._batches.close()
        if self._spill:
            self._spill.close()

    def _sort_out(self, batch: Batch) -> None:
        records = batch.records[::-1].copy() if self.file.order == "descending" else batch.records
        if not len(records):
            return
        low, self._reached = extent(records)
        if low < self.file.start or self._reached >= self.file.end:
            cause = "has records outside the times in its header" if self.file.declared else "has changed"
            raise BadFile(self.file.path, cause)
        if not (fractional := self._calendar.season.fractional):
            require_whole(self.file.path, records)
        for session, edges in self._edges.items():
            if edges[0] > self._reached:
                break
            if low >= session.close:
                continue
            if piece := route(records, self._table(session, batch.listings), edges, fractional):
                if self._spills:
                    self._spill = self._spill or tempfile.TemporaryFile()  # noqa: SIM115
                    self._spilled[session].append(self._spill.tell())
                    pickle.dump(piece, self._spill, protocol=5)
                else:
                    self._held[session].append(piece)

    def _table(self, session: Session, listings: Sequence[SymbolSpan]) -> Int64:
        """The ids of the season's outright contracts, as `route` wants them. Listings only ever grow."""
        if session not in self._ids or self._ids[session][0] != len(listings):
            contracts = self._calendar.season.contracts
            fronts = {c.name: (i, self._calendar.front(c, session.date)) for i, c in enumerate(contracts)}
            rows, last_close = [], self._edges[session][0]
            for number, symbol, start, end in listings:
                if start < session.close and end > last_close and (named := self._naming(symbol)):
                    position, front = fronts[named[0].name]
                    month = 12 * int(named[1].year[-1:] or 0) + named[1].month
                    rows.append((number, start, end, position, named[1].is_front(*front), month))
            self._ids[session] = len(listings), np.array(rows, np.int64).reshape(-1, 6)
        return self._ids[session][1]
