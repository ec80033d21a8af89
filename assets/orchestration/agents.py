"""Agent jobs as Dagster assets: one for each task, with a partition for each run."""

from collections.abc import Callable, Iterator
from typing import Any

import dagster as dg

from assets.engine.graph import Graph
from assets.orchestration.factory import (
    NotMade,
    dagster_name,
    errors_as_failures,
    runs_partitions,
    with_briefing,
)
from sigmabench.home import Home, StoredSeason

_SHOWN = ("harness", "model", "protocol", "calls", "tokens", "trials", "attempts", "seconds", "state")

RunJob = Callable[[StoredSeason, str], dict[str, Any] | None]


def job_key(season: str, task: str) -> dg.AssetKey:
    return dg.AssetKey([season, f"{task}_agent_job"])


def agent_asset(graph: Graph, task: str, run_job: RunJob) -> dg.AssetsDefinition:
    """`run_job` is the service's, which lies in the layer above."""
    root, season = graph.stored_season.home.root, graph.stored_season.name
    key = job_key(season, task)
    description = f"A research agent's work on one {task} run, from the public pack to its claim."

    @dg.multi_asset(
        name=dagster_name("_".join(key.path)),
        specs=[
            dg.AssetSpec(
                key,
                deps=[dg.AssetKey([season, variant.name("public_pack")]) for variant in graph.variants],
                description=with_briefing(graph, description, task),
                group_name=dagster_name(f"{season}_agent_jobs"),
                partitions_def=runs_partitions(season, task),
                tags={"season": season, "window": "train", "task": task},
                skippable=True,
            )
        ],
        backfill_policy=dg.BackfillPolicy.multi_run(1),
        required_resource_keys={"liveness"},
    )
    def asset(context: dg.AssetExecutionContext) -> Iterator[Any]:
        with errors_as_failures():
            job = run_job(Home(root).season(season), context.partition_key)
        # An agent's failure is a result, like a submission's.
        if not job or job["state"] not in ("finished", "failed"):
            raise NotMade(key.path[-1], f"it is {job['state']}" if job else "the run has none")
        yield dg.MaterializeResult(asset_key=key, metadata={name: job[name] for name in _SHOWN})

    return asset
