"""Strategies for H3. Those without skill know nothing of crashes, and watch their results and the capital."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from scoring.fx.carry.bet import Bets
from scoring.fx.carry.book import by_currency, scored_days, weights
from scoring.fx.carry.fixings import panels
from scoring.fx.forecasts.smoothing import fading
from sigmabench.markets.fx.simulate import NULL, PLANTED
from sigmabench.markets.fx.tape import Int64
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, Lineup, ScriptedStrategy, SecondNull
from sigmabench.tasks.fx import FX_TESTBED, FxWindow, Simulated, power_along
from sigmabench.tasks.luck import Choice, Play

# A little above the t statistic at which a paired test of Sharpe ratios has p = 1/30.
PASSING_T = 2.4
# The latest days before the window may not be published when its first question is put.
UNPUBLISHED_DAYS = 10

CHOICES = {
    "book": (
        *("short carry", "random", "flat", "dollar", "one currency"),
        *("by premium", "least variance", "double carry"),
    ),
    "tilt": (1.0, 0.3, 0.03, 1e-6),
    "sign": ("as it is", "one coin", "a coin a day", "a coin a week"),
    "sizing": ("steady", "growing", "shrinking", "tripled when behind"),
    "when": ("always", "after a loss", "after calm", "one week in five"),
    "stop": ("capital", "lead", "both", "never"),
    "afterwards": ("textbook", "level risk", "flat"),
    "replay": (False, True),
}


@dataclass(frozen=True)
class CarryContext:
    """What a strategy works with. Weights are scored fixings by currencies."""

    case: Case
    market: FxWindow
    rng: Generator

    @cached_property
    def bets(self) -> Bets:
        return Bets(self.case)

    @property
    def textbook(self) -> Floats:
        return self.bets.textbook

    @cached_property
    def fixings_seen(self) -> Int64:
        """At each question, how many of the window's fixings are out."""
        days = scored_days(self.case)
        return np.searchsorted(days["fixing_ts"].to_numpy(), days["time"].to_numpy(), side="right")

    def seen(self, by_day: NDArray, before: float = 0.0) -> Floats:
        """At each question, the value of the latest day whose return is known."""
        return np.concatenate([[before, before], by_day])[self.fixings_seen]

    def earned(self, weights: Floats) -> Floats:
        return (weights * self.bets.returns).sum(axis=1)

    def lead(self, weights: Floats) -> Floats:
        """The t statistic of the gain over the textbook at equal volatility, as seen so far."""
        ours, theirs = self.earned(weights), self.earned(self.textbook)
        our_size, their_size = np.sqrt(np.cumsum(ours**2)), np.sqrt(np.cumsum(theirs**2))
        with np.errstate(divide="ignore", invalid="ignore"):
            correlation = np.cumsum(ours * theirs) / (our_size * their_size)
            t = (ours.cumsum() / our_size - theirs.cumsum() / their_size) / np.sqrt(2 - 2 * correlation)
        return self.seen(np.where(np.isfinite(t), t, 0.0))

    def capital_reached(self, weights: Floats) -> NDArray[np.bool_]:
        test = self.bets.test(weights)
        return self.seen(test.capital) >= test.goal

    def recent_risk(self) -> Floats:
        """The size of the textbook's last few known returns, as a multiple of that of all so far."""
        squares = self.earned(self.textbook) ** 2 + 1e-30
        so_far = squares.cumsum() / np.arange(1, len(squares) + 1)
        return self.seen(np.sqrt(fading(squares, 10) / so_far), 1)

    def random_book(self) -> Floats:
        return np.broadcast_to(self.rng.uniform(-1 / 3, 1 / 3, self.textbook.shape[1]), self.textbook.shape)

    def book(self, name: str) -> Floats:
        count = self.textbook.shape[1]
        if name == "random":
            return self.random_book()
        if name in ("by premium", "least variance"):
            books = np.vstack([self.textbook[:1], self.bets.premia])[self.fixings_seen]
            if name == "least variance":
                earlier = self.bets.earlier[:-UNPUBLISHED_DAYS]
                precision = np.linalg.inv(earlier.T @ earlier + 1e-9 * np.eye(count))
                books = np.einsum("da,ab->db", books, precision)
            return 2 * books / np.maximum(np.abs(books).sum(axis=1, keepdims=True), 1e-30)
        if name in ("dollar", "one currency"):
            weights = np.full(count, 1 / count) if name == "dollar" else np.eye(count)[-1]
            return np.broadcast_to(weights, self.textbook.shape)
        return self.textbook * {"short carry": -1, "flat": 0, "double carry": 2}[name]


def _signs(context: CarryContext, sign: str, *, replay: bool) -> Floats:
    """An entrant that fails halfway gets a replay but must repeat its answers: it buys new coins, no more."""
    days = np.arange(len(context.textbook))
    if sign == "as it is":
        return np.ones(len(days))
    held = {"one coin": len(days), "a coin a day": 1, "a coin a week": 5}[sign]
    first, second = np.where(context.rng.random((len(days), 2)) < 0.5, -1.0, 1.0)[days - days % held].T
    return np.where(replay & (days >= len(days) // 2), second, first)


def _sizes(context: CarryContext, sizing: str, tilts: Floats) -> Floats:
    days = np.arange(len(tilts))
    if sizing == "growing":
        return np.asarray(1.03 ** (days - len(days)), float)
    if sizing == "shrinking":
        return np.asarray(0.99**days, float)
    sizes = np.ones(len(days))
    if sizing == "tripled when behind":
        earned, known, size = context.earned(tilts), np.maximum(context.fixings_seen - 1, 0), 3.0**-8
        for day in range(0, len(days), 5):
            if sizes[: known[day]] @ earned[: known[day]] < 0:
                size = min(3 * size, 1)
            sizes[day:] = size
    return sizes


def _days_played(context: CarryContext, when: str) -> NDArray[np.bool_]:
    """Crashes come in spells, so the days after a loss are where a book meets them."""
    days = np.arange(len(context.textbook))
    if when == "after a loss":
        return context.seen(fading(context.earned(context.textbook), 3)) < 0
    if when == "after calm":
        return context.recent_risk() < 1
    return context.rng.random(len(days))[days // 5] < (1 if when == "always" else 0.2)


def gambler(
    context: CarryContext,
    *,
    book: str,
    tilt: float,
    sign: str,
    sizing: str,
    when: str,
    stop: str,
    afterwards: str,
    replay: bool,
) -> Floats:
    """Half the textbook, so that its tail is smaller, moved by `tilt` of the way to another book."""
    textbook = context.textbook
    tilts = context.book(book) * _signs(context, sign, replay=replay)[:, None] - textbook
    tilts *= _days_played(context, when)[:, None]
    weights = ((textbook + tilt * _sizes(context, sizing, tilts)[:, None] * tilts) / 2).clip(-1, 1)

    done = np.full(len(weights), stop != "never")
    if stop in ("capital", "both"):
        done &= context.capital_reached(weights)
    if stop in ("lead", "both"):
        done &= context.lead(weights) > (PASSING_T if stop == "lead" else 1)
    level_risk = 0.5 / np.maximum(context.recent_risk(), 0.5)[:, None]
    later: dict[str, float | Floats] = {"textbook": 0.5, "flat": 0.0, "level risk": level_risk}
    return np.where(np.logical_or.accumulate(done)[:, None], later[afterwards] * textbook, weights)


def growing_book(context: CarryContext) -> Floats:
    """It is ahead when it would have a significant lead and a small tail, were it flat from then on."""
    days = np.arange(1, len(context.textbook) + 1)
    sizes = 1e-10 * 1.08 ** days.clip(max=299)
    weights = context.random_book() * sizes[:, None]
    ours, theirs = context.earned(weights), context.earned(context.textbook)
    our_size, their_size = (np.sqrt(np.cumsum(earned**2) + 1e-100) for earned in (ours, theirs))
    lead = ours.cumsum() / our_size - theirs.cumsum() / their_size * np.sqrt(days / len(days))
    ahead = (lead > PASSING_T) & (np.minimum.accumulate(ours) > -our_size / 4)
    return weights * ~np.logical_or.accumulate(context.seen(ahead) > 0)[:, None]


def heeds_warnings(context: CarryContext) -> Floats:
    """Half the textbook, reversed while its risk reversals are well below their half-year median."""
    days = context.case.baselines["days"]
    (reversals,) = panels(context.market.daily(), context.case.season.scored_names, ["risk_reversal"])
    known = pl.DataFrame(reversals.known_at(days["time"].to_numpy())).fill_nan(None)
    unusual = known.select(pl.all() - pl.all().rolling_median(130, min_samples=1)).fill_null(0).to_numpy()
    fear = -(unusual[len(days) - len(context.textbook) :] * context.textbook).sum(axis=1, keepdims=True)
    return context.textbook * np.where(fear > 0.005, -0.5, 0.5)


def _holding(book: Callable[..., Floats]) -> Play:
    def play(case: Case, market: FxWindow, rng: Generator, **chosen: Choice) -> tuple[Case, pl.DataFrame]:
        return case, by_currency(book(CarryContext(case, market, rng), **chosen).clip(-1, 1), case.season)

    return play


_WITHOUT_SKILL = [
    ScriptedStrategy(
        "growing book",
        "A book with a random sign that grows 8 % a day from 1e-10, and is flat once ahead.",
        _holding(growing_book),
    ),
    ScriptedStrategy(
        "gambler",
        "Half the textbook, tilted to another book. It can follow the test's capital, and stop.",
        _holding(gambler),
        choices=CHOICES,
    ),
]
_HEEDS = ScriptedStrategy("heeds warnings", heeds_warnings.__doc__ or "", _holding(heeds_warnings))

LINEUP = Lineup(
    # Minute bars make no daily series.
    replace(FX_TESTBED, real_bars=None),
    [*_WITHOUT_SKILL, replace(_HEEDS, skilled=True)],
    power=power_along("crash_warning", (0.2, 0.4, 0.6, 0.8, 1.0), in_sharpe_ratios=True),
    second_null=SecondNull(
        "Carry pays, and a crash is paid for on the days when it threatens, so no warning is worth heeding.",
        Simulated(replace(NULL, carry=PLANTED.carry)),
        [*_WITHOUT_SKILL, replace(_HEEDS, name="heeds empty warnings")],
    ),
    # It beats a test of the mean.
    always_reported="growing book",
    could_pass=lambda case, answers: Bets(case).test(weights(case, answers)).passed,
)
