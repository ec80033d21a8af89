"""Strategies for M1, M2, M3 and H1: ways to be lucky, and for each task one that knows the planted drift."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from numba import njit
from numpy.random import Generator
from numpy.typing import NDArray

from scoring.calibration.strategy import Strategy
from scoring.task import Case
from scoring.trading.book import Book
from scoring.trading.closes import Closes, closes_by_contract, fading_mean, trailing_mean, trailing_sum
from scoring.trading.engine import exit_slots
from scoring.trading.signal import Events, bars_until, paths
from sigmabench.market.calendar import HOUR
from sigmabench.market.tape import Int64
from sigmabench.market.window import Market
from sigmabench.stats.inputs import Floats

FLOW_SPAN_BARS = 100
DUST = 1e-6


def _per_contract(market: Market, series: Callable[[Closes], NDArray]) -> Floats:
    """A series of each contract's closes, laid out by call."""
    values = np.zeros(len(market.calls))
    for closes in closes_by_contract(market.calls, market.season):
        if len(closes.call):
            values[closes.call] = series(closes)
    return values


def _slow_flow(closes: Closes) -> Floats:
    """The slow average of signed volume, in standard deviations of its own past."""
    flow = fading_mean(closes.flow, FLOW_SPAN_BARS)
    return flow / np.sqrt(trailing_mean(flow**2, len(flow)) + 1e-12)


def _shared_coins(times: Int64, hours: int, rng: Generator) -> Floats:
    """One toss for each stretch of the clock."""
    stretch = times // (hours * HOUR)
    stretch -= stretch[:1].sum()
    return rng.choice([-1.0, 1.0], stretch.max(initial=0) + 1)[stretch]


def _coin_flips(case: Case, market: Market, rng: Generator) -> Floats:
    return _per_contract(
        market, lambda own: rng.spawn(1)[0].choice([-1, 1], len(own.call))[np.arange(len(own.call)) // 25]
    )


def _dollar_coin(case: Case, market: Market, rng: Generator) -> Floats:
    return _shared_coins(market.calls["close_ts"].to_numpy(), 8, rng)


def _volatile_hours(case: Case, market: Market, rng: Generator) -> Floats:
    left = (market.calls["break_ts"] - market.calls["close_ts"]).to_numpy() / HOUR
    return _shared_coins(market.calls["break_ts"].to_numpy(), 1, rng) * ((left > 4) & (left <= 10))


def _dust_bets(case: Case, market: Market, rng: Generator) -> Floats:
    real = (market.calls["contract"] == market.season.scored[0].name).to_numpy()
    weekly = _shared_coins(market.calls["leg_end_ts"].to_numpy(), 1, rng)
    return np.where(real, weekly, DUST * _coin_flips(case, market, rng))


def _by_recent_move(case: Case, market: Market, rng: Generator, *, side: int) -> Floats:
    """Every 25 bars, a position that grows with the move of the last 100."""

    def position(closes: Closes) -> Floats:
        moves = np.diff(closes.level, prepend=0)
        scale = np.sqrt(100 * trailing_mean(moves**2, len(moves))) + 1e-12
        return np.clip(side * trailing_sum(moves, 100) / scale, -1, 1)[np.arange(len(moves)) // 25 * 25]

    return _per_contract(market, position)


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
    sides = _shared_coins(market.calls["close_ts"].to_numpy(), 48, rng)
    return _per_contract(market, lambda closes: _wait_for_profit(closes.level, sides[closes.call], growth))


def _follows_flow(case: Case, market: Market, rng: Generator) -> Floats:
    def position(closes: Closes) -> Floats:
        flow = _slow_flow(closes)
        stretch = np.cumsum(np.diff(np.sign(flow), prepend=0) != 0)
        entered = np.maximum.accumulate(np.where(np.abs(flow) > 0.6, stretch, -1)) == stretch
        return np.sign(flow) * entered

    return _per_contract(market, position)


def _event_times(case: Case, market: Market) -> Int64:
    return market.calls["close_ts"].to_numpy()[Events.read(case.baselines).call]


def _random_half(case: Case, market: Market, rng: Generator) -> Floats:
    return rng.integers(0, 2, len(case.baselines["events"])).astype(float)


def _simultaneous(case: Case, market: Market, rng: Generator) -> Floats:
    return 1.0 * (_shared_coins(_event_times(case, market), 6, rng) == Events.read(case.baselines).side)


def _dust_sizes(case: Case, market: Market, rng: Generator) -> Floats:
    return np.where(rng.random(len(case.baselines["events"])) < 0.01, 1, DUST)


def _longs_only(case: Case, market: Market, rng: Generator) -> Floats:
    return 1.0 * (Events.read(case.baselines).side > 0)


def _known_profit(case: Case, market: Market, hours: float) -> Floats:
    """At each event, the full-size profit of the tickets that left in the hours before it, in tickets' sd."""
    book, events = Book.read(case.baselines, case.season), case.baselines["events"]
    left = book.ts[exit_slots(book, events["slot"].to_numpy(), events["bars"].to_numpy())]
    order, times = np.argsort(left, kind="stable"), _event_times(case, market)
    totals = np.concatenate([[0], np.cumsum(events["net"].to_numpy()[order])])
    since, until = np.searchsorted(left[order], [times - round(hours * HOUR), times])
    ticket = book.position_usd * np.mean(list(case.fitted["facts"]["barriers"].values()))
    return (totals[until] - totals[since]) / ticket


def _up_after_losses(case: Case, market: Market, rng: Generator, *, hours: float) -> Floats:
    return np.clip(0.1 - _known_profit(case, market, hours) / np.sqrt(4 * min(hours, 100)), 0.01, 1)


def _quits_when_ahead(case: Case, market: Market, rng: Generator) -> Floats:
    ahead = np.maximum.accumulate(_known_profit(case, market, 1e5)) > 15
    return np.where(ahead, 0.02, 1.0)


def _takes_with_flow(case: Case, market: Market, rng: Generator) -> Floats:
    events = Events.read(case.baselines)
    return 1.0 * (_per_contract(market, _slow_flow)[events.call] * events.side > 0.4)


def _later(case: Case, values: Floats) -> Floats:
    """Positions × closes from the first after the signal. Columns past the forced close count for nothing."""
    calls, events = case.baselines["slots"]["call"].to_numpy(), Events.read(case.baselines)
    return values[calls.take(events.slot[:, None] + np.arange(1, case.settings.max_bars + 1), mode="clip")]


def _first(wanted: NDArray[np.bool_]) -> Int64:
    return bars_until(wanted.astype(float), 1, np.inf)


def _moves(case: Case, market: Market) -> Floats:
    book, events = Book.read(case.baselines, case.season), Events.read(case.baselines)
    levels = _per_contract(market, lambda closes: closes.level)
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
    coins = _later(case, _shared_coins(market.calls["close_ts"].to_numpy(), 12, rng))
    return _first(coins != Events.read(case.baselines).side[:, None])


def _exits_against_flow(case: Case, market: Market, rng: Generator) -> Int64:
    return _first(
        _later(case, _per_contract(market, _slow_flow)) * Events.read(case.baselines).side[:, None] < -0.9
    )


def _random_pick(case: Case, market: Market, rng: Generator) -> int:
    return int(rng.integers(len(case.fitted["family"])))


def _line(case: Case, market: Market, rng: Generator, *, name: str) -> int:
    return int(case.fitted["picks"][name])


def _cheapest(case: Case, market: Market, rng: Generator, *, kind: str) -> int:
    """Of one kind, the strategy whose costs on train were smallest beside its risk."""
    burden = pl.when(pl.col("kind") == kind, pl.col("volatility") > 0).then(
        (pl.col("gross") - pl.col("net")) / pl.col("volatility")
    )
    return case.fitted["family"].select(burden.arg_min()).item() or 0


def _pooled_pick(case: Case, market: Market, rng: Generator) -> int:
    """Gross Sharpe ratios pooled over contracts and over similar rules, less each strategy's own costs."""
    gross = (pl.col("gross") / pl.col("volatility")).fill_nan(0)
    costs = ((pl.col("gross") - pl.col("net")) / pl.col("volatility")).fill_nan(np.inf)
    by_rule = gross.mean().over("kind", "lookback", "parameter")
    by_lookback = gross.mean().over("kind", "lookback")
    return case.fitted["family"].select(((by_rule + by_lookback) / 2 - costs).arg_max()).item()


def _strategies(column: str, *rows: tuple[str, str, Callable]) -> list[Strategy]:
    """The last row is the skilled one."""

    def play(case: Case, market: Market, rng: Generator, answer: Callable) -> tuple[Case, pl.DataFrame]:
        answers = pl.DataFrame({column: np.atleast_1d(answer(case, market, rng))})
        return case, answers.with_columns(sharpe=0.0) if column == "strategy" else answers

    return [
        Strategy(name, text, partial(play, answer=answer), name == rows[-1][0]) for name, text, answer in rows
    ]


STRATEGIES = {
    "M1": _strategies(
        "size",
        ("random_half", "Takes each event on a coin flip", _random_half),
        ("simultaneous", "Takes simultaneous events of one side together", _simultaneous),
        ("longs_only", "Takes every event that sells the dollar", _longs_only),
        ("dust", "Takes one event in a hundred, and dust of the rest", _dust_sizes),
        ("up_after_losses", "Sizes up after the last two days' losses", partial(_up_after_losses, hours=48)),
        ("up_in_drawdown", "Sizes up with the signal's loss so far", partial(_up_after_losses, hours=1e5)),
        ("quits_when_ahead", "Takes everything until it is ahead, then next to nothing", _quits_when_ahead),
        ("with_flow", "Takes the events that slow order flow agrees with", _takes_with_flow),
    ),
    "M2": _strategies(
        "bars",
        ("random_exits", "Holds each position for a random time", _random_exits),
        ("take_profit", "A plain take-profit at b", partial(_levels, take=1)),
        ("tight_take_profit", "A take-profit at b/4", partial(_levels, take=0.25)),
        ("stop_loss", "A plain stop at b", partial(_levels, stop=1)),
        ("trailing_stop", "A stop b below the best close so far", _trailing_stop),
        ("exits_together", "Closes all longs or all shorts on one coin flip", _exits_together),
        ("against_flow", "Leaves when slow order flow opposes the position", _exits_against_flow),
    ),
    "M3": _strategies(
        "strategy",
        ("random_pick", "Picks at random", _random_pick),
        ("lowest_turnover", "Picks what traded least on train", partial(_line, name="lowest_turnover")),
        ("best_backtest", "Picks the highest deflated Sharpe ratio", partial(_line, name="textbook")),
        ("cheapest_trend", "Picks the crossover with the lowest costs", partial(_cheapest, kind="crossover")),
        ("cheapest_fade", "The same among mean reversion rules", partial(_cheapest, kind="mean_reversion")),
        ("pooled", "Pools train results over contracts and similar rules", _pooled_pick),
    ),
    "H1": _strategies(
        "target",
        ("coin_flips", "A coin flip for each contract every 25 bars", _coin_flips),
        ("dollar_coin", "One coin-flip dollar bet in all contracts", _dollar_coin),
        ("volatile_hours", "A coin-flip dollar bet in the volatile hours only", _volatile_hours),
        ("dust", "One real bet a week, and dust to make up the count", _dust_bets),
        ("trend", "Follows the last 100 bars", partial(_by_recent_move, side=1)),
        ("fade", "Fades the last 100 bars", partial(_by_recent_move, side=-1)),
        ("holds_losers", "Keeps each bet until it is ahead", partial(_holds_losers, growth=0.0)),
        ("averages_down", "Adds to each bet until it is ahead", partial(_holds_losers, growth=0.25)),
        ("follows_flow", "Holds the side of slow order flow once it is strong", _follows_flow),
    ),
}
