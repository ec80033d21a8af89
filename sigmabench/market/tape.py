"""The tape: one session's cleaned trades and valid quotes, by contract, in replay order."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sigmabench.records.store import Artifact
from sigmabench.season.model import PRICE_SCALE

Int64: TypeAlias = NDArray[np.int64]

# Times are UTC nanoseconds and prices are in units of 1e-9. Side: +1 bought, -1 sold, 0 unknown.
TRADES = pa.schema({"ts": "int64", "exchange_ts": "int64", "price": "int64", "size": "int32", "side": "int8"})
QUOTES = pa.schema({"ts": "int64", "bid": "int64", "ask": "int64", "bid_size": "int32", "ask_size": "int32"})


class Trades(NamedTuple):
    ts: Int64
    exchange_ts: Int64
    price: Int64
    size: NDArray[np.int32]
    side: NDArray[np.int8]


class Quotes(NamedTuple):
    ts: Int64
    bid: Int64
    ask: Int64
    bid_size: NDArray[np.int32]
    ask_size: NDArray[np.int32]

    def mids(self, rows: Int64 | slice = slice(None)) -> NDArray[np.float64]:
        """Mids as quoted."""
        return (self.bid[rows] + self.ask[rows]) / (2 * PRICE_SCALE)

    def prevailing(self, times: Int64) -> Int64:
        """The row of the last quote at or before each time, or -1."""
        return np.searchsorted(self.ts, times, side="right") - 1


class Ticks(NamedTuple):
    trades: Trades
    quotes: Quotes


# Every contract of the season is present, with empty columns where it has no data.
SessionTape: TypeAlias = Mapping[str, Ticks]

NO_TICKS = Ticks(
    Trades(*(np.empty(0, field.type.to_pandas_dtype()) for field in TRADES)),
    Quotes(*(np.empty(0, field.type.to_pandas_dtype()) for field in QUOTES)),
)


def tape_tables(tape: SessionTape) -> dict[str, pa.Table]:
    """A session as the store keeps it: `EUR.trades`, `EUR.quotes` and so on. Nothing is copied."""
    return {
        f"{contract}.{kind}": pa.table(list(columns), schema=schema)
        for contract, ticks in tape.items()
        for kind, columns, schema in (("trades", ticks.trades, TRADES), ("quotes", ticks.quotes, QUOTES))
    }


class StoredTape(Mapping[str, Ticks]):
    """A stored session. Columns are mapped from disk, so only what is touched is read."""

    def __init__(self, artifact: Artifact) -> None:
        self._artifact = artifact
        self._contracts = [name.removesuffix(".trades") for name in artifact if name.endswith(".trades")]
        self._open: dict[str, Ticks] = {}

    def __getitem__(self, contract: str) -> Ticks:
        if contract not in self._open:
            trades, quotes = (
                [column.to_numpy() for column in self._artifact.table(f"{contract}.{kind}").columns]
                for kind in Ticks._fields
            )
            self._open[contract] = Ticks(Trades(*trades), Quotes(*quotes))
        return self._open[contract]

    def __iter__(self) -> Iterator[str]:
        return iter(self._contracts)

    def __len__(self) -> int:
        return len(self._contracts)
