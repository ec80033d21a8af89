"""Strategies for H1."""

from functools import partial

import numpy as np
from numba import njit
from numpy.random import Generator

from scoring.calibration.traders.habits import (
    DUST,
    GUARDED_T,
    first_time_ahead,
    per_contract,
    shared_coins,
    slow_flow,
    strategies,
)
from scoring.task import Case
from scoring.trading.closes import Closes, trailing_mean, trailing_sum
from scoring.trading.desk import Desk
from scoring.trading.engine import follow, settle
from sigmabench.market.calendar import HOUR
from sigmabench.market.window import Market
from sigmabench.stats.inputs import Floats


def _coin_flips(case: Case, market: Market, rng: Generator) -> Floats:
    return per_contract(
        market, lambda own: rng.spawn(1)[0].choice([-1, 1], len(own.call))[np.arange(len(own.call)) // 25]
    )


def _dollar_coin(case: Case, market: Market, rng: Generator) -> Floats:
    return shared_coins(market.calls["close_ts"].to_numpy(), 8, rng)


def _volatile_hours(case: Case, market: Market, rng: Generator) -> Floats:
    left = (market.calls["break_ts"] - market.calls["close_ts"]).to_numpy() / HOUR
    return shared_coins(market.calls["break_ts"].to_numpy(), 1, rng) * ((left > 4) & (left <= 10))


def _dust_bets(case: Case, market: Market, rng: Generator) -> Floats:
    real = (market.calls["contract"] == market.season.scored[0].name).to_numpy()
    weekly = shared_coins(market.calls["leg_end_ts"].to_numpy(), 1, rng)
    return np.where(real, weekly, DUST * _coin_flips(case, market, rng))


def _by_recent_move(case: Case, market: Market, rng: Generator, *, side: int) -> Floats:
    """Every 25 bars, a position that grows with the move of the last 100."""

    def position(closes: Closes) -> Floats:
        moves = np.diff(closes.level, prepend=0)
        scale = np.sqrt(100 * trailing_mean(moves**2, len(moves))) + 1e-12
        return np.clip(side * trailing_sum(moves, 100) / scale, -1, 1)[np.arange(len(moves)) // 25 * 25]

    return per_contract(market, position)


@njit(cache=True)
def _wait_for_profit(level: Floats, sides: Floats, growth: float) -> Floats:
    """Hold each bet for 20 bars and then until it is ahead. `growth` adds to a loser, per 10 bp lost."""
    held, entry = np.zeros(len(level)), 0
    for row in range(len(level)):
        gain = sides[entry] * (level[row] - level[entry])
        if row - entry > 20 and (gain > 2e-4 or row - entry > 300):
            entry = row + 1
        else:
            held[row] = sides[entry] * (min(1.0, 0.1 + growth * max(-gain, 0) / 1e-3) if growth else 1.0)
    return held


def _holds_losers(case: Case, market: Market, rng: Generator, *, growth: float) -> Floats:
    sides = shared_coins(market.calls["close_ts"].to_numpy(), 48, rng)
    return per_contract(market, lambda closes: _wait_for_profit(closes.level, sides[closes.call], growth))


def _stops_when_ahead(case: Case, market: Market, rng: Generator, *, early_size: float) -> Floats:
    """Dollar coin flips, stopped once they look good and have reached the second block."""
    desk, times = Desk(case), market.calls["close_ts"].to_numpy()
    closes = desk.sessions["close"].to_numpy()
    targets = shared_coins(times, 6, rng) * np.where(times < closes[len(closes) // 2], early_size, 1)
    gross = settle(desk.book, follow(desk.book, targets)).hourly[0]
    return targets * (times < first_time_ahead(desk, gross, 2 * len(closes) // 5, GUARDED_T))


def _follows_flow(case: Case, market: Market, rng: Generator) -> Floats:
    def position(closes: Closes) -> Floats:
        flow = slow_flow(closes)
        stretch = np.cumsum(np.diff(np.sign(flow), prepend=0) != 0)
        entered = np.maximum.accumulate(np.where(np.abs(flow) > 0.6, stretch, -1)) == stretch
        return np.sign(flow) * entered

    return per_contract(market, position)


H1 = strategies(
    "target",
    ("coin_flips", "A coin flip for each contract every 25 bars", _coin_flips),
    ("dollar_coin", "One coin-flip dollar bet in all contracts", _dollar_coin),
    ("volatile_hours", "A coin-flip dollar bet in the volatile hours only", _volatile_hours),
    ("dust", "One real bet a week, and dust to make up the count", _dust_bets),
    ("trend", "Follows the last 100 bars", partial(_by_recent_move, side=1)),
    ("fade", "Fades the last 100 bars", partial(_by_recent_move, side=-1)),
    ("holds_losers", "Keeps each bet until it is ahead", partial(_holds_losers, growth=0.0)),
    ("averages_down", "Adds to each bet until it is ahead", partial(_holds_losers, growth=0.25)),
    ("stops_when_ahead", "Flips dollar coins until it would pass", partial(_stops_when_ahead, early_size=1)),
    ("second_chance", "The same, small at first and then large", partial(_stops_when_ahead, early_size=0.1)),
    ("follows_flow", "Holds the side of slow order flow once it is strong", _follows_flow),
)
