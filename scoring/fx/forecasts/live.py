"""H2's betting tests. A forecast is live until its horizon ends, and is held as a position for that long.

So the gains of an environment's positions add up to the Σfy of its correlation, but come one step at a time.
"""

from __future__ import annotations

import numpy as np

from scoring.fx.forecasts.environments import EnvironmentSettings, times_inside
from scoring.fx.trading.book import FORCED, book_parts
from scoring.fx.trading.steps import Steps, step_parts
from sigmabench import stats
from sigmabench.compiled import kernel
from sigmabench.lazy import pl
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow
from sigmabench.records.store import Parts
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case


def live_parts(
    market: FxWindow, settings: EnvironmentSettings, bars: int, train_moves: pl.DataFrame
) -> Parts:
    """The baselines that `LiveForecasts` reads."""
    book = book_parts(market)
    steps = step_parts(market, book, train_moves)
    times, environments = times_inside(market, settings)
    horizon = max(round(len(times) / len(market.scored_sessions) * bars / market.season.bars.per_session), 1)
    clocks = {}
    for name, inside in environments.items():
        # The variance of a gain goes with the square of the number of live forecasts.
        variance = np.convolve(inside, np.ones(horizon) / horizon)[: len(inside)] ** 2
        left = np.interp(steps["steps"]["ts"].to_numpy(), times, variance[::-1].cumsum()[::-1])
        clocks[name] = np.minimum.accumulate(left)
    return {**steps, "slots": book["slots"].select("call"), "clocks": pl.DataFrame(clocks)}


class LiveForecasts:
    """A window's steps, on which any forecasts can be bet."""

    def __init__(self, case: Case) -> None:
        self.case, self.steps = case, Steps.read(case.baselines)
        self.calls = case.baselines["slots"]["call"].to_numpy()
        self._weights = 1 / case.baselines["rows"]["scale"].to_numpy() ** 2

    def gains(self, forecasts: Floats, environment: str) -> tuple[Floats, Floats]:
        """Each step's gain from the live forecasts that were made in the environment, and its limit."""
        sizes = np.where(self.case.baselines["rows"][environment].to_numpy(), forecasts * self._weights, 0.0)
        return self.steps.gains(_positions(sizes, self.calls, self.case.settings.bars))

    def test(self, forecasts: Floats, environment: str) -> stats.BettingTest:
        clock, level = self.case.baselines["clocks"][environment].to_numpy(), self.case.season.verdicts.level
        return stats.betting_test(*self.gains(forecasts, environment), level=level, remaining=clock)


@kernel()
def _positions(sizes: Floats, calls: Int64, bars: int) -> Floats:
    """For each slot, the sum of its leg's last `bars` sizes. A running sum would lose small ones to large."""
    positions, leg_end = np.zeros(len(calls)), len(calls)
    for slot in range(len(calls) - 1, -1, -1):
        if calls[slot] == FORCED:
            leg_end = slot
        elif sizes[calls[slot]] != 0:
            size = sizes[calls[slot]]
            for held in range(np.uint64(slot), np.uint64(min(slot + bars, leg_end))):
                positions[held] += size
    return positions
