"""Strategies for M3. A pick is made once, so all that luck can choose is the kind of strategy."""

import numpy as np
import polars as pl
from numpy.random import Generator

from scoring.fx.tasks.m3.task import pick_table
from sigmabench.tasks import Case, Lineup, ScriptedStrategy
from sigmabench.tasks.fx import FX_TESTBED, FxWindow, power_along

_GROSS = (pl.col("gross") / pl.col("volatility")).fill_nan(0)
_COSTS = ((pl.col("gross") - pl.col("net")) / pl.col("volatility")).fill_nan(np.inf)
_MERITS = {
    "lowest costs for its risk": -_COSTS,
    "lowest turnover": -pl.col("turnover"),
    "best backtest": pl.col("deflated_z"),
    "worst backtest": -pl.col("gross"),
    "most risk": pl.col("volatility"),
    "least risk": -pl.col("volatility"),
}


def _picks_by(
    case: Case, market: FxWindow, rng: Generator, *, merit: str, kind: str, direction: int, among: int
) -> tuple[Case, pl.DataFrame]:
    """One of the best `among` strategies that traded on train, at random. Direction 0 allows both."""
    wanted = (pl.col("turnover") > 0) & (pl.col("direction") != -direction)
    if kind != "any":
        wanted &= pl.col("kind") == kind
    merits = case.fitted["family"].select(pl.when(wanted).then(_MERITS[merit])).to_series()
    best = merits.arg_sort(descending=True, nulls_last=True).head(among)
    return case, pick_table(int(rng.choice(best)), 0.0)


def _pooled_pick(case: Case, market: FxWindow, rng: Generator) -> tuple[Case, pl.DataFrame]:
    """Gross Sharpe ratios pooled over contracts and over similar rules, less each strategy's own costs."""
    by_rule = _GROSS.mean().over("kind", "direction", "lookback", "parameter")
    by_lookback = _GROSS.mean().over("kind", "direction", "lookback")
    pick = case.fitted["family"].select(((by_rule + by_lookback) / 2 - _COSTS).arg_max()).item()
    return case, pick_table(pick, 0.0)


def _made_a_profit(case: Case, answers: pl.DataFrame) -> bool:
    return bool(case.baselines["results"]["sharpe"][answers["strategy"][0]] > 0)


LINEUP = Lineup(
    FX_TESTBED,
    [
        ScriptedStrategy(
            "picks by habit",
            "Picks by costs, turnover, risk or backtest, within one kind and direction or among all",
            _picks_by,
            choices={
                "merit": tuple(_MERITS),
                "kind": ("crossover", "mean_reversion", "breakout", "order_flow", "any"),
                "direction": (1, -1, 0),
                "among": (1, 10, 2_000),
            },
        ),
        ScriptedStrategy(
            "pooled", "Pools train results over contracts and similar rules", _pooled_pick, skilled=True
        ),
    ],
    power=power_along("drift", (0.1, 0.15, 0.2, 0.25, 0.3, 0.4), in_sharpe_ratios=True),
    cheapest_settings={"rank_resamples": 20},
    could_pass=_made_a_profit,
)
