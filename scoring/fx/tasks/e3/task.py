"""E3: the decile of the next bar's buy share."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from scoring.fx.forecasts import classes, markov
from scoring.fx.forecasts.declaration import GuardSettings, forecast_presentation, forecast_task, loss_rule
from scoring.fx.forecasts.learning import Evidence
from scoring.fx.forecasts.polish import Past, polish_bins
from scoring.fx.forecasts.rows import per_row, rows_by_contract
from scoring.fx.horizon import horizon_ends, rows_ahead
from sigmabench.errors import BadInput
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow
from sigmabench.records.store import Parts
from sigmabench.stats.inputs import Floats
from sigmabench.tasks.luck import lineup_in


class E3Settings(GuardSettings):
    bins: Annotated[int, Field(ge=2, le=20)] = 10
    max_order: Annotated[int, Field(ge=1, le=3)] = 3
    folds: Annotated[int, Field(ge=1, le=50)] = 5
    pseudocount: PositiveFloat = 0.5
    probability_floor: Annotated[float, Field(gt=0, le=0.01)] = 1e-6


def _shares(market: FxWindow) -> Floats:
    """NaN for a bar in which no trade has a side."""
    bought, sold = market.calls["buy_volume"].to_numpy(), market.calls["sell_volume"].to_numpy()
    return bought / np.where(bought + sold > 0, bought + sold, np.nan)


def _bins(market: FxWindow, edges: Parts) -> tuple[Int64, Int64]:
    """Each bar's own bin, and that of the next bar."""
    shares = _shares(market)
    edges_below = (shares[:, None] > per_row(market, edges)).sum(axis=1)
    states = np.where(np.isnan(shares), classes.UNKNOWN, edges_below)
    following = rows_ahead(market, 1, "break_ts")
    return states, np.where(following >= 0, states[following], classes.UNKNOWN)


def _polished(
    market: FxWindow, textbook: Floats, naive: Floats, states: Int64, outcomes: Int64, train: Evidence | None
) -> tuple[Floats, Evidence]:
    past = Past(market, horizon_ends(market, 1), outcomes != classes.UNKNOWN)
    return polish_bins(past, textbook=textbook, naive=naive, states=states, outcomes=outcomes, train=train)


def fit(train: FxWindow, settings: E3Settings) -> Parts:
    shares, edges = _shares(train), {}
    for name, rows in rows_by_contract(train).items():
        known = np.sort(shares[rows][np.isfinite(shares[rows])])
        if len(known) == 0:
            raise BadInput(f"{name}: no bar of train has a trade with a known side, so E3 has no bins")
        # Edge k is the lowest share that has k tenths of the bars at or below it.
        edges[name] = known[(np.arange(1, settings.bins) * len(known) - 1) // settings.bins].tolist()
    return _fit_lines(train, settings, edges)


def _fit_lines(train: FxWindow, settings: E3Settings, edges: Parts) -> Parts:
    states, outcomes = _bins(train, edges)
    chain_settings = settings.model_dump(include={"max_order", "folds", "pseudocount"})
    frequencies, chains, held_out = {}, {}, np.empty((len(states), settings.bins))
    for name, rows in rows_by_contract(train).items():
        frequencies[name] = classes.frequencies(outcomes[rows], settings.bins, settings.pseudocount).tolist()
        chains[name] = markov.fit_chain(states[rows], outcomes[rows], settings.bins, **chain_settings)
        held_out[rows] = markov.predict(chains[name], states[rows], frequencies[name], without=outcomes[rows])
    _, evidence = _polished(train, held_out, per_row(train, frequencies), states, outcomes, None)
    return {"facts": {"edges": edges, "frequencies": frequencies}, "chains": chains, "polish": evidence}


def refit(train: FxWindow, settings: E3Settings, fitted: Parts, held_out: Sequence[dt.date]) -> Parts:
    return _fit_lines(train.without(held_out), settings, fitted["facts"]["edges"])


def label(market: FxWindow, settings: E3Settings, fitted: Parts) -> Parts:
    facts = fitted["facts"]
    states, outcomes = _bins(market, facts["edges"])
    textbook = np.empty((len(states), settings.bins))
    for name, rows in rows_by_contract(market).items():
        textbook[rows] = markov.predict(fitted["chains"][name], states[rows], facts["frequencies"][name])
    naive = per_row(market, facts["frequencies"])
    polished, _ = _polished(market, textbook, naive, states, outcomes, fitted["polish"])
    columns = [f"bin_{number + 1}" for number in range(settings.bins)]
    return classes.class_baselines(market, outcomes, columns, naive, textbook=textbook, polished=polished)


def describe(season: FxSeason, settings: E3Settings) -> str:
    textbook, hint = f"a Markov chain of order up to {settings.max_order}", "quotes or single trades"
    rule = loss_rule(season, settings, textbook, smoothed_over="bins, time and contracts", hint=hint)
    return (
        f"At each bar close, `on_bar(bar, ticks)` returns {settings.bins} probabilities that sum to 1, "
        "from the lowest bin to the highest: where the buy share, bought / (bought + sold) volume, of "
        'the next bar of `bar.contract` will fall. `self.info.task["edges"][bar.contract]` holds the '
        f"{settings.bins - 1} edges, which are evenly spaced quantiles on train. A share equal to an "
        "edge belongs to the bin below it. A row is scored if the next bar completes before a break. "
        "With `DataSpec(textbook=True)`, `bar.textbook` is the textbook's answer.\n\n"
        "The metric is the mean log loss in bits, with probabilities floored at "
        f"{settings.probability_floor:g}. The train frequencies, "
        f'`self.info.task["frequencies"][bar.contract]`, score 0 % and certainty 100 %. {rule}'
    )


TASK = forecast_task(
    name="E3",
    title="Next bar's order flow",
    presentation=forecast_presentation(
        "How much of the next trading will be buying?", "a Markov chain on recent buying"
    ),
    describe=describe,
    folder=Path(__file__).parent,
    metric="log loss",
    unit="bits",
    settings=E3Settings,
    fit=fit,
    label=label,
    ask=classes.ask_classes,
    judge=partial(classes.judge_classes, base=2),
    luck=lineup_in(__package__),
    refit=refit,
    version=2,
)
