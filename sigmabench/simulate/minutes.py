"""Minute bars: summed from trades where there are ticks, and drawn between daily closes before that."""

import datetime as dt
from collections.abc import Iterator

import numpy as np

from sigmabench.keys import generator
from sigmabench.market.calendar import DAY, MINUTE
from sigmabench.market.tape import Trades
from sigmabench.simulate.daily import history
from sigmabench.simulate.dbn_files import Instrument, MinuteBars
from sigmabench.simulate.facts import DOLLAR_INDEX, facts_of
from sigmabench.simulate.intraday import Chapter
from sigmabench.simulate.kernels import wander
from sigmabench.simulate.sessions import VOLATILITY_KEEP, VOLUME_ELASTICITY
from sigmabench.simulate.tuning import DOLLAR_SHARE, session_volatility

# The index moves this much, and the other way, for a move in the average currency.
INDEX_BETA = 0.7


def summed(instrument: Instrument, trades: Trades) -> MinuteBars:
    starts, first = np.unique(trades.ts // MINUTE * MINUTE, return_index=True)
    last = np.r_[first[1:], len(trades.ts)][: len(first)] - 1
    high, low = np.maximum.reduceat(trades.price, first), np.minimum.reduceat(trades.price, first)
    volume = np.add.reduceat(trades.size, first, dtype=np.int64)
    return MinuteBars(instrument, starts, trades.price[first], high, low, trades.price[last], volume)


def before_train(train: Chapter) -> Iterator[MinuteBars]:
    """Bars of the front contracts, from a year before train's end up to its start."""
    stage, days = train.stage, history(train)
    contracts, scored = stage.season.contracts, [contract.name for contract in stage.season.scored]
    dollar = -INDEX_BETA * np.log(days.spot / days.spot[-1]).mean(axis=1)
    spot = np.array(
        [
            days.spot[:, scored.index(c.name)] if c.scored else facts_of(c).price * np.exp(dollar)
            for c in contracts
        ]
    )
    deviations = np.array([[session_volatility(c) * (1 if c.scored else -1)] for c in contracts])
    first: dt.date = train.sessions[-1].date - stage.size.minute_bar_days * DAY
    for session in stage.calendar.between(first, train.sessions[0].date - DAY):
        rng, clock = generator(train.key, "minutes", session.date), stage.clock(session)
        rows = np.searchsorted(
            days.dates, [np.datetime64(session.segments[0].day), np.datetime64(session.date)]
        )
        opening, closing = np.log(spot[:, [rows[0] - 1]]), np.log(spot[:, [rows[1]]])
        noise = rng.standard_normal((len(contracts) + 2, len(clock.minutes)))
        swing = stage.world.common_volatility
        activity = np.exp(swing * wander(rng.standard_normal(), VOLATILITY_KEEP, noise[-1]) - swing**2 / 2)
        variance = clock.variance * activity
        shocks = DOLLAR_SHARE**0.5 * noise[-2] + (1 - DOLLAR_SHARE) ** 0.5 * noise[:-2]
        walk, elapsed = (deviations * np.sqrt(variance) * shocks).cumsum(axis=1), variance.cumsum(axis=1)
        # A Brownian bridge, so that the bars agree with the daily series.
        path = np.hstack(
            [opening, opening + walk + elapsed / elapsed[:, -1:] * (closing - opening - walk[:, -1:])]
        )
        for contract, tuning, logs, usual, spread in zip(
            contracts, stage.tunings, path, clock.volume, np.abs(deviations) * np.sqrt(variance), strict=True
        ):
            orders = rng.poisson(tuning.orders * usual * activity**VOLUME_ELASTICITY)
            traded = np.flatnonzero(orders * (clock.index_open | (contract.name != DOLLAR_INDEX)))
            ticks = np.exp(logs) * stage.premium(contract, session.date) / float(contract.tick)
            close = ticks[traded + 1]
            start = np.where(orders[traded] > 1, ticks[traded], close)
            wicks = (orders[traded] > 2) * close * spread[traded] * rng.exponential(0.3, (2, len(traded)))
            prices = [start, np.maximum(start, close) + wicks[0], np.minimum(start, close) - wicks[1], close]
            yield MinuteBars(
                Instrument(contract, *stage.calendar.front(contract, session.date)),
                clock.minutes[traded],
                *(np.round(prices).astype(np.int64) * contract.tick_units),
                np.ceil(orders[traded] * tuning.habits.order_size).astype(np.int64),
            )
