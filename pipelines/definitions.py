"""What the Dagster UI loads: one asset graph for each season in the home, with its checks and sensors."""

import warnings
from functools import partial

import dagster as dg

from assets.agents import agent_assets
from assets.calibration import calibration_assets
from assets.factory import plain, step_asset
from assets.jobs import season_jobs
from assets.presence import presence
from assets.staleness import staleness_checks
from assets.steps.graph import Graph
from pipelines.sensors import queue_sensor, upkeep_sensor
from pipelines.service.agents import await_job
from pipelines.service.building import make_for_the_ui
from pipelines.service.calibration import in_parallel
from sigmabench.home import Home, default_home


def season_definitions(home: Home, season: str) -> dg.Definitions:
    """A season that cannot be loaded becomes one asset that says why, so that the others still show."""
    try:
        graph = Graph(home.season(season))
        return dg.Definitions(
            assets=[
                *(step_asset(graph, step, make_for_the_ui) for step in graph.steps.values()),
                *agent_assets(graph, partial(await_job, within_dagster=True)),
            ],
            asset_checks=[staleness_checks(graph)],
            jobs=season_jobs(graph),
            sensors=[upkeep_sensor(home, season)],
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
    shared = dg.Definitions(
        calibration_assets(home, in_parallel),
        sensors=[queue_sensor(home)],
        resources={"presence": presence(home.root)},
        executor=dg.in_process_executor,
    )
    seasons = [season_definitions(home, name) for name in home.season_names()]
    return dg.Definitions.merge(shared, *seasons)


@dg.definitions
def definitions() -> dg.Definitions:
    return home_definitions(Home(default_home()))
