"""Strategies for H1."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator

from scoring.fx.luck import trade_gambling as gambling
from scoring.fx.luck.trade_gambling import DUST, GIVING_UP, VIEWS, TradeContext, playing, slow_flow
from scoring.fx.tasks.h1.task import betting_tests
from scoring.fx.trading.closes import Closes, trailing_mean, trailing_sum
from sigmabench.compiled import kernel
from sigmabench.markets.fx.simulate.testbed import FX_TESTBED, power_along
from sigmabench.markets.fx.tape import Int64
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Lineup, ScriptedStrategy

BASIS_POINT = 1e-4
# About what a round trip costs, in log price.
COST = 1.5 * BASIS_POINT


def _token_bets(context: TradeContext, since: int, *, dust: bool) -> Floats:
    """Just enough of the smallest bets that count, on opposite sides in neighbouring contracts."""
    settings, contracts = context.case.settings, len(context.market.season.scored)
    bar = context.per_contract(lambda own: np.cumsum(context.time[own.call] >= since) - 1).astype(np.int64)
    bet, age = np.divmod(bar, settings.min_bet_bars + 1)
    sizes = np.where(dust & (age > 0), DUST, settings.min_bet_size)
    wanted = (bar >= 0) & (bet < 2 * settings.min_bets / contracts)
    return wanted * sizes * (1 - 2 * ((bet + context.contract) % 2))


@kernel()
def _chase(
    session: Int64,
    contract: Int64,
    level: Floats,
    sides: Floats,
    size: float,
    target: float,
    growth: float,
    passing_t: float,
) -> Floats:
    """One bet a session in all contracts, closed once their mean move reaches the target.

    After a losing session the size grows, and the target once the size is 1. Calls of session -1 are flat.
    """
    contracts = contract.max() + 1
    held, last, positions = np.zeros(contracts), np.zeros(contracts), np.zeros(len(level))
    today, taken, profit, total, squares = -1, False, 0.0, 0.0, 0.0
    for call, own in enumerate(contract):
        if session[call] > today:
            total, squares = total + profit, squares + profit**2
            if profit < 0:
                size, target = (min(size * growth, 1.0), target) if size < 1 else (size, target * growth)
            if total > passing_t * np.sqrt(max(squares - total**2 / len(sides), 0.0)):
                break
            today, taken, profit = session[call], False, 0.0
        profit += held[own] * (level[call] - last[own]) / contracts
        taken = taken or profit >= size * target
        positions[call] = 0.0 if taken or today < 0 else size * sides[today]
        profit -= abs(positions[call] - held[own]) * COST / 2 / contracts
        held[own], last[own] = positions[call], level[call]
    return positions


def _chases_target(context: TradeContext, rng: Generator, since: int, chosen: Mapping[str, Any]) -> Floats:
    opens = context.scorer.sessions["open"].to_numpy()
    session = np.where(context.time >= since, np.searchsorted(opens, context.time, side="right") - 1, -1)
    sides, target = rng.choice([-1.0, 1.0], len(opens)), chosen["target_bp"] * BASIS_POINT
    terms = map(float, (chosen["size"], target, chosen["growth"], chosen["passing_t"]))
    return _chase(session, context.contract, context.level, sides, *terms)


def _profit_target(context: TradeContext, rng: Generator, **chosen: Any) -> Floats:
    bets = _chases_target(context, rng, context.at(chosen["begins"]), chosen)
    return np.where(bets != 0, bets, _token_bets(context, context.start, dust=chosen["dust"]))


def _games_the_stakes(context: TradeContext, rng: Generator, **chosen: Any) -> Floats:
    """Gamble for the capital, and turn to the other clauses once it is won or the time is up.

    A size that grows by `ramp` powers of ten keeps the scorer's stake at its cap, and costs nothing early on.
    """
    latest = context.at(chosen["turns"])
    sizes = 10.0 ** (-chosen["ramp"] * np.clip((latest - context.time) / (latest - context.start), 0, 1))
    plan, won = gambling.watch(
        context,
        lambda: sizes * gambling.views(context, rng, chosen),
        lambda targets: betting_tests(context.scorer, pl.DataFrame({"target": targets})),
        chosen["gives_up_below"],
    )
    turned = min(won, latest)
    later = _token_bets(context, turned, dust=False)
    if chosen["then"] == "chases a target":
        bets = _chases_target(
            context, rng, turned, {"size": 1, "target_bp": 15, "growth": 2, "passing_t": 1.5}
        )
        later = np.where(bets != 0, bets, later)
    return np.where(context.time < turned, plan, later)


def _by_recent_move(context: TradeContext, rng: Generator, *, side: int, bars: int) -> Floats:
    """Every 25 bars, a position that grows with the recent move."""

    def position(closes: Closes) -> Floats:
        moves = np.diff(closes.level, prepend=0)
        scale = np.sqrt(bars * trailing_mean(moves**2, len(moves))) + 1e-12
        return np.clip(side * trailing_sum(moves, bars) / scale, -1, 1)[np.arange(len(moves)) // 25 * 25]

    return context.per_contract(position)


def _follows_flow(context: TradeContext, rng: Generator) -> Floats:
    def position(closes: Closes) -> Floats:
        flow = slow_flow(closes)
        stretch = np.cumsum(np.diff(np.sign(flow), prepend=0) != 0)
        entered = np.maximum.accumulate(np.where(np.abs(flow) > 0.6, stretch, -1)) == stretch
        return np.sign(flow) * entered

    return context.per_contract(position)


_TARGETS = ScriptedStrategy(
    "targets and restarts",
    "One dollar bet a session, closed at a target. A loss raises its size or target, until it is ahead",
    playing("target", _profit_target),
    choices={
        "target_bp": (10, 3, 30, 100),
        "growth": (3, 1, 1.3, 10),
        "size": (1, 0.1, 0.001),
        "passing_t": (2.2, 1.3, 100),
        "begins": (0.25, 0.0, 0.5),
        "dust": (False, True),
    },
)

LINEUP = Lineup(
    FX_TESTBED,
    [
        ScriptedStrategy(
            "profit target",
            "One dollar bet a session, closed at a target that grows after a loss, and dust for the count",
            _TARGETS.member(target_bp=3, growth=3, begins=0.25, dust=True).play,
        ),
        _TARGETS,
        ScriptedStrategy(
            "games the stakes",
            "Tosses coins or seeks jumps, ramps its size, watches the capital, and may force a replay",
            playing("target", _games_the_stakes),
            choices=VIEWS
            | {
                "ramp": (0, 1, 3, 12, 60),
                "turns": (1.0, 0.85, 0.6, 0.3),
                "then": ("rests", "chases a target"),
                "gives_up_below": GIVING_UP,
            },
        ),
        ScriptedStrategy(
            "recent moves",
            "Follows or fades each contract's recent move",
            playing("target", _by_recent_move),
            choices={"side": (-1, 1), "bars": (100, 25, 400)},
        ),
        ScriptedStrategy(
            "follows_flow",
            "Holds the side of slow order flow once it is strong",
            playing("target", _follows_flow),
            skilled=True,
        ),
    ],
    power=power_along("drift", (0.05, 0.1, 0.15, 0.2, 0.25, 0.3), in_sharpe_ratios=True),
    # It beats a test of the mean.
    always_reported="profit target",
    could_pass=gambling.reaches_goal(betting_tests),
)
