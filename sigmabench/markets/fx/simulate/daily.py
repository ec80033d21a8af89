"""Daily spot, forwards, option volatilities and rates, with carry and its crashes.

While there are ticks, spot is read off the futures and nothing crashes. Other days are drawn here.
"""

import datetime as dt
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from sigmabench.keys import generator
from sigmabench.markets.fx.series import DAILY
from sigmabench.markets.fx.simulate.clock import NEW_YORK, Floats
from sigmabench.markets.fx.simulate.facts import FACTS, USD_RATE, facts_of
from sigmabench.markets.fx.simulate.intraday import DAILY_KEEP, Setup, WindowDraw
from sigmabench.markets.fx.simulate.kernels import wander
from sigmabench.markets.fx.simulate.sessions import lopsided
from sigmabench.markets.fx.simulate.tuning import DOLLAR_SHARE, session_volatility

DAYS_A_YEAR = 261
PUBLISHED = dt.timedelta(hours=17)
CALM_DAYS, WARNING_DAYS, DANGER_DAYS, CRASH_CHANCE = 24, 3, 4, 0.55
RATE_DEVIATION, RATE_KEEP = 0.006, 0.998
# `World.jumps`: their chance on a day, and their size in standard deviations of a usual day.
JUMP_CHANCE, JUMP_SIZE = 0.05, 3.0
IMPLIED_NOISE, REVERSAL_NOISE = 0.03, 0.0012
# The gap in interest rates between the long and the short side of the usual carry book.
_RATES = sorted(facts.rate for name, facts in FACTS.items() if name != "DXY")
BOOK_GAP = (sum(_RATES[-3:]) - sum(_RATES[:3])) / 3
MIDDLE_RATE = sum(_RATES) / len(_RATES)


class Days(NamedTuple):
    """Values at each day's close, by day and currency."""

    dates: NDArray[np.datetime64]
    spot: Floats
    rate: Floats
    volatility: Floats
    risk_reversal: Floats


def _exposure(rates: Floats) -> Floats:
    """How much of the carry book's premium and crashes a currency takes."""
    return (rates - MIDDLE_RATE) / BOOK_GAP


def _usual(setup: Setup) -> tuple[Floats, Floats]:
    scored = setup.season.scored
    return np.array([facts_of(c).rate for c in scored]), np.array([session_volatility(c) for c in scored])


def _options(
    rng: Generator, setup: Setup, rates: Floats, next_log_level: Floats, threat: Floats
) -> tuple[Floats, Floats]:
    usual, exposure = _usual(setup)[1] * DAYS_A_YEAR**0.5, _exposure(rates)
    noise = rng.standard_normal((2, *rates.shape))
    # A month's option feels only part of tomorrow's variance.
    volatility = usual * np.exp(0.3 * next_log_level[:, None] + IMPLIED_NOISE * noise[0])
    volatility *= 1 + threat[:, None] * (0.2 + 0.3 * np.abs(exposure))
    return volatility, -exposure * (0.006 + 0.012 * threat[:, None]) + REVERSAL_NOISE * noise[1]


def _spells(rng: Generator, days: int) -> tuple[Floats, Floats]:
    """The days on which options warn of a crash, and those of them after which one can come."""
    threat, danger = np.zeros((2, days))
    day = 0
    while (day := day + int(rng.integers(CALM_DAYS // 4, 7 * CALM_DAYS // 4 + 1))) < days:
        end = day + WARNING_DAYS + rng.geometric(1 / DANGER_DAYS)
        threat[day:end] = danger[day + WARNING_DAYS : end] = 1
        day = end
    return threat, danger


def _draw(rng: Generator, setup: Setup, dates: NDArray[np.datetime64], *, into_ticks: bool) -> Days:
    """Days whose spot starts at 1. Rates start at their usual values or, `into_ticks`, end at them."""
    world, (usual_rates, usual_volatility) = setup.world, _usual(setup)
    days, currencies = len(dates), len(usual_rates)
    noise = RATE_DEVIATION * rng.standard_normal((currencies, days))
    noise[:, 0] = 0
    strays = np.array([wander(0.0, RATE_KEEP, draws) for draws in noise]).T
    rates = usual_rates + (strays[::-1] if into_ticks else strays)
    # Row t of these two is known at the close of day t, and governs the step to the next.
    deviation = world.daily_volatility
    log_level = wander(0.0, DAILY_KEEP, deviation * rng.standard_normal(days)) - deviation**2 / 2
    threat, danger = _spells(rng, days)

    shocks = DOLLAR_SHARE**0.5 * rng.standard_normal((days, 1))
    shocks = shocks + (1 - DOLLAR_SHARE) ** 0.5 * rng.standard_normal((days, currencies))
    crash = (rng.random(days) < CRASH_CHANCE) * rng.gamma(4, 1 / 4, days)
    book = danger * world.crashes * ((1 - world.crash_warning) * CRASH_CHANCE - crash)
    book += (1 - threat) * world.carry / DAYS_A_YEAR
    excess = usual_volatility * np.exp(log_level / 2)[:, None] * shocks + _exposure(rates) * book[:, None]
    if world.jumps:
        jumped = rng.random((days, 1)) < JUMP_CHANCE
        excess += jumped * world.jumps * JUMP_SIZE * usual_volatility * lopsided(rng, currencies, days).T
    # Spot gives back the interest earned, so that holding a currency returns `excess` and no more.
    years = np.diff(dates).astype(float)[:, None] / 365
    steps = (1 + excess[:-1]) * np.exp((USD_RATE - rates[:-1]) * years)
    spot = np.vstack([np.ones(currencies), steps.cumprod(axis=0)])
    return Days(dates, spot, rates, *_options(rng, setup, rates, log_level, threat))


def _weekdays(first: dt.date, last: dt.date) -> NDArray[np.datetime64]:
    days = np.arange(np.datetime64(first), np.datetime64(last) + 1)
    return days[np.is_busday(days)]


def history(train: WindowDraw) -> Days:
    """The years before train, which end at its opening prices."""
    setup, first = train.setup, train.sessions[0]
    eve = first.segments[0].day - dt.timedelta(days=1)
    dates = _weekdays(eve - dt.timedelta(days=365 * setup.size.daily_years), eve)
    days = _draw(generator(train.key, "history"), setup, dates, into_ticks=True)
    last = dates[-1].item()
    opening = [
        facts_of(c).price / setup.premium(c, last, setup.calendar.front(c, first.date))
        for c in setup.season.scored
    ]
    return days._replace(spot=days.spot / days.spot[-1] * opening)


def alongside(window_draw: WindowDraw) -> Days:
    """The days of a window's sessions."""
    setup, dates = window_draw.setup, [session.date for session in window_draw.sessions]
    futures = window_draw.closes()[:, [contract.scored for contract in setup.season.contracts]]
    spot = futures / [[setup.premium(contract, day) for contract in setup.season.scored] for day in dates]
    rates = np.tile(_usual(setup)[0], (len(dates), 1))
    rng = generator(window_draw.key, "options")
    options = _options(rng, setup, rates, window_draw.log_levels[1:], np.zeros(len(dates)))
    return Days(np.array(dates, "datetime64[D]"), spot, rates, *options)


def onward(setup: Setup, key: bytes, before: Days, last: dt.date) -> Days:
    """The days after the last tick."""
    days = _draw(generator(key, "days"), setup, _weekdays(before.dates[-1].item(), last), into_ticks=False)
    return Days._make(column[1:] for column in days._replace(spot=days.spot * before.spot[-1]))


def daily_table(setup: Setup, days: Days) -> pl.DataFrame:
    """The days in the stored shape."""
    series = {
        "spot": days.spot,
        "forward": days.spot * np.exp((USD_RATE - days.rate) / 12),
        "volatility": days.volatility,
        "risk_reversal": days.risk_reversal,
        "rate": days.rate,
    }
    pairs = [(currency, name) for name in series for currency in setup.season.scored_names]
    columns = pl.DataFrame([*pairs, ("USD", "rate")], schema=["currency", "series"], orient="row")
    values = np.hstack([*series.values(), np.full((len(days.dates), 1), USD_RATE)])
    published = (pl.col("date").cast(pl.Datetime("ns")) + PUBLISHED).dt.replace_time_zone(NEW_YORK)
    dates = pl.DataFrame({"date": days.dates}).with_columns(ts=published.dt.epoch("ns"))
    table = dates.join(columns, how="cross", maintain_order="left_right")
    return table.with_columns(value=values.ravel()).select(DAILY.names())
