"""The season's report: whether it may be frozen, train's figures and the quality grid, within the seal."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from assets.engine.context import Context
from assets.engine.graph import Graph
from pipelines.progress import SILENT, Progress
from pipelines.service.seasons.building import build
from pipelines.service.seasons.readiness import readiness
from scoring.pages.folder import Owner, publish
from scoring.pages.layout import Pages
from scoring.pages.report import PATH, add_report
from sigmabench.disclosure import NOBODY, Disclosure
from sigmabench.home import StoredSeason
from sigmabench.season import WINDOWS


def season_pages(context: Context, menu: Mapping[str, str]) -> Pages:
    season, record = context.stored_season.season, context.record
    return Pages(season, menu, state=record.state, digest=record.digest, head=record.head)


def stored_report(context: Context) -> tuple[Mapping[str, Any] | None, str | None]:
    return context.market.report(context, context.variants[0])


def quality_grids(context: Context) -> list[dict[str, Any]]:
    """The page may be published, so validation too tells only pass or fail until the release."""
    grids = []
    for window in WINDOWS:
        sealed = not Disclosure(context.record, NOBODY).figures(window)
        if rows := context.market.quality_grid(context, context.variants[0], window, sealed):
            grids.append({"window": window, "sealed": sealed, "rows": rows})
    return grids


def season_report(
    stored_season: StoredSeason, folder: Path | None, progress: Progress = SILENT
) -> dict[str, Any]:
    graph = Graph(stored_season)
    # All that a freeze builds of train, so that nothing is left to refuse it which the verdict does not know.
    build(graph, lambda step: step.stage == "data" or step.window == "train", progress)
    graph.forget()
    (report, missing), quality = stored_report(graph), quality_grids(graph)
    pages = season_pages(graph, {"Season report": PATH})
    add_report(pages, report, missing, quality, readiness(graph, public=True))
    folder = folder or stored_season.home.root / "reports" / stored_season.name
    publish(folder, pages.files, Owner("report", stored_season.name))
    ready = readiness(graph)
    return (
        ready.to_dict()
        | dict(report or {"season": stored_season.name, "data": stored_season.season.label})
        | {
            "market": stored_season.season.market,
            "missing": missing,
            "quality": quality,
            "checks": [found.to_dict() for found in ready.found],
            "findings": [
                {"window": found.window} | finding.to_dict() | {"severity": found.severity}
                for found in ready.found
                for finding in found.findings or ()
            ],
            "sound": not ready.blocked and all(found.severity != "error" for found in ready.found),
            "page": str(folder.resolve() / PATH),
        }
    )
