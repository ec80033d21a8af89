"""Dagster runs of the named jobs, in this process."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import dagster as dg

from assets.engine.graph import Graph
from assets.engine.refresh import refresh
from assets.engine.step import Step
from assets.orchestration.agents import agent_asset
from assets.orchestration.factory import NotMade, add_partitions, step_asset
from assets.orchestration.jobs import agent_job, steps_job
from assets.orchestration.liveness import liveness
from assets.orchestration.metadata import describe, quality_results
from pipelines.orchestration.instance import kept_instance, open_instance
from pipelines.orchestration.reexecution import name_code_location
from sigmabench.errors import SigmabenchError
from sigmabench.records.ids import artifact_key, partition_of

# Two Dagster runs in one process deadlock.
_ONE_AT_A_TIME = threading.Lock()
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def launch(
    graph: Graph,
    steps: Sequence[Step],
    units: Sequence[str],
    *,
    on_made: Callable[[Step], object] = lambda step: None,
) -> str | None:
    """One Dagster run of steps that share their partitions. Units are sessions, or one run's evaluations.

    A step that has to wait ends the Dagster run as a failure, and its name is returned.
    """

    def make(now: Graph, step: Step, offered: list[str]) -> list[str]:
        chosen = [unit for unit in offered if unit in units or step.partitioned_by != "run"]
        return refresh(now, step, chosen, on_made=lambda: on_made(step))

    assets = [step_asset(graph, step, make) for step in steps]
    job = steps_job(graph.stored_season.name, steps)
    if steps[0].partitioned_by == "run":
        run = partition_of(units[0])
        return _execute(graph, assets, job, run, tags={"sigmabench/evaluation": " ".join(units)})
    span = {"dagster/asset_partition_range_start": units[0], "dagster/asset_partition_range_end": units[-1]}
    # The UI's job of this name has more assets, and Re-execute must know which were chosen.
    keys = [asset.key for asset in assets]
    return _execute(graph, assets, job, tags=span if steps[0].partitioned_by else {}, asset_selection=keys)


def launch_agent_job(graph: Graph, run: str) -> None:
    from pipelines.service.agents.jobs import run_job

    task = graph.record.run(run).task
    _execute(graph, [agent_asset(graph, task, run_job)], agent_job(graph.stored_season.name, task), run)


def _execute(graph: Graph, assets: list[Any], job: Any, run: str | None = None, **options: Any) -> str | None:
    """Only the job's own assets are defined, as a whole home's would take longer than a trial."""
    home = graph.stored_season.home
    definitions = dg.Definitions(assets, jobs=[job], resources={"liveness": liveness(home.root)})
    with _ONE_AT_A_TIME:
        name_code_location(instance := kept_instance(home), job.name)
        if run:
            add_partitions(instance, graph.stored_season, graph.record.run(run).task, [run])
        try:
            definitions.resolve_job_def(job.name).execute_in_process(QUIET, instance, run, **options)
        except NotMade as waiting:
            return waiting.asset
        except dg.Failure as failure:
            if isinstance(failure.__cause__, SigmabenchError):
                raise failure.__cause__ from None
            raise
        finally:
            graph.forget()
    return None


def show_again(graph: Graph, steps: Sequence[Step]) -> None:
    """Tell Dagster what built artifacts hold, after a release or an amendment. Nothing is made again.

    An observation would not do: an asset's overview shows its last materialization, which says "sealed".
    """
    with open_instance(graph.stored_season.home) as instance:
        for step in steps:
            key = dg.AssetKey([graph.stored_season.name, step.name])
            built = {unit: graph.find(artifact_key(step.name, unit)) for unit in step.units()}
            for unit, artifact in built.items():
                if artifact is not None:
                    partition = partition_of(unit) or None
                    metadata, tags = describe(graph, step, unit), _versions(instance, key, partition)
                    event = dg.AssetMaterialization(key, "Released or amended", metadata, partition, tags)
                    instance.report_runless_asset_event(event)
            # The UI hides a check that is older than the last materialization.
            for check in quality_results(graph, key, step) if any(built.values()) else ():
                instance.report_runless_asset_event(
                    dg.AssetCheckEvaluation(
                        key, str(check.check_name), check.passed, check.metadata, severity=check.severity
                    )
                )


def _versions(instance: dg.DagsterInstance, key: dg.AssetKey, partition: str | None) -> dict[str, str]:
    """The data versions that Dagster has on record. Without them it would take the asset for changed."""
    wanted = dg.AssetRecordsFilter(key, asset_partitions=[partition] if partition else None)
    records = instance.fetch_materializations(wanted, limit=1).records
    last = records[0].asset_materialization if records else None
    return dict(last.tags or {}) if last else {}
