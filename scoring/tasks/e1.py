"""E1: forecast the realised variance of the next hour."""

from functools import partial

import numpy as np
import polars as pl

from scoring.asking import ask_each_bar, number
from scoring.forecasts.har import HarSettings, coming, fit_har, floors, forecast_level, qlike
from scoring.forecasts.realised import realised
from scoring.forecasts.rows import baselines, stored_lines
from scoring.forecasts.verdict import judge_losses
from scoring.task import Case, Judgement, Task
from sigmabench.market.window import Market
from sigmabench.protocol import Questions
from sigmabench.records.store import Parts

COLUMNS = ("variance",)

DESCRIPTION = """\
At each bar close, `on_bar(bar, ticks)` returns one number, zero or more: the variance of `bar.contract` \
over the next 60 minutes. That is the sum of 60 squared one-minute log returns of the mid, on a grid that \
starts at the close, so a typical answer is near 1e-6. Hours that reach a break are not scored.

The metric is the mean QLIKE loss, y/f − ln(y/f) − 1, with outcome y and forecast f floored at the square \
of a half-tick return. The last hour's variance scores 0 % and the outcome itself 100 %. To pass, beat a \
seasonal HAR model in a one-sided test over sessions at 90 %, and on at least 5 of 8 contracts. Two \
guards also ask for a mean gain of at least 0.002, and for p < 1/30 once correlation between sessions is \
allowed for. `self.info.task["har"]` holds that model as fitted on train."""


def fit(train: Market, settings: HarSettings) -> Parts:
    har = fit_har(train, realised(train, settings.minutes), settings)
    return {"facts": {"minutes": settings.minutes, "har_sessions": list(settings.har_sessions), "har": har}}


def label(market: Market, settings: HarSettings, fitted: Parts) -> Parts:
    measured = realised(market, settings.minutes)
    textbook = np.empty(len(market.calls))
    for name, rows in measured.rows.items():
        level, usual = forecast_level(measured, name, fitted["facts"]["har"][name], settings)
        textbook[rows] = level * coming(measured, name, usual, settings.minutes)
    known = np.isfinite(measured.future)
    labels = {"outcome": measured.future, "floor": floors(market, settings)}
    oracle = np.where(known, measured.future, measured.past)
    return baselines(market, known, labels, COLUMNS, naive=measured.past, textbook=textbook, oracle=oracle)


def ask(case: Case) -> Questions:
    return ask_each_bar(case.baselines["rows"], partial(number, low=0), COLUMNS)


def judge(case: Case, answers: pl.DataFrame) -> Judgement:
    rows = case.baselines["rows"]
    scored = rows["scored"].to_numpy()
    outcome, floor = rows["outcome"].to_numpy()[scored], rows["floor"].to_numpy()[scored]
    return judge_losses(
        case, answers, lambda line: qlike(outcome, line["variance"].to_numpy()[scored], floor)
    )


TASK = Task(
    name="E1",
    title="Next-hour volatility",
    description=DESCRIPTION,
    metric="QLIKE loss",
    unit="QLIKE",
    higher_is_better=False,
    period="session",
    settings=HarSettings,
    fit=fit,
    label=label,
    ask=ask,
    lines=stored_lines,
    judge=judge,
    edge_in_placebo=True,
)
