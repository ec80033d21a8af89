"""The season's report: train's figures and the quality grid, as far as the seal allows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from assets.steps.context import Context
from assets.steps.graph import Graph
from assets.steps.quality import quality_errors, quality_records, until_sound
from pipelines.progress import SILENT, Progress
from pipelines.service.building import build
from scoring.pages.folder import publish
from scoring.pages.layout import Pages
from scoring.pages.report import PATH, add_report
from sigmabench.errors import BadInput
from sigmabench.home import OpenSeason
from sigmabench.market.quality import grid
from sigmabench.season import WINDOWS


def season_pages(context: Context, menu: Mapping[str, str]) -> Pages:
    record = context.record
    digest = record.frozen and record.frozen["digest"]
    return Pages(context.opened.season, menu, state=record.state, digest=digest, head=record.head)


def stored_report(context: Context) -> tuple[dict[str, Any] | None, str | None]:
    """Train's figures, or why there are none."""
    if not context.opened.season.data.ticks:
        return None, "This season has no tick data."
    if why := until_sound(context, context.worlds[0], "train"):
        return None, f"There are no figures, because {why}."
    if (stored := context.find("report")) is None or context.changed_input("report"):
        return None, f"The figures have not been built; see `sigmabench season status {context.opened.name}`."
    return stored["report"], None


def quality_grids(context: Context) -> list[dict[str, Any]]:
    """The page may be published, so validation too tells only pass or fail until the release."""
    world, grids = context.worlds[0], []
    for window in WINDOWS if world.season.data.ticks else ():
        sealed = window != "train" and context.sealed("test")
        if rows := grid(world.season, quality_records(context, world, window), sealed=sealed):
            grids.append({"window": window, "sealed": sealed, "rows": rows})
    return grids


def season_report(opened: OpenSeason, folder: Path | None, progress: Progress = SILENT) -> dict[str, Any]:
    if not opened.season.data.ticks:
        raise BadInput(f"{opened.path}: data.ticks: the report is made from ticks, and the season lists none")
    graph = Graph(opened)
    build(graph, lambda step: step.stage == "data" or step.name == "report", progress)
    graph.forget()
    (report, missing), quality = stored_report(graph), quality_grids(graph)
    pages = season_pages(graph, {"Season report": PATH})
    add_report(pages, report, missing, quality)
    publish(folder := folder or opened.home.root / "reports" / opened.name, pages.files)
    reports = filter(None, (quality_errors(graph, graph.worlds[0], each["window"]) for each in quality))
    return (report or {"season": opened.name, "data": opened.season.label}) | {
        "missing": missing,
        "quality": quality,
        "sound": not missing and all(opened.blind(errors) in graph.record.accepted for errors in reports),
        "page": str(folder.resolve() / PATH),
    }
