"""One Dagster asset for each step. The manifests are the record; Dagster schedules and shows it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg

from assets.engine.graph import Graph
from assets.engine.step import State, Step, StepKind
from assets.orchestration.metadata import describe, quality_results, quality_specs
from sigmabench.errors import Refused, SigmabenchError
from sigmabench.home import Home, StoredSeason
from sigmabench.records.ids import artifact_key
from sigmabench.registry import get_task

Make = Callable[[Graph, Step, list[str]], list[str]]
"""Brings those of a step's units up to date that can be, and returns the ones that are fresh."""
Open = Callable[[Home, str], StoredSeason]

# The UI's groups are the kinds of step, but for these. Folded, they draw the flow from left to right.
_GROUPS = {StepKind.FIT: "baselines", StepKind.SCORECARD: "scorecards"}


class NotMade(dg.Failure):
    """The step had to wait, or is held. Nothing is wrong with it, but it did not do what was asked."""

    def __init__(self, asset: str, why: str) -> None:
        super().__init__(f"{asset} was not made: {why}", allow_retries=False)
        self.asset = asset


@contextmanager
def errors_as_failures() -> Iterator[None]:
    """An error that is written for users becomes the step's failure, in its own words."""
    try:
        yield
    except SigmabenchError as error:
        raise dg.Failure(str(error), allow_retries=False) from error


def dagster_name(name: str) -> str:
    """A name as Dagster allows for ops, groups and jobs. Different names stay different."""
    return name.replace("__", "_u_").replace("-", "__")


def group_name(season: str, step: Step) -> str:
    return dagster_name(f"{season}_{step.group or _GROUPS.get(step.kind, step.kind)}")


def runs_partitions(season: str, task: str) -> dg.DynamicPartitionsDefinition:
    return dg.DynamicPartitionsDefinition(name=f"{season}-{task}-runs")


def add_partitions(instance: dg.DagsterInstance, season: StoredSeason, task: str, runs: list[str]) -> None:
    # Two processes that add the same partition at once collide.
    with season.home.ledger.lease("dagster partitions"):
        instance.add_dynamic_partitions(str(runs_partitions(season.name, task).name), runs)


def partitions(graph: Graph, step: Step) -> dg.PartitionsDefinition | None:
    if step.partitioned_by == "session":
        return dg.StaticPartitionsDefinition(list(step.units()))
    return runs_partitions(graph.stored_season.name, step.task) if step.partitioned_by and step.task else None


def _dependency(graph: Graph, step: Step, dep: str) -> dg.AssetDep:
    """A run's replay reads every session. Left alone, Dagster would look for a session of the run's name."""
    by_session = dep in graph.steps and graph.steps[dep].partitioned_by == "session"
    mapping = dg.AllPartitionMapping() if step.partitioned_by == "run" and by_session else None
    return dg.AssetDep([graph.stored_season.name, dep], partition_mapping=mapping)


def with_briefing(graph: Graph, description: str, task: str | None) -> str:
    """A task's assets say what it asks and what must be beaten."""
    if task is None:
        return description
    asked = get_task(task)
    return f"{description}\n\n**{task}, {asked.title}.** {asked.briefing_in(graph.stored_season.season)}"


def step_asset(graph: Graph, step: Step, make: Make, open_season: Open = Home.season) -> dg.AssetsDefinition:
    root, season = graph.stored_season.home.root, graph.stored_season.name
    key = dg.AssetKey([season, step.name])
    # Sessions are built in one sweep, as a vendor file holds parts of two. Runs are evaluated one by one.
    policies = {"session": dg.BackfillPolicy.single_run(), "run": dg.BackfillPolicy.multi_run(1)}

    @dg.multi_asset(
        name=dagster_name(f"{season}_{step.name}"),
        specs=[
            dg.AssetSpec(
                key,
                deps=[_dependency(graph, step, dep) for dep in step.deps],
                description=with_briefing(graph, step.description, step.task),
                group_name=group_name(season, step),
                code_version=step.code,
                partitions_def=partitions(graph, step),
                tags={"season": season, "window": step.window or "none", "task": step.task or "none"},
                skippable=True,
            )
        ],
        check_specs=quality_specs(key, step),
        can_subset=True,
        backfill_policy=policies.get(step.partitioned_by or ""),
        required_resource_keys={"liveness"},
    )
    def asset(context: dg.AssetExecutionContext) -> Iterator[Any]:
        run = context.partition_key if step.partitioned_by == "run" else None
        # The season is read anew: a UI's definitions can be hours old.
        with errors_as_failures():
            now = Graph(open_season(Home(root), season), run)
            current = now.steps.get(step.name)
            if current is None or (step.partitioned_by == "session" and current.units() != step.units()):
                raise Refused(f"the settings of {season} have changed its graph; reload the definitions")
            yield from _materialize(context, now, current, key, make)

    return asset


def _materialize(
    context: dg.AssetExecutionContext, graph: Graph, step: Step, key: dg.AssetKey, make: Make
) -> Iterator[Any]:
    units = list(context.partition_keys if step.partitioned_by == "session" else step.units())
    if key in context.selected_asset_keys:
        fresh = make(graph, step, units)
        if not fresh or (step.partitioned_by == "session" and fresh != units):
            raise not_made(step, [graph.state(step, unit) for unit in units if unit not in fresh])
        metadata: dict[str, Any] = {}
        if step.partitioned_by == "session":
            for unit in fresh:
                context.add_asset_metadata(describe(graph, step, unit), key, partition_key=unit)
        else:
            metadata = describe(graph, step, fresh[-1])
        artifacts = [graph.stored_season.store.get(artifact_key(step.name, unit)) for unit in fresh]
        version = graph.shown_version(step.window, artifacts)
        yield dg.MaterializeResult(asset_key=key, metadata=metadata, data_version=dg.DataVersion(version))
    for result in quality_results(graph, key, step):
        if dg.AssetCheckKey(key, result.check_name or "") in context.selected_asset_check_keys:
            yield result


def not_made(step: Step, states: list[State]) -> NotMade:
    whys = "; ".join(sorted({f"it is {state.kind} ({state.why})" for state in states}))
    return NotMade(step.name, whys or "the run has no evaluation in it")
