"""Corsi's HAR model on variance with the time of day taken out, fitted by QLIKE."""

from typing import Annotated, Any, TypedDict

import numpy as np
from pydantic import Field

from scoring.fx.forecasts.declaration import GuardSettings
from scoring.fx.forecasts.profiles import RunningSum, daily_profile
from scoring.fx.forecasts.realised import Realised, realised
from scoring.fx.forecasts.rows import per_row
from sigmabench.errors import BadInput
from sigmabench.markets.fx.window import FxWindow
from sigmabench.remembered import remembered
from sigmabench.stats.inputs import Floats


class HarSettings(GuardSettings):
    minutes: Annotated[int, Field(ge=1, le=600)] = 60
    floor_ticks: Annotated[float, Field(gt=0, le=100)] = 0.5
    har_sessions: tuple[Annotated[int, Field(ge=1, le=250)], ...] = (1, 5)


class Har(TypedDict):
    seasonal: list[float]
    """The usual variance of each minute after the open."""
    weights: list[float]
    """Of a constant, the last hour and each span of `har_sessions`."""


def qlike(outcome: Floats, forecast: Floats, floor: Floats) -> Floats:
    ratio = np.maximum(outcome, floor) / np.maximum(forecast, floor)
    return ratio - np.log(ratio) - 1


def floors(market: FxWindow, settings: HarSettings) -> Floats:
    """The square of a return of `floor_ticks`, at each close's mid."""
    ticks = per_row(market, {contract.name: contract.tick for contract in market.season.scored})
    return (settings.floor_ticks * ticks / market.calls["mid"].to_numpy()) ** 2


def _regressors(
    measured: Realised, name: str, seasonal: list[float], settings: HarSettings
) -> tuple[Floats, RunningSum]:
    """Recent variance as multiples of the usual, one row a term. Without history a multiple is 1."""
    rows, squares = measured.rows[name], measured.squares[name]
    now, usual = measured.now[rows], RunningSum(measured.clock.repeated(seasonal))
    # Minutes that the window does not reach back to count as usual ones.
    unseen = np.maximum(settings.minutes - now, 0) * seasonal[-1]
    hour = (measured.past[rows] + unseen) / (usual(now) - usual(now - settings.minutes) + unseen)
    terms = [np.ones(len(rows)), hour]

    seen = np.isfinite(squares)
    total = RunningSum(np.where(seen, squares / usual.values[: len(squares)], 0)).sums
    count = RunningSum(seen).sums
    last = now.astype(np.intp)
    for sessions in settings.har_sessions:
        first = np.maximum(last - sessions * len(seasonal), 0)
        minutes = count[last] - count[first]
        short = np.maximum(settings.minutes - minutes, 0)
        terms.append((total[last] - total[first] + short) / (minutes + short))
    return np.array(terms), usual


def forecast_level(
    measured: Realised, name: str, har: Har, settings: HarSettings
) -> tuple[Floats, RunningSum]:
    """At each of a contract's closes, the coming variance as a multiple of the usual; and the usual."""
    terms, usual = _regressors(measured, name, har["seasonal"], settings)
    return np.einsum("t,tr->r", har["weights"], terms), usual


def coming(measured: Realised, name: str, usual: RunningSum, minutes: int) -> Floats:
    now = measured.now[measured.rows[name]]
    return usual(now + minutes) - usual(now)


def fit_har(train: FxWindow, settings: HarSettings) -> dict[str, Har]:
    """E1 and E2 share one fit, unless the model's own settings differ between them."""
    return _fit(train, HarSettings(**settings.model_dump(include=set(HarSettings.model_fields))))


@remembered
def _fit(train: FxWindow, settings: HarSettings) -> dict[str, Har]:
    measured, floor = realised(train, settings.minutes), floors(train, settings)
    models = {}
    for name, rows in measured.rows.items():
        squares, outcome = measured.squares[name], measured.future[rows]
        known = np.isfinite(outcome)
        if not (outcome[known] > 0).any() or not np.nansum(squares) > 0:
            raise BadInput(
                f"{name}: the mid never moves in the {settings.minutes} minutes after a bar of train, "
                "so no variance model can be fitted"
            )
        shape = daily_profile(measured.clock.by_day(squares), settings.minutes)
        seasonal = (shape * np.nanmean(squares)).tolist()
        terms, usual = _regressors(measured, name, seasonal, settings)
        terms *= coming(measured, name, usual, settings.minutes)
        weights = _minimise_qlike(terms[:, known], outcome[known], floor[rows][known])
        models[name] = Har(seasonal=seasonal, weights=weights)
    return models


def _minimise_qlike(terms: Floats, outcome: Floats, floor: Floats) -> list[float]:
    from scipy.optimize import minimize

    def loss(weights: Floats) -> tuple[Any, Floats]:
        forecast = np.maximum(np.einsum("t,tr->r", weights, terms), floor)
        slope = np.where(forecast > floor, (forecast - np.maximum(outcome, floor)) / forecast**2, 0)
        return qlike(outcome, forecast, floor).mean(), (terms * slope).mean(axis=1)

    # A positive constant and no negative weight keep every forecast above zero.
    bounds = [(1e-6, None)] + [(0, None)] * (len(terms) - 1)
    start = np.full(len(terms), 1 / len(terms))
    return minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-14, "gtol": 1e-9}).x.tolist()
