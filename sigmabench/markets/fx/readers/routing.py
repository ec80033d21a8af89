"""The inner loop: sort a batch of records into each contract's trades, quotes and what is set aside."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sigmabench.compiled import kernel
from sigmabench.markets.fx.readers.dbn_records import (
    LAST,
    MAYBE_BAD_BOOK,
    OFF_MARKET_PUBLISHER,
    SNAPSHOT,
    UNDEFINED_PRICE,
    UNTIMED,
)
from sigmabench.markets.fx.tape import Int64, Quotes, Sizes, Trades, empty_ticks

REASONS = (
    "crossed_quotes",
    "locked_quotes",
    "one_sided_quotes",
    "unfinished_quotes",
    "doubtful_quotes",
    "bad_trades",
    "trades_in_break",
    "quotes_in_break",
    "other_month_trades",
    "untimed_rows",
)
CROSSED, LOCKED, ONE_SIDED, UNFINISHED, DOUBTFUL, BAD_TRADE, BREAK_TRADE, BREAK_QUOTE, OTHER_MONTH = range(9)
NO_TIME = REASONS.index("untimed_rows")
_TRADE, _BUY, _SELL = b"TBA"
_LARGEST_WHOLE_SIZE = 2**31 - 1
_SLOTS = 1 << 12


class Notes(NamedTuple):
    """Rows that the quality record counts. All but doubtful quotes stay off the tape."""

    ts: Int64
    reason: NDArray[np.int8]
    month: NDArray[np.int8]
    """Tells apart the rows of different contract months."""
    size: Sizes


class Rows(NamedTuple):
    trades: Trades
    quotes: Quotes
    notes: Notes
    trade_ids: Int64 | None = None
    """The vendor's id of each trade, where its file has them."""


@kernel()
def extent(records: NDArray) -> tuple[int, int]:
    """The earliest and the latest capture time."""
    low, high = UNDEFINED_PRICE, -UNDEFINED_PRICE
    for record in records:
        ts: Any = np.int64(record.ts_recv)
        low, high = min(low, ts), max(high, ts)
    return low, high


@kernel()
def _judge(
    records: NDArray,
    ids: Int64,
    chains: NDArray,
    edges: Int64,
    largest: float,
    verdicts: NDArray,
    counts: Int64,
) -> None:
    """Per record: its contract, whether it is a trade, whether a quote, a reason plus one, and its month."""
    # A hash table of the ids: the first entry in each slot, and the one that follows each entry.
    heads, following = chains[:_SLOTS], chains[_SLOTS:]
    for entry in range(len(ids)):
        slot = ids[entry, 0] & (_SLOTS - 1)
        following[entry], heads[slot] = heads[slot], entry
    for row in range(len(records)):
        record = records[row]
        ts, number = np.int64(record.ts_recv), np.int64(record.instrument_id)
        if not edges[0] <= ts < edges[-1] or record.publisher_id == OFF_MARKET_PUBLISHER:
            continue
        entry = heads[number & (_SLOTS - 1)]
        while entry >= 0 and not (ids[entry, 0] == number and ids[entry, 1] <= ts < ids[entry, 2]):
            entry = following[entry]
        if entry < 0:
            continue
        stretch = 1
        while ts >= edges[stretch]:
            stretch += 1
        traded = record.action == _TRADE
        sound = 0 < record.price < UNDEFINED_PRICE and 0 < record.size <= largest
        trade, quote, reason = 0, 0, -1
        if record.action == UNTIMED:
            reason = NO_TIME
        elif not ids[entry, 4]:
            if traded and sound:
                reason = OTHER_MONTH
        elif stretch & 1:
            if not record.flags & SNAPSHOT:
                reason = BREAK_TRADE if traded else BREAK_QUOTE
        else:
            bid, ask = record.bid_px_00, record.ask_px_00
            if not record.flags & LAST:
                reason = -1 if traded else UNFINISHED
            elif not (0 < bid < UNDEFINED_PRICE and 0 < ask < UNDEFINED_PRICE):
                reason = ONE_SIDED
            elif bid >= ask:
                reason = CROSSED if bid > ask else LOCKED
            else:
                quote, reason = 1, DOUBTFUL if record.flags & MAYBE_BAD_BOOK else -1
            if traded:
                trade, reason = (1, reason) if sound else (0, BAD_TRADE)
        contract = ids[entry, 3]
        verdicts[row, 0], verdicts[row, 1], verdicts[row, 2] = contract, trade, quote
        verdicts[row, 3], verdicts[row, 4] = reason + 1, ids[entry, 5]
        counts[contract, 0] += trade
        counts[contract, 1] += quote
        counts[contract, 2] += reason >= 0


@kernel()
def _scatter(
    records: NDArray,
    verdicts: NDArray,
    largest: float,
    next_row: Int64,
    trades: Trades,
    quotes: Quotes,
    notes: Notes,
) -> None:
    for row in range(len(records)):
        record, contract = records[row], verdicts[row, 0]
        if verdicts[row, 1]:
            at = np.uint64(next_row[contract, 0])  # Unsigned, so numba skips its check for negative indices.
            next_row[contract, 0] += 1
            trades.ts[at] = record.ts_recv
            trades.exchange_ts[at] = record.ts_event if np.int64(record.ts_event) > 0 else record.ts_recv
            trades.price[at], trades.size[at] = record.price, record.size
            trades.side[at] = 1 if record.side == _BUY else -1 if record.side == _SELL else 0
        if verdicts[row, 2]:
            at = np.uint64(next_row[contract, 1])
            next_row[contract, 1] += 1
            quotes.ts[at], quotes.bid[at], quotes.ask[at] = record.ts_recv, record.bid_px_00, record.ask_px_00
            quotes.bid_size[at] = record.bid_sz_00 if record.bid_sz_00 <= largest else 0
            quotes.ask_size[at] = record.ask_sz_00 if record.ask_sz_00 <= largest else 0
        if verdicts[row, 3]:
            at = np.uint64(next_row[contract, 2])
            next_row[contract, 2] += 1
            notes.ts[at], notes.reason[at], notes.size[at] = record.ts_recv, verdicts[row, 3] - 1, record.size
            notes.month[at] = verdicts[row, 4]


def cut(table: Any, rows: slice | NDArray) -> Any:
    """Some rows of trades, quotes or notes."""
    return table._make([column[rows] for column in table])


def empty_rows(fractional: bool, trades: int = 0, quotes: int = 0, notes: int = 0) -> Rows:
    ticks = empty_ticks(fractional, trades, quotes)
    return Rows(
        *ticks, Notes(*(np.empty(notes, kind) for kind in ("i8", "i1", "i1", ticks.trades.size.dtype)))
    )


def route(records: NDArray, ids: Int64, edges: Int64, fractional: bool) -> dict[int, Rows]:
    """One session's rows in a batch, by the contract's position in the season.

    ids: rows of instrument id, first time, time after the last, contract, whether it is the front, and month.
    edges: the previous session's close, then the open and close of each segment.
    """
    verdicts = np.zeros((len(records), 5), np.uint8)
    counts = np.zeros((ids[:, 3].max(initial=0) + 1, 3), np.int64)
    largest = np.inf if fractional else float(_LARGEST_WHOLE_SIZE)
    _judge(records, ids, np.full(_SLOTS + len(ids), -1, np.int32), edges, largest, verdicts, counts)
    stops = counts.cumsum(axis=0)
    starts = stops - counts
    rows = empty_rows(fractional, *stops[-1])
    _scatter(records, verdicts, largest, starts.copy(), rows.trades, rows.quotes, rows.notes)
    pieces = {}
    for contract in np.flatnonzero(counts.any(axis=1)).tolist():
        trades, quotes, notes = map(slice, starts[contract].tolist(), stops[contract].tolist())
        trade_ids = None
        if "trade_id" in (records.dtype.names or ()):
            trade_ids = records["trade_id"][(verdicts[:, 0] == contract) & (verdicts[:, 1] == 1)]
        pieces[contract] = Rows(
            cut(rows.trades, trades), cut(rows.quotes, quotes), cut(rows.notes, notes), trade_ids
        )
    return pieces
