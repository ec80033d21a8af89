"""Runs' scorecards, and the leaderboard that is stored once results are released."""

from collections.abc import Callable

from assets.engine.context import Context
from assets.engine.step import Made, Reader, Step, StepKind, whole
from assets.evaluation.results import disclosed_card, result_window
from scoring.leaderboard import leaderboard
from scoring.run_card import Setting, run_card
from sigmabench.records.events import (
    Amended,
    AttemptStarted,
    EvaluationRequested,
    EvaluationScored,
    EvaluationStarted,
    RequestEnded,
)
from sigmabench.records.hashing import hash_value
from sigmabench.records.ids import ArtifactKey
from sigmabench.records.state import FINAL, Run
from sigmabench.records.store import Artifact
from sigmabench.registry import get_task
from sigmabench.season.sessions import iso_time
from sigmabench.views.scorecards import AmendmentNote, EvaluationCard, Scorecard

# Events that tell how work is going, and change no row.
_PROGRESS = {kind.kind for kind in (EvaluationStarted, AttemptStarted, EvaluationRequested, RequestEnded)}
# A stored board keeps the columns that it had, so that it can be recomputed to the byte.
_NOT_STORED = ("track_passes", "track_attempts")


def card_of(
    context: Context,
    run: Run,
    read: Callable[[ArtifactKey], Artifact] | None = None,
    *,
    for_board: bool = False,
) -> Scorecard:
    """A run's scorecard, from what may be disclosed. Nothing else is read."""
    season, disclosure = context.stored_season.season, context.disclosure

    def stored(name: str | None) -> EvaluationCard | None:
        card = disclosed_card(context, run, name, read) if name else None
        if card is None:
            return None
        figures: EvaluationCard = card["scorecard"].copy()
        if for_board:
            # A board shows no Sharpe ratio, and deflating one is much of a card's cost.
            figures.pop("sharpe", None)
        return figures

    twin = world = None
    if disclosure.twin(run):
        twin = context.stored_season.in_twin(run.id)
        world = "null" if twin else season.simulation.world if season.simulation else "market"
    return run_card(
        disclosure,
        run,
        Setting(season.name, season.label, world, twin, _amendments(context, run)),
        validation=stored(run.claim["trial"] if run.claim else None),
        hidden=stored(FINAL if run.final else None),
        edge_in_placebo=lambda: get_task(run.task).edge_in_placebo,
    )


def _amendments(context: Context, run: Run) -> list[AmendmentNote]:
    """Those that replaced a result of the run."""
    numbers = {
        entry.amendment
        for entry in run.payloads(EvaluationScored)
        if entry.amendment and context.disclosure.window(result_window(run, entry.evaluation))
    }
    events = {number: context.record.amendments[number - 1] for number in sorted(numbers)}
    return [
        {"number": number, "reason": event.read(Amended).reason, "time": iso_time(event.ts)}
        for number, event in events.items()
    ]


def leaderboard_step(context: Context, scorecard_steps: tuple[str, ...]) -> Step:
    def make(reader: Reader) -> Made:
        cards = [
            card_of(context, run, lambda key: reader.get(key.step, key.unit), for_board=True)
            for run in context.record.runs.values()
        ]
        rows = [{k: v for k, v in row.items() if k not in _NOT_STORED} for row in leaderboard(cards)]
        return Made({"rows": rows}, {"runs": len(cards)})

    def results(_: str) -> dict[str, str]:
        record = context.record
        runs = [
            [run.id, [[event.kind, event.data] for event in run.events if event.kind not in _PROGRESS]]
            for run in record.runs.values()
        ]
        return {"ledger:results": hash_value([sorted(record.released), runs])}

    return Step(
        name="leaderboard",
        description="Each entrant's passes over attempts, by task and track.",
        kind=StepKind.LEADERBOARD,
        window=None,
        deps=scorecard_steps,
        needs=lambda _: (),
        make=whole(make),
        code="2",
        external_inputs=results,
        waiting=lambda _: None if context.record.released else "no result has been released",
    )
