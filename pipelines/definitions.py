"""What the Dagster UI loads: one asset graph for each season in the home, with its checks and sensors."""

import os
import warnings

import dagster as dg

from assets.agents import agent_assets
from assets.calibration import calibration_assets
from assets.factory import plain, step_asset
from assets.staleness import staleness_checks
from assets.steps.graph import Graph
from pipelines.sensors import season_sensors
from pipelines.service.agents import run_job
from pipelines.service.calibration import in_parallel
from pipelines.serving import BROKER_VARIABLE
from sigmabench.home import Home, default_home


def season_definitions(home: Home, season: str) -> dg.Definitions:
    """A season that cannot be loaded becomes one asset that says why, so that the others still show."""
    try:
        graph = Graph(home.season(season))
        return dg.Definitions(
            assets=[
                *(step_asset(graph, step) for step in graph.steps.values()),
                *agent_assets(graph, run_job),
            ],
            asset_checks=[staleness_checks(graph)],
            sensors=season_sensors(graph),
        )
    except Exception as error:
        warnings.warn(f"season {season} cannot be loaded: {error}", stacklevel=1)
        notice = dg.AssetSpec(
            [season, "cannot_be_loaded"],
            group_name=plain(f"{season}_cannot_be_loaded"),
            description="This season cannot be loaded. Mend the cause, then reload the definitions.",
            metadata={"cause": f"{type(error).__name__}: {error}"},
        )
        return dg.Definitions(assets=[notice])


def home_definitions(home: Home) -> dg.Definitions:
    if os.environ.get(BROKER_VARIABLE):
        from pipelines.cluster import cluster_executor

        # A Celery worker's process may not start a pool of its own.
        shared = dg.Definitions(calibration_assets(home), executor=cluster_executor)
    else:
        shared = dg.Definitions(calibration_assets(home, in_parallel), executor=dg.in_process_executor)
    seasons = [season_definitions(home, name) for name in home.season_names()]
    return dg.Definitions.merge(shared, *seasons)


@dg.definitions
def definitions() -> dg.Definitions:
    return home_definitions(Home(default_home()))
