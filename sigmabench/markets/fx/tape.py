"""The tape: one session's cleaned trades and valid quotes, by contract, in replay order."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sigmabench.lazy import pa
from sigmabench.markets.fx.settings import PRICE_SCALE
from sigmabench.records.store import Artifact
from sigmabench.season.sessions import MINUTE

Int64: TypeAlias = NDArray[np.int64]
Sizes: TypeAlias = NDArray[np.int32] | NDArray[np.float64]


class Trades(NamedTuple):
    """Times are UTC nanoseconds and prices are in units of 1e-9. Side: +1 bought, -1 sold, 0 unknown."""

    ts: Int64
    exchange_ts: Int64
    price: Int64
    size: Sizes
    side: NDArray[np.int8]


class Quotes(NamedTuple):
    ts: Int64
    bid: Int64
    ask: Int64
    bid_size: Sizes
    ask_size: Sizes

    def mids(self, rows: Int64 | slice = slice(None)) -> NDArray[np.float64]:
        """Mids as quoted."""
        return (self.bid[rows] + self.ask[rows]) / (2 * PRICE_SCALE)

    def prevailing(self, times: Int64) -> Int64:
        """The row of the last quote at or before each time, or -1."""
        return np.searchsorted(self.ts, times, side="right") - 1


class ContractTape(NamedTuple):
    trades: Trades
    quotes: Quotes


# Every contract of the season is present, with empty columns where it has no data.
SessionTape: TypeAlias = Mapping[str, ContractTape]


def empty_ticks(fractional: bool, trades: int = 0, quotes: int = 0) -> ContractTape:
    """The tape's columns, unfilled. Sizes are as quoted: int32, or float64 in a season with fractions."""
    size = "f8" if fractional else "i4"
    return ContractTape(
        Trades(*(np.empty(trades, kind) for kind in ("i8", "i8", "i8", size, "i1"))),
        Quotes(*(np.empty(quotes, kind) for kind in ("i8", "i8", "i8", size, size))),
    )


NO_TICKS = empty_ticks(fractional=False)


def volume_type(sizes: Sizes) -> np.dtype:
    """What holds sums of these sizes: int64 or float64."""
    return np.promote_types(sizes.dtype, np.int64)


class MinuteBars(NamedTuple):
    """`ts` is the end of the minute, when the bar becomes visible. Prices are in units of 1e-9."""

    ts: Int64
    open: Int64
    high: Int64
    low: Int64
    close: Int64
    volume: NDArray


def minute_bars(trades: Trades) -> MinuteBars:
    """One bar for each minute with a trade. A trade stamped on the minute opens the next bar."""
    minutes = trades.ts // MINUTE
    firsts = np.flatnonzero(np.diff(minutes, prepend=minutes[:1] - 1))
    lasts = np.flatnonzero(np.diff(minutes, append=minutes[-1:] + 1))
    return MinuteBars(
        (minutes[firsts] + 1) * MINUTE,
        trades.price[firsts],
        np.maximum.reduceat(trades.price, firsts),
        np.minimum.reduceat(trades.price, firsts),
        trades.price[lasts],
        np.add.reduceat(trades.size, firsts, dtype=volume_type(trades.size)),
    )


def arrow_table(columns: Trades | Quotes) -> pa.Table:
    return pa.table(columns._asdict())


def tape_tables(tape: SessionTape) -> dict[str, pa.Table]:
    """A session as the store keeps it: `EUR.trades`, `EUR.quotes` and so on. Nothing is copied."""
    return {
        f"{contract}.{kind}": arrow_table(columns)
        for contract, ticks in tape.items()
        for kind, columns in ticks._asdict().items()
    }


def _mapped(column: pa.ChunkedArray) -> NDArray[Any]:
    """Without a copy. Arrow's own `to_numpy` would import pandas, which takes longer than a trial's data."""
    return np.from_dlpack(column.chunk(0)) if len(column) else column.to_numpy()


class StoredTape(Mapping[str, ContractTape]):
    """A stored session. Columns are mapped from disk, so only what is touched is read."""

    def __init__(self, artifact: Artifact) -> None:
        self._artifact = artifact
        self._contracts = [name.removesuffix(".trades") for name in artifact if name.endswith(".trades")]
        self._open: dict[str, ContractTape] = {}

    def __getitem__(self, contract: str) -> ContractTape:
        if contract not in self._open:
            trades, quotes = (
                map(_mapped, self._artifact.table(f"{contract}.{kind}").columns)
                for kind in ContractTape._fields
            )
            self._open[contract] = ContractTape(Trades(*trades), Quotes(*quotes))
        return self._open[contract]

    def __iter__(self) -> Iterator[str]:
        return iter(self._contracts)

    def __len__(self) -> int:
        return len(self._contracts)
