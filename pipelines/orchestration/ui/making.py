"""Materialize, pressed in the UI. A command builds in order; here any one step can be asked for."""

from assets.engine.graph import Graph
from assets.engine.refresh import refresh
from assets.engine.step import FRESH, Step
from assets.orchestration.factory import NotMade, dagster_name, not_made
from pipelines.progress import SILENT
from pipelines.service.runs.evaluating import is_current
from pipelines.service.runs.lifecycle import resume_run
from pipelines.service.seasons.building import evaluate_runs
from pipelines.service.seasons.registry import open_season
from sigmabench.errors import BadInput
from sigmabench.home import Home, StoredSeason
from sigmabench.records.ids import artifact_key, partition_of
from sigmabench.records.ledger import NO_RUNS
from sigmabench.season.file import load_season


def as_edited(home: Home, season: str) -> StoredSeason:
    """A draft follows its season file. A frozen season has its settings from the freeze."""
    stored_season = home.season(season)
    if stored_season.record(NO_RUNS).frozen or not stored_season.path.is_file():
        return stored_season
    if (name := load_season(stored_season.path).name) != season:
        raise BadInput(f"{stored_season.path}: it now describes the season {name}, and no longer {season}")
    return open_season(home, season, reread=True)


def make_for_the_ui(graph: Graph, step: Step, units: list[str]) -> list[str]:
    """Its evaluations go through the queue like anyone's."""
    if held := [state for unit in units if (state := graph.state(step, unit)).kind == "held"]:
        raise not_made(step, held)
    _refuse_outdated_inputs(graph, step, units)
    if step.partitioned_by != "run" or not step.window or not units:
        return refresh(graph, step, units)
    run = graph.record.run(partition_of(units[0]))
    if run.faulted and not graph.until_closed(step.window):
        resume_run(graph.stored_season, run.id)
        graph.forget()
    due = [unit for unit in units if not is_current(graph, unit)]
    if waiting := evaluate_runs(graph, due, SILENT, within_dagster=True):
        raise NotMade(step.name, "; ".join(f"{unit} waits: {why}" for unit, why in waiting.items()))
    if behind := [state for unit in units if (state := graph.state(step, unit)) is not FRESH]:
        raise not_made(step, behind)
    return units


def _refuse_outdated_inputs(graph: Graph, step: Step, units: list[str]) -> None:
    """A step compares itself with its stored inputs, and would miss a change further back."""
    reads_runs = step.stage == "runs" and step.partitioned_by is None
    season = graph if reads_runs else Graph(graph.stored_season, NO_RUNS)
    earlier = {each.name for each in season.ancestors(season.steps[step.name])}
    needed = {key for unit in units for key in graph.needs(step, unit)}
    for name, states in season.states().items():
        for unit, state in states.items() if name in earlier else ():
            key = artifact_key(name, unit)
            # One session does not wait for the others.
            if step.partitioned_by == "session" and key not in needed:
                continue
            if state.kind == "held":
                raise NotMade(step.name, f"{key} is held ({state.why})")
            if state.kind == "stale":
                job = dagster_name(f"{graph.stored_season.name}_build")
                raise NotMade(
                    step.name, f"{key} is stale ({state.why}). Build it first, as the job {job} does"
                )
