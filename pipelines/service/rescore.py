"""Scoring stored answers again, and saying which verdicts that changed."""

from collections.abc import Mapping, Sequence
from typing import Any

from assets.steps.evaluations import OTHER_RULES
from assets.steps.graph import Graph
from assets.steps.step import artifact_key
from pipelines.progress import SILENT, Progress
from pipelines.service.backfill import Selection
from pipelines.service.building import build, evaluate_runs
from pipelines.service.reasons import stated
from pipelines.service.runs import disqualify, show_run
from scoring.scorecard import RULES_VERSION
from sigmabench.errors import Refused
from sigmabench.home import OpenSeason


def rescore(
    opened: OpenSeason, reason: str, selection: Selection, progress: Progress = SILENT
) -> dict[str, Any]:
    """No bundle is replayed and nothing is charged. A scorecard that changes keeps its earlier version."""
    graph, reason = Graph(opened), stated(reason)
    selection, states = selection.checked(graph), graph.states()
    before, skipped = {}, []
    for step in graph.steps.values():
        for unit, state in states[step.name].items() if step.name.endswith("_scorecard") else ():
            if (
                not selection.covers(step, unit)
                or (card := graph.find(artifact_key(step.name, unit))) is None
            ):
                continue
            answers = states[step.deps[0]][unit]
            why = answers.why or step.waiting(unit) or (state.kind == "waiting" and state.why)
            if why and why != OTHER_RULES:
                skipped.append({"evaluation": unit, "why": why})
            else:
                before[unit] = step, card.manifest
    if before:
        # Entered first, so that no new version is ever without its reason.
        terms = {"tasks": list(selection.tasks), "runs": list(selection.runs), "evaluations": len(before)}
        opened.home.ledger.append(opened.name, "rescored", reason=reason, rules=RULES_VERSION, **terms)
        evaluate_runs(graph, list(before), progress, kinds=("scorecard",), force=True)
        build(graph, lambda step: step.stage == "runs", progress)
    visible = {unit: was for unit, (step, was) in before.items() if not graph.sealed(step.window)}
    changes = [
        {"evaluation": unit, "window": before[unit][0].window} | _change(was.summary, now.summary)
        for unit, was in visible.items()
        if (now := opened.store.get(was.key).manifest).content != was.content
    ]
    return {
        "season": opened.name,
        "reason": reason,
        "rescored": len(before),
        "sealed": len(before) - len(visible),
        "new_versions": [change["evaluation"] for change in changes],
        "changed_verdicts": [c for c in changes if c["passed"] != c["passed_before"] or c["changed_clauses"]],
        "skipped": skipped,
        "head": opened.record().head,
    }


def _change(was: Mapping[str, Any], now: Mapping[str, Any]) -> dict[str, Any]:
    old, new = (_outcomes(card.get("clauses", ())) for card in (was, now))
    return {
        "passed_before": was["passed"],
        "passed": now["passed"],
        "metric_before": was["metric"],
        "metric": now["metric"],
        "changed_clauses": [name for name in old | new if old.get(name) != new.get(name)],
    }


def _outcomes(clauses: Sequence[Mapping[str, Any]]) -> dict[str, bool]:
    return {clause["name"]: clause["passed"] for clause in clauses}


def disqualify_run(opened: OpenSeason, run_id: str, reason: str) -> dict[str, Any]:
    """Its results stay stored, and it still counts as an attempt. The stored leaderboard follows at once."""
    reason, earlier = stated(reason), opened.run(run_id).disqualified
    if earlier not in (None, reason):
        raise Refused(f"run {run_id} is disqualified already: {earlier}")
    if earlier is None:
        disqualify(opened, run_id, reason)
    build(Graph(opened), lambda step: step.stage == "runs")
    shown = show_run(opened, run_id)
    return {name: shown[name] for name in ("run", "task", "entrant")} | {
        "disqualified": reason,
        "head": opened.record().head,
    }
