"""The caller's key, and seasons with their tasks, packs, bundles and leaderboards."""

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import Query, Request, Response
from starlette.concurrency import run_in_threadpool

from pipelines.api import schemas
from pipelines.api.routing import Caller, Paged, TheServer, file_reply, new_router
from pipelines.service.hosting.bodies import receive_archive
from pipelines.service.hosting.packs import own_pack, pack_file, pack_files
from pipelines.service.hosting.uploads import Uploads
from pipelines.service.views.boards import season_leaderboard
from pipelines.service.views.seasons import season_summary, task_summary
from sigmabench.views.boards import BoardRow

router = new_router("seasons")

PackRun = Annotated[str | None, Query(description="The run whose pack it is, where each run has its own.")]
_BINARY = "application/octet-stream"


@router.get("/key", response_model=schemas.OwnKey)
def show_key(request: Request) -> Any:
    """Whose key this is, and what it may do."""
    return request.state.key._asdict()


@router.delete("/key", response_model=schemas.OwnKey)
def revoke_key(request: Request, server: TheServer) -> Any:
    """Revoke the key that makes this request, for good."""
    return server.keys.revoke(request.state.key.id)._asdict()


@router.get("/seasons", response_model=list[schemas.SeasonSummary])
def list_seasons(viewer: Caller, page: Paged) -> Any:
    """Every season that is past its draft and open to the key."""
    return [season_summary(stored_season) for stored_season in page.of(viewer.seasons())]


@router.get("/seasons/{season}", response_model=schemas.SeasonSummary)
def show_season(viewer: Caller, season: str) -> Any:
    return season_summary(viewer.season(season))


@router.get("/seasons/{season}/tasks", response_model=list[schemas.TaskSummary])
def list_tasks(viewer: Caller, page: Paged, season: str) -> Any:
    stored_season = viewer.season(season)
    return [task_summary(stored_season, name) for name in page.of(list(stored_season.season.tasks))]


@router.get("/seasons/{season}/pack", response_model=schemas.PackListing)
def list_pack(viewer: Caller, season: str, run: PackRun = None) -> Any:
    """The files of the public pack."""
    stored_season = viewer.season(season)
    files = pack_files(own_pack(viewer, stored_season, run))
    return {"season": stored_season.name, "data": stored_season.season.label, "files": list(files.values())}


@router.get(
    "/seasons/{season}/pack/{path:path}",
    response_class=Response,
    responses={200: file_reply(_BINARY), 206: file_reply(_BINARY, "multipart/byteranges")},
)
def fetch_pack_file(viewer: Caller, season: str, path: str, run: PackRun = None) -> Response:
    """One file of the pack. Send `Range` to resume; the `ETag` is its SHA-256."""
    return pack_file(own_pack(viewer, viewer.season(season), run, path), path)


@router.post(
    "/seasons/{season}/bundles",
    status_code=201,
    response_model=schemas.Bundle,
    # The limit is the season's, and `receive_archive` keeps it.
    max_body_size=sys.maxsize,
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {_BINARY: {"schema": {"type": "string", "format": "binary"}}},
        }
    },
)
async def upload_bundle(viewer: Caller, server: TheServer, season: str, request: Request) -> Any:
    """Store a .zip or .tar.gz with main.py at its top. The same files always give the same digest."""
    uploads = Uploads.of(await run_in_threadpool(viewer.season, season))
    with server.uploads.taken(uploads.owner), tempfile.TemporaryDirectory(prefix="sigmabench-") as scratch:
        await run_in_threadpool(uploads.refuse_when_full, server.quotas)
        await receive_archive(
            request, archive := Path(scratch, "bundle"), uploads.stored_season.season.limits.bundle_mb
        )
        return await run_in_threadpool(uploads.keep, archive)


@router.get("/seasons/{season}/bundles", response_model=list[schemas.Bundle])
def list_bundles(viewer: Caller, page: Paged, season: str) -> Any:
    """The bundles that the entrant has uploaded."""
    return page.of(Uploads.of(viewer.season(season)).listed())


@router.get("/seasons/{season}/bundles/{bundle}", response_model=schemas.Bundle)
def show_bundle(viewer: Caller, season: str, bundle: schemas.Digest) -> Any:
    return Uploads.of(viewer.season(season)).get(bundle)


@router.delete("/seasons/{season}/bundles/{bundle}", response_model=schemas.Bundle)
def delete_bundle(viewer: Caller, season: str, bundle: schemas.Digest) -> Any:
    """Free the room of a bundle that was never sent to a run."""
    return Uploads.of(viewer.season(season)).delete(bundle)


@router.get("/seasons/{season}/leaderboard")
def show_leaderboard(
    viewer: Caller,
    page: Paged,
    season: str,
    task: str | None = None,
    track: str | None = None,
    model: str | None = None,
    sort: str | None = None,
) -> list[BoardRow]:
    """One row for each entrant, model, task and track. Until release it only counts attempts.

    `sort` ranks by any field of a row: the best first or, after a minus sign, the worst.
    """
    return page.fetch(partial(season_leaderboard, viewer.season(season), task, track, model=model, sort=sort))
