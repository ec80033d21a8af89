"""The minute bars from before the first tick, drawn between the closes of the daily series."""

import numpy as np

from sigmabench.keys import generator
from sigmabench.markets.fx.simulate.daily import history
from sigmabench.markets.fx.simulate.dbn_files import Instrument, ListedBars
from sigmabench.markets.fx.simulate.facts import DOLLAR_INDEX, facts_of
from sigmabench.markets.fx.simulate.intraday import WindowDraw
from sigmabench.markets.fx.simulate.kernels import wander
from sigmabench.markets.fx.simulate.sessions import VOLATILITY_KEEP, VOLUME_ELASTICITY, unit_mean
from sigmabench.markets.fx.simulate.tuning import DOLLAR_SHARE, session_volatility
from sigmabench.markets.fx.tape import MinuteBars
from sigmabench.season.sessions import DAY, MINUTE, Session

# The index moves this much, and the other way, for a move in the average currency.
INDEX_BETA = 0.7


class BarHistory:
    """Bars of the front contracts, from a year before train's end up to its start."""

    def __init__(self, train: WindowDraw) -> None:
        self._setup, self._key, days = train.setup, train.key, history(train)
        season, first = train.setup.season, train.sessions[-1].date - train.setup.size.minute_bar_days * DAY
        self.sessions = train.setup.calendar.between(first, train.sessions[0].date - DAY)
        self._dates, log_spots = days.dates, dict(zip(season.scored, np.log(days.spot).T, strict=True))
        dollar = -INDEX_BETA * np.log(days.spot / days.spot[-1]).mean(axis=1)
        contracts = season.contracts
        self._log_spots = np.array([log_spots.get(c, np.log(facts_of(c).price) + dollar) for c in contracts])
        self._deviations = np.array([[session_volatility(c) * (1 if c.scored else -1)] for c in contracts])

    def bars(self, session: Session) -> ListedBars:
        setup, contracts = self._setup, self._setup.season.contracts
        rng, clock = generator(self._key, "minutes", session.date), setup.clock(session)
        first, last = np.searchsorted(self._dates, np.array([session.segments[0].day, session.date], "M8[D]"))
        opening, closing = self._log_spots[:, [first - 1]], self._log_spots[:, [last]]
        noise = rng.standard_normal((len(contracts) + 2, len(clock.minutes)))
        log_activity = wander(rng.standard_normal(), VOLATILITY_KEEP, noise[-1])
        activity = unit_mean(log_activity, setup.world.common_volatility)
        variance = clock.variance * activity
        deviations = self._deviations * np.sqrt(variance)
        shocks = DOLLAR_SHARE**0.5 * noise[-2] + (1 - DOLLAR_SHARE) ** 0.5 * noise[:-2]
        walk, elapsed = (deviations * shocks).cumsum(axis=1), variance.cumsum(axis=1)
        # A Brownian bridge, so that the bars agree with the daily series.
        walk += elapsed / elapsed[:, -1:] * (closing - opening - walk[:, -1:])
        spots = np.exp(np.hstack([opening, opening + walk]))
        listed = []
        for row, (contract, tuning) in enumerate(zip(contracts, setup.tunings, strict=True)):
            orders = rng.poisson(tuning.orders * clock.volume[row] * activity**VOLUME_ELASTICITY)
            traded = np.flatnonzero(orders * (clock.index_open | (contract.name != DOLLAR_INDEX)))
            ticks = spots[row] * setup.premium(contract, session.date) / float(contract.tick)
            orders, close = orders[traded], ticks[traded + 1]
            start = np.where(orders > 1, ticks[traded], close)
            reaches = rng.exponential(0.3, (2, len(traded)))
            above, below = (orders > 2) * close * abs(deviations[row, traded]) * reaches
            high, low = np.maximum(start, close) + above, np.minimum(start, close) - below
            prices = np.round([start, high, low, close]).astype(np.int64) * contract.tick_units
            volume = np.ceil(orders * tuning.habits.order_size).astype(np.int64)
            bars = MinuteBars._make([clock.minutes[traded] + MINUTE, *prices, volume])
            listed.append((Instrument(contract, *setup.calendar.front(contract, session.date)), bars))
        return listed
