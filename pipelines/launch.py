"""Dagster runs in this process, for the command line and the API."""

import json
import threading
from collections.abc import Callable, Sequence

import dagster as dg

from assets.checks import quality_results
from assets.factory import FORCE_TAG, UNITS_TAG, runs_partitions, step_asset
from assets.metadata import describe
from assets.steps.graph import Graph
from assets.steps.step import Step, artifact_key
from pipelines.instance import open_instance
from sigmabench.errors import SigmabenchError

# Two Dagster runs in one process deadlock. For work side by side, see `pipelines.workers`.
ONE_AT_A_TIME = threading.Lock()
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def launch(
    graph: Graph,
    steps: Sequence[Step],
    units: Sequence[str],
    *,
    force: bool = False,
    on_made: Callable[[Step], object] = lambda step: None,
) -> None:
    """One Dagster run of steps that share their partitions. Units are sessions, or one run's evaluations."""
    first, tags, partition = steps[0], {FORCE_TAG: "yes"} if force else {}, None
    with ONE_AT_A_TIME, open_instance(graph.opened.home) as instance:
        if first.partitioned_by == "session":
            tags |= {
                "dagster/asset_partition_range_start": units[0],
                "dagster/asset_partition_range_end": units[-1],
            }
        elif first.partitioned_by == "run" and first.task:
            partition = units[0].partition("/")[0]
            tags[UNITS_TAG] = json.dumps(list(units))
            with graph.opened.home.ledger.lease("dagster partitions"):
                instance.add_dynamic_partitions(
                    str(runs_partitions(graph.opened.name, first.task).name), [partition]
                )
        assets = [step_asset(graph, step, on_made) for step in steps]
        try:
            dg.materialize(assets, QUIET, instance, partition_key=partition, tags=tags)
        except dg.Failure as failure:
            if isinstance(failure.__cause__, SigmabenchError):
                raise failure.__cause__ from None
            raise
        finally:
            graph.forget()


def show_again(graph: Graph, steps: Sequence[Step]) -> None:
    """Tell Dagster what built artifacts hold, now that their seal is lifted. Nothing is made again.

    An observation would not do: an asset's overview shows its last materialization, which says "sealed".
    """
    with open_instance(graph.opened.home) as instance:
        for step in steps:
            key = dg.AssetKey([graph.opened.name, step.name])
            built = {unit: graph.find(artifact_key(step.name, unit)) for unit in step.units()}
            for unit, artifact in built.items():
                if artifact is not None:
                    partition = unit.partition("/")[0] or None
                    metadata, tags = describe(graph, step, artifact), _versions(instance, key, partition)
                    event = dg.AssetMaterialization(key, "Released", metadata, partition, tags)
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
