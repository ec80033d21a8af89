"""A window's scored days, with all that judging needs of them. It is stored among the baselines."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from scoring.stocks.bet import Residuals, residual_returns
from scoring.stocks.exchange import TRADED, TradingDays, exchange_of
from scoring.stocks.ranks import Order
from scoring.stocks.series import Marks, equal_weight, lagged
from scoring.stocks.settings import RankingSettings
from sigmabench.keys import derive
from sigmabench.lazy import pl
from sigmabench.markets.stocks.panel import Flags
from sigmabench.markets.stocks.window import StockWindow
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Parts

_BY_DAY_AND_STOCK = ("asked", "ranked", "labels", "close_labels")
_QUOTED = ("preclose", "open", "close", "order_cap", "state")
_TAXES = ("buy_taxes", "sell_taxes")


@dataclass(frozen=True, eq=False)
class ScoredDays:
    """An array has a row for each scored session D. Its scores were given on its eve, the session P."""

    calendar: pl.DataFrame
    """`session` (D) and its close `ts`; `date` (P) and its close `time`; `market`, the market's return."""
    symbols: list[str]
    tie_order: Order
    """The stocks in the order in which equal scores rank. It comes from a hash of each symbol alone."""
    asked: Flags
    """P's universe. A table of answers has a row for each of these, by day and then symbol."""
    ranked: Flags
    """Those that are still in the universe on D."""
    labels: Floats
    """From D's open to the next, for ranked stocks that trade on both days."""
    close_labels: Floats
    """From P's close to D's, likewise."""
    residuals: Residuals
    """For the betting test."""
    exchange: TradingDays

    def __len__(self) -> int:
        return len(self.calendar)

    @property
    def traded(self) -> Flags:
        return self.ranked & (self.exchange.state & TRADED > 0)

    @cached_property
    def first_rows(self) -> NDArray[np.int64]:
        """Where each day starts in a table of answers, and where the last one ends."""
        return np.append(0, np.cumsum(self.asked.sum(axis=1)))

    def spread(self, answers: pl.Series) -> Floats:
        """A column of answers by day and stock, with NaN wherever no ranked stock has a value."""
        values = np.full(self.asked.shape, np.nan)
        values[self.asked] = answers.cast(pl.Float64).to_numpy()
        values[~self.ranked] = np.nan
        return values

    def answers(self, **columns: Floats) -> pl.DataFrame:
        """The reverse of `spread`, for several columns."""
        return pl.DataFrame({name: values[self.asked] for name, values in columns.items()}, nan_to_null=True)

    @classmethod
    def of(cls, data: StockWindow, settings: RankingSettings) -> Self:
        panel, season = data.daily, data.season
        # Train has no session before its first, which therefore cannot be scored.
        first = max(data.first, 1)
        marks = Marks.of(panel)
        asked = lagged(panel.universe, fill=False)
        ranked = asked & panel.universe
        traded = ranked & panel.traded
        by_close, by_open = marks.close_to_close(), marks.open_to_next_open()

        daily_returns = by_close[first:].copy()
        # The account starts at the first open, and so does the market.
        daily_returns[:1] = (marks.close / marks.open - 1)[first : first + 1]
        closes = [season.calendar.session(day).close for day in panel.sessions[first - 1 :]]
        calendar = pl.DataFrame(
            {
                "session": panel.sessions[first:],
                "ts": closes[1:],
                "date": panel.sessions[first - 1 : -1],
                "time": closes[:-1],
                "market": equal_weight(daily_returns, traded[first:]),
            },
            schema_overrides={"session": pl.Date, "ts": pl.Int64, "date": pl.Date, "time": pl.Int64},
        )
        # A price that is held at a limit has further to go, which nobody can trade on.
        free = ~((marks.open >= panel.limit_up) | (marks.open <= panel.limit_down))
        hashes = [derive(season.original_name.encode(), "ties", symbol) for symbol in panel.symbols]
        return cls(
            calendar=calendar,
            symbols=list(panel.symbols),
            tie_order=np.array(sorted(range(len(hashes)), key=hashes.__getitem__), np.int32),
            asked=asked[first:],
            ranked=ranked[first:],
            labels=np.where(traded & lagged(panel.traded, -1, False), by_open, np.nan)[first:],
            close_labels=np.where(traded & lagged(panel.traded, 1, False), by_close, np.nan)[first:],
            residuals=residual_returns(np.where(panel.listed, by_open, np.nan), traded & free),
            exchange=exchange_of(panel, marks, first, season.rules, settings),
        )

    def to_parts(self) -> dict[str, Any]:
        exchange = self.exchange._asdict()
        cells = {name: getattr(self, name) for name in _BY_DAY_AND_STOCK}
        cells |= {name: exchange[name] for name in _QUOTED}
        stocks = {"symbol": self.symbols, "tie_order": self.tie_order}
        return {
            "calendar": self.calendar,
            "stocks": pl.DataFrame(stocks | {"min_buy": exchange["min_buy"], "lot": exchange["lot"]}),
            "cells": pl.DataFrame({name: values.ravel() for name, values in cells.items()}),
            "taxes": pl.DataFrame({name: exchange[name].ravel() for name in _TAXES}),
            "market_opens": pl.DataFrame({"return": self.residuals.market}),
            "residuals": pl.DataFrame({"return": self.residuals.stocks.ravel()}),
        }

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        calendar, stocks = parts["calendar"], parts["stocks"]
        cells = {column.name: column.to_numpy().reshape(-1, len(stocks)) for column in parts["cells"]}
        return cls(
            calendar=calendar,
            symbols=stocks["symbol"].to_list(),
            tie_order=stocks["tie_order"].to_numpy(),
            residuals=Residuals(
                parts["market_opens"]["return"].to_numpy(),
                parts["residuals"]["return"].to_numpy().reshape(-1, len(stocks)),
            ),
            exchange=TradingDays(
                **{name: cells[name] for name in _QUOTED},
                **{name: stocks[name].to_numpy() for name in ("min_buy", "lot")},
                **{name: parts["taxes"][name].to_numpy().reshape(len(calendar), -1) for name in _TAXES},
            ),
            **{name: cells[name] for name in _BY_DAY_AND_STOCK},
        )
