"""The published signal of M1 and M2: a symmetric CUSUM filter on log mids at bar closes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from scoring.fx import horizon
from scoring.fx.trading.book import FORCED, Book, book_parts
from scoring.fx.trading.closes import market_closes
from scoring.fx.trading.steps import trading_parts
from sigmabench.compiled import kernel
from sigmabench.errors import BadInput
from sigmabench.lazy import pl
from sigmabench.markets.fx.asking import BAR_COLUMNS, bar_fields
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, Parts, Settings

_BISECTIONS = 40


class SignalSettings(Settings):
    events_per_session: PositiveFloat = 4
    barrier_bars: PositiveInt = 20
    """A contract's b is the train standard deviation of its log mid returns over this many bars."""
    max_bars: PositiveInt


class Events(NamedTuple):
    """The signal's events in the order in which they are called. An event's id is its row."""

    call: Int64
    slot: Int64
    contract: Int64
    side: Int64

    @classmethod
    def read(cls, parts: Parts) -> Events:
        return cls(*(parts["events"][name].to_numpy() for name in cls._fields))

    def barriers(self, by_contract: Mapping[str, float]) -> Floats:
        """Each event's b."""
        return np.array(list(by_contract.values()))[self.contract]


@kernel()
def cusum(levels: Floats, threshold: float) -> Int64:
    """At each close: +1 or -1 where a running sum breaks the threshold and starts again, else 0."""
    sides = np.zeros(len(levels), np.int64)
    up = down = 0.0
    for row in range(1, len(levels)):
        move = levels[row] - levels[row - 1]
        up, down = max(0.0, up + move), min(0.0, down + move)
        if up > threshold:
            sides[row], up = 1, 0.0
        elif down < -threshold:
            sides[row], down = -1, 0.0
    return sides


def signal_facts(train: FxWindow, settings: SignalSettings) -> Parts:
    return {
        "cusum_thresholds": _solve_cusum(train, settings.events_per_session),
        "barriers": horizon.barriers(train, settings.barrier_bars),
        "max_bars": settings.max_bars,
    }


def _solve_cusum(train: FxWindow, events_per_session: float) -> dict[str, float]:
    """Each contract's threshold, for the wanted number of events in an average session with bars."""
    season, sessions = train.season, train.calls["session"].to_numpy()
    thresholds = {}
    for name, closes in zip(season.scored_names, market_closes(train), strict=True):
        wanted = events_per_session * len(np.unique(sessions[closes.call]))
        if not wanted or np.count_nonzero(cusum(closes.level, 0.0)) < wanted:
            raise BadInput(
                f"{name}: the mid moves at too few of train's closes for {events_per_session:g} "
                "signal events a session; lower the task's events_per_session or raise bars.per_session"
            )
        low, high = 0.0, float(np.ptp(closes.level))
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            enough = np.count_nonzero(cusum(closes.level, middle)) >= wanted
            low, high = (middle, high) if enough else (low, middle)
        # Bisection ends on one of train's own moves. Four digits step off it, so that no tie is left.
        thresholds[name] = float(f"{low:.4g}")
    return thresholds


def find_events(market: FxWindow, facts: Parts) -> tuple[Book, Events, Floats]:
    """The window's book, the events at closes where trading is allowed, filled or not, and their `paths`."""
    season, thresholds = market.season, facts["cusum_thresholds"]
    sides, levels = np.zeros(len(market.calls), np.int64), np.zeros(len(market.calls))
    for name, closes in zip(season.scored_names, market_closes(market), strict=True):
        sides[closes.call], levels[closes.call] = cusum(closes.level, thresholds[name]), closes.level
    book = Book.read(book_parts(market), season)
    slots = np.flatnonzero(book.call != FORCED)
    slots = slots[sides[book.call[slots]] != 0]
    slots = slots[np.argsort(book.call[slots])]
    events = Events(book.call[slots], slots, book.contract[slots], sides[book.call[slots]])
    return book, events, paths(book, events, levels, facts)


def paths(book: Book, events: Events, levels: Floats, facts: Parts) -> Floats:
    """Events × closes 1 to `max_bars`: the move in the event's favour, in b. NaN once forced closed."""
    slots = events.slot[:, None] + np.arange(1, facts["max_bars"] + 1)
    end = book.end[events.slot, None]
    moves = levels[book.call[np.minimum(slots, end - 1)]] - levels[events.call, None]
    scale = events.side / events.barriers(facts["barriers"])
    return np.where(slots < end, moves * scale[:, None], np.nan)


def bars_until(moves: Floats, take_profit: float, stop: float) -> Int64:
    """The first close at or beyond either level, or else the last."""
    reached = (moves >= take_profit) | (moves <= -stop)
    reached[:, -1] = True
    return reached.argmax(axis=1) + 1


def signal_parts(market: FxWindow, fitted: Parts, events: Events, **columns: Any) -> Parts:
    """The baselines of M1 and M2. `columns` have a value for each event."""
    table = pl.DataFrame(events._asdict() | columns)
    return trading_parts(market, fitted) | {"calls": market.calls.select(BAR_COLUMNS), "events": table}


def event_fields(case: Case) -> pl.DataFrame:
    """What a strategy is told of each event. Every event is scored."""
    events = case.baselines["events"]
    bars = bar_fields(case.season, case.baselines["calls"])[events["call"]]
    return bars.with_columns(id=np.arange(len(events)), side=events["side"], scored=True)
