"""Runs and trials, as whoever opened the season may see them."""

from assets.engine.context import Context
from assets.evaluation.results import disclosed_card, result_key, rounded
from sigmabench.failures import explain
from sigmabench.home import StoredSeason
from sigmabench.records.state import FINAL, Evaluation, Run
from sigmabench.records.store import Artifact
from sigmabench.registry import get_task
from sigmabench.views.runs import RunState, RunSummary, RunView, Trial


def feedback(run: Run, trial: Evaluation) -> Trial:
    result = trial.result
    view: Trial = {
        "run": run.id,
        "trial": int(trial.name),
        "status": trial.status,
        "metric": result.metric if result else None,
        "score": result.score if result else None,
        "failure": result.failure if result else None,
        "queries_left": run.queries_left,
        "bundle": trial.bundle,
    }
    if result and result.lines:
        # From the rounded figures alone, so that no further digit of the metric gets out.
        task = get_task(run.task)
        gains = {name: rounded(task.gain(result.metric, line)) for name, line in result.lines.items()}
        view["lines"], view["effect"] = result.lines, gains.get("textbook", gains.get("naive"))
        if "polished" in gains:
            view["gain_over_polished"] = gains["polished"]
    if result and result.details:
        view["details"] = result.details
    return view


def show_trial(stored_season: StoredSeason, run_id: str, trial: int) -> Trial:
    run = stored_season.run(run_id)
    return feedback(run, run.evaluation(trial))


def list_runs(stored_season: StoredSeason, entrant: str | None = None) -> list[RunSummary]:
    context = Context.of_entrants(stored_season, [entrant]) if entrant else Context(stored_season)
    return [
        _summary(context, run, _final_card(context, run))
        for run in context.record.runs.values()
        if context.disclosure.run(run) and (not entrant or run.entrant.casefold() == entrant.casefold())
    ]


def show_run(stored_season: StoredSeason, run_id: str) -> RunView:
    context = Context(stored_season, run_id)
    run, disclosure = context.record.run(run_id), context.disclosure
    summary = _summary(context, run, card := _final_card(context, run))
    view: RunView = {
        **summary,
        "data": stored_season.season.label,
        "budget": run.budget,
        "at_fault": "platform" if disclosure.platform_at_fault(run) else None,
        "reason": disclosure.reason(run),
        "trials": [feedback(run, trial) for trial in run.trials],
        "final": {**run.claim, "bundle": run.final.bundle} if run.final and run.claim else None,
        "next": _next_command(run, summary["state"]),
    }
    if summary["state"] == "failed":
        view["at_fault"] = "submission"
        if card is not None:
            view["reason"] = explain(card["scorecard"]["failure"])
    if why := get_task(run.task).unpassable(stored_season.season):
        view["unpassable"] = why
    if disclosure.usage():
        view["peak"] = _peak_usage(context, run)
    return view


def _final_card(context: Context, run: Run) -> Artifact | None:
    return disclosed_card(context, run, FINAL) if run.final else None


def _summary(context: Context, run: Run, final: Artifact | None) -> RunSummary:
    return {
        "run": run.id,
        "season": context.stored_season.name,
        "task": run.task,
        "entrant": run.entrant,
        "track": run.track,
        "state": context.disclosure.state(run, None if final is None else final.manifest.summary["status"]),
        "charged": run.charged,
        "queries_left": run.queries_left,
    }


def _next_command(run: Run, state: RunState) -> str | None:
    if state == "paused":
        return f"sigmabench run resume {run.id}"
    if run.final and not run.ended:
        return f"sigmabench scorecard {run.id}"
    if run.over:
        return None
    if run.queries_left:
        return f"sigmabench submit {run.id} BUNDLE"
    final = "TRIAL" if run.budget else "--bundle BUNDLE"
    return f"sigmabench final {run.id} {final} --claim edge|no-edge --effect X --interval LOW HIGH"


def _peak_usage(context: Context, run: Run) -> dict[str, float] | None:
    names = [each.name for each in run.evaluations if context.disclosure.result(run, each.name)]
    found = [context.find(result_key(run, name, "answers")) for name in names]
    usages = [answers.manifest.summary["usage"] for answers in found if answers is not None]
    return {name: max(usage[name] for usage in usages) for name in usages[0]} if usages else None
