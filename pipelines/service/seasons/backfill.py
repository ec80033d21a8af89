"""Making a chosen part of what is missing or stale. Nothing fresh is touched, and nothing is charged."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

from assets.engine.graph import Graph
from assets.engine.step import State, Step, StepKind
from assets.evaluation.pack import intact_pack
from pipelines.progress import SILENT, Progress
from pipelines.service.amendments.entering import finish_amendment
from pipelines.service.runs.lifecycle import resume_run
from pipelines.service.seasons.building import build, evaluate_runs
from sigmabench.errors import BadInput, Damaged
from sigmabench.home import StoredSeason
from sigmabench.records.ids import EvaluationId, artifact_key, partition_of
from sigmabench.records.store import Artifact, Store
from sigmabench.registry import task_name


class Item(NamedTuple):
    step: Step
    unit: str
    fault: str
    why: str


@dataclass(frozen=True)
class Selection:
    """Each field that is given narrows it. Within a field, any value matches."""

    tasks: Sequence[str] = ()
    runs: Sequence[str] = ()
    sessions: Sequence[str] = ()
    faults: Sequence[str] = ()

    def checked(self, graph: Graph) -> "Selection":
        """A name that matches nothing is a slip, and must not pass for "nothing to do"."""
        season, tasks = graph.stored_season.season, [task_name(task) for task in self.tasks]
        if unknown := set(tasks) - set(season.tasks):
            raise BadInput(f"season {season.name} has no task {min(unknown)}")
        for run in self.runs:
            graph.record.run(run)
        by_session = (step for step in graph.steps.values() if step.partitioned_by == "session")
        if unknown := set(self.sessions).difference(*(step.units() for step in by_session)):
            raise BadInput(f"season {season.name} has no session {min(unknown)}")
        if self.sessions and (self.tasks or self.runs):
            raise BadInput("a session's data belongs to no task or run, so choose by one or the other")
        return replace(self, tasks=tasks)

    def covers(self, step: Step, unit: str) -> bool:
        return (
            (not self.tasks or step.task in self.tasks)
            and (not self.runs or partition_of(unit) in self.runs)
            and (not self.sessions or unit in self.sessions)
        )


def plan(graph: Graph, selection: Selection) -> list[Item]:
    """What is selected and due, with all that is due behind it, in the order of the work."""
    items = {artifact_key(item.step.name, item.unit): item for item in _due(graph)}
    chosen: set[str] = {
        key
        for key, item in items.items()
        if selection.covers(item.step, item.unit) and (not selection.faults or item.fault in selection.faults)
    }
    for key, item in reversed(items.items()):
        if key in chosen:
            stored = graph.find(key)
            chosen.update(graph.needs(item.step, item.unit), () if stored is None else stored.manifest.inputs)
    # An evaluation goes on to its scorecard, and results to the leaderboard.
    evaluations = {i.unit for key, i in items.items() if key in chosen and i.step.partitioned_by == "run"}
    return [
        item
        for key, item in items.items()
        if key in chosen
        or item.unit in evaluations
        or (evaluations and item.step.kind is StepKind.LEADERBOARD)
    ]


def _due(graph: Graph) -> Iterator[Item]:
    for step, unit, state in graph.unit_states():
        # A bundle's hash is first stored along with its evaluation.
        comes_along = step.kind is StepKind.BUNDLES and not state.damaged
        if state.kind != "fresh" and not comes_along and (found := _fault(graph, step, unit, state)):
            yield Item(step, unit, *found)


def _fault(graph: Graph, step: Step, unit: str, state: State) -> tuple[str, str] | None:
    if step.partitioned_by == "run" and not graph.until_closed(step.window):
        paused = graph.record.run(EvaluationId(unit).run).paused
        if paused and paused.by == "platform":
            return "platform", f"the run is paused after a {paused.fault or 'fault of its agent job'}"
        if state.needs_making and graph.record.evaluation(unit).state == "running":
            return "interrupted", "it was started and has no result"
    if not state.needs_making:
        return None
    return "damaged" if state.damaged else state.kind, state.why


def backfill(
    stored_season: StoredSeason, selection: Selection, *, dry_run: bool = False, progress: Progress = SILENT
) -> dict[str, Any]:
    graph = Graph(stored_season)
    selection = selection.checked(graph)
    by_hash = not selection.faults or "damaged" in selection.faults
    if not dry_run:
        finish_amendment(stored_season)
        graph.forget()
        if by_hash:
            _set_aside_altered(graph)
    items = plan(_HashingGraph(stored_season) if by_hash and dry_run else graph, selection)
    if not dry_run:
        for run in {EvaluationId(item.unit).run for item in items if item.fault == "platform"}:
            resume_run(stored_season, run)
        graph.forget()
        _make(graph, items, progress)
        graph.forget()
        _mend_earlier_packs(graph)
    states = graph.states()
    return {
        "season": stored_season.name,
        "dry_run": dry_run,
        "work": [
            {"asset": step.name, "partition": unit or None, "fault": fault, "why": why}
            | {"now": states[step.name][unit].kind}
            for step, unit, fault, why in items
        ],
        "still_due": sum(1 for _ in _due(graph)),
    }


def _make(graph: Graph, items: Sequence[Item], progress: Progress) -> None:
    units = defaultdict(list)
    for item in items:
        units[item.step.name].append(item.unit)
    for kind, group in groupby((graph.steps[name] for name in units), lambda step: step.partitioned_by):
        steps = list(group)
        if kind == "run":
            evaluate_runs(graph, list(dict.fromkeys(u for step in steps for u in units[step.name])), progress)
        elif kind == "session":
            for step in steps:
                _make_sessions(graph, step, set(units[step.name]), progress)
        else:
            build(graph, steps.__contains__, progress)
    # The pack links to train's files, so a repaired one must be linked again.
    if any(item.step.window == "train" for item in items):
        packs = [variant.name("public_pack") for variant in graph.variants]
        graph.forget()
        build(graph, lambda step: step.name in packs, progress)


def _make_sessions(graph: Graph, step: Step, sessions: set[str], progress: Progress) -> None:
    from pipelines.orchestration.launch import launch

    with progress.stage(step.name, len(sessions)):
        # A Dagster run covers an unbroken range of partitions.
        for wanted, days in groupby(step.units(), sessions.__contains__):
            if wanted:
                launch(graph, [step], list(days), on_made=lambda _: progress.advance())


class _HashingGraph(Graph):
    """Finds damage that leaves a file's size alone. That takes hashing, so only a backfill looks for it."""

    def is_intact(self, artifact: Artifact) -> bool:
        return self.remember(f"hashes of {artifact.manifest.key}", lambda: not artifact.altered())


def _set_aside_altered(graph: Graph) -> None:
    """Move each altered part to the season's folder `damaged`, so that every process sees it as missing."""
    stored_season = graph.stored_season
    packs = [Store(folder) for folder in stored_season.packs.glob("[!.]*")]
    for store in (stored_season.store, *packs):
        for artifact in map(store.find, store.keys()):
            for path in [] if artifact is None else artifact.altered():
                if path.exists():
                    (folder := stored_season.folder / "damaged").mkdir(mode=0o700, exist_ok=True)
                    path.rename(folder / f"{time.time_ns()}-{path.name}")
    graph.forget()


def _mend_earlier_packs(graph: Graph) -> None:
    """Answers outlive the pack that they were given with, and its folder links the same train files."""
    for variant in graph.variants:
        for pack in graph.stored_season.store.versions(variant.name("public_pack"))[:-1]:
            # What is lost for good is for the audit to name.
            with suppress(Damaged):
                intact_pack(graph, variant, pack)
