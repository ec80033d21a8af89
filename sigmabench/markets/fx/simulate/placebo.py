"""A placebo of a real tape: everything is kept but the direction of each price change.

Changes are multiplied by one random sign for each cell of time, shared by all contracts. A cell is as
long as the latency, so a fill always lies in a later cell than its decision and expects no gross profit.
"""

import datetime as dt
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sigmabench.errors import BadInput
from sigmabench.keys import derive, generator
from sigmabench.markets.fx.bars import solve_thresholds
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.simulate.seasons import changed
from sigmabench.markets.fx.tape import ContractTape, Int64, SessionTape
from sigmabench.markets.fx.window import FxWindow
from sigmabench.season.sessions import MILLISECOND, Session


class Level(NamedTuple):
    """Where a contract's last quote left it. Plain integers, so that it can be stored as JSON."""

    expiry: int
    real_sum: int
    """The real bid plus the real ask."""
    shift: int
    """The placebo's prices less the real ones."""


def _shifted(ticks: ContractTape, flipped: NDArray[np.bool_], before: Level) -> tuple[ContractTape, Int64]:
    trades, quotes = ticks
    # Reversing a change of the mid moves it back by twice that change, which is the change of bid + ask.
    undone = np.diff(quotes.bid + quotes.ask, prepend=before.real_sum) * flipped
    shifts = before.shift - np.r_[0, undone.cumsum()]
    met = np.searchsorted(quotes.ts, trades.ts, side="left")
    trades = trades._replace(price=trades.price + shifts[met])
    quotes = quotes._replace(bid=quotes.bid + shifts[1:], ask=quotes.ask + shifts[1:])
    return ContractTape(trades, quotes), shifts


def placebo_session(
    season: FxSeason, session: Session, tape: SessionTape, key: bytes, levels: Mapping[str, Iterable[int]]
) -> tuple[SessionTape, dict[str, Level]]:
    """One session's placebo, and the levels to hand to the next. The first session takes `{}`.

    Levels must carry over: a session that began at the real price would undo the last one's moves.
    """
    cell, calendar = season.costs.latency_ms * MILLISECOND, Calendar(season)
    cells = (session.close - session.open) // cell + 1
    flips = generator(key, "placebo", session.date).integers(2, size=cells, dtype=bool)
    placebo, after = {}, {name: Level(*level) for name, level in levels.items()}
    for contract in season.contracts:
        ticks, name = tape[contract.name], contract.name
        year, month = calendar.front(contract, session.date)
        level, quotes = after.get(name, Level(0, 0, 0)), ticks.quotes
        if len(quotes.ts) and (name not in after or level.expiry != year * 100 + month):
            # The step from one delivery month to the next is no return, and is kept.
            level = Level(year * 100 + month, int(quotes.bid[0] + quotes.ask[0]), level.shift)
        placebo[name], shifts = _shifted(ticks, flips[(quotes.ts - session.open) // cell], level)
        if min(placebo[name].quotes.bid.min(initial=1), placebo[name].trades.price.min(initial=1)) <= 0:
            raise BadInput(f"{name}: the placebo's price reaches zero; make the placebo with another secret")
        if len(quotes.ts):
            after[name] = Level(level.expiry, int(quotes.bid[-1] + quotes.ask[-1]), int(shifts[-1]))
    return placebo, after


def placebo_sessions(
    season: FxSeason, tape: Callable[[dt.date], SessionTape], key: bytes
) -> Iterator[tuple[Session, SessionTape]]:
    """Every session on a season's tape, in order of time."""
    calendar = Calendar(season)
    levels: dict[str, Level] = {}
    for day in calendar.owners:
        session = calendar.session(day)
        placebo, levels = placebo_session(season, session, tape(day), key, levels)
        yield session, placebo


def placebo_daily(daily: pl.DataFrame, key: bytes) -> pl.DataFrame:
    """Daily values, from the first on, with each day's excess returns under one random sign.

    Forwards keep their premium, and spot gives it back. Options and rates are left as they are.
    """
    days = daily["date"].unique()
    flipped = pl.Series([derive(key, "placebo", day)[0] % 2 for day in days], dtype=pl.Int64)
    signs = pl.DataFrame({"date": days, "flipped": flipped})
    spot, forward = (
        daily.filter(series=name).select("currency", "date", pl.col("value").log().alias(name)).sort("date")
        for name in ("spot", "forward")
    )
    premium = (pl.col("spot") - pl.col("forward")).forward_fill().shift().fill_null(0)
    excess = pl.col("spot").diff() + premium * pl.col("date").diff().dt.total_days() * 12 / 365
    # The simple return e becomes −e, which is what a position earns.
    reversal = (2 - excess.exp()).log() - excess
    joined = spot.join(forward, on=["currency", "date"], how="left", maintain_order="left")
    shift = (pl.col("flipped") * reversal).fill_null(0).cum_sum().over("currency")
    shifts = joined.join(signs, on="date", maintain_order="left").select("currency", "date", shift=shift)
    is_price = pl.col("series").is_in(["spot", "forward"])
    factor = pl.when(is_price).then(pl.col("shift").fill_null(0).exp()).otherwise(1)
    by_date = daily.with_row_index().sort("date")
    shifted = by_date.join_asof(shifts, on="date", by="currency", check_sortedness=False)
    return shifted.with_columns(pl.col("value") * factor).sort("index").select(daily.columns)


def placebo_markets(markets: Mapping[str, FxWindow], key: bytes) -> dict[str, FxWindow]:
    """The placebo of a season that fits in memory, with thresholds of its own."""
    train = markets["train"]
    season, owners = changed(train.season, simulation={"world": "placebo"}), train.calendar.owners
    sessions = placebo_sessions(season, lambda day: markets[owners[day]].tape(day), key)
    tape = {session.date: ticks for session, ticks in sessions}.__getitem__
    thresholds = solve_thresholds(season, tape)

    def placebo_of(real: FxWindow) -> FxWindow:
        placebo = FxWindow.from_tape(season, real.window, tape, thresholds)
        return replace(placebo, daily=cache(lambda: placebo_daily(real.daily(), key)), key=real.key)

    return {window: placebo_of(real) for window, real in markets.items()}
