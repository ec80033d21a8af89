"""Leaderboards, scorecards, transcripts and result files. The static site's templates show the first two."""

from dataclasses import dataclass

from starlette.responses import Response

from pipelines.service.agents.record import job_terms
from pipelines.service.views import pages
from pipelines.service.views.boards import season_leaderboard
from pipelines.service.views.seasons import season_summary, task_summary
from pipelines.web.downloads import attachment
from pipelines.web.numbers import typed_count
from pipelines.web.pages.seasons import task_in
from pipelines.web.routing import OpenTo, Routes
from pipelines.web.visit import Visit
from scoring.pages import table
from scoring.pages.transcript import transcript_html
from sigmabench.errors import NotFound
from sigmabench.home import StoredSeason
from sigmabench.records.ledger import NO_RUNS
from sigmabench.tasks.presentation import Plot

anyone, signed_in = Routes(OpenTo.ANYONE), Routes(OpenTo.SIGNED_IN)
ROUTES = (anyone, signed_in)

ROWS_A_PAGE = 100
# A plot styles itself, and may do nothing else.
_PLOT_POLICY = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox"}


@dataclass(frozen=True)
class PortalLinks:
    """Where the links of the shared templates lead."""

    visit: Visit
    season: str

    def task(self, name: str) -> str:
        return self.visit.url("board_page", season=self.season, task=name)

    def run(self, run: str) -> str:
        return self.visit.url("scorecard_page", run=run)

    def plot(self, run: str, plot: Plot) -> str:
        return self.visit.url("run_plot", run=run, plot=plot.name)

    def page(self, name: str) -> str | None:
        return self.visit.url("download_boards", season=self.season) if name == "csv" else None


def _shared(visit: Visit, stored_season: StoredSeason, body: str, title: str, **values: object) -> Response:
    links = PortalLinks(visit, stored_season.name)
    return visit.page(
        "results.html", body=body, heading=title, links=links, terms=stored_season.season, **values
    )


@anyone.page("/seasons/{season}/leaderboards", slow=True)
def leaderboards_page(visit: Visit, season: str) -> Response:
    stored_season = visit.reader_of(season).season(season)
    if not stored_season.record(NO_RUNS).released:
        return visit.page("sealed.html", season=season_summary(stored_season), task=None)
    return _shared(
        visit, stored_season, "index_body.html", "Leaderboards", page=visit.server.released.of(stored_season)
    )


@anyone.page("/seasons/{season}/leaderboards/{task}", slow=True)
def board_page(visit: Visit, season: str, task: str) -> Response:
    stored_season = visit.reader_of(season).season(season)
    summary = task_summary(stored_season, task_in(stored_season, task))
    number = max(typed_count(visit.query("page") or "1", "the page"), 1)
    offset = (number - 1) * ROWS_A_PAGE
    if not stored_season.home.disclosure(season).window(summary["window"]):
        # One row more than is shown tells whether a page follows.
        rows = []
        if visit.may_enter(season):
            rows = season_leaderboard(visit.viewer.season(season), task, None, offset, ROWS_A_PAGE + 1)
        return visit.page(
            "sealed.html",
            season=season_summary(stored_season),
            task=summary,
            rows=rows[:ROWS_A_PAGE],
            number=number,
            has_more=len(rows) > ROWS_A_PAGE,
        )
    (page,) = (page for page in visit.server.released.of(stored_season).tasks if page.task.name == task)
    paging = {
        "offset": offset,
        "limit": ROWS_A_PAGE,
        "number": number,
        "has_more": len(page.cards) > offset + ROWS_A_PAGE,
    }
    return _shared(visit, stored_season, "board_body.html", f"Leaderboard of {task}", page=page, **paging)


@anyone.page("/seasons/{season}/leaderboard.csv", slow=True)
def download_boards(visit: Visit, season: str) -> Response:
    stored_season = visit.reader_of(season).season(season)
    if not stored_season.record(NO_RUNS).released:
        raise NotFound(f"season {season} is not released yet")
    text = table.leaderboard_csv(visit.server.released.of(stored_season).tasks)
    return Response(text, media_type="text/csv", headers=attachment(f"{season}-{table.PATH}"))


@anyone.page("/runs/{run}/scorecard")
def scorecard_page(visit: Visit, run: str) -> Response:
    viewer = visit.reader_of(season := visit.home.season_of(run).name)
    card = viewer.scorecard(run)
    if not card["released"]:
        return visit.redirect(visit.url("run_page", run=run))
    page, stored_season = pages.run_page(viewer, run), viewer.season(season)
    record = stored_season.run(run)
    return _shared(
        visit,
        stored_season,
        "scorecard_body.html",
        f"Scorecard of {run}",
        page=page,
        own_run=viewer.principal.owns(record) and run,
        has_transcript=stored_season.season.publish_transcripts and bool(job_terms(record)),
    )


@anyone.page("/runs/{run}/plots/{plot}.svg", slow=True)
def run_plot(visit: Visit, run: str, plot: str) -> Response:
    svg = pages.run_plot(visit.reader_of(visit.home.season_of(run).name), run, plot)
    return Response(svg, media_type="image/svg+xml", headers=_PLOT_POLICY)


@anyone.page("/runs/{run}/transcript", slow=True)
def transcript_page(visit: Visit, run: str) -> Response:
    stored_season = visit.home.season_of(run)
    viewer = visit.reader_of(stored_season.name)
    transcript = viewer.transcript(run)
    return visit.page(
        "transcript.html",
        run=run,
        is_own=viewer.principal.owns(stored_season.run(run)),
        season=stored_season.name,
        data=transcript.data,
        transcript=transcript_html(transcript),
    )


@signed_in.page("/runs/{run}/files/{name}")
def download_result(visit: Visit, run: str, name: str) -> Response:
    if (write := visit.viewer.result_files(run).get(name)) is None:
        raise NotFound(f"run {run} has no disclosed file {name!r}")
    return Response(write(), media_type="application/octet-stream", headers=attachment(f"{run}-{name}"))
