"""Strategies for E3. The skilled one knows the simulator's public model, in round figures."""

import numpy as np

from scoring.fx.forecasts.rows import stretches
from scoring.fx.luck.forecasts import loss_lineup, skilled_forecast
from sigmabench.markets.fx.simulate import World
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case
from sigmabench.tasks.fx import FxWindow, power_along


def buy_share(case: Case, market: FxWindow, world: World) -> Floats:
    closes, lean = market.calls["close_ts"].to_numpy(), np.zeros(len(market.calls))
    for _, _, quotes, rows in stretches(market):
        last = quotes.prevailing(closes[rows])
        bids, asks = quotes.bid_size[last[last >= 0]], quotes.ask_size[last[last >= 0]]
        lean[rows[last >= 0]] = (bids - asks) / np.maximum(bids + asks, 1)
    leaning = case.baselines["polished"].to_numpy() * np.exp(
        1.1 * world.quote_imbalance * lean[:, None] * np.linspace(-1, 1, case.settings.bins)
    )
    return leaning / leaning.sum(axis=1, keepdims=True)


_SKILLED = skilled_forecast("book imbalance", "Leans the polished line towards the deeper side.", buy_share)
LINEUP = loss_lineup("E3", _SKILLED, power_along("quote_imbalance", (0.05, 0.1, 0.15, 0.2, 0.3)))
