"""Judge a window's daily bars. A check makes at most one finding a stock, dated by its first fault."""

import datetime as dt
from collections.abc import Iterator

import numpy as np
import polars as pl

from sigmabench.markets.findings import Finding, Severity
from sigmabench.markets.stocks.daily import HAS_TRADED, PRICES, REPEATS
from sigmabench.markets.stocks.limits import PriceLimits
from sigmabench.markets.stocks.panel import Flags, Panel
from sigmabench.markets.stocks.settings import StockSeason

ALL_STOCKS = "all stocks"
# Volumes are rounded, and some count trades after the close, so amount over volume can miss the bar a little.
_MEAN_PRICE_MARGIN = 0.01
_FEW_DAYS = 3
# A day that loses this much at the open, in a market without limits, is more often a split than news.
_SPLIT_LIKE = 0.6
# In so many stock-days every real market has had dividends, and in so many sessions a delisting.
_SURE_OF_DIVIDENDS, _SURE_OF_DELISTINGS = 5_000, 120
_LONG_SILENCE = 20


def daily_findings(season: StockSeason, window: str, bars: pl.DataFrame, whole: Panel) -> list[Finding]:
    """`bars` are the window's, as `window_part` gives them. `whole` goes from train's start to its end."""
    days = season.owned(window)
    bars = bars.filter(pl.col("session") >= season.covered(window)[0])
    known = [symbol for symbol in bars["symbol"].unique() if season.rules.find_board(symbol)]
    on_a_board = pl.col("symbol").is_in(known)
    traded, start = bars.filter(on_a_board & HAS_TRADED), len(whole.sessions) - len(days)
    looked_back = min(start, _LONG_SILENCE)
    return [
        *_of_rows(bars.filter(~on_a_board), "unknown_symbols", "warning", "is on no board, and is left out"),
        *_calendar(days, traded),
        *_rows(season, bars.filter(on_a_board), traded),
        *_fields(season, days[0], traded),
        *_ex_rights_and_limits(season, whole.cut(start - looked_back), looked_back),
        *_universe(whole, start),
    ]


def _finding(check: str, severity: Severity, first: dt.date, symbol: str, days: int, message: str) -> Finding:
    return Finding(check, first, symbol, severity, message + (f" ({days:,} days)" if days > 1 else ""))


def _of_rows(
    rows: pl.DataFrame, check: str, severity: Severity, message: str, fewest: int = 1
) -> list[Finding]:
    found = rows.group_by("symbol").agg(first=pl.col("session").min(), days=pl.col("session").n_unique())
    return [
        _finding(check, severity, first, symbol, days, message)
        for symbol, first, days in found.filter(pl.col("days") >= fewest).sort("symbol").iter_rows()
    ]


def _of_cells(
    panel: Panel, start: int, wrong: Flags, check: str, severity: Severity, message: str
) -> list[Finding]:
    firsts, counts = start + wrong[start:].argmax(axis=0), wrong[start:].sum(axis=0)
    return [
        _finding(check, severity, panel.sessions[firsts[stock]], panel.symbols[stock], counts[stock], message)
        for stock in np.flatnonzero(counts)
    ]


def _calendar(days: tuple[dt.date, ...], traded: pl.DataFrame) -> Iterator[Finding]:
    counts = dict(traded["session"].value_counts().iter_rows())
    usual = 0
    for day in days:
        if not (count := counts.pop(day, 0)):
            message = "no stock traded. If the market was shut, add the day to calendar.holidays"
            yield Finding("missing_sessions", day, ALL_STOCKS, "error", message)
        elif count < usual / 2:
            yield Finding("missing_sessions", day, ALL_STOCKS, "error", f"{count:,} traded, after {usual:,}")
        usual = count or usual
    for day, count in sorted(counts.items()):
        yield Finding(
            "closed_days", day, ALL_STOCKS, "error", f"{count:,} traded on a day that is no session"
        )


def _rows(season: StockSeason, bars: pl.DataFrame, traded: pl.DataFrame) -> Iterator[Finding]:
    yield from _of_rows(bars.filter(REPEATS), "conflicting_rows", "error", "two rows differ about the day")
    high, low, ends = pl.col("high"), pl.col("low"), ("open", "close")
    impossible = (pl.min_horizontal(*PRICES, "preclose", "volume", "amount") < 0) | (
        HAS_TRADED & ((high < pl.max_horizontal(ends)) | (low > pl.min_horizontal(ends)))
    )
    message = "a number is below zero, or the open or close is outside low and high"
    yield from _of_rows(bars.filter(impossible), "impossible_bars", "error", message)

    ticks = pl.col(PRICES) / float(season.rules.tick or 1)
    off_grid = pl.any_horizontal((ticks - ticks.round()).abs() > 1e-3) & bool(season.rules.tick)
    message = (
        "prices are adjusted, or off the tick. Download them unadjusted, with a reference close or factor"
    )
    adjusted = _of_rows(traded.filter(pl.col("adjusted") | off_grid), "adjusted_prices", "error", message)
    yield from adjusted

    traded = traded.filter(~pl.col("symbol").is_in([finding.contract for finding in adjusted]))
    mean = pl.col("amount") / pl.col("volume")
    outside = (mean < low * (1 - _MEAN_PRICE_MARGIN)) | (mean > high * (1 + _MEAN_PRICE_MARGIN))
    far = (mean < low / 8) | (mean > high * 8)
    message = "amount over volume is many times off the price. Give the source's volume_unit or amount_unit"
    yield from _of_rows(traded.filter(far), "units", "error", message, _FEW_DAYS)
    message = "amount over volume is outside low and high, as when prices are adjusted and amounts are not"
    yield from _of_rows(traded.filter(outside & ~far), "adjusted_prices", "error", message, _FEW_DAYS)


def _fields(season: StockSeason, first: dt.date, traded: pl.DataFrame) -> Iterator[Finding]:
    costs = {
        "open": "no open, so they are traded at the close",
        "volume": "no volume, so no order is capped and no suspension is seen",
    }
    if any(limit.st_rate for board in season.rules.boards for limit in board.limits):
        costs["st"] = "no ST flag or limit prices, so the narrower limits are not applied"
    traded = traded.with_columns(st=pl.coalesce(pl.col("st").cast(pl.Float64), "limit_up"))
    for field, cost in costs.items():
        if stocks := traded.filter(pl.col(field).is_null())["symbol"].n_unique():
            yield Finding("missing_fields", first, ALL_STOCKS, "warning", f"{stocks:,} have rows with {cost}")
    untold = traded.group_by("symbol").agg(pl.col("preclose").is_null().all().alias("untold"))
    if stocks := int(untold["untold"].sum()):
        message = (
            f"{stocks:,} have neither a reference close nor a factor, so dividends would count as losses"
        )
        yield Finding("untraced_ex_rights", first, ALL_STOCKS, "error", message)


def _eve(values: np.ndarray, first: object) -> np.ndarray:
    """Each session's row holds the values of the session before."""
    return np.vstack([np.full((1, values.shape[1]), first), values[:-1]])


def _ex_rights_and_limits(season: StockSeason, panel: Panel, start: int) -> Iterator[Finding]:
    last_close = _eve(panel.close, np.nan)
    ex_rights = np.abs(panel.preclose / last_close - 1) > 1e-6
    if panel.traded[start:].sum() >= _SURE_OF_DIVIDENDS and not ex_rights[start:].any():
        message = "no reference close differs from the last close: prices are adjusted, or dividends left out"
        yield Finding("untraced_ex_rights", panel.sessions[start], ALL_STOCKS, "error", message)
    message = "the reference close is above the last close: a reverse split, a wrong factor or a missing row"
    yield from _of_cells(
        panel, start, panel.preclose > last_close * 1.01, "rising_reference", "warning", message
    )

    limits = PriceLimits(season.rules, panel.symbols)
    up, down = np.full((2, *panel.close.shape), np.nan)
    for row in range(start, len(panel.sessions)):
        day = panel.sessions[row]
        # Only a new listing has had so few sessions, or a stock that may have been new when train began.
        young = panel.listed[: row + 1][-_LONG_SILENCE:].sum(axis=0) <= limits.free_sessions(day)
        up[row], down[row] = limits.prices(day, panel.preclose[row], panel.st[row], young)
    # Where the vendor gives wider limits than the rules, the panel has those.
    broken = np.isnan(panel.limit_up) & ((panel.high > up * 1.000001) | (panel.low < down * 0.999999))
    resumed = _eve(panel.suspended, False)
    untraced = broken & ~resumed & ~ex_rights & (panel.open < down)
    message = "opens below its limit, and the reference close shows no bonus issue or split"
    yield from _of_cells(panel, start, untraced, "untraced_ex_rights", "error", message)
    message = "trades outside its limits. Check rules.boards, the ST flags and the prices"
    yield from _of_cells(panel, start, broken & ~resumed & ~untraced, "broken_limits", "error", message)
    message = "trades outside its limits after a suspension, as on a relisting. The day is taken to have none"
    yield from _of_cells(panel, start, broken & resumed, "broken_limits", "warning", message)
    halved = (panel.open < _SPLIT_LIKE * panel.preclose) & ~ex_rights & ~untraced & ~np.isnan(last_close)
    message = "opens far below the last close, as after a split that the reference close does not show"
    yield from _of_cells(panel, start, halved, "untraced_ex_rights", "warning", message)


def _universe(panel: Panel, start: int) -> Iterator[Finding]:
    was_listed = _eve(np.logical_or.accumulate(panel.listed), False)
    back = panel.listed & was_listed & ~_eve(panel.listed, False)
    message = "is back after it counted as delisted: rows are missing, or its code has been reused"
    yield from _of_cells(panel, start, back, "missing_rows", "warning", message)
    # A stock of a vendor that leaves suspended days out stays listed long after its last row.
    stays = panel.universe[-1] & panel.traded[-_LONG_SILENCE:].any(axis=0)
    ever = panel.universe.any(axis=0)
    if len(panel.sessions) >= _SURE_OF_DELISTINGS and ever.any() and stays[ever].all():
        message = "none has left the universe. If they were picked as today's survivors, returns are too high"
        yield Finding("survivors", panel.sessions[-1], ALL_STOCKS, "warning", message)
