"""Every job is timed on both of vectorbt's engines, and the faster one counts."""

from collections.abc import Callable
from typing import Any

import numpy as np
import vectorbt as vbt

from benchmarks.timing import Timing, timed

# So much that no order is refused, and so little that profits keep their cents.
CASH = 1e9
TRADERS_AT_ONCE = 250


def _on_faster_engine(job: Callable[..., Any], warm_up: Callable[..., Any]) -> Timing:
    timings = [timed(lambda e=engine: job(e), lambda e=engine: warm_up(e)) for engine in ("numba", "rust")]
    return min(timings, key=lambda timing: timing.cpu)


def family(contracts: list[dict[str, np.ndarray]], pairs: np.ndarray, position_usd: float) -> Timing:
    """The total profit of each pair of slow and fast means, with the gap and against it, by contract."""
    windows, columns = np.unique(pairs, return_inverse=True)

    def backtest(own: dict[str, np.ndarray], engine: str) -> np.ndarray:
        means = vbt.MA.run(own["level"], windows.tolist(), engine=engine).ma.to_numpy()[own["close"]]
        gap = (means[:, columns[:, 1]] - means[:, columns[:, 0]]) * ~own["forced"][:, None]
        mid, live = own["mid"][:, None], own["live"][:, None]
        above, below = (gap > 1e-10) & live, (gap < -1e-10) & live
        flat = np.tile(live & ~above & ~below, 2)
        portfolio = vbt.Portfolio.from_signals(
            mid,
            entries=np.hstack([above, below]),
            exits=flat,
            short_entries=np.hstack([below, above]),
            short_exits=flat,
            size=position_usd / mid,
            slippage=own["cost"][:, None] / mid,
            init_cash=CASH,
            engine=engine,
        )
        # A Sharpe ratio needs the path of the profit, and not only its end.
        return portfolio.value().to_numpy()[-1] - CASH

    return _on_faster_engine(
        lambda engine: np.array([backtest(own, engine) for own in contracts]),
        lambda engine: backtest(contracts[0], engine),
    )


def traders(
    mid: np.ndarray, cost: np.ndarray, trips: np.ndarray, choices: np.ndarray, count: int, position_usd: float
) -> Timing:
    """Each trader's profit. A bet takes a side, and an entry and exit of `trips` within its `choices`."""
    rng = np.random.default_rng(1)

    def batch(engine: str) -> np.ndarray:
        shape = (TRADERS_AT_ONCE, len(choices))
        entry, leave = trips.T[:, rng.integers(*choices.T, shape)]
        units = position_usd / mid[entry] * (entry != leave)
        signed, trader = units * rng.choice([-1, 1], shape), np.arange(TRADERS_AT_ONCE)[:, None]
        orders = np.zeros((TRADERS_AT_ONCE, len(mid)))
        np.add.at(orders, (trader, entry), signed)
        np.add.at(orders, (trader, leave), -signed)
        portfolio = vbt.Portfolio.from_orders(mid[:, None], orders.T, init_cash=CASH, engine=engine)
        # vectorbt nets the orders of one bar, so costs, which every bet pays, are added apart.
        return portfolio.total_profit().to_numpy() - (units * (cost[entry] + cost[leave])).sum(axis=1)

    return _on_faster_engine(
        lambda engine: np.concatenate([batch(engine) for _ in range(count // TRADERS_AT_ONCE)]), batch
    )
