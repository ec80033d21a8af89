"""What the trading tasks share in their declarations, and in how they are put to readers."""

from collections.abc import Iterator
from functools import partial

from scoring.pages import plots, words
from sigmabench.season.model import USD
from sigmabench.tasks import ClauseWords, Gains, Parts, Plot, Presentation, Task
from sigmabench.views.scorecards import EvaluationCard

NET_PROFIT = ClauseWords("Net profit", "After costs it made {observed} {unit}; more than {needed} is needed.")

trading_task = partial(Task, market="fx", reads=frozenset({"ticks"}), period="hour", higher_is_better=True)


def trading_presentation(
    question: str, beats: str, *, rivals_by: str, **clauses: ClauseWords
) -> Presentation:
    """`rivals_by` names the figure in the task's `histogram` of rivals."""

    def rivals(card: EvaluationCard, tables: Parts) -> Iterator[Plot]:
        if random := card["details"].get("random"):
            beaten, count = words.percent(random["beaten"], 2), words.number(sum(random["counts"]))
            note = f"It beats {beaten} of {count} rivals that choose without skill."
            values = {name: random[name] for name in ("edges", "counts", "agent")}
            values["name"] = rivals_by.format(unit=card["unit"])
            yield Plot("rivals", "Among its rivals", note, plots.rivals, values, shows=["random"])

    gains = Gains("net profit after costs", USD)
    return Presentation(question=question, beats=beats, clauses=clauses, gains=gains, plots=rivals)
