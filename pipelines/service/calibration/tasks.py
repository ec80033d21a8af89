"""Calibration, run in worker processes. That of season 1's terms is recorded in Dagster."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import dagster as dg

from assets.orchestration.calibration import NAME, calibration_assets, calibration_job, calibration_key
from pipelines.orchestration.instance import open_instance
from pipelines.orchestration.launch import QUIET
from pipelines.progress import SILENT, Progress
from pipelines.workers import in_workers
from sandbox.slots import worker_count
from scoring.calibration.batches import verdicts_key
from scoring.calibration.measure import calibrate
from scoring.calibration.plan import Plan, main_tasks
from scoring.calibration.results import Measurement, calibration_store
from sigmabench.home import Home
from sigmabench.markets.fx.simulate.seasons import template_season

T = TypeVar("T")


def in_parallel(
    stage: str, function: Callable[..., T], jobs: Sequence[tuple[Any, ...]], progress: Progress = SILENT
) -> Iterator[T]:
    with progress.stage(stage, len(jobs)):
        for result in in_workers(function, jobs):
            progress.advance()
            yield result


def run_calibration(
    home: Home, plan: Plan, *, again: bool = False, progress: Progress = SILENT
) -> list[Measurement]:
    """With `again`, the tasks' stored verdicts are dropped first."""
    with home.ledger.lease(NAME):
        for task in plan.season.tasks if again else ():
            shutil.rmtree(calibration_store(home.root).root / verdicts_key(task), ignore_errors=True)
        found = calibrate(home.root, plan, partial(in_parallel, progress=progress), worker_count())
        season_1 = template_season()
        if all(each.task in main_tasks(season_1) and each.holds_for(season_1) for each in found):
            _record(home, plan)
    return found


def _record(home: Home, plan: Plan) -> None:
    """The asset finds every batch played, so this only leaves the record."""
    bars = list(map(str, plan.bars))
    config = QUIET | {"ops": {NAME: {"config": {"worlds": plan.worlds, "seed": plan.seed, "bars": bars}}}}
    with open_instance(home) as instance:
        selection = list(map(calibration_key, plan.season.tasks))
        job = dg.Definitions(calibration_assets(home), jobs=[named := calibration_job()]).resolve_job_def(
            named.name
        )
        job.execute_in_process(config, instance, asset_selection=selection)
