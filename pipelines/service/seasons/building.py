"""Bringing a season's assets up to date, in as few Dagster runs as their partitions allow."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, groupby

from assets.engine.graph import Graph
from assets.engine.step import FRESH, State, Step
from assets.evaluation.results import KINDS
from pipelines.progress import SILENT, Progress
from pipelines.queue.waiting import wait_for
from pipelines.queue.work import pending
from pipelines.service.runs.evaluating import why_waiting
from sigmabench.records.events import EvaluationRequested
from sigmabench.records.files import write_text
from sigmabench.records.ids import EvaluationId, partition_of


def build(graph: Graph, wanted: Callable[[Step], bool], progress: Progress = SILENT) -> int:
    """Make what is due among the wanted steps outside runs, and return how many artifacts that was."""
    # A step that was made, but killed before Dagster heard of it, is reported at the next build.
    marker = graph.stored_season.folder / "unreported"
    unreported = set(marker.read_text().split()) if marker.exists() else set()
    made: list[Step] = []

    def advance(step: Step) -> None:
        made.append(step)
        progress.advance(step.name)

    def startable(steps: Sequence[Step], states: Mapping[str, Mapping[str, State]]) -> dict[str, list[str]]:
        """The units to make, by step. One that has a reason to wait is asked again when these are made."""
        batch, later = {}, set[str]()
        for step in steps:
            again, own = step.name in unreported, states[step.name]
            units = [unit for unit, state in own.items() if state.needs_making or (again and state is FRESH)]
            if units and (later.intersection(step.deps) or all(map(step.waiting, units))):
                later.add(step.name)
            elif units:
                batch[step.name] = units
        return batch

    steps = [step for step in graph.steps.values() if step.partitioned_by != "run" and wanted(step)]
    states = graph.states()
    for _, group in groupby(steps, lambda step: step.partitioned_by and step.window):
        left = list(group)
        while batch := startable(left, states):
            from pipelines.orchestration.launch import launch

            write_text(marker, "\n".join(unreported | batch.keys()))
            first, *others = batch
            to_make = sum(states[name][unit].needs_making for name, units in batch.items() for unit in units)
            with progress.stage(f"{first} and {len(others)} more" if others else first, to_make):
                chosen = [graph.steps[name] for name in batch]
                stopped_at = launch(graph, chosen, sorted({*chain(*batch.values())}), on_made=advance)
            unreported -= batch.keys()
            write_text(marker, "\n".join(unreported))
            states = graph.states()
            # A step may turn out to wait only once its inputs are made. The others go on without it.
            done = [stopped_at] if stopped_at else batch
            left = [step for step in left if step.name not in done]
    return len(made)


def evaluate_due(graph: Graph, progress: Progress = SILENT) -> list[str]:
    """Evaluate and score whatever trials and finals are due."""
    due = (unit for step, unit, state in graph.unit_states() if step.kind in KINDS and state.needs_making)
    to_make = list(dict.fromkeys(due))
    evaluate_runs(graph, to_make, progress)
    return to_make


def evaluate_runs(
    graph: Graph, units: Sequence[str], progress: Progress, *, within_dagster: bool = False
) -> dict[str, str]:
    """Queue the evaluations and wait. Returns why some cannot be made now. One's fault holds up no other."""
    stored_season, waiting = graph.stored_season, {}
    for unit in map(EvaluationId, units):
        record = (now := Graph(stored_season, unit.run)).record
        if why := why_waiting(now, unit):
            waiting[unit] = why
        elif unit not in {work.id for work in pending(stored_season.name, record, record.run(unit.run))}:
            stored_season.append(EvaluationRequested(evaluation=unit.name), unit.run)
    queued = {*units} - waiting.keys()
    home, runs = stored_season.home, set(map(partition_of, queued))
    try:
        with progress.stage("evaluations", len(queued)):
            return waiting | wait_for(
                home, runs, lambda w: w.id in queued, progress, within_dagster=within_dagster
            )
    finally:
        graph.forget()
