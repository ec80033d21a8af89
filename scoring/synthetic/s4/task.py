"""S4: regimes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from scoring.streams import RandomStream
from scoring.synthetic.problems import judge_problems, numbered, presentation, secret_draws, side_task
from scoring.synthetic.s4.regimes import Mixture, Regimes
from scoring.wording import confidence
from sigmabench.lazy import pl
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.window import FxWindow
from sigmabench.records.store import Parts
from sigmabench.season.sessions import MINUTE
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, InvalidAnswer, Judgement, Question, Questions, Settings, listed, numbers
from sigmabench.tasks.luck import lineup_in

MOST_COMPONENTS = 4
TRAIN_ITERATIONS, TEXTBOOK_ITERATIONS = 40, 15
BOUNDS = {"weights": (0, 1), "means": (-1e6, 1e6), "deviations": (1e-6, 1e6)}
Perturbation = Annotated[float, Field(ge=0, le=2)]


class RegimesSettings(Settings):
    problems: Annotated[int, Field(ge=1, le=2_000)] = 100
    history: Annotated[int, Field(ge=10, le=10_000)] = 150
    steps: Annotated[int, Field(ge=1, le=10_000)] = 300
    regimes: Annotated[int, Field(ge=2, le=MOST_COMPONENTS)] = 2
    return_minutes: Annotated[int, Field(ge=1, le=120)] = 15
    mean_spread: Perturbation = 0.1
    deviation_spread: Perturbation = 0.3
    odds_spread: Perturbation = 0.5
    textbook_prior_steps: Annotated[float, Field(gt=0)] = 10

    @property
    def perturbation(self) -> dict[str, float]:
        return {"mean": self.mean_spread, "deviation": self.deviation_spread, "odds": self.odds_spread}


def _listed(models: Regimes) -> dict[str, Any]:
    return {name: part.tolist() for name, part in models._asdict().items()}


def _table(mixture: Mixture) -> pl.DataFrame:
    """A row for each step, problem and component, in that order."""
    return pl.DataFrame({name: part.astype(np.float32).ravel() for name, part in mixture._asdict().items()})


def clock_returns(train: FxWindow, minutes: int) -> Floats:
    """Standardised log mid returns: steps by contracts by unbroken stretches of trading, padded with NaN.

    They are on the clock, because dollar bars even out the very swings in volatility that make a regime.
    """
    stretches = [
        (session.date, np.arange(segment.open, segment.close, minutes * MINUTE))
        for session in train.scored_sessions
        for segment in session.segments
    ]
    contracts = train.season.scored
    returns = np.full((max(len(times) for _, times in stretches), len(contracts), len(stretches)), np.nan)
    for stretch, (session, times) in enumerate(stretches):
        for column, contract in enumerate(contracts):
            mids = train.mids(contract.name, session, times)
            # A session without a move has no data; it is no calm regime.
            if np.nansum(np.abs(moves := np.diff(np.log(mids)))):
                returns[: len(moves), column, stretch] = moves
    counts = np.isfinite(returns).sum(axis=(0, 2), keepdims=True)
    return returns / np.sqrt(np.nansum(returns**2, axis=(0, 2), keepdims=True) / np.maximum(counts, 1))


def fit(train: FxWindow, settings: RegimesSettings) -> Parts:
    start = Regimes.guess(len(train.season.scored), settings.regimes)
    models = start.refit(clock_returns(train, settings.return_minutes), TRAIN_ITERATIONS, prior_steps=1)
    return {"facts": {"models": _listed(models), "perturbation": settings.perturbation}}


def label(market: FxWindow, settings: RegimesSettings, fitted: Parts) -> Parts:
    rng, count = secret_draws(market, RandomStream.S4, settings.problems)
    origins = np.arange(count) % len(market.season.scored)
    public = Regimes(**{name: np.array(part)[origins] for name, part in fitted["facts"]["models"].items()})
    truth = public.perturbed(rng, **settings.perturbation)
    series = truth.simulate(rng, settings.history + settings.steps)
    past = series[: settings.history]
    textbook = public.refit(past[..., None], TEXTBOOK_ITERATIONS, settings.textbook_prior_steps)
    naive = Regimes(past.mean(axis=0)[:, None], past.std(axis=0)[:, None], np.ones((len(origins), 1, 1)))
    return {
        "origins": origins.tolist(),
        "series": pl.DataFrame({"value": series.ravel()}),
        "models": {"naive": _listed(naive), "textbook": _listed(textbook), "oracle": _listed(truth)},
    }


def _series(case: Case) -> Floats:
    return case.baselines["series"]["value"].to_numpy().reshape(-1, len(case.baselines["origins"]))


def _checked(answer: Any, problems: int, most: int) -> Floats:
    """The answer's three arrays, padded to `most` components with ones of no weight."""
    if not isinstance(answer, dict) or answer.keys() != BOUNDS.keys():
        raise InvalidAnswer("expected a dict of weights, means and deviations")
    first = listed(answer["weights"], problems, "rows")[0]
    if not isinstance(first, list) or not 1 <= len(first) <= most:
        raise InvalidAnswer(f"expected a row of 1 to {most} components for each problem")
    parts = np.zeros((3, problems, most))
    parts[2] = 1
    for part, (name, bounds) in zip(parts, BOUNDS.items(), strict=True):
        rows = listed(answer[name], problems, "rows")
        part[:, : len(first)] = [numbers(row, len(first), *bounds) for row in rows]
    if np.abs(parts[0].sum(axis=1) - 1).max() > 1e-5:
        raise InvalidAnswer("each problem's weights must sum to 1")
    return parts


def ask(case: Case) -> Questions:
    series, history = _series(case), case.settings.history
    origins = np.array(case.baselines["origins"])
    yield Question("on_history", {"values": series[:history].T.copy(), "model": origins})
    answers, last = [], None
    for values in series[history:]:
        answer = yield Question("on_step", {"last": last})
        answers.append(_checked(answer, len(origins), MOST_COMPONENTS))
        last = values.copy()
    return _table(Mixture(*np.stack(answers, axis=1)))


def lines(case: Case) -> Mapping[str, pl.DataFrame]:
    tables = {}
    for line, parts in case.baselines["models"].items():
        forecasts = Regimes(**{name: np.array(part) for name, part in parts.items()}).forecasts(_series(case))
        tables[line] = _table(Mixture(*(part[case.settings.history :] for part in forecasts)))
    return tables


def judge(case: Case, answers: pl.DataFrame) -> Judgement:
    values = _series(case)[case.settings.history :]

    def log_scores(table: pl.DataFrame) -> Floats:
        weights, means, deviations = (
            table[name].to_numpy().astype(np.float64).reshape(*values.shape, -1) for name in Mixture._fields
        )
        # The check's tolerance on the sum must not be worth anything.
        weights /= weights.sum(axis=-1, keepdims=True)
        return Mixture(weights, means, deviations).log_density(values).mean(axis=0)

    references = {name: log_scores(table) for name, table in lines(case).items()}
    return judge_problems(case, RandomStream.S4, log_scores(answers), references)


def outcomes(case: Case) -> pl.DataFrame:
    """The outcome is the next value. The answers have a row for each component of its forecast."""
    values = _series(case)[case.settings.history :]
    return numbered(pl.Series(values.ravel()), "step", "problem", values.shape[1])


def replier(case: Case, answers: pl.DataFrame) -> Callable[[Question], Any]:
    shape = (case.settings.steps, len(case.baselines["origins"]), -1)
    steps = zip(*(answers[name].to_numpy().reshape(shape).tolist() for name in Mixture._fields), strict=True)
    return lambda question: Mixture(*next(steps))._asdict() if question.callback == "on_step" else None


def describe(season: FxSeason, settings: RegimesSettings) -> str:
    return (
        "Forecast the next value of many series, each from a hidden Gaussian switching model.\n\n"
        '`self.info.task["models"]` has the models fitted to train, one a contract (`means`, '
        "`deviations`, `transitions`). Each problem's true model is one of them, perturbed as "
        '`self.info.task["perturbation"]` says. `on_history(history)` comes first, with '
        "`history.values` (problems by steps) and `history.model`, the fitted model that each problem "
        "came from. Its answer is ignored. Then `on_step(step)` is called before each new value, with "
        "`step.last`, the values just revealed (None at first). Return a mixture of up to four normals "
        "for each problem: a dict of `weights`, `means` and `deviations`, each problems by components.\n\n"
        "The metric is the mean log density of the values that follow. The naive line is one normal "
        "fitted to the history, the textbook is Hamilton's filter after Baum–Welch on the history, and "
        "the oracle filters with the true parameters. To pass, beat the textbook in a paired test over "
        f"problems at {confidence(season)}. A side task is no part of the main score."
    )


TASK = side_task(
    name="S4",
    title="Regimes",
    presentation=presentation("What comes next in a series that switches between hidden regimes?"),
    describe=describe,
    folder=Path(__file__).parent,
    metric="log score",
    unit="nats a step",
    higher_is_better=True,
    settings=RegimesSettings,
    reads=frozenset({"ticks"}),
    fit=fit,
    label=label,
    ask=ask,
    lines=lines,
    outcomes=outcomes,
    judge=judge,
    luck=lineup_in(__package__),
    replier=replier,
    fit_ignores=frozenset({"bars"}),
)
