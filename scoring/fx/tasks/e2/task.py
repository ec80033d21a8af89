"""E2: which barrier the mid touches first."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from scoring.fx.forecasts import brownian, classes
from scoring.fx.forecasts.declaration import forecast_presentation, forecast_task, loss_rule
from scoring.fx.forecasts.har import HarSettings, fit_har, forecast_level
from scoring.fx.forecasts.learning import Evidence
from scoring.fx.forecasts.pace import fit_pace, forecast_ends
from scoring.fx.forecasts.polish import Past, polish_barrier
from scoring.fx.forecasts.realised import Realised, realised
from scoring.fx.forecasts.rows import per_row
from scoring.fx.forecasts.touches import NEITHER, touches
from scoring.fx.horizon import barriers, horizon_ends
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow
from sigmabench.records.store import Parts
from sigmabench.stats.inputs import Floats
from sigmabench.tasks.luck import lineup_in

COLUMNS = ("up", "down", "neither")


class E2Settings(HarSettings):
    bars: PositiveInt = 20
    probability_floor: Annotated[float, Field(gt=0, le=0.01)] = 1e-6
    pseudocount: PositiveFloat = 0.5
    pace_bars: tuple[PositiveInt, ...] = (5, 20, 100)
    """The spans of recent bars from which the textbook forecasts the horizon's duration."""


def _outcomes(market: FxWindow, settings: E2Settings, facts: Parts) -> Int64:
    return touches(market, horizon_ends(market, settings.bars), per_row(market, facts["barriers"]))


def _log_variance(market: FxWindow, measured: Realised, settings: E2Settings, facts: Parts) -> Floats:
    """ln v over the horizon's forecast duration, and the log of the share of it before the leg's end."""
    cuts = measured.clock.at(market.calls["leg_end_ts"].to_numpy())
    logs = np.empty((2, len(cuts)))
    for name, rows in measured.rows.items():
        now = measured.now[rows]
        level, usual = forecast_level(measured, name, facts["har"][name], settings)
        ends = forecast_ends(measured.clock, now, facts["pace"][name], settings.bars, settings.pace_bars)
        whole, cut = (np.maximum(usual(end) - usual(now), 1e-30) for end in (ends, ends.clip(max=cuts[rows])))
        logs[:, rows] = np.log([level * whole / facts["barriers"][name] ** 2, cut / whole])
    return logs


def _chances_of_neither(
    market: FxWindow,
    measured: Realised,
    settings: E2Settings,
    facts: Parts,
    outcomes: Int64,
    train: Evidence | None,
) -> tuple[Floats, Floats, Evidence]:
    """The textbook's, the polished line's, and what that has learnt by the end."""
    log_v, log_share = _log_variance(market, measured, settings, facts)
    contracts = market.call_contracts
    textbook = brownian.neither(facts["lognormal"], contracts, log_v, log_share)
    polished, evidence = polish_barrier(
        Past(market, horizon_ends(market, settings.bars), outcomes != classes.UNKNOWN),
        neither=textbook.clip(settings.probability_floor, 1 - settings.probability_floor),
        naive=per_row(market, facts["frequencies"])[:, NEITHER],
        stayed=outcomes == NEITHER,
        train=train,
    )
    return textbook, polished, evidence


def _split_evenly(neither: Floats) -> Floats:
    return np.column_stack([(1 - neither) / 2, (1 - neither) / 2, neither])


def fit(train: FxWindow, settings: E2Settings, by_contract: Parts | None = None) -> Parts:
    facts: dict = {"bars": settings.bars, "barriers": by_contract or barriers(train, settings.bars)}
    measured = realised(train, settings.minutes)
    facts["har"] = fit_har(train, settings)
    outcomes = _outcomes(train, settings, facts)
    facts["frequencies"], facts["pace"] = {}, {}
    for name, rows in measured.rows.items():
        facts["frequencies"][name] = classes.frequencies(outcomes[rows], 3, settings.pseudocount).tolist()
        facts["pace"][name] = fit_pace(
            measured.clock, measured.now[rows], settings.bars, settings.pace_bars, settings.minutes
        )
    known = outcomes != classes.UNKNOWN
    log_v, log_share = _log_variance(train, measured, settings, facts)[:, known]
    contracts = train.call_contracts[known]
    stayed = outcomes[known] == NEITHER
    facts["lognormal"] = brownian.fit_lognormal(contracts, log_v, log_share, stayed, settings.bars)
    *_, evidence = _chances_of_neither(train, measured, settings, facts, outcomes, None)
    return {"facts": facts, "polish": evidence}


def refit(train: FxWindow, settings: E2Settings, fitted: Parts, held_out: Sequence[dt.date]) -> Parts:
    return fit(train.without(held_out), settings, fitted["facts"]["barriers"])


def label(market: FxWindow, settings: E2Settings, fitted: Parts) -> Parts:
    facts, measured = fitted["facts"], realised(market, settings.minutes)
    outcomes = _outcomes(market, settings, facts)
    textbook, polished, _ = _chances_of_neither(market, measured, settings, facts, outcomes, fitted["polish"])
    lines = {"textbook": _split_evenly(textbook), "polished": _split_evenly(polished)}
    return classes.class_baselines(market, outcomes, COLUMNS, per_row(market, facts["frequencies"]), **lines)


def describe(season: FxSeason, settings: E2Settings) -> str:
    textbook, hint = "driftless Brownian motion with seasonal HAR variance", "order flow or releases"
    rule = loss_rule(season, settings, textbook, smoothed_over="time and contracts", hint=hint)
    return (
        "At each bar close, `on_bar(bar, ticks)` returns three probabilities that sum to 1, [up, down, "
        f"neither]: that within the next {settings.bars} bars of `bar.contract` the log mid first rises "
        'by b, first falls by b, or does neither. b is `self.info.task["barriers"][bar.contract]`, '
        f"the standard deviation of {settings.bars}-bar returns on train. Every quote can touch. The "
        "horizon crosses the daily break and stops at `bar.leg_end_time`, the next weekend, roll or "
        "window end. With `DataSpec(textbook=True)`, `bar.textbook` is the textbook's answer.\n\n"
        "The metric is the mean log loss in nats, with probabilities floored at "
        f"{settings.probability_floor:g}. The train frequencies, "
        f'`self.info.task["frequencies"][bar.contract]`, score 0 % and certainty 100 %. {rule}'
    )


TASK = forecast_task(
    name="E2",
    title="Which barrier first",
    presentation=forecast_presentation(
        "Will the price first touch a barrier above it, one below it, or neither?",
        "a random walk (Brownian motion)",
    ),
    describe=describe,
    folder=Path(__file__).parent,
    metric="log loss",
    unit="nats",
    settings=E2Settings,
    fit=fit,
    label=label,
    ask=classes.ask_classes,
    judge=partial(classes.judge_classes, base=np.e),
    luck=lineup_in(__package__),
    refit=refit,
    version=2,
)
