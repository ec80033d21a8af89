"""What the strategies of several tasks share."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from scoring.calibration.strategy import Strategy
from scoring.task import Case
from scoring.trading.closes import Closes, closes_by_contract, fading_mean, trailing_mean
from scoring.trading.desk import Desk
from scoring.trading.signal import Events
from sigmabench.market.calendar import HOUR
from sigmabench.market.tape import Int64
from sigmabench.market.window import Market
from sigmabench.stats.inputs import Floats

FLOW_SPAN_BARS = 100
DUST = 1e-6
# Just past the t statistics that give p = 1/10 and 1/30.
PASSING_T, GUARDED_T = 1.45, 2.05


def per_contract(market: Market, series: Callable[[Closes], NDArray]) -> Floats:
    """A series of each contract's closes, laid out by call."""
    values = np.zeros(len(market.calls))
    for closes in closes_by_contract(market.calls, market.season):
        if len(closes.call):
            values[closes.call] = series(closes)
    return values


def slow_flow(closes: Closes) -> Floats:
    """The slow average of signed volume, in standard deviations of its own past."""
    flow = fading_mean(closes.flow, FLOW_SPAN_BARS)
    return flow / np.sqrt(trailing_mean(flow**2, len(flow)) + 1e-12)


def shared_coins(times: Int64, hours: int, rng: Generator) -> Floats:
    """One toss for each stretch of the clock."""
    stretch = times // (hours * HOUR)
    stretch -= stretch[:1].sum()
    return rng.choice([-1.0, 1.0], stretch.max(initial=0) + 1)[stretch]


def first_time_ahead(desk: Desk, hourly: Floats, earliest: int, passing_t: float) -> int:
    """The first session's end at which the session test would pass, were all later sessions to bring 0."""
    totals = desk.by_session(hourly)
    sums, count = np.cumsum(totals), len(totals)
    ahead = sums > passing_t * np.sqrt(np.maximum(np.cumsum(totals**2) - sums**2 / count, 0))
    ahead[:earliest], ahead[-1] = False, True
    return int(desk.sessions["close"][int(ahead.argmax())])


def event_times(case: Case, market: Market) -> Int64:
    return market.calls["close_ts"].to_numpy()[Events.read(case.baselines).call]


def strategies(column: str, *rows: tuple[str, str, Callable]) -> list[Strategy]:
    """The last row is the skilled one."""

    def play(case: Case, market: Market, rng: Generator, answer: Callable) -> tuple[Case, pl.DataFrame]:
        answers = pl.DataFrame({column: np.atleast_1d(answer(case, market, rng))})
        return case, answers.with_columns(sharpe=0.0) if column == "strategy" else answers

    return [
        Strategy(name, text, partial(play, answer=answer), name == rows[-1][0]) for name, text, answer in rows
    ]
