"""Dollar bars, and the thresholds that give a wanted number of them."""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence

import numba
import numpy as np
import polars as pl
from numpy.typing import NDArray

from sigmabench.errors import BadInput
from sigmabench.market.calendar import Calendar, Session
from sigmabench.market.tape import Int64, SessionTape, Ticks, Trades
from sigmabench.season.model import PRICE_SCALE, Contract, Season

_BLOCK = 32
_SUMS = ("volume", "buy_volume", "sell_volume")
# `bid` and `ask` are the last valid quote of the session at or before the close, or 0 without one.
BARS = pl.Schema(
    {"contract": pl.String, "session": pl.Date}
    | dict.fromkeys(("open_ts", "close_ts", "trades", *_SUMS, "bid", "ask"), pl.Int64)
    | {"complete": pl.Boolean}
)


@numba.njit(cache=True, nogil=True)
def _cut(ts: Int64, price: Int64, size: NDArray[np.int32], side: NDArray[np.int8], threshold: int) -> Int64:
    """Per bar: the row after its last trade, its three volumes, and whether it is complete."""
    row, rows, count = 0, len(ts), 0
    # Room for a bar a trade. Pages that are never written cost nothing.
    bars = np.empty((rows, 5), np.int64)
    while row < rows:
        notional = volume = signed = known = 0
        # Whole blocks are summed without a branch, which the processor does several trades at a time.
        while row + _BLOCK <= rows:
            more = block_volume = block_signed = block_known = 0
            for step in range(_BLOCK):
                at = np.uint64(row + step)
                more += price[at] * size[at]
                block_volume += size[at]
                block_signed += size[at] * side[at]
                block_known += size[at] * (side[at] & 1)
            if notional + more >= threshold:
                break
            notional, volume, row = notional + more, volume + block_volume, row + _BLOCK
            signed, known = signed + block_signed, known + block_known
        while row < rows and (notional < threshold or ts[row] == ts[row - 1]):
            at = np.uint64(row)  # Unsigned, so that numba leaves out its check for negative indices.
            notional += price[at] * size[at]
            volume += size[at]
            signed += size[at] * side[at]
            known += size[at] * (side[at] & 1)
            row += 1
        bars[count] = row, volume, (known + signed) // 2, (known - signed) // 2, int(notional >= threshold)
        count += 1
    return bars[:count].copy()


def cut_bars(trades: Trades, contract: Contract, threshold_usd: int) -> Int64:
    """Cut unbroken trading into bars: one row each of end row, volume, bought, sold and complete."""
    # Dividing the threshold, rounding up, is exact and keeps the sums far from overflow.
    threshold = -(-threshold_usd * PRICE_SCALE // contract.size)
    columns: list[NDArray] = [trades.ts, trades.price, trades.size, trades.side]
    ts, price, size, side = map(read_only, columns)
    return _cut(ts, price, size, side, threshold)


def read_only(column: NDArray) -> NDArray:
    # numba compiles once for writable arrays and again for mapped ones; this leaves one kind.
    view = np.ascontiguousarray(column).view()
    view.flags.writeable = False
    return view


def _by_segment(trades: Trades, session: Session) -> list[Trades]:
    edges = np.searchsorted(trades.ts, [(segment.open, segment.close) for segment in session.segments])
    return [Trades._make(column[start:stop] for column in trades) for start, stop in edges]


def _bar_columns(ticks: Ticks, trades: Trades, contract: Contract, threshold_usd: int) -> Int64:
    ends, *sums, complete = cut_bars(trades, contract, threshold_usd).T
    counts = np.diff(ends, prepend=0)
    closes = trades.ts[ends - 1]
    quote = ticks.quotes.prevailing(closes)
    book = np.zeros((2, len(ends)), np.int64)
    book[:, quote >= 0] = ticks.quotes.bid[quote[quote >= 0]], ticks.quotes.ask[quote[quote >= 0]]
    return np.vstack([trades.ts[ends - counts], closes, counts, *sums, book, complete])


def session_bars(
    season: Season, session: Session, tape: SessionTape, thresholds: Mapping[str, int]
) -> pl.DataFrame:
    """The official bars of one session, by contract and then in order of time."""
    names, blocks = [], []
    for contract in season.scored:
        ticks = tape[contract.name]
        for trades in _by_segment(ticks.trades, session):
            blocks.append(_bar_columns(ticks, trades, contract, thresholds[contract.name]))
            names += [contract.name] * blocks[-1].shape[1]
    *numbers, complete = np.hstack(blocks)
    dates = np.full(len(names), np.datetime64(session.date))
    return pl.DataFrame([names, dates, *numbers, complete.astype(bool)], schema=BARS, orient="col")


def solve_thresholds(season: Season, tape: Callable[[dt.date], SessionTape]) -> dict[str, int]:
    """Each contract's threshold in whole US dollars. Only train sessions are asked of `tape`."""
    sessions = Calendar(season).sessions("train")
    return {
        contract.name: season.bars.thresholds_usd.get(contract.name)
        or _solve(
            contract, [(s, tape(s.date)[contract.name].trades) for s in sessions], season.bars.per_session
        )
        for contract in season.scored
    }


def _solve(contract: Contract, sessions: Sequence[tuple[Session, Trades]], per_session: int) -> int:
    """The largest threshold that still closes `per_session` bars in an average session with trades."""
    traded = [(session, trades) for session, trades in sessions if len(trades.ts)]
    segments = [part for session, trades in traded for part in _by_segment(trades, session)]
    wanted = per_session * len(traded)

    def closes(threshold_usd: int) -> int:
        return sum(int(cut_bars(part, contract, threshold_usd)[:, -1].sum()) for part in segments)

    if not traded:
        raise BadInput(
            f"{contract.name}: the train window has no trades of the front {contract.root} contract"
        )
    if (most := sum(len(np.unique(part.ts)) for part in segments)) < wanted:
        raise BadInput(
            f"{contract.name}: train has trades at {most:,} distinct times, too few for {wanted:,} bars; "
            "lower bars.per_session"
        )
    total = sum(int(part.price @ part.size) for part in segments) * contract.size // PRICE_SCALE
    low, high = 1, total // wanted + 2
    # A higher threshold never closes more bars, so bisection is exact.
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if closes(middle) >= wanted else (low, middle)
    return low
