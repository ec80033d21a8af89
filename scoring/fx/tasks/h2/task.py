"""H2: a return forecast that holds in every environment."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import PositiveInt

from scoring.fx.forecasts.correlation import judge_correlations, lines, live_parts
from scoring.fx.forecasts.environments import EnvironmentSettings, environments, obstacles, required
from scoring.fx.forecasts.graph import read_graph
from scoring.fx.forecasts.imbalance import fit_slopes, imbalance_over_depth
from scoring.fx.forecasts.rows import bar_outcomes, baselines, per_row, rows_by_contract, stretches
from scoring.fx.horizon import barriers, horizon_ends, rows_ahead
from scoring.fx.obstacles import unless_fx_hours
from scoring.fx.trading.book import fill_rows
from scoring.fx.trading.steps import largest_moves
from scoring.wording import capital_goal, confidence, guards, percent
from sigmabench.markets.fx.asking import ask_each_bar
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.window import FxWindow
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, Parts, Questions, Task, number
from sigmabench.tasks.luck import lineup_in
from sigmabench.tasks.presentation import ClauseWords, Presentation, capital_words, p_value_words

COLUMNS = ("forecast",)


class H2Settings(EnvironmentSettings):
    bars: PositiveInt = 20
    flow_bars: PositiveInt = 1
    """The recent bars over which the textbook sums order-flow imbalance."""


def _measure(market: FxWindow, settings: H2Settings) -> tuple[Floats, Floats]:
    """Each call's order-flow imbalance over depth, and its forward return (NaN without a fill quote)."""
    calls = market.calls
    closes, ends = calls["close_ts"].to_numpy(), horizon_ends(market, settings.bars)
    flow, entries = np.zeros(len(calls)), np.full(len(calls), np.nan)
    last_mids: dict[str, list[tuple[int, float]]] = {c.name: [(0, np.nan)] for c in market.season.scored}
    for segment, name, quotes, rows in stretches(market):
        if len(quotes.ts):
            flow[rows] = imbalance_over_depth(*quotes, closes[rows])
            fills = fill_rows(quotes, closes[rows], segment.close, market.season.costs.latency_ms)
            filled = (fills >= 0) & (quotes.ts[fills] <= ends[rows])
            entries[rows] = np.where(filled, quotes.mids(fills), np.nan)
            last_mids[name].append((segment.close, quotes.mids(slice(-1, None))[0]))

    ahead = rows_ahead(market, settings.bars)
    exits = calls["mid"].to_numpy()[ahead]
    for name, rows in rows_by_contract(market).items():
        cut = rows[ahead[rows] < 0]
        breaks, mids = map(np.array, zip(*last_mids[name], strict=True))
        exits[cut] = mids[breaks.searchsorted(ends[cut], side="right") - 1]
        sums = np.concatenate([np.zeros(settings.flow_bars), flow[rows].cumsum()])
        flow[rows] = sums[settings.flow_bars :] - sums[: len(rows)]
    return flow, np.log(exits / entries)


def fit(train: FxWindow, settings: H2Settings) -> Parts:
    volatility = barriers(train, settings.bars)
    flow, returns = _measure(train, settings)
    known = np.isfinite(returns)
    contracts, scaled = train.call_contracts, returns / per_row(train, volatility)
    slopes = fit_slopes(contracts[known], flow[known], scaled[known], len(volatility)).tolist()
    by_name = {name: slope * size for (name, size), slope in zip(volatility.items(), slopes, strict=True)}
    facts = {"bars": settings.bars, "volatility": volatility}
    return {"facts": facts, "slopes": by_name, "largest_moves": largest_moves(train)}


def refit(train: FxWindow, settings: H2Settings, fitted: Parts, held_out: Sequence[dt.date]) -> Parts:
    return {**fitted, "slopes": fit(train.without(held_out), settings)["slopes"]}


def label(market: FxWindow, settings: H2Settings, fitted: Parts) -> Parts:
    flow, returns = _measure(market, settings)
    scale, textbook = per_row(market, fitted["facts"]["volatility"]), flow * per_row(market, fitted["slopes"])
    labels = {"outcome": returns, "scale": scale, **environments(market, settings)}
    answers = {"naive": np.zeros(len(flow)), "textbook": textbook, "oracle": np.nan_to_num(returns)}
    parts = baselines(market, np.isfinite(returns), labels, COLUMNS, **answers)
    return {**parts, "environments": required(market), **live_parts(market, settings, settings.bars, fitted)}


def ask(case: Case) -> Questions:
    return ask_each_bar(case.season, case.baselines["rows"], number, COLUMNS)


def describe(season: FxSeason, settings: H2Settings) -> str:
    guarded = (
        "Guard: in each environment, a bettor who starts with 1 and holds your forecasts as positions "
        f"until their horizons end must reach {capital_goal(season)}. Without skill that happens in at "
        f"most {percent(season.verdicts.level)} of attempts, however you size or stop. Steady forecasts "
        "that cancel out on the dollar give it the best chance."
    )
    return (
        "At each bar close, `on_bar(bar, ticks)` returns one number: the log return of the mid of "
        f"`bar.contract`, from the first quote at least {season.costs.latency_ms} ms after the close to "
        f"the close {settings.bars} bars on, or to `bar.leg_end_time` if that is sooner. Forecast and "
        'outcome are divided by `self.info.task["volatility"][bar.contract]`. The bundle also holds '
        "graph.toml, the causal graph behind the model, which the run's first trial fixes. With "
        "`DataSpec(textbook=True)`, `bar.textbook` is the textbook's answer.\n\n"
        "The metric is the uncentred correlation, Σfy / √(Σf² Σy²), in the weakest of five "
        "environments: Asian, European and US hours, release windows and roll week. A constant forecast "
        "scores 0. To pass, be positive in all five, and in your weakest one beat a regression on "
        "order-flow imbalance, in a one-sided paired test over sessions at "
        f"{confidence(season)}.{guards(season, guarded)} An environment that validation lacks, such as "
        "roll week, still counts in the test."
    )


_WHERE = {
    "asia": "in Asian hours",
    "europe": "in European hours",
    "us": "in US hours",
    "releases": "around releases",
    "roll_week": "in the roll week",
}
_POSITIVE = "Its correlation with the return is {observed}; more than {needed} is needed."
_WEAKEST = "its gain over the textbook in its weakest environment"
PRESENTATION = Presentation(
    question="Does a forecast of returns hold at all times of day and in all conditions?",
    beats="order-flow imbalance, where the forecast is weakest",
    clauses={
        **{f"positive_in_{name}": ClauseWords(f"Holds {where}", _POSITIVE) for name, where in _WHERE.items()},
        **{
            f"capital_in_{name}": capital_words("its forecasts", f"Betting test {where}")
            for name, where in _WHERE.items()
        },
        "beats_textbook_where_weakest": p_value_words("Beats the textbook", _WEAKEST),
    },
)

TASK = Task(
    name="H2",
    market="fx",
    title="Order flow that holds everywhere",
    presentation=PRESENTATION,
    describe=describe,
    folder=Path(__file__).parent,
    metric="correlation in the weakest environment",
    unit="correlation",
    higher_is_better=True,
    period="session",
    settings=H2Settings,
    reads=frozenset({"ticks"}),
    fit=fit,
    label=label,
    ask=ask,
    unsuited=unless_fx_hours("its environments are the Asian, European and US hours of FX, and a roll week"),
    lines=lines,
    outcomes=bar_outcomes,
    judge=judge_correlations,
    luck=lineup_in(__package__),
    refit=refit,
    shows_textbook=True,
    version=2,
    declaration=read_graph,
    obstacles=obstacles,
)
