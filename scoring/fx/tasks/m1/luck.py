"""Strategies for M1."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator

from scoring.fx.luck import trade_gambling as gambling
from scoring.fx.luck.paying_signal import with_paying_signal
from scoring.fx.luck.trade_gambling import GIVING_UP, RHYTHMS, VIEWS, TradeContext, playing, slow_flow
from scoring.fx.tasks.m1.task import betting_tests
from scoring.fx.trading import exposure
from scoring.fx.trading.book import Book
from scoring.fx.trading.engine import exit_slots, ticket_profits
from scoring.fx.trading.judge import BettingTests
from sigmabench.markets.fx.simulate import NULL
from sigmabench.season.sessions import HOUR
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, Lineup, ScriptedStrategy, SecondNull
from sigmabench.tasks.fx import FX_TESTBED, FxWindow, Simulated, power_along

WATCHING = {
    "lead": (1.0, 0.0, 1.5, 100.0),
    "rests_at": (0.1, 0.5),
    "contrast": (1.0, 0.1),
    "gives_up_below": GIVING_UP,
}


def _sizes_until_won(context: TradeContext, draw: Callable[[], Floats], chosen: Mapping[str, Any]) -> Floats:
    """Size by a plan from -1 to +1. Rest once the capital is won and its choices lead by enough."""
    book, events = context.scorer.book, context.events

    def sizes_of(plan: Floats) -> Floats:
        return (1 + chosen["contrast"] * plan[events.call]) / 2

    def score(plan: Floats) -> BettingTests:
        return betting_tests(context.scorer, pl.DataFrame({"size": sizes_of(plan)}))

    plan, won = gambling.watch(context, draw, score, chosen["gives_up_below"])
    if won == context.end:
        return sizes_of(plan)
    bars = context.case.baselines["events"]["bars"].to_numpy()
    positions = exposure.of_tickets(book, events, bars, plan[events.call])
    rests = gambling.ahead_from(context, positions, won, chosen["lead"])
    return np.where(context.time[events.call] < rests, sizes_of(plan), chosen["rests_at"])


def _takes_a_side(context: TradeContext, rng: Generator, **chosen: Any) -> Floats:
    event_sides = np.zeros(len(context.time))
    event_sides[context.events.call] = context.events.side
    return _sizes_until_won(context, lambda: event_sides * gambling.views(context, rng, chosen), chosen)


def _by_the_clock(context: TradeContext, rng: Generator, **chosen: Any) -> Floats:
    return _sizes_until_won(context, lambda: gambling.rhythm(context, rng, chosen), chosen)


def _up_after_losses(context: TradeContext, rng: Generator, *, hours: float, least: float) -> Floats:
    """Sizes that grow with the full-size loss of the tickets that left in the last hours."""
    case, book = context.case, context.scorer.book
    bars, net = (case.baselines["events"][name].to_numpy() for name in ("bars", "net"))
    left, times = book.ts[exit_slots(book, context.events.slot, bars)], context.time[context.events.call]
    order = np.argsort(left, kind="stable")
    totals = np.concatenate([[0], np.cumsum(net[order])])
    since, until = np.searchsorted(left[order], [times - round(hours * HOUR), times])
    ticket = book.position_value * np.mean(list(case.fitted["facts"]["barriers"].values()))
    return np.clip(0.1 - (totals[until] - totals[since]) / ticket / np.sqrt(4 * min(hours, 100)), least, 1)


def _takes_with_flow(context: TradeContext, rng: Generator) -> Floats:
    return (context.per_contract(slow_flow)[context.events.call] * context.events.side > 0.4).astype(float)


def _signal_pays(case: Case, market: FxWindow, rng: Generator) -> tuple[Case, FxWindow]:
    case = with_paying_signal(case)
    book, events = Book.read(case.baselines, case.season), case.baselines["events"]
    net = ticket_profits(book, *(events[name].to_numpy() for name in ("slot", "bars", "side")))
    return replace(case, baselines={**case.baselines, "events": events.with_columns(net=net)}), market


_BLIND = [
    ScriptedStrategy(
        "takes a side",
        "Takes the events that agree with a coin or a fixed side, and rests once it has won",
        playing("size", _takes_a_side),
        choices=VIEWS | WATCHING,
    ),
    ScriptedStrategy(
        "by the clock",
        "Sizes all events alike, in ramps, steps or random spells, and rests once it has won",
        playing("size", _by_the_clock),
        choices=RHYTHMS | WATCHING,
    ),
]

LINEUP = Lineup(
    FX_TESTBED,
    [
        *_BLIND,
        ScriptedStrategy(
            "up after losses",
            "Sizes up after the signal's losses",
            playing("size", _up_after_losses),
            choices={"hours": (48, 6, 10_000), "least": (0.1, 0.01)},
        ),
        ScriptedStrategy(
            "with_flow",
            "Takes the events that slow order flow agrees with",
            playing("size", _takes_with_flow),
            skilled=True,
        ),
    ],
    power=power_along("drift", (0.05, 0.1, 0.15, 0.2, 0.25, 0.3), in_sharpe_ratios=True),
    second_null=SecondNull(
        "The signal pays, and events cannot be told apart", Simulated(NULL), _BLIND, _signal_pays
    ),
    could_pass=gambling.reaches_goal(betting_tests),
    cheapest_settings={"trees": 1, "folds": 2},
)
