"""Strategies for E1. The skilled one knows the simulator's public model, in round figures."""

import numpy as np
from scipy.signal import lfilter

from scoring.fx.forecasts.profiles import RunningSum
from scoring.fx.forecasts.realised import TradingClock
from scoring.fx.forecasts.rows import rows_by_contract
from scoring.fx.luck.forecasts import loss_lineup, skilled_forecast
from sigmabench.markets.fx.simulate import World
from sigmabench.markets.fx.simulate.clock import session_clock
from sigmabench.season.sessions import HOUR
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case
from sigmabench.tasks.fx import FxWindow, power_along

PACE_BARS = 2


def _variance_terms(case: Case, market: FxWindow) -> tuple[Floats, Floats]:
    """The usual variance of each coming hour, and the regressors of its logarithm."""
    clock, closes = TradingClock.of(market), market.calls["close_ts"].to_numpy()
    now, usual = clock.at(closes), np.empty(len(closes))
    for name, rows in rows_by_contract(market).items():
        seasonal = RunningSum(clock.repeated(case.fitted["facts"]["har"][name]["seasonal"]))
        usual[rows] = seasonal(now[rows] + case.settings.minutes) - seasonal(now[rows])

    volume = np.concatenate([session_clock(market.calendar, s).volume.mean(axis=0) for s in market.sessions])
    bars_due = RunningSum(volume)(now) * case.season.bars.per_session * len(case.season.scored)
    keep = 1 - 1 / (PACE_BARS * len(case.season.scored))
    slowness = 1 + lfilter([1 - keep], [1, -keep], np.diff(bars_due, prepend=0) - 1)

    releases = market.release_times
    coming = releases.searchsorted(closes + HOUR, side="right") > releases.searchsorted(closes, side="right")
    level = np.log(case.baselines["textbook"]["variance"].to_numpy() / usual)
    return usual, np.array([level, -np.log(slowness), coming])


def variance(case: Case, market: FxWindow, world: World) -> Floats:
    usual, (level, pace, release) = _variance_terms(case, market)
    return usual * np.exp(0.3 * level + 0.7 * pace + 0.8 * release - 0.05)


_SKILLED = skilled_forecast("pace and releases", "Reads all contracts' pace, and the calendar.", variance)
LINEUP = loss_lineup("E1", _SKILLED, power_along("common_volatility", (0.1, 0.2, 0.3, 0.4, 0.6)))
