"""S3: edge census, in worlds of many correlated strategies, a few of them with an edge."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from scoring.streams import RandomStream
from scoring.synthetic.problems import flags, judge_problems, numbered, presentation, secret_draws, side_task
from scoring.wording import confidence, percent
from sigmabench import stats
from sigmabench.lazy import pl, special
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.window import FxWindow
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, ClauseWords, Judgement, Parts, Question, Questions, Settings
from sigmabench.tasks.luck import lineup_in

STRATEGIES_PER_FAMILY = 10
TAIL_DEGREES = 8


class CensusSettings(Settings):
    problems: Annotated[int, Field(ge=1, le=10_000)] = 300
    strategies: Annotated[int, Field(ge=2, le=5_000)] = 100
    periods: Annotated[int, Field(ge=10, le=2_000)] = 60
    fewest_edges: PositiveInt = 5
    most_edges: PositiveInt = 15
    weakest_t: PositiveFloat = 1.5
    strongest_t: PositiveFloat = 4.0
    false_discovery_rate: Annotated[float, Field(gt=0, lt=1)] = 0.10

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.fewest_edges <= self.most_edges < self.strategies:
            raise ValueError("most_edges must be at least fewest_edges, and below strategies")
        if self.strongest_t < self.weakest_t:
            raise ValueError("strongest_t is below weakest_t")
        return self


def draw_world(rng: np.random.Generator, settings: CensusSettings, edges: int) -> tuple[NDArray, NDArray]:
    """Returns (periods by strategies), and which strategies have a mean above 0. The others' is 0.

    Each strategy loads on one common factor and on its family's. No loading is negative, which is the kind
    of dependence that Benjamini–Hochberg tolerates. An edge's size is its expected t statistic.
    """
    periods, strategies = settings.periods, settings.strategies

    def shocks(count: int) -> Floats:
        return rng.standard_t(TAIL_DEGREES, (periods, count)) * np.sqrt(1 - 2 / TAIL_DEGREES)

    families = max(strategies // STRATEGIES_PER_FAMILY, 1)
    common, shared = rng.uniform(0.3, 0.65, strategies), rng.uniform(0, 0.2, strategies)
    noise = (
        np.sqrt(common) * shocks(1)
        + np.sqrt(shared) * shocks(families)[:, rng.integers(families, size=strategies)]
        + np.sqrt(1 - common - shared) * shocks(strategies)
    )
    real = rng.permutation(strategies) < edges
    means = real * rng.uniform(settings.weakest_t, settings.strongest_t, strategies) / np.sqrt(periods)
    return ((noise + means) * rng.lognormal(0, 0.5, strategies)).astype(np.float32), real


def p_values(returns: NDArray[np.float32]) -> Floats:
    """Each column's one-sided t-test of a mean above 0."""
    values, periods = returns.astype(np.float64), len(returns)
    return special.stdtr(periods - 1, -values.mean(axis=0) / values.std(axis=0, ddof=1) * np.sqrt(periods))


def fit(train: FxWindow, settings: CensusSettings) -> Parts:
    return {"facts": {"false_discovery_rate": settings.false_discovery_rate}}


def label(market: FxWindow, settings: CensusSettings, fitted: Parts) -> Parts:
    rng, count = secret_draws(market, RandomStream.S3, settings.problems)
    edges = rng.integers(settings.fewest_edges, settings.most_edges + 1, count)
    returns, real = zip(*(draw_world(rng, settings, number) for number in edges), strict=True)
    rate = settings.false_discovery_rate
    tests = [p_values(world) for world in returns]
    claims = {
        "textbook": np.concatenate([stats.benjamini_hochberg(p, rate=rate) for p in tests]),
        "benjamini_yekutieli": np.concatenate([stats.benjamini_yekutieli(p, rate=rate) for p in tests]),
        "oracle": np.concatenate(real),
    }
    return {"returns": pl.DataFrame({"value": np.ravel(returns)}), "claims": pl.DataFrame(claims)}


def ask(case: Case) -> Questions:
    periods, strategies = case.settings.periods, case.settings.strategies
    claims = []
    for returns in case.baselines["returns"]["value"].to_numpy().reshape(-1, periods, strategies):
        claims.append(flags((yield Question("on_census", {"returns": returns})), strategies))
    return pl.DataFrame({"claimed": np.concatenate(claims)})


def lines(case: Case) -> Mapping[str, pl.DataFrame]:
    claims = case.baselines["claims"]
    silent = pl.DataFrame({"claimed": np.zeros(len(claims), np.bool_)})
    return {"naive": silent} | {line: claims.select(claimed=line) for line in claims.columns}


def judge(case: Case, answers: pl.DataFrame) -> Judgement:
    limit = case.settings.false_discovery_rate
    real = case.baselines["claims"]["oracle"].to_numpy().reshape(-1, case.settings.strategies)
    power: dict[str, Floats] = {}
    rates: dict[str, float] = {}
    for name, table in {"agent": answers, **lines(case)}.items():
        claimed = table["claimed"].to_numpy().reshape(real.shape)
        power[name] = (claimed & real).sum(axis=1) / real.sum(axis=1)
        rates[name] = float(((claimed & ~real).sum(axis=1) / np.maximum(claimed.sum(axis=1), 1)).mean())
    # The reference lines keep to the rate by theorem, so an unlucky set of worlds does not void them.
    references = {name: found for name, found in power.items() if name != "agent"}
    mean_power = {name: float(found.mean()) for name, found in power.items()}
    return judge_problems(
        case,
        RandomStream.S3,
        power["agent"] * (rates["agent"] <= limit),
        references,
        clauses=[stats.clause("false_discovery_rate", rates["agent"], "<=", limit)],
        details={"false_discovery_rate": rates, "power": mean_power},
    )


def outcomes(case: Case) -> pl.DataFrame:
    """The outcome is whether the strategy has an edge."""
    return numbered(case.baselines["claims"]["oracle"], "problem", "strategy", case.settings.strategies)


def replier(case: Case, answers: pl.DataFrame) -> Callable[[Question], Any]:
    worlds = answers.iter_slices(case.settings.strategies)
    return lambda question: next(worlds)["claimed"].to_list()


def describe(season: FxSeason, settings: CensusSettings) -> str:
    return (
        "Among many correlated strategies a few have a mean return above zero. Find them, and little "
        "else.\n\n"
        "`on_census(census)` is called once a world, with `census.returns` (periods by strategies). "
        "Return a boolean for each strategy: True claims an edge.\n\n"
        "The metric is power, the mean share of a world's edges that you find. It counts as 0 if your "
        "false discovery rate, the mean over worlds of the share of your claims that are false, is "
        f'above `self.info.task["false_discovery_rate"]`, {percent(settings.false_discovery_rate)}. '
        "The textbook is Benjamini–Hochberg on t-tests, and Benjamini–Yekutieli is shown beside it. To "
        "pass, keep to the rate and beat the textbook's power in a paired test over worlds at "
        f"{confidence(season)}. A side task is no part of the main score."
    )


TASK = side_task(
    name="S3",
    title="Edge census",
    presentation=presentation(
        "Which of many strategies have a real edge?",
        false_discovery_rate=ClauseWords(
            "False discoveries", "{observed:%} of its discoveries are false; at most {needed:%} may be."
        ),
    ),
    describe=describe,
    folder=Path(__file__).parent,
    metric="power within the false discovery limit",
    unit="share",
    higher_is_better=True,
    settings=CensusSettings,
    fit=fit,
    label=label,
    ask=ask,
    lines=lines,
    outcomes=outcomes,
    judge=judge,
    luck=lineup_in(__package__),
    replier=replier,
)
