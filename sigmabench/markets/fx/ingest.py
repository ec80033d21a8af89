"""From vendor files to the tape, the minute bars and the daily series."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.quality.record import measure
from sigmabench.markets.fx.readers.daily import read_daily
from sigmabench.markets.fx.readers.feed import SessionReader
from sigmabench.markets.fx.readers.merging import merge, merge_trades, union
from sigmabench.markets.fx.readers.minute_bars import read_minute_bars
from sigmabench.markets.fx.readers.routing import Rows, empty_rows
from sigmabench.markets.fx.readers.validation import validate
from sigmabench.markets.fx.settings import Contract, FxSeason
from sigmabench.markets.fx.tape import ContractTape, SessionTape
from sigmabench.markets.fx.vendor import BadFile, VendorFile
from sigmabench.season.sessions import HOUR, MINUTE, Session, utc_midnight

__all__ = ["BadFile", "read_daily", "read_minute_bars", "read_sessions"]

# A file without a header may cover a quiet while before its first row and after its last.
_QUIET_ENDS = 2 * HOUR
# A market that never closes has no such hours, so a file that starts late or stops early lacks rows.
_QUIET_ENDS_ALWAYS_OPEN = 10 * MINUTE


def read_sessions(
    season: FxSeason, files: Iterable[VendorFile], sessions: Sequence[Session]
) -> Iterator[tuple[Session, SessionTape, dict[str, dict[str, Any]]]]:
    """Each session's validated tape, and a quality record for each contract. Sessions must ascend."""
    calendar = Calendar(season)
    files = sorted((file for file in files if file.kind == "ticks"), key=lambda f: (f.start, f.name))
    feeds: dict[str, SessionReader] = {}
    try:
        for index, session in enumerate(sessions):
            present = [file for file in files if file.overlaps(session)]
            for file in present:
                if file.name not in feeds:
                    feeds[file.name] = SessionReader(calendar, file, sessions[index:])
            yield session, *_read_session(season, session, [feeds[file.name] for file in present])
            for name in [name for name, feed in feeds.items() if feed.finished]:
                feeds.pop(name).close()
    finally:
        for feed in feeds.values():
            feed.close()


def _read_session(
    season: FxSeason, session: Session, feeds: Sequence[SessionReader]
) -> tuple[SessionTape, dict[str, dict[str, Any]]]:
    taken = [feed.take(session) for feed in feeds]
    tape, records, nothing = {}, {}, empty_rows(season.fractional)
    for position, contract in enumerate(season.contracts):
        held = [pieces.pop(position) for pieces in taken if position in pieces]
        # Where files overlap, one with quotes comes first: its trades are on the same clock as they are.
        held.sort(key=lambda pieces: not any(len(piece.quotes.ts) for piece in pieces))
        trades, of_trades = merge_trades(held, nothing.trades)
        quotes, of_quotes = merge([[piece.quotes for piece in pieces] for pieces in held], nothing.quotes)
        notes = union([[piece.notes for piece in pieces] for pieces in held], nothing.notes)
        overlap = of_trades + of_quotes
        tape[contract.name] = ContractTape(trades, quotes)
        records[contract.name] = _record(season, contract, session, Rows(trades, quotes, notes), feeds) | {
            "repeated_rows": overlap["repeated"],
            "conflicting_rows": overlap["conflicting"],
            "repeated_ids": overlap["repeated_ids"],
            "conflicting_ids": overlap["conflicting_ids"],
        }
    validate(session, tape, season.fractional)
    return tape, records


def _covered(season: FxSeason, file: VendorFile) -> tuple[int, int]:
    quiet = _QUIET_ENDS_ALWAYS_OPEN if season.calendar.always_open else _QUIET_ENDS
    margin = 0 if file.declared else quiet
    return file.start - margin, file.end + margin


def _record(
    season: FxSeason, contract: Contract, session: Session, rows: Rows, feeds: Sequence[SessionReader]
) -> dict[str, Any]:
    files, undated = [], False
    for feed in feeds:
        if months := [outright.month for named, outright in feed.listed if named.name == contract.name]:
            files.append(feed.file)
            undated |= not all(months)
    spans = [
        [_covered(season, file) for file in files if part in file.holds] for part in ContractTape._fields
    ]
    midnights = [utc_midnight(day) for file in files for day in file.degraded]
    return measure(contract, session, rows, spans) | {
        "files": [file.name for file in files if file.end > session.open],
        "undated": undated,
        "degraded": any(session.open - 24 * HOUR < midnight < session.close for midnight in midnights),
    }
