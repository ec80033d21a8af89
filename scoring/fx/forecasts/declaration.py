"""What E1 to E3 declare alike: their guards, their pass rule in words, and how they are put to readers."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

from pydantic import Field, NonNegativeFloat

from scoring.fx.forecasts.rows import bar_outcomes, loss_lines
from scoring.fx.obstacles import no_guarded_session_test
from scoring.pages import plots
from scoring.wording import confidence, contracts_needed, guards
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.tasks import Parts, Settings, Task
from sigmabench.tasks.presentation import ClauseWords, Plot, Presentation, p_value_words
from sigmabench.views.scorecards import EvaluationCard

_CLAUSES = {
    "beats_textbook": p_value_words("Beats the textbook", "its gain over the textbook"),
    "broadly": ClauseWords(
        "Breadth",
        "It is better than the textbook on {observed} of {contracts} contracts; {needed} {are} needed.",
    ),
    "despite_spells": p_value_words(
        "Beats the polished line", "its gain over the polished line, allowing for lucky spells,"
    ),
    "material_gain": ClauseWords(
        "Size of the gain",
        "The lesser of its gains over the textbook and the polished line is {observed} {unit}; "
        "{needed} is needed.",
    ),
}


class GuardSettings(Settings):
    """Against the ways in which the session test passes a forecast without skill."""

    least_gain: NonNegativeFloat = 0.002
    """The smallest mean gain over the textbook and the polished line that counts, in the unit of the loss."""
    spells_level: Annotated[float, Field(gt=0, le=1)] = 1 / 3
    """The level of the test that allows for spells, as a share of the season's."""


def loss_rule(
    season: FxSeason, settings: GuardSettings, textbook: str, *, smoothed_over: str, hint: str
) -> str:
    """The pass rule of E1 to E3, in words."""
    guarded = (
        f"Guards: beat the polished line too, with p < {season.verdicts.level * settings.spells_level:.3g} "
        f"once correlation between sessions is allowed for, and gain at least {settings.least_gain:g} over "
        "each of the two. The polished line is the textbook with its level corrected, blended with the naive "
        f"line and smoothed over {smoothed_over}, by weights learnt as the window goes on. So a pass needs "
        f"new information, such as {hint}."
    )
    return (
        f"To pass, beat the textbook, {textbook}, in a one-sided test over sessions at {confidence(season)}, "
        f"and on at least {contracts_needed(season)} of {len(season.scored)} contracts."
    ) + guards(season, guarded)


def _reliability(card: EvaluationCard, tables: Parts) -> Iterator[Plot]:
    if bins := card["details"].get("reliability"):
        note = "Honest probabilities lie on the diagonal. Larger dots hold more forecasts."
        title = "Are its probabilities honest?"
        yield Plot("reliability", title, note, plots.reliability, {"bins": bins}, shows=["reliability"])


def forecast_presentation(question: str, textbook: str) -> Presentation:
    return Presentation(question=question, beats=textbook, clauses=_CLAUSES, plots=_reliability)


forecast_task = partial(
    Task,
    market="fx",
    reads=frozenset({"ticks"}),
    period="session",
    higher_is_better=False,
    lines=loss_lines,
    outcomes=bar_outcomes,
    shows_textbook=True,
    obstacles=no_guarded_session_test,
    edge_in_placebo=True,
)
