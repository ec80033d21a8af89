"""Daily data as dense arrays, with a row for each session and a column for each stock."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sigmabench.lazy import pl
from sigmabench.markets.stocks.datasets import FIELDS

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Panel:
    """No value depends on a later session. Numbers are NaN where a stock is not listed, or none is known.

    `symbols` does: it names every stock that is listed on any of the sessions, in sorted order.
    """

    sessions: tuple[dt.date, ...]
    symbols: tuple[str, ...]
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    """Prices are as they were quoted. On a suspended day, all four are the reference close."""
    preclose: Floats
    """The last close, lowered on an ex-rights day, so that close / preclose gives the total return."""
    volume: Floats
    amount: Floats
    turnover: Floats
    """The volume as a fraction of the shares that can trade."""
    factor: Floats
    """Price × factor can be compared over time. It is 1 on a stock's first session in the season."""
    limit_up: Floats
    limit_down: Floats
    """NaN on a day without a limit."""
    listed: Flags
    """On the exchange, be it suspended."""
    traded: Flags
    st: Flags
    """Under special treatment."""
    universe: Flags
    """Listed, and a member of the season's universe: the stocks that are ranked."""

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: getattr(self, name) for name in ARRAYS}

    @cached_property
    def suspended(self) -> Flags:
        return self.listed & ~self.traded

    @cached_property
    def _symbols(self) -> pa.Array:
        return pa.array(self.symbols, pa.string())

    def cut(self, start: int, stop: int | None = None) -> Self:
        """Some of the sessions, with all of the stocks. Nothing is copied."""
        arrays: dict[str, Any] = {name: values[start:stop] for name, values in self.arrays.items()}
        return replace(self, sessions=self.sessions[start:stop], **arrays)

    def without_absent_stocks(self) -> Self:
        """Without the stocks that are listed on none of the sessions."""
        if len(kept := np.flatnonzero(self.listed.any(axis=0))) == len(self.symbols):
            return self
        arrays: dict[str, Any] = {name: values.take(kept, axis=1) for name, values in self.arrays.items()}
        return replace(self, symbols=tuple(self.symbols[stock] for stock in kept), **arrays)

    def rows(
        self, start: int, stop: int, fields: Sequence[str] = FIELDS["daily"], where: Flags | None = None
    ) -> pa.Table:
        """The dataset `daily` for some sessions, by session and then symbol.

        It has the rows of each day's universe, or those that `where` marks in an array shaped like `listed`.
        """
        chosen = (self.universe if where is None else where)[start:stop]
        days, stocks = np.nonzero(chosen)
        dates = np.array(self.sessions[start:stop], "datetime64[D]")
        columns = {"symbol": self._symbols.take(stocks), "session": pa.array(dates[days], pa.date32())}
        for name in fields:
            columns[name] = pa.array(getattr(self, name)[start:stop][chosen], from_pandas=True)
        return pa.table(columns)

    def to_parts(self) -> dict[str, Any]:
        """As the parts of an artifact."""
        return {
            "axes": {"sessions": [str(day) for day in self.sessions], "symbols": list(self.symbols)},
            "panel": pl.DataFrame({name: values.ravel() for name, values in self.arrays.items()}),
        }

    @classmethod
    def from_parts(cls, parts: Mapping[str, Any]) -> Self:
        axes, panel = parts["axes"], parts["panel"]
        sessions, symbols = tuple(map(dt.date.fromisoformat, axes["sessions"])), tuple(axes["symbols"])
        arrays = {name: panel[name].to_numpy().reshape(len(sessions), len(symbols)) for name in ARRAYS}
        return cls(sessions, symbols, **arrays)


ARRAYS = tuple(field.name for field in fields(Panel) if field.name not in ("sessions", "symbols"))
