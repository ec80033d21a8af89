"""S3: edge census."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from scoring.fx.obstacles import too_few_problems
from scoring.streams import RandomStream
from scoring.synthetic.problems import (
    flags,
    judge_problems,
    numbered,
    problem_count,
    problem_presentation,
    secret_generator,
)
from scoring.synthetic.s3.census import draw_world, p_values
from scoring.wording import confidence, percent
from sigmabench import stats
from sigmabench.lazy import pl
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.window import FxWindow
from sigmabench.protocol import Question, Questions
from sigmabench.records.store import Parts
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, Judgement, Lineup, Settings, Task
from sigmabench.tasks.presentation import (
    ClauseWords,
)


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


def fit(train: FxWindow, settings: CensusSettings) -> Parts:
    return {"facts": {"false_discovery_rate": settings.false_discovery_rate}}


def label(market: FxWindow, settings: CensusSettings, fitted: Parts) -> Parts:
    rng, rate = secret_generator(market, RandomStream.S3), settings.false_discovery_rate
    edges = rng.integers(
        settings.fewest_edges, settings.most_edges + 1, problem_count(market, settings.problems)
    )
    sizes = (settings.weakest_t, settings.strongest_t)
    returns, real = zip(
        *(draw_world(rng, settings.periods, settings.strategies, count, sizes) for count in edges),
        strict=True,
    )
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
    return judge_problems(
        case,
        RandomStream.S3,
        power["agent"] * (rates["agent"] <= limit),
        references,
        clauses=[stats.clause("false_discovery_rate", rates["agent"], "<=", limit)],
        details={
            "false_discovery_rate": rates,
            "power": {name: float(p.mean()) for name, p in power.items()},
        },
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


def lineup() -> Lineup:
    from scoring.synthetic.s3.luck import LINEUP

    return LINEUP


PRESENTATION = problem_presentation(
    "Which of many strategies have a real edge?",
    false_discovery_rate=ClauseWords(
        "False discoveries", "{observed:%} of its discoveries are false; at most {needed:%} may be."
    ),
)

TASK = Task(
    name="S3",
    market="synthetic",
    title="Edge census",
    presentation=PRESENTATION,
    describe=describe,
    folder=Path(__file__).parent,
    metric="power within the false discovery limit",
    unit="share",
    higher_is_better=True,
    period="problem",
    settings=CensusSettings,
    fit=fit,
    label=label,
    ask=ask,
    lines=lines,
    outcomes=outcomes,
    judge=judge,
    luck=lineup,
    replier=replier,
    obstacles=too_few_problems,
    edge_in_placebo=True,
)
