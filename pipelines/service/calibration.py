"""Calibration, run in worker processes and recorded in Dagster."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import dagster as dg

from assets.calibration import NAME, calibration_assets, calibration_key
from pipelines.instance import open_instance
from pipelines.launch import QUIET
from pipelines.progress import SILENT, Progress
from pipelines.workers import in_workers
from scoring.calibration.catalogue import calibrated_tasks
from scoring.calibration.measure import calibrate
from scoring.calibration.results import Row, calibration_store
from sigmabench.home import Home


def in_parallel(
    stage: str, function: Callable[..., None], jobs: Sequence[tuple[Any, ...]], progress: Progress = SILENT
) -> Iterator[None]:
    with progress.stage(stage, len(jobs)):
        for _ in in_workers(function, jobs):
            progress.advance()
            yield


def run_calibration(
    home: Home, tasks: Sequence[str], worlds: int, *, again: bool = False, progress: Progress = SILENT
) -> list[Row]:
    """With `again`, the tasks' stored verdicts are dropped first."""
    names = calibrated_tasks(tasks)
    with home.ledger.lease(NAME):
        for name in names if again else ():
            shutil.rmtree(calibration_store(home.root).root / "verdicts" / name, ignore_errors=True)
        rows = calibrate(home.root, names, worlds, partial(in_parallel, progress=progress))
        # The asset finds every batch played, so this only leaves the record.
        config = QUIET | {"ops": {NAME: {"config": {"worlds": worlds}}}}
        with open_instance(home) as instance:
            dg.materialize(
                calibration_assets(home), config, instance, selection=list(map(calibration_key, names))
            )
    return rows
