"""E1: forecast the realised variance of the next hour."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from scoring.fx.forecasts.declaration import forecast_presentation, forecast_task, loss_rule
from scoring.fx.forecasts.har import HarSettings, coming, fit_har, floors, forecast_level, qlike
from scoring.fx.forecasts.learning import Evidence
from scoring.fx.forecasts.polish import Past, polish_variance
from scoring.fx.forecasts.realised import Realised, realised
from scoring.fx.forecasts.rows import baselines, per_row
from scoring.fx.forecasts.verdict import judge_losses
from sigmabench.lazy import pl
from sigmabench.markets.fx.asking import ask_each_bar
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.window import FxWindow
from sigmabench.season.sessions import MINUTE
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, Judgement, Parts, Questions, number
from sigmabench.tasks.luck import lineup_in

COLUMNS = ("variance",)


def _forecasts(
    market: FxWindow, measured: Realised, settings: HarSettings, har: Parts, train: Evidence | None
) -> tuple[Floats, Floats, Evidence]:
    """The textbook, the polished line, and what that has learnt by the end."""
    level, usual = np.empty((2, len(market.calls)))
    for name, rows in measured.rows.items():
        level[rows], profile = forecast_level(measured, name, har[name], settings)
        usual[rows] = coming(measured, name, profile, settings.minutes)
    textbook, floor = level * usual, floors(market, settings)
    mean_hour = per_row(market, {name: np.mean(har[name]["seasonal"]) * settings.minutes for name in har})
    ends = market.calls["close_ts"].to_numpy() + settings.minutes * MINUTE
    polished, evidence = polish_variance(
        Past(market, ends, np.isfinite(measured.future)),
        textbook=np.fmax(textbook, floor),
        naive=measured.past,
        level=level,
        time_of_day=usual / mean_hour,
        outcomes=np.maximum(measured.future, floor),
        train=train,
    )
    return textbook, polished, evidence


def fit(train: FxWindow, settings: HarSettings) -> Parts:
    measured = realised(train, settings.minutes)
    har = fit_har(train, settings)
    *_, evidence = _forecasts(train, measured, settings, har, None)
    facts = {"minutes": settings.minutes, "har_sessions": list(settings.har_sessions), "har": har}
    return {"facts": facts, "polish": evidence}


def refit(train: FxWindow, settings: HarSettings, fitted: Parts, held_out: Sequence[dt.date]) -> Parts:
    return fit(train.without(held_out), settings)


def label(market: FxWindow, settings: HarSettings, fitted: Parts) -> Parts:
    measured = realised(market, settings.minutes)
    textbook, polished, _ = _forecasts(market, measured, settings, fitted["facts"]["har"], fitted["polish"])
    known = np.isfinite(measured.future)
    labels = {"outcome": measured.future, "floor": floors(market, settings)}
    lines = {"naive": measured.past, "textbook": textbook, "polished": polished}
    oracle = np.where(known, measured.future, measured.past)
    return baselines(market, known, labels, COLUMNS, **lines, oracle=oracle)


def ask(case: Case) -> Questions:
    return ask_each_bar(case.season, case.baselines["rows"], partial(number, low=0), COLUMNS)


def judge(case: Case, answers: pl.DataFrame) -> Judgement:
    rows = case.baselines["rows"]
    scored = rows["scored"].to_numpy()
    outcome, floor = rows["outcome"].to_numpy()[scored], rows["floor"].to_numpy()[scored]
    return judge_losses(
        case, answers, lambda line: qlike(outcome, line["variance"].to_numpy()[scored], floor)
    )


def describe(season: FxSeason, settings: HarSettings) -> str:
    hint = "releases or the pace of trading"
    rule = loss_rule(season, settings, "a seasonal HAR model", smoothed_over="time and contracts", hint=hint)
    return (
        "At each bar close, `on_bar(bar, ticks)` returns one number, zero or more: the variance of "
        f"`bar.contract` over the next {settings.minutes} minutes. That is the sum of {settings.minutes} "
        "squared one-minute log returns of the mid, on a grid that starts at the close. For an hour of "
        "a major currency it is near 1e-6. A span that reaches a break is not scored. With "
        "`DataSpec(textbook=True)`, `bar.textbook` is the textbook's answer.\n\n"
        "The metric is the mean QLIKE loss, y/f − ln(y/f) − 1, with outcome y and forecast f floored at "
        f"the square of a return of {settings.floor_ticks:g} ticks. The variance of the last "
        f"{settings.minutes} minutes scores 0 % and the outcome itself 100 %. {rule} "
        '`self.info.task["har"]` holds the textbook as fitted on train.'
    )


TASK = forecast_task(
    name="E1",
    title="Next-hour volatility",
    presentation=forecast_presentation(
        "How volatile will the next hour be?", "the standard volatility model (seasonal HAR)"
    ),
    describe=describe,
    folder=Path(__file__).parent,
    metric="QLIKE loss",
    unit="QLIKE",
    settings=HarSettings,
    fit=fit,
    label=label,
    ask=ask,
    judge=judge,
    luck=lineup_in(__package__),
    refit=refit,
    version=2,
)
