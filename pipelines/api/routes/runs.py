"""The caller's own runs, with their trials, finals and results."""

from functools import partial
from pathlib import PurePath
from typing import Any

from fastapi import Response
from fastapi.concurrency import run_in_threadpool

from pipelines.api import schemas
from pipelines.api.routing import Caller, IdempotencyKey, Paged, TheServer, file_reply, new_router
from pipelines.service.hosting import entering
from pipelines.service.hosting.entering import start_once
from pipelines.service.runs import lifecycle as runs
from pipelines.service.views import runs as run_views
from sigmabench.errors import NotFound
from sigmabench.views.runs import RunSummary, RunView, Trial
from sigmabench.views.scorecards import Scorecard

router = new_router("runs")

_MEDIA_TYPES = {".json": "application/json", ".csv": "text/csv", ".parquet": "application/vnd.apache.parquet"}


@router.post("/runs", status_code=201)
def start_run(viewer: Caller, asked: schemas.NewRun, key: IdempotencyKey) -> RunView:
    """Begin one attempt at one task."""
    return viewer.run(start_once(viewer, viewer.season(asked.season), asked.task, asked.track, key))


@router.get("/runs")
def list_runs(viewer: Caller, page: Paged, season: str | None = None) -> list[RunSummary]:
    return page.of(viewer.runs(season))


@router.get("/runs/{run}")
def show_run(viewer: Caller, run: str) -> RunView:
    return viewer.run(run)


@router.post("/runs/{run}/pause")
def pause_run(viewer: Caller, run: str) -> RunView:
    """Hold back the run's queued trials."""
    runs.pause_run(viewer.season_of(run), run)
    return viewer.run(run)


@router.post("/runs/{run}/resume")
def resume_run(viewer: Caller, run: str) -> RunView:
    """Queue the run's unfinished trials again."""
    runs.resume_run(viewer.season_of(run), run)
    return viewer.run(run)


@router.post("/runs/{run}/cancel")
def cancel_run(viewer: Caller, run: str) -> RunView:
    """End the run for good. It still counts as an attempt."""
    entering.cancel_run(viewer, run)
    return viewer.run(run)


@router.post(
    "/runs/{run}/trials",
    status_code=202,
    response_description="The trial is charged. Ask for it until it is neither queued nor running.",
    responses={200: {"model": Trial, "description": "The free check rejected the bundle."}},
)
async def submit_trial(
    viewer: Caller,
    server: TheServer,
    run: str,
    asked: schemas.NewTrial,
    key: IdempotencyKey,
    response: Response,
) -> Trial:
    """Check an uploaded bundle on a little of train, for free, then charge and queue one trial."""
    charge = partial(entering.submit_trial, viewer, run, asked.bundle, key)
    trial = await server.checking(viewer.principal.owner, charge)
    if trial["trial"] is None:
        response.status_code = 200
    return trial


@router.get("/runs/{run}/trials")
def list_trials(viewer: Caller, page: Paged, run: str) -> list[Trial]:
    return page.of(viewer.run(run)["trials"])


@router.get("/runs/{run}/trials/{trial}")
def show_trial(viewer: Caller, run: str, trial: int) -> Trial:
    return run_views.show_trial(viewer.season_of(run), run, trial)


@router.post(
    "/runs/{run}/final",
    response_description="The run, or the rejection of a bundle that failed the free check.",
)
async def declare_final(
    viewer: Caller, server: TheServer, run: str, asked: schemas.NewFinal
) -> RunView | Trial:
    """Freeze the run's final with its claim. Repeating the same request changes nothing."""

    def declare() -> RunView | Trial:
        return entering.declare_final(viewer, run, **asked.model_dump()) or viewer.run(run)

    # Only a bundle needs the free check, and a final must not queue behind other entrants' checks.
    if asked.bundle:
        return await server.checking(viewer.principal.owner, declare)
    return await run_in_threadpool(declare)


@router.get("/runs/{run}/scorecard")
def show_scorecard(viewer: Caller, run: str) -> Scorecard:
    """The run's verdict. Its figures, those of validation too, are null until release."""
    return viewer.own_scorecard(run)


@router.get("/runs/{run}/files", response_model=list[schemas.ResultFile])
def list_result_files(viewer: Caller, page: Paged, run: str) -> Any:
    """The result files that are disclosed so far."""
    names = page.of(list(viewer.result_files(run)))
    return [{"name": name, "media_type": _MEDIA_TYPES[PurePath(name).suffix]} for name in names]


@router.get(
    "/runs/{run}/files/{name}", response_class=Response, responses={200: file_reply(*_MEDIA_TYPES.values())}
)
def fetch_result_file(viewer: Caller, run: str, name: str) -> Response:
    if (write := viewer.result_files(run).get(name)) is None:
        raise NotFound(f"run {run} has no disclosed file {name!r}")
    return Response(write(), media_type=_MEDIA_TYPES[PurePath(name).suffix])
