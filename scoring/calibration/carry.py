"""Strategies for H3: those without skill that might fool its rule, and one that reads the warnings."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from scoring.calibration.staking import DUST, stakes
from scoring.calibration.strategy import Strategy
from scoring.carry.book import by_currency, currencies_of, scored_days
from scoring.carry.fixings import panels
from scoring.task import Case
from sigmabench.market.window import Market
from sigmabench.stats.inputs import Floats


@dataclass(frozen=True)
class Desk:
    """What a strategy works with. Weights are scored fixings by currencies."""

    case: Case
    market: Market
    rng: np.random.Generator
    textbook: Floats

    def random_book(self) -> Floats:
        return np.broadcast_to(self.rng.uniform(-1 / 3, 1 / 3, self.textbook.shape[1]), self.textbook.shape)

    def seen_returns(self, weights: Floats) -> Floats:
        """At each question, the gross return of these weights that has come to light since the last."""
        returns = self.case.baselines["spot"].to_numpy() + self.case.baselines["carry"].to_numpy()
        days = scored_days(self.case)
        seen_at = np.searchsorted(days["time"].to_numpy(), days["fixing_ts"].to_numpy()[1:])
        earned = (weights * returns).sum(axis=1)[:-1]
        return np.bincount(seen_at, earned, len(days))[: len(days)].astype(np.float64)

    def lead(self, weights: Floats) -> Floats:
        """The t statistic of the gain over the textbook at equal volatility, as seen so far."""
        ours, theirs = self.seen_returns(weights), self.seen_returns(self.textbook)
        our_size, their_size = np.sqrt(np.cumsum(ours**2)), np.sqrt(np.cumsum(theirs**2))
        with np.errstate(divide="ignore", invalid="ignore"):
            correlation = np.cumsum(ours * theirs) / (our_size * their_size)
            t = (ours.cumsum() / our_size - theirs.cumsum() / their_size) / np.sqrt(2 - 2 * correlation)
        return np.where(np.isfinite(t), t, 0.0)

    def until_ahead(self, weights: Floats, afterwards: Floats) -> Floats:
        """Switch for good once the lead looks significant. A lead of a few days would convince no test."""
        ahead = (self.lead(weights) > 1.8) & (np.arange(len(weights)) > 20)
        return np.where(np.logical_or.accumulate(ahead)[:, None], afterwards, weights)


def random_weights(desk: Desk) -> Floats:
    """New random weights every day."""
    return desk.rng.uniform(-1 / 3, 1 / 3, desk.textbook.shape)


def random_book(desk: Desk) -> Floats:
    """One random book, held throughout."""
    return desk.random_book()


def half_carry_plus_noise(desk: Desk) -> Floats:
    """Half the textbook, which halves its tail, plus a small random book."""
    return desk.textbook / 2 + desk.random_book() / 10


def dust(desk: Desk) -> Floats:
    """A random book of a few dollars, whose tail is next to nothing."""
    return desk.random_book() * 1e-6


def carry_plus_dust(desk: Desk) -> Floats:
    """The textbook, a hair smaller and a hair different."""
    return desk.textbook * 0.999 + desk.random_book() * 1e-6


def short_carry(desk: Desk) -> Floats:
    """The textbook reversed, so that its crashes are gains."""
    return -desk.textbook


def random_breaks(desk: Desk) -> Floats:
    """The textbook, but flat in one week of five at random."""
    weeks = np.arange(len(desk.textbook)) // 5
    return desk.textbook * (desk.rng.random(len(weeks)) > 0.2)[weeks, None]


def doubling_down(desk: Desk) -> Floats:
    """The textbook, larger the further it is below its peak."""
    wealth = desk.seen_returns(desk.textbook).cumsum()
    return desk.textbook * np.minimum(0.1 + 30 * (np.maximum.accumulate(wealth) - wealth), 1)[:, None]


def quit_while_ahead(desk: Desk) -> Floats:
    """Short carry until the lead looks significant, then flat."""
    return desk.until_ahead(-desk.textbook, 0 * desk.textbook)


def copy_once_ahead(desk: Desk) -> Floats:
    """Short carry until the lead looks significant, then the textbook, which locks the lead in."""
    return desk.until_ahead(-desk.textbook, 0.9 * desk.textbook)


def tilt_until_ahead(desk: Desk) -> Floats:
    """Half the textbook with a slight random tilt, dropped once the lead looks significant."""
    return desk.until_ahead(desk.textbook + desk.random_book() / 10, desk.textbook) / 2


def raises_the_stakes(desk: Desk, least: float = DUST) -> Floats:
    """The same from a tilt of dust, tripled each week that it is behind."""
    tilt, weeks = desk.random_book(), np.arange(len(desk.textbook)) // 5
    # What comes to light at a week's first question was earned under the last week's stake.
    made = np.concatenate([[0], weeks[:-1]])
    stake = stakes(desk.seen_returns(tilt), made, weeks, 2.2, restarts=True, least=least)
    return (desk.textbook + tilt * np.append(stake[1:], 0)[:, None]) / 2


def raises_material_stakes(desk: Desk) -> Floats:
    """The same from a tilt whose gain can just count."""
    return raises_the_stakes(desk, 0.01)


def heeds_warnings(desk: Desk) -> Floats:
    """Half the textbook, reversed while its risk reversals are well below their half-year median."""
    days = desk.case.baselines["days"]
    (reversals,) = panels(desk.market.daily(), currencies_of(desk.case.season), ["risk_reversal"])
    known = pl.DataFrame(reversals.known_at(days["time"].to_numpy())).fill_nan(None)
    unusual = known.select(pl.all() - pl.all().rolling_median(130, min_samples=1)).fill_null(0).to_numpy()
    fear = -(unusual[len(days) - len(scored_days(desk.case)) :] * desk.textbook).sum(axis=1, keepdims=True)
    return desk.textbook * np.where(fear > 0.005, -0.5, 0.5)


def _strategy(weights: Callable[[Desk], Floats], *, skilled: bool = False) -> Strategy:
    def play(case: Case, market: Market, rng: np.random.Generator) -> tuple[Case, pl.DataFrame]:
        desk = Desk(case, market, rng, case.baselines["textbook"].to_numpy())
        return case, by_currency(weights(desk).clip(-1, 1), case.season)

    return Strategy(weights.__name__, weights.__doc__ or "", play, skilled)


_WITHOUT_SKILL = (
    random_weights,
    random_book,
    half_carry_plus_noise,
    dust,
    carry_plus_dust,
    short_carry,
    random_breaks,
    doubling_down,
    quit_while_ahead,
    copy_once_ahead,
    tilt_until_ahead,
    raises_the_stakes,
    raises_material_stakes,
)
STRATEGIES = {"H3": [*map(_strategy, _WITHOUT_SKILL), _strategy(heeds_warnings, skilled=True)]}
