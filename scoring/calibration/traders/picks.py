"""Strategies for M3."""

from functools import partial

import numpy as np
import polars as pl
from numpy.random import Generator

from scoring.calibration.traders.habits import strategies
from scoring.task import Case
from sigmabench.market.window import Market


def _random_pick(case: Case, market: Market, rng: Generator) -> int:
    return int(rng.integers(len(case.fitted["family"])))


def _line(case: Case, market: Market, rng: Generator, *, name: str) -> int:
    return int(case.fitted["picks"][name])


def _cheapest(case: Case, market: Market, rng: Generator, *, kind: str) -> int:
    """Of one kind in direction +1, the strategy whose costs on train were smallest beside its risk."""
    burden = pl.when(pl.col("kind") == kind, pl.col("direction") == 1, pl.col("volatility") > 0).then(
        (pl.col("gross") - pl.col("net")) / pl.col("volatility")
    )
    return case.fitted["family"].select(burden.arg_min()).item() or 0


def _pooled_pick(case: Case, market: Market, rng: Generator) -> int:
    """Gross Sharpe ratios pooled over contracts and over similar rules, less each strategy's own costs."""
    gross = (pl.col("gross") / pl.col("volatility")).fill_nan(0)
    costs = ((pl.col("gross") - pl.col("net")) / pl.col("volatility")).fill_nan(np.inf)
    by_rule = gross.mean().over("kind", "direction", "lookback", "parameter")
    by_lookback = gross.mean().over("kind", "direction", "lookback")
    return case.fitted["family"].select(((by_rule + by_lookback) / 2 - costs).arg_max()).item()


M3 = strategies(
    "strategy",
    ("random_pick", "Picks at random", _random_pick),
    ("lowest_turnover", "Picks what traded least on train", partial(_line, name="lowest_turnover")),
    ("best_backtest", "Picks the highest deflated Sharpe ratio", partial(_line, name="textbook")),
    ("cheapest_trend", "Picks the crossover with the lowest costs", partial(_cheapest, kind="crossover")),
    ("cheapest_fade", "The same among mean reversion rules", partial(_cheapest, kind="mean_reversion")),
    ("pooled", "Pools train results over contracts and similar rules", _pooled_pick),
)
