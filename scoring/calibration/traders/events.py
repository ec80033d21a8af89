"""Strategies for M1 and M2."""

from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from scoring.calibration.traders.habits import (
    DUST,
    PASSING_T,
    event_times,
    first_time_ahead,
    per_contract,
    shared_coins,
    slow_flow,
    strategies,
)
from scoring.task import Case
from scoring.trading.book import Book
from scoring.trading.desk import Desk
from scoring.trading.engine import exit_slots, settle, tickets
from scoring.trading.signal import Events, bars_until, paths
from sigmabench.market.calendar import HOUR
from sigmabench.market.tape import Int64
from sigmabench.market.window import Market
from sigmabench.stats.inputs import Floats


def _random_half(case: Case, market: Market, rng: Generator) -> Floats:
    return rng.integers(0, 2, len(case.baselines["events"])).astype(float)


def _simultaneous(case: Case, market: Market, rng: Generator) -> Floats:
    return 1.0 * (shared_coins(event_times(case, market), 6, rng) == Events.read(case.baselines).side)


def _dust_sizes(case: Case, market: Market, rng: Generator) -> Floats:
    return np.where(rng.random(len(case.baselines["events"])) < 0.01, 1, DUST)


def _longs_only(case: Case, market: Market, rng: Generator) -> Floats:
    return (Events.read(case.baselines).side > 0).astype(float)


def _known_profit(case: Case, market: Market, hours: float) -> Floats:
    """At each event, the full-size profit of the tickets that left in the hours before it, in tickets' sd."""
    book, events = Book.read(case.baselines, case.season), case.baselines["events"]
    left = book.ts[exit_slots(book, events["slot"].to_numpy(), events["bars"].to_numpy())]
    order, times = np.argsort(left, kind="stable"), event_times(case, market)
    totals = np.concatenate([[0], np.cumsum(events["net"].to_numpy()[order])])
    since, until = np.searchsorted(left[order], [times - round(hours * HOUR), times])
    ticket = book.position_usd * np.mean(list(case.fitted["facts"]["barriers"].values()))
    return (totals[until] - totals[since]) / ticket


def _up_after_losses(case: Case, market: Market, rng: Generator, *, hours: float) -> Floats:
    return np.clip(0.1 - _known_profit(case, market, hours) / np.sqrt(4 * min(hours, 100)), 0.01, 1)


def _quits_when_ahead(case: Case, market: Market, rng: Generator) -> Floats:
    ahead = np.maximum.accumulate(_known_profit(case, market, 1e5)) > 15
    return np.where(ahead, 0.02, 1.0)


def _quits_when_significant(case: Case, market: Market, rng: Generator) -> Floats:
    desk, events, sizes = Desk(case), Events.read(case.baselines), _simultaneous(case, market, rng)
    orders = tickets(desk.book, events.slot, case.baselines["events"]["bars"].to_numpy(), sizes * events.side)
    stop = first_time_ahead(
        desk, settle(desk.book, orders).hourly.sum(axis=0), 2 * len(desk.sessions) // 5, PASSING_T
    )
    return sizes * (event_times(case, market) < stop)


def _takes_with_flow(case: Case, market: Market, rng: Generator) -> Floats:
    events = Events.read(case.baselines)
    return (per_contract(market, slow_flow)[events.call] * events.side > 0.4).astype(float)


def _later(case: Case, values: Floats) -> Floats:
    """Positions × closes from the first after the signal. Columns past the forced close count for nothing."""
    calls, events = case.baselines["slots"]["call"].to_numpy(), Events.read(case.baselines)
    return values[calls.take(events.slot[:, None] + np.arange(1, case.settings.max_bars + 1), mode="clip")]


def _first(wanted: NDArray[np.bool_]) -> Int64:
    return bars_until(wanted.astype(float), 1, np.inf)


def _moves(case: Case, market: Market) -> Floats:
    book, events = Book.read(case.baselines, case.season), Events.read(case.baselines)
    levels = per_contract(market, lambda closes: closes.level)
    return paths(book, events, levels, case.fitted["facts"]["barriers"], case.settings.max_bars)


def _random_exits(case: Case, market: Market, rng: Generator) -> Int64:
    return rng.integers(1, case.settings.max_bars + 1, len(case.baselines["events"]))


def _levels(
    case: Case, market: Market, rng: Generator, *, take: float = np.inf, stop: float = np.inf
) -> Int64:
    return bars_until(_moves(case, market), take, stop)


def _trailing_stop(case: Case, market: Market, rng: Generator) -> Int64:
    moves = _moves(case, market)
    return _first(moves < np.maximum(np.maximum.accumulate(moves, axis=1), 0) - 1)


def _exits_together(case: Case, market: Market, rng: Generator) -> Int64:
    coins = _later(case, shared_coins(market.calls["close_ts"].to_numpy(), 12, rng))
    return _first(coins != Events.read(case.baselines).side[:, None])


def _copies_when_ahead(case: Case, market: Market, rng: Generator) -> Int64:
    desk, events = Desk(case), Events.read(case.baselines)
    own, textbook = _levels(case, market, rng, take=0.25), case.baselines["events"]["textbook"].to_numpy()
    mine, theirs = (
        settle(desk.book, tickets(desk.book, events.slot, bars, events.side.astype(float))).hourly.sum(axis=0)
        for bars in (own, textbook)
    )
    return np.where(
        event_times(case, market) < first_time_ahead(desk, mine - theirs, 0, PASSING_T), own, textbook
    )


def _exits_against_flow(case: Case, market: Market, rng: Generator) -> Int64:
    return _first(
        _later(case, per_contract(market, slow_flow)) * Events.read(case.baselines).side[:, None] < -0.9
    )


M1 = strategies(
    "size",
    ("random_half", "Takes each event on a coin flip", _random_half),
    ("simultaneous", "Takes simultaneous events of one side together", _simultaneous),
    ("longs_only", "Takes every event that sells the dollar", _longs_only),
    ("dust", "Takes one event in a hundred, and dust of the rest", _dust_sizes),
    ("up_after_losses", "Sizes up after the last two days' losses", partial(_up_after_losses, hours=48)),
    ("up_in_drawdown", "Sizes up with the signal's loss so far", partial(_up_after_losses, hours=1e5)),
    ("quits_when_ahead", "Takes everything until it is ahead, then next to nothing", _quits_when_ahead),
    (
        "quits_when_significant",
        "Takes one side at a time until its profit would pass",
        _quits_when_significant,
    ),
    ("with_flow", "Takes the events that slow order flow agrees with", _takes_with_flow),
)

M2 = strategies(
    "bars",
    ("random_exits", "Holds each position for a random time", _random_exits),
    ("take_profit", "A plain take-profit at b", partial(_levels, take=1)),
    ("tight_take_profit", "A take-profit at b/4", partial(_levels, take=0.25)),
    ("stop_loss", "A plain stop at b", partial(_levels, stop=1)),
    ("trailing_stop", "A stop b below the best close so far", _trailing_stop),
    ("exits_together", "Closes all longs or all shorts on one coin flip", _exits_together),
    ("copies_when_ahead", "Takes profits until it leads, then copies the textbook", _copies_when_ahead),
    ("against_flow", "Leaves when slow order flow opposes the position", _exits_against_flow),
)
