"""A season made from real minute bars, and ticks that follow their prices and volumes."""

import datetime as dt
import glob
import tempfile
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.random import Generator

from sigmabench.errors import BadInput
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.readers.minute_bars import read_minute_bars
from sigmabench.markets.fx.series import BAR_PRICES, MINUTE_BARS
from sigmabench.markets.fx.settings import Contract, FxSeason
from sigmabench.markets.fx.simulate import kernels
from sigmabench.markets.fx.simulate.facts import DOLLAR_INDEX
from sigmabench.markets.fx.simulate.seasons import FEWEST_SESSIONS, changed, split, template_season
from sigmabench.markets.fx.simulate.tuning import SWEEP_CHANCE, depth_of
from sigmabench.markets.fx.tape import ContractTape, Int64, Quotes, Trades
from sigmabench.markets.fx.vendor import survey, trade_date
from sigmabench.season.sessions import MILLISECOND, MINUTE, SECOND

HIDDEN_SHARE = 0.2
TRADING_HOURS = 23
THIN = 0.5
"""A first or last session is left out with less than this share of the median volume."""
EARLY_CLOSE = 30 * MINUTE
BURST_STEP = 40 * MILLISECOND
LONGEST_CLOSURE = dt.timedelta(days=7)


def _read(season: FxSeason, path: Path, timezone: str | None, stamped: str | None) -> pl.DataFrame:
    if not path.exists():
        raise BadInput(f"{path}: no such file")
    readings, source = [], {"path": glob.escape(str(path.absolute())), "timezone": timezone or "UTC"}
    with tempfile.TemporaryDirectory() as cache:
        for stamp in [stamped] if stamped else ["start", "end"]:
            reading = changed(season, data={"minute_bars": [source | {"stamped": stamp}]})
            readings.append(read_minute_bars(reading, survey(reading, Path(), Path(cache))))
    # Read with the wrong stamp, the first or last bar of each day falls into the break and is lost.
    best, *others = sorted(readings, key=len, reverse=True)
    if best.is_empty():
        roots = ", ".join(contract.root for contract in season.scored)
        raise BadInput(f"{path}: no minute bars of a front contract of {roots}")
    # UTC is taken only where it puts the one hour without bars exactly on the daily break.
    starts = (pl.col("ts") - MINUTE).cast(pl.Datetime("ns", "UTC"))
    hour = starts.dt.convert_time_zone(season.calendar.timezone).dt.hour()
    hours = best.filter(pl.col("contract") != DOLLAR_INDEX).select(hour.n_unique()).item()
    if not timezone and 0 < hours < TRADING_HOURS:
        raise BadInput(f"{path}: its times do not fit the daily break as UTC; give --timezone")
    if others and len(others[0]) == len(best) and not others[0].equals(best):
        raise BadInput(f"{path}: cannot tell at which end of its minute a bar is stamped; give --stamped")
    for contract in season.contracts:
        off_grid = pl.any_horizontal(pl.col(BAR_PRICES) % contract.tick_units != 0)
        if len(best.filter(off_grid, contract=contract.name)):
            raise BadInput(
                f"{path}: has prices that are no multiple of {contract.root}'s tick, {contract.tick}"
            )
    return best.filter(pl.col("volume") > 0).with_columns(path=pl.lit(str(path)))


def _holidays(calendar: Calendar, bars: pl.DataFrame, days: Sequence[dt.date]) -> list[dict[str, Any]]:
    """Days on which the bars say that the market stayed shut or closed early."""
    known, ends = calendar.season.calendar, dict(bars.group_by("session").agg(pl.col("ts").max()).iter_rows())
    holidays = {each.date: each.model_dump() for each in known.holidays if days[0] <= each.date <= days[-1]}
    for session in calendar.between(days[0], days[-1]):
        day, end = session.date, ends.get(session.date, 0)
        close = dt.datetime.fromtimestamp(end // SECOND, ZoneInfo(known.timezone))
        if close.date() < day:
            holidays[day] = {"date": day, "trades_for": "nothing"}
        elif session.close - end >= EARLY_CLOSE:
            holidays[day] = {"date": day, "trades_for": "itself", "close": close.time()}
    return list(holidays.values())


def _refuse_strays(bars: pl.DataFrame, shared: pl.Series) -> None:
    """Bars of another period than the rest would be dropped, or turn the time between into holidays."""
    spans = bars.group_by("path", maintain_order=True).agg(first=pl.min("session"), last=pl.max("session"))
    for path, first, last in spans.iter_rows():
        if not shared.is_between(first, last).any():
            raise BadInput(
                f"{path}: its bars run from {first} to {last}, when some of the other contracts have none. "
                "Give files of one period"
            )
    days = bars.unique("session", keep="first", maintain_order=True).select("session", "path")
    for (before, earlier), (after, later) in pairwise(days.iter_rows()):
        if after - before > LONGEST_CLOSURE:
            raise BadInput(
                f"{earlier}: its bars stop on {before}, and the next are on {after}, in {later}. "
                "Give files of one period"
            )


def _liquid_days(bars: pl.DataFrame) -> list[dt.date]:
    """The sessions that all contracts share, less thin ones at either end, as before a roll."""
    volumes = bars.group_by("session").agg(pl.sum("volume"), contracts=pl.n_unique("contract"))
    volumes = volumes.filter(contracts=bars["contract"].n_unique())
    _refuse_strays(bars, volumes["session"])
    liquid = volumes.filter(pl.col("volume") >= THIN * pl.col("volume").median())["session"].sort()
    return [liquid[0], liquid[-1]]


def read_bars(
    paths: Sequence[Path], *, timezone: str | None, stamped: str | None, sessions: int | None
) -> tuple[FxSeason, pl.DataFrame]:
    """The season that the files can serve, and their bars, each with its `session`."""
    template = template_season()
    calendar = Calendar(template)
    bars = pl.concat([_read(template, path, timezone, stamped) for path in paths])
    bars = bars.unique(MINUTE_BARS.names(), keep="first").sort("ts", "contract")
    if len(clashes := bars.filter(pl.struct("contract", "ts").is_duplicated())):
        raise BadInput(f"{clashes['contract'][0]}: two of the files give different bars for the same minute")
    spanned = calendar.between(*(trade_date(calendar, bars["ts"][row] - MINUTE) for row in (0, -1)))
    rows = np.searchsorted([session.close for session in spanned], bars["ts"].to_numpy())
    bars = bars.with_columns(session=pl.Series([session.date for session in spanned]).gather(rows))
    first, last = _liquid_days(bars)
    bars = bars.drop("path")
    season = changed(
        template,
        contracts=[c.model_dump() for c in template.contracts if c.name in set(bars["contract"].unique())],
        calendar=template.calendar.model_dump() | {"holidays": _holidays(calendar, bars, [first, last])},
        tasks={task: settings for task, settings in template.tasks.items() if task != "H3"},
        simulation={"world": "bars", "rehearsal": True},
    )
    days = [session.date for session in Calendar(season).between(first, last)]
    if len(days) < (wanted := sessions or FEWEST_SESSIONS):
        raise BadInput(f"the minute bars share {len(days)} sessions, fewer than {wanted}")
    return changed(season, windows=split(days[-(sessions or len(days)) :], HIDDEN_SHARE, HIDDEN_SHARE)), bars


def _visits(rng: Generator, bars: pl.DataFrame, tick: int) -> tuple[Int64, Int64, Int64, Int64]:
    """The fewest trades that give each bar its prices and volume.

    For each: the bar's row, its place from 0 (the open) to 3 (the close), its price in ticks and its size.
    """
    start, high, low, close = (bars[name].to_numpy() // tick for name in BAR_PRICES)
    volume = bars["volume"].to_numpy()
    high_first = rng.random(len(bars)) < np.where(close < start, 0.75, np.where(close > start, 0.25, 0.5))
    prices = np.column_stack([start, np.where(high_first, high, low), np.where(high_first, low, high), close])
    needed = (prices != start[:, None]) & (prices != close[:, None])
    needed[:, 0] = True
    needed[:, 3] = (volume > 1) | (high > low)
    weights = needed * rng.gamma(2, size=prices.shape)
    spare = np.maximum(volume - needed.sum(axis=1), 0)
    sizes = needed + rng.multinomial(spare, weights / weights.sum(axis=1, keepdims=True))
    # The draw gives its rounding to the last column, whether or not that is needed.
    sizes[:, 0] += sizes[:, 3] * ~needed[:, 3]
    rows, places = np.nonzero(needed)
    return rows, places, prices[needed], sizes[needed]


def ticks_from_bars(
    rng: Generator, contracts: Sequence[Contract], bars: pl.DataFrame, idle_quotes: float
) -> dict[Contract, ContractTape]:
    """One session's ticks, for each contract that has bars.

    A fall is sure to follow a high, and one contract's move tells much of another's. So all the trades of
    a minute, in every contract, come in one burst that ends before an order can fill.
    """
    ends, minute_of = np.unique(bars["ts"].to_numpy(), return_inverse=True)
    bursts = ends - (rng.uniform(0.01, 0.99, len(ends)) * MINUTE).astype(np.int64)
    bars = bars.with_columns(burst=bursts[minute_of])
    return {
        contract: _play(rng, contract, own, idle_quotes)
        for contract in contracts
        if len(own := bars.filter(contract=contract.name))
    }


def _play(rng: Generator, contract: Contract, bars: pl.DataFrame, idle_quotes: float) -> ContractTape:
    """Sides follow the tick rule, and the spread is always one tick."""
    minutes, tick = bars["ts"].to_numpy() - MINUTE, contract.tick_units
    rows, places, prices, sizes = _visits(rng, bars, tick)
    times = bars["burst"].to_numpy()[rows] + places * BURST_STEP
    steps = np.sign(np.diff(prices, prepend=prices[:1] - 1))
    sides = steps[np.maximum.accumulate(np.where(steps != 0, np.arange(len(steps)), 0))]
    bids = prices - (sides > 0)
    leans = rng.integers(-kernels.LEAN_SCALE // 2, kernels.LEAN_SCALE // 2, len(rows))
    # Two events for each trade: the quote that it will meet, and the order.
    events = np.repeat([times, bids, bids + 1, sides * sizes, leans, rows], 2, axis=1)
    events[kernels.TIME, ::2] -= MILLISECOND
    events[kernels.SIZE, ::2] = 0
    idle_times, _ = kernels.arrivals(rng, minutes, idle_quotes * np.bincount(rows).astype(float))
    return ContractTape(
        Trades(*kernels.print_trades(rng, events, tick, SWEEP_CHANCE)),
        Quotes(*kernels.print_quotes(rng, events, minutes, idle_times, tick, depth_of(contract))),
    )
