"""The days of a replay, the textbook's weights, and what any weights earn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from scoring.carry.fixings import forward_premium, panels
from scoring.carry.settings import CarrySettings
from scoring.task import Case
from sigmabench.market.calendar import DAY, nanoseconds
from sigmabench.market.window import Market
from sigmabench.records.store import Parts
from sigmabench.season import Season
from sigmabench.stats.inputs import Floats

DAYS_PER_MONTH = 365 / 12
# Far below a cent. Smaller weights would underflow, and earn their Sharpe ratio from rounding.
SMALLEST_WEIGHT = 1e-12


def currencies_of(season: Season) -> list[str]:
    return [contract.name for contract in season.scored]


def by_currency(values: Floats, season: Season) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(currencies_of(season), values.T, strict=True)))


def carry_weights(premia: Floats, legs: int) -> Floats:
    """For each row: long the highest premia and short the lowest, or flat until all are known."""
    count = premia.shape[1]
    legs = min(legs, count // 2)
    ranks = premia.argsort(axis=1, kind="stable").argsort(axis=1)
    sides = (ranks >= count - legs).astype(np.float64) - (ranks < legs)
    return np.where(np.isnan(premia).any(axis=1, keepdims=True), 0.0, sides / max(legs, 1))


def label(market: Market, settings: CarrySettings, fitted: Parts) -> Parts:
    """`days` has every question. The other tables have a row for each scored fixing.

    `spot` and `carry` are what a weight of 1 earns from that fixing to the next, and 0 after the last.
    """
    season, span = market.season, market.season.windows.spans[market.window]
    daily = market.daily().filter(
        pl.col("date").is_between(span.first - settings.warmup_days * DAY, span.last)
    )
    spot, forward = panels(daily, currencies_of(season), ("spot", "forward"))
    premium = forward_premium(spot, forward)
    accruing = premium.filled()
    # A day with a missing spot is no fixing: a stale price could be traded with the others' moves in hand.
    rows = np.flatnonzero(np.isfinite(spot.values + accruing).all(axis=1) & np.is_busday(spot.dates))
    first = int(np.searchsorted(spot.dates[rows], np.datetime64(span.first)))
    if market.limit is not None:
        rows = rows[: first + market.limit]
    dates = spot.dates[rows]

    hours = season.calendar
    opens = np.array([nanoseconds(day - DAY, hours.open, hours.timezone) for day in dates.tolist()], np.int64)
    # However a source is stamped, no price of this fixing or a later one is out when the question is put.
    earliest = np.minimum(spot.published, forward.published).min(axis=1)
    times = np.minimum(opens, np.minimum.accumulate(earliest[::-1])[::-1][rows] - 1)

    months = dates.astype("datetime64[M]")
    month_start = np.searchsorted(months, months)
    textbook = carry_weights(premium.known_at(times), settings.legs)[month_start]

    # Simple returns, which are what a position earns. In logs, every short would gain half the variance.
    prices = spot.values[rows]
    moves = np.diff(prices, axis=0, append=prices[-1:]) / prices
    months_held = np.diff(dates, append=dates[-1:]).astype(np.float64)[:, None] / DAYS_PER_MONTH
    carry = (1 + moves) * np.expm1(accruing[rows] * months_held)
    days = {
        "date": dates,
        "time": times,
        "fixing_ts": spot.published[rows].max(axis=1),
        "warmup": np.arange(len(rows)) < first,
    }
    tables = {"spot": moves, "carry": carry, "textbook": textbook}
    return {"days": pl.DataFrame(days)} | {
        name: by_currency(values[first:], season) for name, values in tables.items()
    }


def scored_days(case: Case) -> pl.DataFrame:
    days: pl.DataFrame = case.baselines["days"]
    return days.filter(~pl.col("warmup"))


class Earnings(NamedTuple):
    """Returns: a row for each day from one fixing to the next, and a column for each currency."""

    spot: Floats
    carry: Floats
    costs: Floats

    @property
    def net(self) -> Floats:
        return self.spot + self.carry - self.costs


def unit_costs(settings: CarrySettings, currencies: Sequence[str]) -> Floats:
    return np.array([settings.cost_per_unit(currency) for currency in currencies])


def earnings(case: Case, answers: pl.DataFrame) -> Earnings:
    """The book opens from flat at the first fixing and is closed, at cost, at the last."""
    currencies = currencies_of(case.season)
    held = answers.select(currencies).to_numpy()[:-1]
    held = np.where(np.abs(held) < SMALLEST_WEIGHT, 0.0, held)
    traded = np.abs(np.diff(held, axis=0, prepend=0))
    traded[-1:] += np.abs(held[-1:])
    spot, carry = (held * case.baselines[name].to_numpy()[:-1] for name in ("spot", "carry"))
    return Earnings(spot, carry, traded * unit_costs(case.settings, currencies))
