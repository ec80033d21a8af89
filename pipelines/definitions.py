"""What the Dagster UI loads: an asset graph for each season, with its jobs, checks and sensors."""

import os
import warnings
from functools import partial
from pathlib import Path

import dagster as dg

from assets.engine.graph import Graph
from assets.orchestration.agents import agent_asset
from assets.orchestration.calibration import calibration_assets, calibration_job
from assets.orchestration.factory import step_asset
from assets.orchestration.jobs import season_jobs
from assets.orchestration.liveness import liveness
from assets.orchestration.staleness import staleness_checks
from pipelines.orchestration.instance import dagster_home
from pipelines.orchestration.sensors import queue_sensor, upkeep_sensor
from pipelines.orchestration.ui import notices
from pipelines.orchestration.ui.jobs import whole_season_jobs
from pipelines.orchestration.ui.making import as_edited, make_for_the_ui
from pipelines.orchestration.ui.overview import overview_asset
from pipelines.service.agents.jobs import await_job
from pipelines.service.calibration.tasks import in_parallel
from scoring.calibration.results import stored
from sigmabench.home import Home
from sigmabench.private import default_home


def season_definitions(home: Home, season: str) -> dg.Definitions:
    """A season that cannot be loaded becomes one asset that says why, so that the others still show."""
    try:
        graph, run_job = Graph(home.season(season)), partial(await_job, within_dagster=True)
        return dg.Definitions(
            assets=[
                overview_asset(home, season),
                *(step_asset(graph, step, make_for_the_ui, as_edited) for step in graph.steps.values()),
                *(agent_asset(graph, task, run_job) for task in graph.stored_season.season.tasks),
            ],
            asset_checks=[staleness_checks(graph, as_edited)],
            jobs=[*whole_season_jobs(home, season), *season_jobs(graph)],
            sensors=[upkeep_sensor(home, season)],
        )
    except Exception as error:
        warnings.warn(f"season {season} cannot be loaded: {error}", stacklevel=1)
        return dg.Definitions(assets=[notices.cannot_be_loaded(season, error)])


def home_definitions(home: Home) -> dg.Definitions:
    shared = dg.Definitions(
        calibration_assets(home, in_parallel),
        jobs=[calibration_job()],
        sensors=[queue_sensor(home)],
        resources={"liveness": liveness(home.root)},
        executor=dg.in_process_executor,
    )
    seasons = [season_definitions(home, name) for name in home.season_names()]
    return dg.Definitions.merge(shared, *seasons)


@dg.definitions
def definitions() -> dg.Definitions:
    home, given = Home(default_home()), os.environ.get("DAGSTER_HOME")
    if not home.season_names() and not list(stored(home.root)):
        return dg.Definitions([notices.no_season(home)])
    if not given or Path(given).expanduser().resolve() != dagster_home(home).resolve():
        return dg.Definitions([notices.other_instance(home)])
    return home_definitions(home)
