"""How a task is put to readers: its question, its clauses as sentences, and its plots."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sigmabench.records.store import Parts
from sigmabench.views.scorecards import EvaluationCard


class ClauseWords(NamedTuple):
    name: str
    """A few words that can stand alone, such as `Breadth`."""
    sentence: str
    """It may hold `{observed}`, `{needed}`, `{unit}` and `{contracts}`. `{needed:%}` is a percentage.

    `{are}` becomes "is" where one is needed.
    """


@dataclass(frozen=True)
class Plot:
    """A figure on a scorecard's page. It is published, so it must show no price or time of a quote."""

    name: str
    """For its file and its address: letters, digits and underscores."""
    title: str
    note: str
    draw: Callable[..., None]
    """Called with matplotlib's axes, and `values` as keywords. The colours `C0`, `C1`, ... are the site's."""
    values: Mapping[str, Any]
    """JSON values. A plot is drawn again only when they change, or the module of `draw` does."""
    shows: Sequence[str] = ()
    """The keys of the scorecard's `details` that it shows, which the page then does not list."""


@dataclass(frozen=True)
class Gains:
    """What the series `Judgement.gains` holds."""

    name: str = "gain over the textbook line"
    unit: str | None = None
    """By default the task's own."""
    factor: float = 1
    """What a gain is multiplied by to be in that unit: 100 for `%`."""
    at_equal_volatility: bool = False
    """Whether entrants' series are scaled alike before they are compared, as returns that can be levered."""


@dataclass(frozen=True, kw_only=True)
class Presentation:
    question: str = ""
    """What the task asks, for a reader who knows nothing of it."""
    beats: str = "the textbook line"
    """Completes "A pass beats ..."."""
    clauses: Mapping[str, ClauseWords] = field(default_factory=dict)
    """By the clause's name. One that is missing here gets a sentence made from its name."""
    gains: Gains = field(default_factory=Gains)
    plots: Callable[[EvaluationCard, Parts], Iterable[Plot]] = lambda card, tables: ()
    """(a completed final's scorecard, its stored tables) → the plots besides that of the cumulative gain."""
    figures: Callable[[Mapping[str, Any]], Mapping[str, str]] | None = None
    """A scorecard's `details` → the further figures to list, by name. By default all that no plot shows."""


def p_value_words(name: str, finding: str) -> ClauseWords:
    return ClauseWords(name, f"The p-value of {finding} is {{observed}}; below {{needed}} is needed.")


def capital_words(bet_on: str, name: str = "Betting test") -> ClauseWords:
    sentence = f"A capital of 1, bet on {bet_on}, reached {{observed}}; it wins and stops at {{needed}}."
    return ClauseWords(name, sentence)


def rivals_words(rivals: str) -> ClauseWords:
    return ClauseWords("Against rivals", f"It beats {{observed:%}} of {rivals}; {{needed:%}} is needed.")
