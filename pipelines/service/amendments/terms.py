"""Writing down a season's terms, for the freeze and for an amendment."""

from typing import Any

import sigmabench
from assets.engine.graph import Graph
from assets.engine.versions import runtime_terms
from sigmabench.records.terms import TaskTerms
from sigmabench.registry import get_task
from sigmabench.tasks import scorecard


def release_terms() -> dict[str, Any]:
    return {"release": sigmabench.__version__, "rules": scorecard.RULES_VERSION}


def built_terms(graph: Graph) -> dict[str, Any]:
    """What this release and machine work with, and what they have made of train."""
    tasks = map(get_task, graph.stored_season.season.tasks)
    keys = [key for step in graph.steps.values() if step.frozen for key in step.keys]
    return release_terms() | {
        "tasks": {task.name: TaskTerms(task.version, scorecard.RULES_VERSION)._asdict() for task in tasks},
        "runtime": runtime_terms(),
        "contents": {key: graph.content(key) for key in keys},
    }


def listed_files(graph: Graph) -> dict[str, Any]:
    """The vendor files of each listing that has been built, as a ledger event holds them."""
    files, until = {}, {}
    for step in graph.steps.values():
        if step.listing and (stored := graph.find(step.name)) is not None:
            files[step.name], until[step.name] = stored["files"], step.listing.until
    return {"files": files, "until": until}
