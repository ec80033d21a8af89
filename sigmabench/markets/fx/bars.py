"""Bars of equal traded value, and the thresholds that give a wanted number of them."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sigmabench.compiled import kernel
from sigmabench.errors import BadInput
from sigmabench.lazy import pl
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.settings import PRICE_SCALE, Contract, FxSeason
from sigmabench.markets.fx.tape import ContractTape, Int64, SessionTape, Sizes, Trades, volume_type
from sigmabench.season.sessions import Session

_BLOCK = 32
# A solved threshold of fractional sizes has at least this many digits, even where a bar is worth under 1.
_DIGITS = 7


def bar_schema(fractional: bool) -> pl.Schema:
    """`bid` and `ask` are the last valid quote of the session at or before the close, or 0 without one."""
    return pl.Schema(
        {"contract": pl.String, "session": pl.Date}
        | dict.fromkeys(("open_ts", "close_ts", "trades"), pl.Int64)
        | dict.fromkeys(("volume", "buy_volume", "sell_volume"), pl.Float64 if fractional else pl.Int64)
        | {"bid": pl.Int64, "ask": pl.Int64, "complete": pl.Boolean}
    )


@kernel()
def _cut(
    ts: Int64, price: Int64, size: Sizes, side: NDArray[np.int8], threshold: float, bars: NDArray
) -> int:
    """Fill in each bar's row after its last trade, three volumes and whether it is complete. Count them."""
    row, rows, count = 0, len(ts), 0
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
        bars[count, 0], bars[count, 1], bars[count, 4] = row, volume, notional >= threshold
        bars[count, 2], bars[count, 3] = (known + signed) / 2, (known - signed) / 2
        count += 1
    return count


def cut_bars(trades: Trades, contract: Contract, threshold: float) -> NDArray:
    """Cut unbroken trading into bars: one row each of end row, volume, bought, sold and complete."""
    columns: list[NDArray] = [trades.ts, trades.price, trades.size, trades.side]
    ts, price, size, side = map(read_only, columns)
    # Room for a bar a trade. Pages that are never written cost nothing.
    bars = np.empty((len(ts), 5), volume_type(size))
    scaled = bars.dtype.type(_scaled(threshold, contract.size))
    return bars[: _cut(ts, price, size, side, scaled, bars)].copy()


@lru_cache
def _scaled(threshold: float, contract_size: int) -> int:
    """Dividing the threshold, rounding up, is exact and keeps sums of whole sizes far from overflow."""
    return math.ceil(Fraction(str(threshold)) * PRICE_SCALE / contract_size)


def read_only(column: NDArray) -> NDArray:
    # numba compiles once for writable arrays and again for mapped ones; this leaves one kind.
    view = np.ascontiguousarray(column).view()
    view.flags.writeable = False
    return view


def _by_segment(trades: Trades, session: Session) -> list[Trades]:
    edges = np.searchsorted(trades.ts, [(segment.open, segment.close) for segment in session.segments])
    return [Trades._make(column[start:stop] for column in trades) for start, stop in edges]


def _bar_columns(ticks: ContractTape, trades: Trades, contract: Contract, threshold: float) -> list[NDArray]:
    ends, *sums, complete = cut_bars(trades, contract, threshold).T
    ends = ends.astype(np.int64)
    starts = np.concatenate([[0], ends])[:-1]
    closes = trades.ts[ends - 1]
    quote = ticks.quotes.prevailing(closes)
    book = np.zeros((2, len(ends)), np.int64)
    book[:, quote >= 0] = ticks.quotes.bid[quote[quote >= 0]], ticks.quotes.ask[quote[quote >= 0]]
    return [trades.ts[starts], closes, ends - starts, *sums, *book, complete.astype(bool)]


def session_bars(
    season: FxSeason, session: Session, tape: SessionTape, thresholds: Mapping[str, float]
) -> pl.DataFrame:
    """The official bars of one session, by contract and then in order of time."""
    names, blocks = [], []
    for contract in season.scored:
        ticks = tape[contract.name]
        for trades in _by_segment(ticks.trades, session):
            blocks.append(_bar_columns(ticks, trades, contract, thresholds[contract.name]))
            names += [contract.name] * len(blocks[-1][0])
    columns = map(np.concatenate, zip(*blocks, strict=True))
    dates = np.full(len(names), np.datetime64(session.date))
    return pl.DataFrame([names, dates, *columns], schema=bar_schema(season.fractional), orient="col")


def solve_thresholds(season: FxSeason, tape: Callable[[dt.date], SessionTape]) -> dict[str, float]:
    """Each contract's threshold, in the season's currency. Only train sessions are asked of `tape`."""
    sessions = Calendar(season).sessions("train")
    given = {**season.bars.thresholds_usd, **season.bars.thresholds}
    return {
        contract.name: given.get(contract.name)
        or _solve(
            contract, [(s, tape(s.date)[contract.name].trades) for s in sessions], season.bars.per_session
        )
        for contract in season.scored
    }


def _solve(contract: Contract, sessions: Sequence[tuple[Session, Trades]], per_session: int) -> float:
    """The largest threshold that still closes `per_session` bars in an average session with trades."""
    traded = [(session, trades) for session, trades in sessions if len(trades.ts)]
    segments = [part for session, trades in traded for part in _by_segment(trades, session)]
    wanted = per_session * len(traded)

    def closes(threshold: float) -> int:
        return sum(int(cut_bars(part, contract, threshold)[:, -1].sum()) for part in segments)

    if not traded:
        raise BadInput(
            f"{contract.name}: the train window has no trades of the front {contract.root} contract"
        )
    if (most := sum(len(np.unique(part.ts)) for part in segments)) < wanted:
        raise BadInput(
            f"{contract.name}: train has trades at {most:,} distinct times, too few for {wanted:,} bars; "
            "lower bars.per_session"
        )
    # The sum only bounds the search, so its rounding does not reach the result.
    total = sum(float((part.price / PRICE_SCALE * part.size).sum()) for part in segments) * contract.size
    fractional = segments[0].size.dtype.kind == "f"
    decimals = max(_DIGITS - math.ceil(math.log10(total / wanted)), 0) if fractional else 0

    def amount(steps: int) -> float:
        return steps / 10**decimals if decimals else steps

    low, high = 1, int(total / wanted * 10**decimals) + 3
    # A higher threshold never closes more bars, so bisection is exact.
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if closes(amount(middle)) >= wanted else (low, middle)
    return amount(low)
