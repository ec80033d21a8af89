"""The jobs that build, score and repair a whole season, each by the command that does so."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import dagster as dg

from assets.engine.graph import Graph
from assets.engine.step import State, Step
from assets.markets.quality import accepted, inspections
from assets.orchestration.factory import dagster_name, errors_as_failures
from pipelines.orchestration.ui.overview import keep_current, overview
from sigmabench.errors import PlatformFault, Refused
from sigmabench.home import Home, StoredSeason
from sigmabench.records.ids import artifact_key
from sigmabench.records.ledger import NO_RUNS

_MOST_CAUSES = 10


def whole_season_jobs(home: Home, season: str) -> list[dg.JobDefinition]:
    return [
        _job(
            home.root,
            season,
            "build",
            "Makes all that is due and that the seal allows, and evaluates again what a correction touched.",
            lambda _: ["season", "build"],
        ),
        _job(
            home.root,
            season,
            "score",
            "Scores the trials that are due, and the finals of closed windows. It closes no window.",
            lambda stored_season: ["season", "score" if stored_season.record(NO_RUNS).closed else "build"],
        ),
        _job(
            home.root,
            season,
            "repair",
            "Makes again what is damaged or lost, and resumes the runs that a platform fault has paused.",
            lambda _: ["backfill"],
        ),
    ]


def _job(
    root: Path, season: str, verb: str, description: str, command: Callable[[StoredSeason], list[str]]
) -> dg.JobDefinition:
    @dg.op(
        name=dagster_name(f"{verb}_{season}"), description=description, required_resource_keys={"liveness"}
    )
    def act(context: dg.OpExecutionContext) -> None:
        home = Home(root)
        with errors_as_failures():
            words = [*command(home.season(season)), season]
            context.log.info(
                f"Running `sigmabench {' '.join(words)}`. Its steps are Dagster runs of their own."
            )
            try:
                _run_command(home, words)
            finally:
                context.log_event(overview(home, season))
                keep_current(home, season, context.instance)
            if causes := list(dict.fromkeys(left_undone(Graph(home.season(season))))):
                raise Refused("\n".join(["This is left undone:", *causes[:_MOST_CAUSES]]))

    @dg.job(name=dagster_name(f"{season}_{verb}"), description=description)
    def job() -> None:
        act()

    return job


def _run_command(home: Home, words: list[str]) -> None:
    """In a process of its own, since two Dagster runs in one process deadlock."""
    command = [sys.executable, "-P", "-m", "pipelines.cli", *words, "--home", str(home.root), "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        error = json.loads(done.stdout or "{}").get("error")
        raise PlatformFault(error or f"the command stopped with exit code {done.returncode}")


def left_undone(graph: Graph) -> Iterator[str]:
    """All that needs an operator. A later window that is sealed or has not arrived does not."""
    for inspection in inspections(graph):
        failed = {error.check for error in inspection.errors if error.session < inspection.awaited_from}
        if failed and not accepted(graph, inspection):
            window = inspection.variant.name(inspection.window)
            yield f"the {window} data fails its quality checks: {', '.join(sorted(failed))}"
    for run in graph.record.runs.values():
        if run.faulted and any(e.state == "faulted" for e in run.evaluations):
            yield f"{run.id} is paused after a platform fault; mend that, then launch the repair job"
    for name, states in graph.states().items():
        undone = (item for item in states.items() if _is_undone(graph, graph.steps[name], *item))
        for unit, state in undone:
            yield f"{artifact_key(name, unit)} is {state.kind}: {state.why}"
            break


def _is_undone(graph: Graph, step: Step, unit: str, state: State) -> bool:
    if state.kind in ("fresh", "held"):
        return state.kind == "held"
    if step.partitioned_by == "run":
        # Entrants go on submitting meanwhile, and the queue sees to that. A bundle comes with its evaluation.
        return step.window is not None and not graph.record.evaluation(unit).unfinished
    was_built = state.damaged or graph.find(artifact_key(step.name, unit)) is not None
    return state.needs_making or step.window == "train" or was_built
