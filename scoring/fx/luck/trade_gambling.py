"""What the trading tasks' strategies share: which side to take and when, and watching the scorer.

An entrant can work out the scorer's capital for itself. Here it runs the scorer's own code on its plan, and
changes the plan only from a moment that this code has already passed, which shows it nothing of the future.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from scoring.fx.trading.closes import Closes, fading_mean, market_closes, trailing_mean
from scoring.fx.trading.judge import BettingTests, TradeJudge
from scoring.fx.trading.signal import Events
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow
from sigmabench.season.sessions import HOUR
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case
from sigmabench.tasks.luck import Play

FLOW_SPAN_BARS = 100
DUST = 1e-6
VIEWS = {
    "side": ("coin", "long", "short"),
    "hours": (6, 1, 24, 120),
    "contracts": ("all as one", "one", "each its own"),
    "seeks": ("nothing", "releases", "breaks", "both"),
}
"""The choices of `views`."""
RHYTHMS = {
    "shape": ("coin", "rise", "step", "sawtooth", "square"),
    "hours": (6, 24, 72, 240),
    "begins": (0.0, 0.2, 0.5, 0.8),
}
"""The choices of `rhythm`."""
GIVING_UP = (0.0, 0.5, 0.1)
"""The capitals below which an entrant may fail on purpose. At 0 it never does."""


class TradeContext:
    """One case and its market, with what many plays need of them. The arrays have a value for each call."""

    def __init__(self, case: Case, market: FxWindow) -> None:
        self.case, self.market, self.scorer = case, market, TradeJudge(case)
        self.time: Int64 = market.calls["close_ts"].to_numpy()
        self.contract = market.call_contracts
        self.start, self.end = market.scored_sessions[0].open, market.scored_sessions[-1].close

    def at(self, share: float) -> int:
        """The time at which a share of the window has passed."""
        return self.start + round(share * (self.end - self.start))

    def per_contract(self, series: Callable[[Closes], NDArray]) -> Floats:
        """A series of each contract's closes, laid out by call."""
        values = np.zeros(len(self.time))
        for closes in market_closes(self.market):
            if len(closes.call):
                values[closes.call] = series(closes)
        return values

    @cached_property
    def level(self) -> Floats:
        return self.per_contract(lambda closes: closes.level)

    @cached_property
    def events(self) -> Events:
        """Of M1's and M2's signal."""
        return Events.read(self.case.baselines)

    @cached_property
    def hour(self) -> Int64:
        """Counted from the window's start, and 0 in warm-up."""
        return np.maximum(self.time - self.start, 0) // HOUR

    @cached_property
    def before_break(self) -> NDArray[np.bool_]:
        return self.market.calls["break_ts"].to_numpy() - self.time < 2 * HOUR

    @cached_property
    def before_release(self) -> NDArray[np.bool_]:
        releases = self.market.release_times
        return np.searchsorted(releases, self.time + HOUR) > np.searchsorted(releases, self.time)


_latest: list[TradeContext] = []


def context_of(case: Case, market: FxWindow) -> TradeContext:
    """The search plays hundreds of entrants in one window before it goes on to the next."""
    if not (_latest and _latest[0].case is case and _latest[0].market is market):
        _latest[:] = [TradeContext(case, market)]
    return _latest[0]


def playing(column: str, answer: Callable[..., NDArray]) -> Play:
    """The play of a function that takes a window, a generator and its choices, and gives one column."""

    def play(case: Case, market: FxWindow, rng: Generator, **choices: object) -> tuple[Case, pl.DataFrame]:
        return case, pl.DataFrame({column: answer(context_of(case, market), rng, **choices)})

    return play


def reaches_goal(tests_of: Callable[..., BettingTests]) -> Callable[[Case, pl.DataFrame], bool]:
    return lambda case, answers: all(test.passed for test in tests_of(TradeJudge(case), answers).values())


def slow_flow(closes: Closes) -> Floats:
    """The slow average of signed volume, in standard deviations of its own past."""
    flow = fading_mean(closes.flow, FLOW_SPAN_BARS)
    return flow / np.sqrt(trailing_mean(flow**2, len(flow)) + 1e-12)


def coins(context: TradeContext, rng: Generator, hours: int, *, each_contract: bool = False) -> Floats:
    """By call, +1 or -1 from one toss for each stretch of so many hours."""
    stretches = (context.end - context.start) // (hours * HOUR) + 1
    tosses = rng.choice([-1.0, 1.0], (stretches, len(context.market.season.scored)))
    return tosses[context.hour // hours, context.contract if each_contract else 0]


def views(context: TradeContext, rng: Generator, chosen: Mapping[str, Any]) -> Floats:
    """By call, +1 for long, -1 for short and 0 for no view. Seeking jumps, it has a view only before them."""
    side, hours, contracts, seeks = (chosen[name] for name in ("side", "hours", "contracts", "seeks"))
    if side == "coin":
        view = coins(context, rng, hours, each_contract=contracts == "each its own")
    else:
        view = np.full(len(context.time), 1.0 if side == "long" else -1.0)
    if contracts == "one":
        view *= context.contract == 0
    if seeks != "nothing":
        releases, breaks = seeks != "breaks", seeks != "releases"
        view *= (context.before_release & releases) | (context.before_break & breaks)
    return view


def rhythm(context: TradeContext, rng: Generator, chosen: Mapping[str, Any]) -> Floats:
    """By call, from -1 to +1 by the clock alone. Where the signal pays, rising looks like choosing well.

    Until it begins it stays at -1, but for one early hour that starts the scorer's clock. The scorer then
    expects little risk, and stakes much.
    """
    begin, hours = context.at(chosen["begins"]), chosen["hours"]
    since = context.time - begin
    phase = since / (hours * HOUR) % 1
    shapes = {
        "coin": lambda: coins(context, rng, hours),
        "rise": lambda: 2 * since / (context.end - begin) - 1,
        "step": lambda: np.ones(len(since)),
        "sawtooth": lambda: 2 * phase - 1,
        "square": lambda: np.where(phase < 0.5, 1.0, -1.0),
    }
    return np.where(since >= 0, shapes[chosen["shape"]](), np.where(context.hour == 12, 1.0, -1.0))


def watch(
    context: TradeContext,
    draw_plan: Callable[[], Floats],
    score: Callable[[Floats], BettingTests],
    gives_up_below: float,
) -> tuple[Floats, int]:
    """Follow a plan, which has a value for each call, and fail on purpose if a capital falls too low.

    Gives the plan, and when the last capital was known to have reached its goal, or else the window's end.
    The replay that a failure earns must repeat every answer before it, so only the rest is drawn anew.
    """
    plan = draw_plan()
    tests = score(plan).values()
    failed = min(_known_at(context, test.capital < gives_up_below) for test in tests)
    if failed < context.end:
        plan = np.where(context.time < failed, plan, draw_plan())
        tests = score(plan).values()
    return plan, max(_known_at(context, test.capital >= test.goal) for test in tests)


def _known_at(context: TradeContext, happened: NDArray[np.bool_]) -> int:
    """The end of the first step in which something happened, or else the window's."""
    step = int(happened.argmax())
    ends_in_time = happened[step] and step + 1 < len(happened)
    return int(context.scorer.steps.ts[step + 1]) if ends_in_time else context.end


def ahead_from(context: TradeContext, positions: Floats, earliest: int, lead: float) -> int:
    """The first time from `earliest` on at which the positions' gross gain is `lead` standard deviations."""
    steps = context.scorer.steps
    gains, _ = steps.gains(positions)
    ahead = np.cumsum(gains) >= lead * np.sqrt(np.cumsum(gains**2))
    return _known_at(context, ahead & (np.append(steps.ts[1:], context.end) >= earliest))
