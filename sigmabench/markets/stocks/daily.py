"""Turn vendors' daily bars into a panel. It goes a session at a time, so no value uses a later one."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from sigmabench.markets.stocks.limits import PriceLimits, moved
from sigmabench.markets.stocks.panel import Flags, Floats, Panel
from sigmabench.markets.stocks.rules import Rules
from sigmabench.markets.stocks.settings import StockSeason

PRICES = ("open", "high", "low", "close")
NUMBERS = (*PRICES, "preclose", "volume", "amount", "turnover", "limit_up", "limit_down")
BARS = pl.Schema(
    {"symbol": pl.String, "session": pl.Date}
    | dict.fromkeys(NUMBERS, pl.Float64)
    | {"factor": pl.Float64, "suspended": pl.Boolean, "st": pl.Boolean, "adjusted": pl.Boolean}
)
"""What a vendor says of a stock's day, in our units, and null where it says nothing.

`factor` is the vendor's own, on any base. `adjusted` is its word that the prices are not as quoted.
"""
SPELLS = pl.Schema({"symbol": pl.String, "first": pl.Date, "last": pl.Date})
"""Stretches of days, both ends included. An end that is null is open."""

HAS_TRADED = (pl.col("close") > 0) & pl.col("volume").ne_missing(0) & pl.col("suspended").ne_missing(True)
"""Of a row of `BARS`."""

REPEATS = (pl.col("symbol") == pl.col("symbol").shift()) & (pl.col("session") == pl.col("session").shift())
"""Of a row of `BARS` that are sorted by symbol and session: it speaks of the same day as the one above."""

_FLAGS = ("listed", "traded", "st")
# Few enough for their cells to stay in the processor's cache.
_ROWS_AT_ONCE = 2**16
# Vendors round factors, so a smaller change is noise and no dividend.
_SMALLEST_ADJUSTMENT = 1e-4
_ROUNDING = 1e-6


def without_factors(rules: Rules, bars: pl.DataFrame) -> pl.DataFrame:
    """With reference closes in place of the vendor's factors, whose base may follow from later dividends."""
    if not bars["factor"].count():
        return bars
    bars = bars.sort("symbol", "session")
    # A day without trades sets no price, and a row that two files repeat does not follow itself.
    earlier = pl.when(HAS_TRADED).then(pl.col("close", "factor")).forward_fill().shift().over("symbol")
    last = bars.select("symbol", "session", earlier).select(
        pl.col("close", "factor").first().over("symbol", "session")
    )
    change = (last["factor"] / bars["factor"]).fill_null(1)
    lowered = pl.Series(moved(rules, (last["close"] * change).to_numpy(), 0), nan_to_null=True)
    implied = pl.when((change - 1).abs() > _SMALLEST_ADJUSTMENT).then(lowered).otherwise(last["close"])
    implied = pl.when(pl.col("factor").is_not_null()).then(pl.coalesce(implied, "open", "close"))
    return bars.with_columns(preclose=pl.coalesce("preclose", implied), factor=pl.lit(None, pl.Float64))


def build_panel(
    season: StockSeason,
    sessions: Sequence[dt.date],
    bars: pl.DataFrame,
    members: pl.DataFrame | None = None,
    listings: pl.DataFrame | None = None,
) -> Panel:
    """A row before the first session marks a stock as no new listing. Stocks on no board are left out."""
    on_a_board = [symbol for symbol in bars["symbol"].unique() if season.rules.find_board(symbol)]
    bars = without_factors(season.rules, bars.filter(pl.col("symbol").is_in(on_a_board)))
    older = bars.filter(pl.col("session") < sessions[0])["symbol"].unique()
    bars = bars.filter(pl.col("session").is_in(list(sessions)))
    symbols = bars["symbol"].unique().sort()
    said = _dense(bars, sessions, symbols)
    delisted = _delisted(listings, sessions, symbols)
    # A session's results take the place of what was said of it.
    arrays: dict[str, Any] = {name: said[name] for name in NUMBERS}
    arrays["factor"] = np.empty(delisted.shape)
    arrays |= {name: np.empty(delisted.shape, bool) for name in _FLAGS}
    market = _Market(season, symbols.to_list(), seen=symbols.is_in(older.implode()).to_numpy())
    for row, day in enumerate(sessions):
        today = {name: values[row] for name, values in said.items()}
        for name, values in market.advance(day, today, delisted[row], opening=row == 0).items():
            arrays[name][row] = values
    arrays["universe"] = arrays["listed"] & (True if members is None else _within(members, sessions, symbols))
    return Panel(tuple(sessions), tuple(symbols), **arrays).without_absent_stocks()


def _dense(bars: pl.DataFrame, sessions: Sequence[dt.date], symbols: pl.Series) -> dict[str, Floats]:
    """Flags become 1 and 0. `present` is 1 where there is a row."""
    days, stock, shape = np.array(sessions, "datetime64[D]"), pl.Enum(symbols), (len(sessions), len(symbols))
    dense: dict[str, Any] = {name: np.full(shape, np.nan) for name in NUMBERS}
    dense |= {name: np.full(shape, np.nan, np.float32) for name in ("suspended", "st", "present")}
    for rows in bars.with_columns(present=True).iter_slices(_ROWS_AT_ONCE):
        cells = days.searchsorted(rows["session"].to_numpy()) * len(symbols)
        cells += rows["symbol"].cast(stock).to_physical().to_numpy()
        for name, values in dense.items():
            values.ravel()[cells] = rows[name].cast(pl.Float64).to_numpy()
    return dense


def _within(spells: pl.DataFrame, sessions: Sequence[dt.date], symbols: pl.Series) -> Flags:
    days = np.array(sessions, "datetime64[D]")
    columns = {symbol: column for column, symbol in enumerate(symbols)}
    within = np.zeros((len(days), len(columns)), bool)
    for symbol, first, last in spells.select(SPELLS.names()).iter_rows():
        if symbol in columns:
            start = days.searchsorted(np.datetime64(first or sessions[0]))
            stop = days.searchsorted(np.datetime64(last or sessions[-1]), "right")
            within[start:stop, columns[symbol]] = True
    return within


def _delisted(listings: pl.DataFrame | None, sessions: Sequence[dt.date], symbols: pl.Series) -> Flags:
    """Where the listings know a stock, and say that it is off the exchange."""
    if listings is None:
        return np.zeros((len(sessions), len(symbols)), bool)
    known: Flags = symbols.is_in(listings["symbol"].implode()).to_numpy()
    return known & ~_within(listings, sessions, symbols)


def _or(values: Floats, otherwise: Floats | float) -> Floats:
    return np.where(np.isnan(values), otherwise, values)


class _Market:
    """What is known of each stock after the last session."""

    def __init__(self, season: StockSeason, symbols: list[str], seen: Flags) -> None:
        self.season = season
        self.limits = PriceLimits(season.rules, symbols)
        self.seen = seen
        self.close = np.full(len(symbols), np.nan)
        self.factor = np.ones(len(symbols))
        self.listed = np.zeros(len(symbols), bool)
        self.st = np.zeros(len(symbols), bool)
        self.has_suspended_rows = np.zeros(len(symbols), bool)
        self.silent_sessions = np.zeros(len(symbols), np.int64)
        self.free_sessions = np.zeros(len(symbols), np.int64)

    def advance(
        self, day: dt.date, said: dict[str, Floats], delisted: Flags, opening: bool
    ) -> dict[str, Any]:
        present = said["present"] == 1
        traded = present & (said["close"] > 0) & (said["suspended"] != 1) & (said["volume"] != 0)
        preclose = _or(said["preclose"], self.close)
        close = np.where(traded, said["close"], _or(preclose, said["close"]))
        listed = self._listed(said, present, delisted) & (close > 0)
        self.st = np.where(np.isnan(said["st"]), self.st, said["st"] == 1)
        if not opening:
            self.free_sessions = np.where(
                listed & ~self.seen, self.limits.free_sessions(day), self.free_sessions
            )

        open_ = np.where(traded, _or(said["open"], close), close)
        high = np.where(traded, _or(said["high"], np.maximum(open_, close)), close)
        low = np.where(traded, _or(said["low"], np.minimum(open_, close)), close)
        up, down = self.limits.prices(day, preclose, self.st, free=self.free_sessions > 0)
        up, down = _or(said["limit_up"], up), _or(said["limit_down"], down)
        # The exchange lifts the limit for a relisting, and says so beforehand. Vendors leave that out.
        lifted = (high > up * (1 + _ROUNDING)) | (low < down * (1 - _ROUNDING))
        preclose = _or(preclose, open_)
        self.factor = np.where(listed, self.factor * _or(self.close / preclose, 1), self.factor)

        self.close = np.where(listed, close, self.close)
        self.listed, self.seen = listed, self.seen | listed
        self.free_sessions = self.free_sessions - listed
        numbers = {
            "open": open_,
            "high": high,
            "low": low,
            "close": close,
            "preclose": preclose,
            "volume": np.where(traded, said["volume"], 0),
            "amount": np.where(traded, _or(said["amount"], said["volume"] * close), 0),
            "turnover": np.where(traded, said["turnover"], 0),
            "factor": self.factor,
            "limit_up": np.where(lifted, np.nan, up),
            "limit_down": np.where(lifted, np.nan, down),
        }
        flags = {"listed": listed, "traded": traded, "st": self.st & listed}
        return {name: np.where(listed, values, np.nan) for name, values in numbers.items()} | flags

    def _listed(self, said: dict[str, Floats], present: Flags, delisted: Flags) -> Flags:
        """A stock without a row has left if its vendor has rows for suspended days, or else may return."""
        self.has_suspended_rows = np.where(present, ~np.isnan(said["suspended"]), self.has_suspended_rows)
        self.silent_sessions = np.where(present, 0, self.silent_sessions + 1)
        waiting = ~self.has_suspended_rows & (self.silent_sessions <= self.season.universe.longest_silence)
        return present | (self.listed & waiting & ~delisted)
