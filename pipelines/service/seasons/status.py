"""What state a season is in, what is stale and why, and what to do next."""

from collections import Counter
from typing import Any

from assets.engine.graph import Graph
from assets.engine.step import StepKind
from assets.engine.versions import changed_terms
from pipelines.service.seasons.readiness import readiness
from sigmabench.registry import get_task, unpassable_tasks
from sigmabench.season import WINDOWS

_NEXT = {"draft": "season freeze", "frozen": "season close", "closed": "season release"}


def season_status(graph: Graph) -> dict[str, Any]:
    stored_season, record = graph.stored_season, graph.record
    assets: list[dict[str, Any]] = []
    by_step = graph.states()
    for name, states in by_step.items():
        if not states:
            continue
        counts = Counter(state.kind for state in states.values())
        worst = next(kind for kind in ("held", "stale", "missing", "waiting", "fresh") if counts[kind])
        unit, state = next((unit, state) for unit, state in states.items() if state.kind == worst)
        why = f"{unit}: {state.why}" if unit and worst == "stale" else state.why
        assets.append(
            {"asset": name, "state": worst, "fresh": counts["fresh"], "of": len(states), "why": why}
        )
    to_make = any(
        asset["state"] in ("stale", "missing") and graph.steps[asset["asset"]].kind is not StepKind.BUNDLES
        for asset in assets
    )
    ready = readiness(graph)
    if to_make:
        command = "season score" if record.state == "closed" else "season build"
    else:
        command = "season report" if ready.blocked else _NEXT.get(record.state, "leaderboard")
    # New trials would be held, although nothing that is stored may be.
    causes = (changed_terms(graph, get_task(name)) for name in stored_season.season.tasks)
    changed = next(filter(None, causes), None)
    following = f"sigmabench {command} {stored_season.name}"
    held = [state for states in by_step.values() for state in states.values() if state.kind == "held"]
    # A season that is over may stay under its own release for good.
    is_over = all(get_task(name).final_window in record.released for name in stored_season.season.tasks)
    if any(state.damaged or state.inputs_changed for state in held) or ((held or changed) and not is_over):
        following = f"sigmabench season amend {stored_season.name} --reason TEXT"
    return {
        "season": stored_season.name,
        "data": stored_season.season.label,
        "state": record.state,
        "digest": record.digest,
        "amendments": len(record.amendments),
        "changed_terms": changed,
        "sessions": {window: len(graph.stored_season.season.sessions(window)) for window in WINDOWS},
        "runs": len(record.runs),
        "assets": assets,
        "quality": [found.to_dict() for found in ready.found],
        "unpassable": unpassable_tasks(stored_season.season),
        **ready.to_dict(),
        "next": following,
    }
