"""The page of calibration: how often luck passes, and how small an edge is found."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from scoring.calibration import results
from scoring.pages.layout import Pages
from scoring.pages.plots import svg
from sigmabench.records.hashing import hash_value

PATH = "calibration.html"


def add_calibration(pages: Pages, rows: Sequence[results.Row]) -> None:
    rows = [row for row in rows if row["task"] in pages.season.tasks]
    figures = {kind: f"plots/{kind}-{hash_value(rows)[:20]}.svg" for kind in ("luck", "power") if rows}
    pages.plots.wanted |= {path: partial(_draw, rows, kind) for kind, path in figures.items()}
    pages.add(
        PATH,
        "calibration.html",
        rows=rows,
        summary=results.summary(rows),
        figures=figures,
        limit=results.LIMIT,
        power=results.POWER,
        data="simulated data",
    )


def _draw(rows: Sequence[results.Row], kind: Any) -> str:
    from scoring.calibration.plots import calibration_figure

    return svg(calibration_figure(rows, kind))
