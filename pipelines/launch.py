"""Dagster runs in this process, for the command line and the API."""

import json
import threading
from collections.abc import Callable, Sequence

import dagster as dg

from assets.factory import FORCE_TAG, UNITS_TAG, runs_partitions, step_asset
from assets.metadata import describe
from assets.steps.graph import Graph
from assets.steps.step import Step, artifact_key
from pipelines.instance import open_instance
from sigmabench.errors import SigmabenchError

# Two Dagster runs in one process deadlock. For work side by side, see `pipelines.workers`.
_ONE_AT_A_TIME = threading.Lock()
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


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
    with _ONE_AT_A_TIME, open_instance(graph.opened.home) as instance:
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
            dg.materialize(assets, _QUIET, instance, partition_key=partition, tags=tags)
        except dg.Failure as failure:
            if isinstance(failure.__cause__, SigmabenchError):
                raise failure.__cause__ from None
            raise
        finally:
            graph.forget()


def show_again(graph: Graph, steps: Sequence[Step]) -> None:
    """Tell Dagster what built artifacts hold, now that their seal is lifted. Nothing is made again."""
    with open_instance(graph.opened.home) as instance:
        for step in steps:
            for unit in step.units():
                if (artifact := graph.find(artifact_key(step.name, unit))) is not None:
                    observation = dg.AssetObservation(
                        [graph.opened.name, step.name],
                        description="Released",
                        partition=unit.partition("/")[0] or None,
                        metadata=describe(graph, step, artifact),
                    )
                    instance.report_runless_asset_event(observation)
