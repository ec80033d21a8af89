"""`rescore`, an amendment that scores chosen answers again, and `disqualify`."""

from typing import Any

from assets.engine.graph import Graph
from assets.engine.step import FRESH
from assets.engine.versions import advice, changed_version
from assets.evaluation.results import KINDS, result_step
from pipelines.progress import SILENT, Progress
from pipelines.service.amendments.entering import Amendment, amending
from pipelines.service.amendments.terms import release_terms
from pipelines.service.seasons.backfill import Selection
from pipelines.service.seasons.building import build
from pipelines.service.texts import stated
from sigmabench.errors import Refused
from sigmabench.home import StoredSeason
from sigmabench.records.events import RunDisqualified
from sigmabench.registry import get_task
from sigmabench.tasks import Task, scorecard


def rescore(
    stored_season: StoredSeason, reason: str, selection: Selection, progress: Progress = SILENT
) -> dict[str, Any]:
    """No bundle is replayed and nothing is charged. What is not selected stays as it is."""
    reason = stated(reason)
    with amending(stored_season, progress) as amendment:
        selection, terms = selection.checked(amendment), amendment.record.terms
        if terms is None:
            raise Refused(f"season {stored_season.name} is a draft, and has nothing to score")
        tasks = {name: terms.task(name) for name in stored_season.season.tasks}
        outcomes: dict[str, str | None] = {}
        for task in map(get_task, selection.tasks or stored_season.season.tasks):
            outcomes |= _rescore_task(amendment, task, selection)
            if not selection.runs and not changed_version(amendment, task):
                tasks[task.name] = tasks[task.name]._replace(rules=scorecard.RULES_VERSION)
        chosen = {"tasks": list(selection.tasks), "runs": list(selection.runs)}
        changed_terms = release_terms() | {"tasks": {name: each._asdict() for name, each in tasks.items()}}
        outcome = amendment.enter({"reason": reason, "selection": chosen}, changed_terms, {"files": {}})
    skipped = [{"evaluation": unit, "why": why} for unit, why in outcomes.items() if why]
    return outcome | {"rescored": len(outcomes) - len(skipped), "skipped": skipped}


def _rescore_task(amendment: Amendment, task: Task, selection: Selection) -> dict[str, str | None]:
    """For each selected evaluation, why it could not be scored again, or None."""
    outcomes: dict[str, str | None] = {}
    other_version = changed_version(amendment, task)
    for window in ("validation", task.final_window):
        answers, step = (amendment.steps[result_step(task.name, window, kind)] for kind in KINDS)
        units = []
        for unit in step.units():
            if not selection.covers(step, unit) or not step.vouched(unit):
                continue
            if other_version:
                outcomes[unit] = advice(amendment, other_version)
            elif (state := amendment.own_state(answers, unit)) is not FRESH:
                outcomes[unit] = f"its answers are {state.kind}: {state.why}"
            else:
                outcomes[unit] = None
                units.append(unit)
        amendment.remake(step, units)
    return outcomes


def disqualify_run(stored_season: StoredSeason, run_id: str, reason: str) -> dict[str, Any]:
    """Its results stay stored, and it still counts as an attempt. The stored leaderboard follows at once."""
    reason, earlier = stated(reason), stored_season.run(run_id).disqualified
    if earlier not in (None, reason):
        raise Refused(f"run {run_id} is disqualified already: {earlier}")
    if earlier is None:
        stored_season.append(RunDisqualified(reason=reason), run_id)
    build(Graph(stored_season), lambda step: step.stage == "runs")
    run = stored_season.run(run_id)
    return {
        "run": run.id,
        "task": run.task,
        "entrant": run.entrant,
        "disqualified": reason,
        "head": stored_season.record().head,
    }
