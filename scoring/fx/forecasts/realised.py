"""Realised variance on minute grids, measured from quotes in one pass over a window."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoring.fx.forecasts.rows import rows_by_contract, stretches
from sigmabench.compiled import kernel
from sigmabench.markets.fx.settings import PRICE_SCALE
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow
from sigmabench.remembered import remembered
from sigmabench.season.sessions import MINUTE
from sigmabench.stats.inputs import Floats


@dataclass(frozen=True)
class TradingClock:
    """A window's trading minutes laid end to end, with the breaks cut out."""

    opens: Int64
    starts: Int64
    """The minutes that precede each segment, and then the total."""

    @classmethod
    def of(cls, market: FxWindow) -> "TradingClock":
        opens, closes = np.array([part[:2] for s in market.sessions for part in s.segments]).T
        return cls(opens, np.concatenate([[0], np.cumsum(-((opens - closes) // MINUTE))]))

    def at(self, times: Int64) -> Floats:
        """The trading minutes gone by at each time."""
        segment = np.searchsorted(self.opens, times, side="right") - 1
        return np.add(self.starts[segment], (times - self.opens[segment]) / MINUTE)

    @cached_property
    def minute_of_day(self) -> Int64:
        """Each minute's distance from its open, which keeps to the exchange's wall clock."""
        return np.arange(self.starts[-1]) - np.repeat(self.starts[:-1], np.diff(self.starts))

    def by_day(self, values: Floats) -> Floats:
        """A value for each minute as segments × minutes of the day, with NaN after an early close."""
        lengths = np.diff(self.starts)
        table = np.full((len(lengths), lengths.max()), np.nan)
        table[np.arange(lengths.max()) < lengths[:, None]] = values
        return table

    def repeated(self, profile: list[float]) -> Floats:
        """A daily profile's value at each minute, and for one day more, as forecasts look past the end."""
        day = np.array(profile)
        return np.concatenate([day.take(self.minute_of_day, mode="clip"), day])


@dataclass(frozen=True)
class Realised:
    clock: TradingClock
    rows: dict[str, Int64]
    squares: dict[str, Floats]
    """The squared return of each minute of the clock. NaN until a segment has its first quote."""
    now: Floats
    """Each call's time on the clock."""
    past: Floats
    """The variance of the trading minutes before each call."""
    future: Floats
    """The variance of the minutes after each call. NaN unless they end before the next break."""


@kernel(error_model="numpy")
def _measure(
    ts: Int64, bid: Int64, ask: Int64, start: int, closes: Int64, mids: Floats, minutes: int, squares: Floats
) -> tuple[Floats, Floats]:
    """Fill `squares` for one segment, and sum squared returns before and after each close."""
    # Only changes of the mid matter. Entry 0 carries the first mid back to the open.
    times, levels = np.empty(len(ts) + 2, np.int64), np.empty(len(ts) + 1)
    count, last = 1, 0
    for row in range(len(ts)):
        if bid[row] + ask[row] != last:
            last = bid[row] + ask[row]
            times[count], levels[count] = ts[row] - start, np.log(last / (2 * PRICE_SCALE))
            count += 1
    times[count] = 2**62
    levels[0] = levels[1] if count > 1 else 0.0

    prevailing = np.empty(len(squares) + 1, np.int64)
    at = 0
    for minute in range(len(prevailing)):
        while times[at + 1] <= minute * MINUTE:
            at += 1
        prevailing[minute] = at
        if minute and at:
            squares[minute - 1] = (levels[at] - levels[prevailing[minute - 1]]) ** 2

    past, future = np.zeros(len(closes)), np.zeros(len(closes))
    for call in range(len(closes)):
        whole, part = divmod(closes[call] - start, MINUTE)
        before = levels[0]
        for minute in range(max(whole - minutes, 0), min(whole + minutes + 1, len(squares))):
            at = prevailing[minute]
            while times[at + 1] <= minute * MINUTE + part:
                at += 1
            # Until the segment's first quote, the close's mid is the one from before the break.
            level = levels[at] if at or minute < whole else np.log(mids[call])
            if minute > whole:
                future[call] += (level - before) ** 2
            elif at and minute > whole - minutes:
                past[call] += (level - before) ** 2
            before = level
    return past, future


@remembered
def realised(market: FxWindow, minutes: int) -> Realised:
    calls, clock, own = market.calls, TradingClock.of(market), rows_by_contract(market)
    closes, mids = calls["close_ts"].to_numpy(), calls["mid"].to_numpy().copy()
    squares = {name: np.full(clock.starts[-1], np.nan) for name in own}
    past, future = np.zeros((2, len(calls)))
    spans = dict(zip(clock.opens.tolist(), map(slice, clock.starts, clock.starts[1:]), strict=True))
    for segment, name, quotes, rows in stretches(market):
        past[rows], future[rows] = _measure(
            *quotes[:3], segment.open, closes[rows], mids[rows], minutes, squares[name][spans[segment.open]]
        )
    future[closes + minutes * MINUTE >= calls["break_ts"].to_numpy()] = np.nan

    # Soon after an open, the last minutes before the break make up the rest of the past.
    now = clock.at(closes)
    opened = clock.starts[np.searchsorted(clock.opens, closes, side="right") - 1]
    first = np.clip(now.astype(np.int64) + 1 - minutes, 0, opened)
    for name, rows in own.items():
        for row in rows[first[rows] < opened[rows]].tolist():
            earlier = squares[name][first[row] : opened[row]]
            past[row] += earlier[earlier > 0].sum()
    return Realised(clock, own, squares, now, past, future)
