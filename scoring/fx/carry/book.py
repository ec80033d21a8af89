"""H3's settings, the days of a replay, the textbook's weights, and what any weights earn."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from scoring.fx.carry.bet import covariances
from scoring.fx.carry.fixings import Fixings
from sigmabench.lazy import pl
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.window import FxWindow
from sigmabench.season.sessions import DAY, nanoseconds
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, Parts, Settings

# Far below a cent. Smaller weights would underflow, and earn their Sharpe ratio from rounding.
SMALLEST_WEIGHT = 1e-12
ROUND_TRIP_BP = {
    "EUR": 0.80,
    "JPY": 1.50,
    "GBP": 1.38,
    "CHF": 0.85,
    "AUD": 1.46,
    "CAD": 1.44,
    "NZD": 1.79,
    "MXN": 3.52,
}


class CarrySettings(Settings):
    retired: ClassVar[Mapping[str, str]] = {
        "least_gain": "the betting test cannot be passed by raising a tiny stake",
        "stopping_allowance": "the betting test holds its level wherever a book stops",
    }

    warmup_days: Annotated[int, Field(ge=0, le=3660)] = 365
    """Calendar days."""
    legs: PositiveInt = 3
    """Currencies on each side of the textbook's book."""
    round_trip_bp: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """By currency, in place of the cost measured on its futures contract."""
    other_round_trip_bp: NonNegativeFloat = 3.52
    """For a currency whose cost is neither measured nor given."""
    tail_share: Annotated[float, Field(gt=0, le=0.5)] = 0.01
    days_per_year: PositiveInt = 260
    provisional_below_days: NonNegativeInt = 250

    def cost_per_unit(self, currency: str) -> float:
        """What it costs to change a weight by 1: half a round trip."""
        return (ROUND_TRIP_BP | self.round_trip_bp).get(currency, self.other_round_trip_bp) / 2e4


def by_currency(values: Floats, season: FxSeason) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(season.scored_names, values.T, strict=True)))


def carry_weights(premia: Floats, legs: int) -> Floats:
    """Long the currencies that earn most carry and short those that earn least, once all are known."""
    count = premia.shape[1]
    legs = min(legs, count // 2)
    ranks = premia.argsort(axis=1, kind="stable").argsort(axis=1)
    sides = (ranks >= count - legs).astype(np.float64) - (ranks < legs)
    return np.where(np.isnan(premia).any(axis=1, keepdims=True), 0.0, sides / max(legs, 1))


def label(market: FxWindow, settings: CarrySettings, fitted: Parts) -> Parts:
    """`days` has every question. `earlier` has the return of each day before the window.

    The other tables follow the scored fixings. `spot` and `carry` are what a weight of 1 earns from that
    fixing to the next, and 0 after the last.
    """
    season, span = market.season, market.season.windows.spans[market.window]
    start = market.scored_sessions[0].date if market.skip else span.first
    fixings = Fixings.of(market.daily().filter(pl.col("date") <= span.last), season.scored_names)
    spot, forward, premium, rows = fixings
    # The last of these returns ends at the window's first fixing.
    before = int(np.searchsorted(spot.dates[rows], np.datetime64(start)))
    earlier = np.add(*fixings.returns(rows[: before + 1]))[:-1]
    rows = rows[spot.dates[rows] >= np.datetime64(start - settings.warmup_days * DAY)]
    first = int(np.searchsorted(spot.dates[rows], np.datetime64(start)))
    if market.limit is not None:
        rows = rows[: first + market.limit - market.skip]
    dates = spot.dates[rows]

    hours = season.calendar
    opens = np.array([nanoseconds(day - DAY, hours.open, hours.timezone) for day in dates.tolist()], np.int64)
    # However a source is stamped, no price of this fixing or a later one is out when the question is put.
    earliest = np.minimum(spot.published, forward.published).min(axis=1)
    times = np.minimum(opens, np.minimum.accumulate(earliest[::-1])[::-1][rows] - 1)

    months = dates.astype("datetime64[M]")
    month_start = np.searchsorted(months, months)
    textbook = carry_weights(premium.known_at(times), settings.legs)[month_start]

    moves, carry = fixings.returns(rows)
    days = {
        "date": dates,
        "time": times,
        "fixing_ts": spot.published[rows].max(axis=1),
        "warmup": np.arange(len(rows)) < first,
    }
    tables = {"spot": moves, "carry": carry, "textbook": textbook, "premia": premium.filled()[rows]}
    return {
        "days": pl.DataFrame(days),
        "earlier": by_currency(earlier, season),
        "covariances": covariances(earlier, (moves + carry)[first:]),
    } | {name: by_currency(values[first:], season) for name, values in tables.items()}


def scored_days(case: Case) -> pl.DataFrame:
    return case.baselines["days"].filter(~pl.col("warmup"))


class Earnings(NamedTuple):
    """Returns: a row for each day from one fixing to the next, and a column for each currency."""

    spot: Floats
    carry: Floats
    costs: Floats

    @property
    def net(self) -> Floats:
        return self.spot + self.carry - self.costs


def weights(case: Case, answers: pl.DataFrame) -> Floats:
    given = answers.select(case.season.scored_names).to_numpy()
    return np.where(np.abs(given) < SMALLEST_WEIGHT, 0.0, given)


def earnings(case: Case, answers: pl.DataFrame) -> Earnings:
    """The book opens from flat at the first fixing and is closed, at cost, at the last."""
    costs = np.array([case.settings.cost_per_unit(currency) for currency in case.season.scored_names])
    held = weights(case, answers)[:-1]
    traded = np.abs(np.diff(held, axis=0, prepend=0))
    traded[-1:] += np.abs(held[-1:])
    spot, carry = (held * case.baselines[name].to_numpy()[:-1] for name in ("spot", "carry"))
    return Earnings(spot, carry, traded * costs)
