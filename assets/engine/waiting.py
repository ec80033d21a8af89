"""Why a unit must wait, beyond the reasons that its step gives itself."""

from typing import TYPE_CHECKING

from assets.engine.step import FRESH, State, Step
from assets.markets.listing import file_fact_names
from sigmabench.records.ids import WHOLE, artifact_key

if TYPE_CHECKING:
    from assets.engine.graph import Graph


def outdated_data(graph: "Graph", step: Step) -> tuple[str | None, State]:
    """A final is replayed once, so it waits while the vendor's files hold anything that is not built."""
    if step.stage != "runs" or step.window not in graph.record.closed:
        return None, FRESH

    def work_out() -> tuple[str | None, State]:
        season = graph.without_runs()
        for data in season.ancestors(season.steps[step.name]):
            for unit in data.units() if data.stage == "data" and data.window != "train" else ():
                state = season.state(data, unit)
                if state is not FRESH and not state.damaged:
                    return artifact_key(data.name, unit), state
        return None, FRESH

    return graph.remember(f"data of {step.name}", work_out)


def until_replayed(graph: "Graph", step: Step, unit: str) -> str | None:
    """Answers are not scored if their data was replaced while they were being given."""
    for dep in step.deps if step.partitioned_by == "run" else ():
        if dep in graph.steps and graph.steps[dep].partitioned_by == "run":
            state = graph.own_state(graph.steps[dep], unit)
            if state.inputs_changed:
                return f"{dep} must be made again: {state.why}"
    return None


def until_files_return(graph: "Graph", step: Step, unit: str) -> str | None:
    """Made without a file that it needs, an artifact would lose that file's data."""
    stored = graph.find(artifact_key(step.name, unit))
    for file in [] if step.listing else graph.absent_files(step):
        if stored is None or file_fact_names(file)[0] in stored.manifest.inputs:
            return (
                f"the vendor file {file} is absent; put it back, or give it up with "
                f"`sigmabench season amend {graph.stored_season.name} --withdraw FILE --reason TEXT`"
            )
    return None


def until_entered(graph: "Graph", step: Step) -> str | None:
    """A vendor file is read only once it is listed, and so in the ledger of a frozen season."""
    for listing in graph.listings(step):
        stored = graph.find(listing.name)
        if (
            stored is None
            or graph.own_state(listing, WHOLE) is not FRESH
            or not graph.is_finished(listing, stored)
        ):
            return f"{listing.name} must be built first"
    return None
