"""S1: causal roles."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from scoring.streams import RandomStream
from scoring.synthetic.problems import judge_problems, presentation, secret_draws, side_task
from scoring.synthetic.s1.causal import ROLES, X, Y, bar_features, draw_graph, draw_rows, roles_of
from scoring.synthetic.s1.lingam import discover
from scoring.wording import confidence
from sigmabench.lazy import pl
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.window import FxWindow
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, InvalidAnswer, Judgement, Parts, Question, Questions, Settings, listed
from sigmabench.tasks.luck import lineup_in


class RolesSettings(Settings):
    problems: Annotated[int, Field(ge=1, le=5_000)] = 120
    rows: Annotated[int, Field(ge=50, le=10_000)] = 1_000
    fewest_others: Annotated[int, Field(ge=1)] = 2
    most_others: Annotated[int, Field(le=20)] = 6
    edge_density: Annotated[float, Field(ge=0, le=1)] = 0.25
    """The chance of an edge between two of the other variables."""
    curved_share: Annotated[float, Field(ge=0, le=1)] = 0.5
    blur: Annotated[float, Field(ge=0.01, le=10)] = 0.15
    textbook_t: PositiveFloat = 4.0

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.most_others < self.fewest_others:
            raise ValueError("most_others is below fewest_others")
        return self


def fit(train: FxWindow, settings: RolesSettings) -> Parts:
    return {"features": bar_features(train), "facts": {"roles": list(ROLES)}}


def label(market: FxWindow, settings: RolesSettings, fitted: Parts) -> Parts:
    """`values` holds column after column of each problem; `variables` has a row for each role to name."""
    rng, count = secret_draws(market, RandomStream.S1, settings.problems)
    features = fitted["features"].to_numpy().astype(np.float64)
    shape = settings.model_dump(include={"rows", "curved_share", "blur"})
    columns, variables = [], []
    for problem in range(count):
        # Roles are drawn one by one, so neither a column's place nor its neighbours' roles tell its own.
        others = rng.integers(settings.fewest_others, settings.most_others + 1)
        roles = rng.integers(len(ROLES), size=others).tolist()
        values = draw_rows(rng, *draw_graph(rng, roles, settings.edge_density), features, **shape)
        guesses = roles_of(discover(values, settings.textbook_t))
        columns.append(values.T.ravel().astype(np.float32))
        variables += [
            (problem, ROLES[role], ROLES[guess]) for role, guess in zip(roles, guesses, strict=True)
        ]
    return {
        "values": pl.DataFrame({"value": np.concatenate(columns)}),
        "variables": pl.DataFrame(variables, schema=["problem", "role", "textbook"], orient="row"),
    }


def ask(case: Case) -> Questions:
    columns = case.baselines["values"]["value"].to_numpy().reshape(-1, case.settings.rows)
    sizes = np.bincount(case.baselines["variables"]["problem"].to_numpy()) + 2
    named: list[str] = []
    for values in np.split(columns, sizes.cumsum()[:-1]):
        answer = yield Question("on_dataset", {"x": values[X], "y": values[Y], "others": values[2:].T.copy()})
        if not all(role in ROLES for role in listed(answer, len(values) - 2, "roles")):
            raise InvalidAnswer(f"each role must be one of {', '.join(ROLES)}")
        named += answer
    return pl.DataFrame({"role": named})


def lines(case: Case) -> Mapping[str, pl.DataFrame]:
    variables = case.baselines["variables"]
    return {
        "naive": pl.DataFrame({"role": ["independent"] * len(variables)}),
        "textbook": variables.select(role="textbook"),
        "oracle": variables.select("role"),
    }


def judge(case: Case, answers: pl.DataFrame) -> Judgement:
    variables = case.baselines["variables"]
    problem = variables["problem"].to_numpy()
    present, role, counts = np.unique(variables["role"].to_numpy(), return_inverse=True, return_counts=True)

    def hits(table: pl.DataFrame) -> Floats:
        """Each variable's share of the recall of its role."""
        return (table["role"] == variables["role"]).to_numpy() / counts[role]

    def by_problem(table: pl.DataFrame) -> Floats:
        return np.bincount(problem, hits(table)) * (problem[-1] + 1) / len(present)

    recall = dict(zip(present.tolist(), np.bincount(role, hits(answers)).tolist(), strict=True))
    references = {name: by_problem(table) for name, table in lines(case).items()}
    return judge_problems(case, RandomStream.S1, by_problem(answers), references, details={"recall": recall})


def outcomes(case: Case) -> pl.DataFrame:
    return case.baselines["variables"].select("problem", scored=True, outcome="role")


def replier(case: Case, answers: pl.DataFrame) -> Callable[[Question], Any]:
    roles = iter(answers["role"])
    return lambda question: list(islice(roles, question.subject["others"].shape[1]))


def describe(season: FxSeason, settings: RolesSettings) -> str:
    return (
        "X causes Y. Name the role of every other variable in a hidden structural model, driven by real "
        "bar features.\n\n"
        "`on_dataset(dataset)` is called once a problem, with `dataset.x`, `dataset.y` and "
        "`dataset.others` (rows by variables), all standardised and in random order. Return a list with "
        f"one role for each column of `others`: {', '.join(ROLES)}. A role is set by the direct edges "
        "with X and Y alone. Edges may be curved, and noise is additive.\n\n"
        "The metric is balanced accuracy: the mean recall over the roles, 1/8 by chance. The textbook "
        f"is DirectLiNGAM. To pass, beat it in a paired test over problems at {confidence(season)}. A "
        "side task is no part of the main score."
    )


TASK = side_task(
    name="S1",
    title="Causal roles",
    presentation=presentation("What role does each variable play in a hidden causal model?"),
    describe=describe,
    folder=Path(__file__).parent,
    metric="balanced accuracy",
    unit="share",
    higher_is_better=True,
    settings=RolesSettings,
    reads=frozenset({"ticks"}),
    fit=fit,
    label=label,
    ask=ask,
    lines=lines,
    outcomes=outcomes,
    judge=judge,
    luck=lineup_in(__package__),
    replier=replier,
)
