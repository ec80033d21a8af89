"""The static site: a season as anybody may see it."""

from pathlib import Path
from typing import Any

from assets.engine.graph import Graph
from pipelines.progress import SILENT, Progress
from pipelines.service.agents.record import job_terms
from pipelines.service.agents.recorder import job_transcript
from pipelines.service.seasons.lifecycle import hidden_windows
from pipelines.service.seasons.readiness import readiness
from pipelines.service.views.pages import page_of_card, season_page
from pipelines.service.views.season_report import quality_grids, season_pages, stored_report
from scoring.pages import calibration, report
from scoring.pages.folder import Owner, publish
from scoring.pages.results import add_results
from sigmabench.disclosure import NOBODY
from sigmabench.home import StoredSeason
from sigmabench.transcripts import Transcript

_MENU = {"Leaderboards": "index.html", "Season report": report.PATH, "Calibration": calibration.PATH}
_TWO_WORLDS = (
    "This season has two worlds, and the report would tell them apart. It appears at the last release."
)


def write_site(
    stored_season: StoredSeason, folder: Path | None, progress: Progress = SILENT
) -> dict[str, Any]:
    context = Graph(stored_season.opened_by(NOBODY))
    pages, season = season_pages(context, _MENU), season_page(stored_season)
    measured = {page.task.name: page.measured for page in season.tasks if page.measured}
    add_results(
        pages,
        season,
        lambda card: page_of_card(context, card, measured.get(card["task"])),
        _transcripts(context),
    )
    if stored_season.season.twin and any(map(context.sealed, hidden_windows(stored_season))):
        report.add_report(pages, None, _TWO_WORLDS, [], None)
    else:
        report.add_report(
            pages, *stored_report(context), quality_grids(context), readiness(context, public=True)
        )
    calibration.add_calibration(pages, {task: its.measurement for task, its in measured.items()})
    folder = folder or stored_season.home.root / "sites" / stored_season.name
    with progress.stage("pages and plots", len(pages.files)):
        publish(folder, pages.files, Owner("site", stored_season.name), lambda _: progress.advance())
    return {
        "season": stored_season.name,
        "data": stored_season.season.label,
        "released": sorted(context.record.released),
        "scorecards": sum(len(page.cards) for page in season.tasks if page.released),
        "sealed_runs": sum(len(page.cards) for page in season.tasks if not page.released),
        "site": str(folder.resolve() / "index.html"),
    }


def _transcripts(context: Graph) -> dict[str, Transcript]:
    published = context.stored_season.season.publish_transcripts
    return {
        run.id: job_transcript(context.stored_season, run.id)
        for run in context.record.runs.values()
        if job_terms(run) and context.disclosure.transcript(run, published=published)
    }
