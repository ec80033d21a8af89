"""What the side tasks share: secret draws, checks of answers, and the verdict over problems."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring.fx.obstacles import too_few_resamples
from scoring.streams import RandomStream
from sigmabench import stats
from sigmabench.errors import PlatformFault
from sigmabench.keys import generator
from sigmabench.lazy import pl
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.window import FxWindow
from sigmabench.stats.inputs import Floats
from sigmabench.stats.sessions import MIN_SESSIONS
from sigmabench.tasks import Case, InvalidAnswer, Judgement, Task, Tested, listed
from sigmabench.tasks.presentation import ClauseWords, Presentation, p_value_words

QUICK_PROBLEMS = 2


def secret_draws(market: FxWindow, stream: RandomStream, problems: int) -> tuple[np.random.Generator, int]:
    """The window's generator, and how many problems to draw. A quick check of a bundle gets only a few."""
    if not market.key and market.window != "train":
        raise PlatformFault(
            f"{stream}: the {market.window} window has no key, so anyone could draw its truth"
        )
    count = problems if market.limit is None else min(problems, QUICK_PROBLEMS * market.limit)
    return generator(market.key, stream, market.window), count


def flags(answer: Any, length: int) -> NDArray[np.bool_]:
    if not set(map(type, listed(answer, length, "booleans"))) <= {bool}:
        raise InvalidAnswer("expected booleans only")
    return np.array(answer, np.bool_)


def numbered(outcomes: pl.Series, group: str, member: str, group_size: int) -> pl.DataFrame:
    """A task's table of outcomes, from values that come in groups of one size."""
    groups, members = np.divmod(np.arange(len(outcomes)), group_size)
    return pl.DataFrame({group: groups, member: members, "scored": True, "outcome": outcomes})


def presentation(question: str, **clauses: ClauseWords) -> Presentation:
    beats_textbook = p_value_words("Beats the textbook", "its gain over the textbook")
    return Presentation(question=question, clauses={"beats_textbook_p_value": beats_textbook, **clauses})


def judge_problems(
    case: Case,
    stream: RandomStream,
    agent: Floats,
    lines: Mapping[str, Floats],
    *,
    higher_is_better: bool = True,
    clauses: Sequence[stats.Clause] = (),
    details: Mapping[str, Any] | None = None,
) -> Judgement:
    """Judge values, one a problem, whose mean is the metric. Problems are independent, as sessions are."""
    verdicts, problems = case.season.verdicts, np.arange(len(agent))
    gains = (1 if higher_is_better else -1) * stats.paired_differences(agent, lines["textbook"])
    effect = stats.session_test(gains, problems, rng=case.rng(stream), resamples=verdicts.resamples)
    significant = stats.clause("beats_textbook_p_value", effect.p_value, "<", verdicts.level)
    return Judgement(
        metric=float(agent.mean()),
        lines={name: float(values.mean()) for name, values in lines.items()},
        effect=effect.mean,
        effect_error=effect.standard_error,
        effect_interval=effect.interval(),
        clauses=[*clauses, significant],
        tested=Tested.of(significant, "p-value of the gain over the textbook", "probability"),
        gains=pl.DataFrame({"ts": problems, "gain": gains}),
        details={"problems": len(agent), **(details or {})},
    )


def _obstacles(season: FxSeason, settings: Any) -> Iterator[str]:
    """Problems stand in for sessions."""
    if settings.problems < MIN_SESSIONS:
        yield f"a verdict needs {MIN_SESSIONS} problems, and its `problems` is {settings.problems}"
    yield from too_few_resamples(season)


side_task = partial(Task, market="synthetic", period="problem", obstacles=_obstacles, edge_in_placebo=True)
