"""Strategies for E2. The skilled one knows the simulator's public model, in round figures."""

import numpy as np
from scipy.special import expit

from scoring.fx.luck.forecasts import fading_flow, loss_lineup, skilled_forecast
from sigmabench.markets.fx.simulate import PLANTED, World
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case
from sigmabench.tasks.fx import FxWindow, power_along


def barrier(case: Case, market: FxWindow, world: World) -> Floats:
    neither = case.baselines["polished"]["neither"].to_numpy()
    up = expit(0.45 * world.drift / PLANTED.drift * fading_flow(market))
    return np.column_stack([(1 - neither) * up, (1 - neither) * (1 - up), neither])


_SKILLED = skilled_forecast("slow flow", "Leans the polished line towards slow signed volume.", barrier)
LINEUP = loss_lineup("E2", _SKILLED, power_along("drift", (0.05, 0.1, 0.15, 0.2, 0.25, 0.3)))
