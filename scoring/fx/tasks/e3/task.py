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
from scoring.fx.forecasts.guards import GuardSettings, loss_rule
from scoring.fx.forecasts.learning import Evidence
from scoring.fx.forecasts.polish import Past, polish_bins
from scoring.fx.forecasts.presentation import forecast_presentation
from scoring.fx.forecasts.rows import bar_outcomes, loss_lines, per_row, rows_by_contract
from scoring.fx.horizon import horizon_ends, rows_ahead
from scoring.fx.obstacles import no_guarded_session_test
from sigmabench.errors import BadInput
from sigmabench.lazy import pl
from sigmabench.markets.fx.asking import ask_each_bar
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow
from sigmabench.protocol import Questions
from sigmabench.records.store import Parts
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, Judgement, Lineup, Task, probabilities


class E3Settings(GuardSettings):
    bins: Annotated[int, Field(ge=2, le=20)] = 10
    max_order: Annotated[int, Field(ge=1, le=3)] = 3
    folds: Annotated[int, Field(ge=1, le=50)] = 5
    pseudocount: PositiveFloat = 0.5
    probability_floor: Annotated[float, Field(gt=0, le=0.01)] = 1e-6


def _columns(settings: E3Settings) -> list[str]:
    return [f"bin_{number + 1}" for number in range(settings.bins)]


def _shares(market: FxWindow) -> Floats:
    """NaN for a bar in which no trade has a side."""
    bought, sold = market.calls["buy_volume"].to_numpy(), market.calls["sell_volume"].to_numpy()
    return bought / np.where(bought + sold > 0, bought + sold, np.nan)


def _bins(market: FxWindow, edges: Parts) -> tuple[Int64, Int64]:
    """Each bar's own bin, and that of the next bar."""
    shares = _shares(market)
    states = np.where(
        np.isnan(shares), classes.UNKNOWN, (shares[:, None] > per_row(market, edges)).sum(axis=1)
    )
    following = rows_ahead(market.calls, 1, within="break_ts")
    return states, np.where(following >= 0, states[following], classes.UNKNOWN)


def _polished(
    market: FxWindow, textbook: Floats, naive: Floats, states: Int64, outcomes: Int64, train: Evidence | None
) -> tuple[Floats, Evidence]:
    past = Past(market, horizon_ends(market.calls, 1), outcomes != classes.UNKNOWN)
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
    frequencies, chains, held_out = {}, {}, np.empty((len(states), settings.bins))
    for name, rows in rows_by_contract(train).items():
        frequencies[name] = classes.frequencies(outcomes[rows], settings.bins, settings.pseudocount).tolist()
        chains[name] = markov.fit_chain(
            states[rows],
            outcomes[rows],
            settings.bins,
            max_order=settings.max_order,
            folds=settings.folds,
            pseudocount=settings.pseudocount,
        )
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
    return classes.class_baselines(
        market, outcomes, _columns(settings), naive, textbook=textbook, polished=polished
    )


def ask(case: Case) -> Questions:
    check = partial(probabilities, length=case.settings.bins)
    return ask_each_bar(case.season, case.baselines["rows"], check, _columns(case.settings))


def judge(case: Case, answers: pl.DataFrame) -> Judgement:
    return classes.judge_classes(case, answers, base=2)


def describe(season: FxSeason, settings: E3Settings) -> str:
    rule = loss_rule(
        season,
        settings,
        f"a Markov chain of order up to {settings.max_order}",
        smoothed_over="bins, time and contracts",
        hint="quotes or single trades",
    )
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


def lineup() -> Lineup:
    from scoring.fx.tasks.e3.luck import LINEUP

    return LINEUP


PRESENTATION = forecast_presentation(
    "How much of the next trading will be buying?", "a Markov chain on recent buying"
)

TASK = Task(
    name="E3",
    market="fx",
    title="Next bar's order flow",
    presentation=PRESENTATION,
    describe=describe,
    folder=Path(__file__).parent,
    metric="log loss",
    unit="bits",
    higher_is_better=False,
    period="session",
    settings=E3Settings,
    reads=frozenset({"ticks"}),
    fit=fit,
    label=label,
    ask=ask,
    lines=loss_lines,
    outcomes=bar_outcomes,
    judge=judge,
    luck=lineup,
    refit=refit,
    shows_textbook=True,
    obstacles=no_guarded_session_test,
    version=2,
    edge_in_placebo=True,
)
