"""Bringing a season's assets up to date, in as few Dagster runs as their partitions allow."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from assets.steps.graph import Graph, State
from assets.steps.step import Step
from pipelines.progress import SILENT, Progress
from pipelines.workers import in_workers
from sigmabench.errors import PlatformFault
from sigmabench.home import Home
from sigmabench.records.files import write_text
from sigmabench.records.runs import FINAL


def build(graph: Graph, wanted: Callable[[Step], bool], progress: Progress = SILENT) -> int:
    """Make what is due among the wanted steps outside runs, and return how many artifacts that was."""
    # A step that was made, but killed before Dagster heard of it, is reported at the next build.
    marker = graph.opened.folder / "unreported"
    unreported = set(marker.read_text().split()) if marker.exists() else set()
    made: list[Step] = []

    def advance(step: Step) -> None:
        made.append(step)
        progress.advance(step.name)

    def selected(step: Step, states: Mapping[str, State]) -> list[str]:
        again = step.name in unreported
        return [unit for unit, state in states.items() if state.due or (again and state.kind == "fresh")]

    steps = [step for step in graph.steps.values() if step.partitioned_by != "run" and wanted(step)]
    states = graph.states()
    for _, group in groupby(steps, lambda step: step.partitioned_by and step.window):
        if not (
            batch := {step.name: units for step in group if (units := selected(step, states[step.name]))}
        ):
            continue
        from pipelines.launch import launch

        write_text(marker, "\n".join(unreported | batch.keys()))
        first, *others = batch
        due = sum(states[name][unit].due for name, units in batch.items() for unit in units)
        with progress.stage(f"{first} and {len(others)} more" if others else first, due):
            launch(
                graph,
                [graph.steps[name] for name in batch],
                sorted({*chain(*batch.values())}),
                on_made=advance,
            )
        unreported -= batch.keys()
        write_text(marker, "\n".join(unreported))
        states = graph.states()
    return len(made)


def evaluate_due(graph: Graph, progress: Progress = SILENT) -> list[str]:
    """Evaluate and score whatever trials and finals are due."""
    states = graph.states()
    steps = (step for step in graph.steps.values() if step.partitioned_by == "run" and step.window)
    due = list(
        dict.fromkeys(unit for step in steps for unit, state in states[step.name].items() if state.due)
    )
    evaluate_runs(graph, due, progress)
    return due


def evaluate_runs(graph: Graph, units: Sequence[str], progress: Progress, **options: Any) -> None:
    """Runs side by side, each one's evaluations in turn. A fault in one run does not hold up the rest."""
    by_run = defaultdict(list)
    for unit in units:
        by_run[unit.partition("/")[0]].append(unit)
    jobs, faults = [(graph.opened.home.root, run, its, options) for run, its in by_run.items()], []
    with progress.stage("evaluations", len(jobs)):
        for run, fault in in_workers(_evaluate_run, jobs):
            faults += [fault] if fault else []
            progress.advance(run)
    graph.forget()
    if faults:
        raise PlatformFault("\n".join(faults))


def _evaluate_run(
    root: Path, run: str, units: Sequence[str], options: dict[str, Any]
) -> tuple[str, str | None]:
    try:
        for unit in units:
            evaluate(Graph(Home(root).season_of(run), run), unit, **options)
    except PlatformFault as fault:
        return run, str(fault)
    return run, None


def evaluate(
    graph: Graph,
    unit: str,
    kinds: Sequence[str] = ("bundles", "answers", "scorecard"),
    *,
    force: bool = False,
) -> None:
    """One Dagster run that takes one evaluation from its bundle to its scorecard."""
    from pipelines.launch import launch

    steps = [
        step for step in graph.steps.values() if step.name.endswith(tuple(kinds)) and unit in step.units()
    ]
    try:
        if steps:
            launch(graph, steps, [unit], force=force)
    except PlatformFault as fault:
        run = unit.partition("/")[0]
        command = f"backfill {graph.opened.name} --run {run}" if unit.endswith(FINAL) else f"run resume {run}"
        raise PlatformFault(
            f"{fault}\nNothing is charged for it. Go on with `sigmabench {command}`."
        ) from None
