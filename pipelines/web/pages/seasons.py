"""Seasons and their tasks, with what an entrant downloads from them. A public season needs no account."""

from starlette.responses import Response

from pipelines.service.hosting.entering import start_once
from pipelines.service.hosting.packs import own_pack, pack_files
from pipelines.service.views.seasons import season_summary, task_summary
from pipelines.web.choosing import starter_main
from pipelines.web.downloads import zipped
from pipelines.web.routing import OpenTo, Routes
from pipelines.web.visit import Visit
from sigmabench.errors import NotFound
from sigmabench.home import StoredSeason
from sigmabench.records.ledger import NO_RUNS
from sigmabench.registry import get_task

anyone, signed_in = Routes(OpenTo.ANYONE), Routes(OpenTo.SIGNED_IN)
ROUTES = (anyone, signed_in)


def task_in(stored_season: StoredSeason, task: str) -> str:
    if task not in stored_season.season.tasks:
        raise NotFound(f"season {stored_season.name} has no task {task!r}")
    return task


@anyone.page("/")
def home_page(visit: Visit) -> Response:
    seasons = {season.name: season for viewer in (visit.visitor, visit.viewer) for season in viewer.seasons()}
    return visit.page("home.html", seasons=[season_summary(seasons[name]) for name in sorted(seasons)])


@anyone.page("/seasons/{season}")
def season_page(visit: Visit, season: str) -> Response:
    stored_season = visit.reader_of(season).season(season)
    return visit.page(
        "season.html",
        season=season_summary(stored_season),
        tasks=[task_summary(stored_season, task) for task in stored_season.season.tasks],
        may_enter=visit.may_enter(season),
        runs=visit.viewer.runs(season) if visit.may_enter(season) else [],
    )


@anyone.page("/seasons/{season}/tasks/{task}")
def task_page(visit: Visit, season: str, task: str) -> Response:
    stored_season = visit.reader_of(season).season(season)
    summary = task_summary(stored_season, task_in(stored_season, task))
    runs = visit.viewer.runs(season) if visit.may_enter(season) else []
    return visit.page(
        "task.html",
        season=season_summary(stored_season),
        task=summary,
        starter=starter_main(task),
        may_enter=visit.may_enter(season),
        is_open=summary["window"] not in stored_season.record(NO_RUNS).closed,
        runs=[run for run in runs if run["task"] == task],
    )


@signed_in.action("/seasons/{season}/tasks/{task}", task_page)
def start_run(visit: Visit, season: str, task: str) -> Response:
    run = start_once(visit.viewer, visit.viewer.season(season), task, visit.text("track") or None, visit.once)
    return visit.redirect(visit.url("run_page", run=run))


@signed_in.page("/seasons/{season}/tasks/{task}/starter.zip")
def download_starter(visit: Visit, season: str, task: str) -> Response:
    folder = get_task(task_in(visit.viewer.season(season), task)).starter
    files = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    paths = [path.as_posix() for path in files if "__pycache__" not in path.parts]
    return zipped(f"{task}-starter.zip", "starter", folder, paths)


@signed_in.page("/seasons/{season}/pack.zip")
def download_pack(visit: Visit, season: str) -> Response:
    folder = own_pack(visit.viewer, visit.viewer.season(season), visit.query("run") or None)
    return zipped(f"{season}-pack.zip", "pack", folder, pack_files(folder))
