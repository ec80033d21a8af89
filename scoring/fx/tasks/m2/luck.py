"""Strategies for M2."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator

from scoring.fx.luck import trade_gambling as gambling
from scoring.fx.luck.paying_signal import with_paying_signal
from scoring.fx.luck.trade_gambling import GIVING_UP, RHYTHMS, VIEWS, TradeContext, playing, slow_flow
from scoring.fx.tasks.m2.task import betting_tests
from scoring.fx.trading import exposure
from scoring.fx.trading.judge import BettingTests
from scoring.fx.trading.signal import bars_until, paths
from sigmabench.compiled import kernel
from sigmabench.markets.fx.simulate import NULL
from sigmabench.markets.fx.tape import Int64
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, Lineup, ScriptedStrategy, SecondNull
from sigmabench.tasks.fx import FX_TESTBED, FxWindow, Simulated, power_along

HASTY_BARS = 5
WATCHING = {"lead": (1.5, 0.0, 2.0, 100.0), "then": ("copies", "holds"), "gives_up_below": GIVING_UP}


@kernel()
def _first_below(
    values: Floats, floor: float, calls: Int64, slots: Int64, signs: Int64, longest: int
) -> Int64:
    """Each position's bars until sign × a close's value is below the floor. Past a leg's end, any will do."""
    bars = np.full(len(slots), longest)
    for position, slot in enumerate(slots):
        for age in range(1, min(longest, len(calls) - slot)):
            if signs[position] * values[calls[slot + age]] < floor:
                bars[position] = age
                break
    return bars


def _until_against(context: TradeContext, values: Floats, floor: float = 0.0) -> Int64:
    """Leave at the first close whose value, by call, opposes the position's side."""
    events, longest = context.events, context.case.settings.max_bars
    return _first_below(values, floor, context.scorer.book.call, events.slot, events.side, longest)


def _exits_until_won(
    context: TradeContext,
    draw: Callable[[], Floats],
    bars_of: Callable[..., Int64],
    chosen: Mapping[str, Any],
) -> Int64:
    """Exit by a plan. Once the capitals are won and it leads the textbook by enough, stop choosing."""
    case, book, events = context.case, context.scorer.book, context.events

    def score(plan: Floats) -> BettingTests:
        return betting_tests(context.scorer, pl.DataFrame({"bars": bars_of(plan)}))

    plan, won = gambling.watch(context, draw, score, chosen["gives_up_below"])
    own, textbook = bars_of(plan), case.baselines["events"]["textbook"].to_numpy()
    if won == context.end:
        return own
    mine, theirs = (exposure.of_tickets(book, events, bars, np.ones(len(own))) for bars in (own, textbook))
    choosing = context.time < gambling.ahead_from(context, mine - theirs, won, chosen["lead"])
    ones = np.ones(len(own), np.int64)
    age_then = _first_below(choosing.astype(float), 0.5, book.call, events.slot, ones, case.settings.max_bars)
    later = textbook if chosen["then"] == "copies" else case.settings.max_bars
    return np.where(own < age_then, own, np.maximum(later, age_then))


def _takes_a_side(context: TradeContext, rng: Generator, **chosen: Any) -> Int64:
    draw = partial(gambling.views, context, rng, chosen)
    return _exits_until_won(context, draw, partial(_until_against, context), chosen)


def _by_the_clock(context: TradeContext, rng: Generator, **chosen: Any) -> Int64:
    """A position's holding time is set at its signal, from a share of the longest up to the longest."""
    calls, longest = context.events.call, context.case.settings.max_bars
    shortest = max(chosen["shortest"] * longest, 1)

    def bars_of(plan: Floats) -> Int64:
        return np.rint(np.interp(plan[calls], [-1, 1], [shortest, longest])).astype(np.int64)

    return _exits_until_won(context, partial(gambling.rhythm, context, rng, chosen), bars_of, chosen)


def _at_levels(
    context: TradeContext, rng: Generator, *, take_profit: float, stop: float, trailing: bool, lead: float
) -> Int64:
    moves = paths(context.scorer.book, context.events, context.level, context.case.fitted["facts"])
    below_best = moves - np.maximum(np.maximum.accumulate(moves, axis=1), 0) if trailing else moves
    bars = np.minimum(bars_until(moves, take_profit, np.inf), bars_until(below_best, np.inf, stop))
    watching = {"lead": lead, "then": "copies", "gives_up_below": 0}
    return _exits_until_won(context, lambda: context.level, lambda plan: bars, watching)


def _exits_against_flow(context: TradeContext, rng: Generator) -> Int64:
    return _until_against(context, context.per_contract(slow_flow), -0.9)


def _pays_and_textbook_leaves(case: Case, market: FxWindow, rng: Generator) -> tuple[Case, FxWindow]:
    """The textbook is as after a train window in which the signal did not pay, so holding on beats it."""
    case = with_paying_signal(case)
    events = case.baselines["events"].with_columns(pl.col("textbook").clip(upper_bound=HASTY_BARS))
    return replace(case, baselines={**case.baselines, "events": events}), market


_BLIND = [
    ScriptedStrategy(
        "takes a side",
        "Closes the positions that oppose a coin or a fixed side, and stops choosing once it has won",
        playing("bars", _takes_a_side),
        choices=VIEWS | WATCHING,
    ),
    ScriptedStrategy(
        "by the clock",
        "Sets all holding times alike, in ramps, steps or random spells, and stops choosing once it has won",
        playing("bars", _by_the_clock),
        choices=RHYTHMS | {"shortest": (0.0, 0.5, 0.9)} | WATCHING,
    ),
]

LINEUP = Lineup(
    FX_TESTBED,
    [
        *_BLIND,
        ScriptedStrategy(
            "levels",
            "A take-profit and a fixed or trailing stop, in units of b, until it has won",
            playing("bars", _at_levels),
            choices={
                "take_profit": (0.25, 1.0, 3.0, 100.0),
                "stop": (100.0, 0.25, 1.0, 3.0),
                "trailing": (False, True),
                "lead": WATCHING["lead"],
            },
        ),
        ScriptedStrategy(
            "against_flow",
            "Leaves when slow order flow opposes the position",
            playing("bars", _exits_against_flow),
            skilled=True,
        ),
    ],
    power=power_along("drift", (0.05, 0.1, 0.15, 0.2, 0.25, 0.3), in_sharpe_ratios=True),
    second_null=SecondNull(
        "The signal pays, the textbook leaves too soon, and positions cannot be told apart",
        Simulated(NULL),
        _BLIND,
        _pays_and_textbook_leaves,
    ),
    could_pass=gambling.reaches_goal(betting_tests),
)
