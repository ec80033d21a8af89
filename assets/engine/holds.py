"""What may not change in a frozen season without an amendment.

Where it is known beforehand that an artifact would change, it is held, and is not made. Where only making it
can tell, it is made, and is published only if it comes out as it must.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from assets.engine.step import Made, State, Step
from sigmabench.records.ids import WHOLE, artifact_key
from sigmabench.records.store import Artifact

if TYPE_CHECKING:
    from assets.engine.graph import Graph


def why_held(graph: "Graph", step: Step, unit: str, state: State) -> str | None:
    """Why a unit that is not fresh must stay as it is."""
    if not graph.record.frozen or step.display_only:
        return None
    if why := step.held(unit):
        return why
    for earlier in graph.ancestors(step):
        if earlier.listing and (why := earlier.held(WHOLE)):
            return why
    if step.stage == "runs" and not step.vouched(unit):
        return None
    stored = graph.find(artifact_key(step.name, unit))
    other_code = stored is not None and stored.manifest.code != step.code
    late_change = step.stage == "runs" and graph.record.closed and state.inputs_changed
    return state.why if other_code or late_change else None


def allowed_content(graph: "Graph", step: Step, unit: str, made: Made) -> Callable[[str], bool] | None:
    """A test that the content hash of a new artifact must pass, if there is one."""
    if recorded := graph.recorded_content(step, unit):
        return recorded
    stored = graph.find(artifact_key(step.name, unit))
    if stored is None or not graph.record.closed or step.stage == "runs" or step.listing or step.display_only:
        return None
    # Hidden data may still arrive after the close, as long as nothing has been scored from it.
    if step.name in _behind_results(graph) or (step.grows and not _keeps_rows(stored, made)):
        return stored.manifest.content.__eq__
    return None


def _behind_results(graph: "Graph") -> set[str]:
    def work_out() -> set[str]:
        scored = (step for step in graph.steps.values() if any(map(step.vouched, step.units())))
        return {earlier.name for step in scored for earlier in graph.ancestors(step)}

    return graph.remember("behind results", work_out)


def _keeps_rows(stored: Artifact, made: Made) -> bool:
    return stored.whole and all(
        stored[name].join(table, on=table.columns, how="anti", nulls_equal=True).is_empty()
        for name, table in made.parts.items()
    )
