"""Calibration's two figures."""

import math
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from scoring.calibration.results import NULL_SERIES, POWER, Kind, Measurement, kinds_of
from sigmabench.errors import BadInput

GUARDED, PUBLISHED, RULE = "#0b5fa5", "#d9822b", "#666666"
COLUMNS = 3
TITLES: dict[Kind, str] = {
    "luck": "The luckiest entrant without skill, on fresh simulated null worlds",
    "power": "Passes with skill, on simulated planted worlds",
}


def calibration_figure(found: Sequence[Measurement], kind: Kind) -> Figure:
    """One panel for each task. It needs no pyplot, so any thread may draw and save it."""
    if kind == "power":
        found = [measurement for measurement in found if measurement.curve]
    columns = min(COLUMNS, len(found))
    lines = math.ceil(len(found) / columns)
    draw, height = (_power, 3.1) if kind == "power" else (_luck, 2.0)
    figure = Figure((max(4.2 * columns, 6.5), height * lines + 0.8), layout="constrained")
    for number, measurement in enumerate(found, 1):
        axes = figure.add_subplot(lines, columns, number)
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
        draw(axes, measurement)
    figure.suptitle(TITLES[kind])
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def save_plots(found: Sequence[Measurement], folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for kind in kinds_of(found):
            calibration_figure(found, kind).savefig(folder / f"calibration-{kind}.png", dpi=100)
    except OSError as error:
        raise BadInput(f"{folder}: cannot hold the plots: {error.strerror}") from None


def _luck(axes: Axes, found: Measurement) -> None:
    rows = [found.luckiest[series] for series in reversed(NULL_SERIES) if series in found.luckiest]
    names = [f"{row.series} ({row.worlds:,})" for row in rows]
    lows, highs = zip(*(row.interval for row in rows), strict=True)
    axes.hlines(names, lows, highs, color=GUARDED)
    label = "pass rate and 95 % interval (worlds in brackets)"
    axes.plot([row.pass_rate for row in rows], names, "o", color=GUARDED, markersize=4, label=label)
    axes.axvline(rows[0].limit or 0, color=RULE, linestyle=":", label="the task's limit")
    axes.set(xlim=(0, 1.05 * max(0.2, *highs)), ylim=(-0.5, len(rows) - 0.5))
    axes.locator_params(axis="x", steps=[1, 5, 10])
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_title(found.task, loc="left", fontsize=11)


def _power(axes: Axes, found: Measurement) -> None:
    rows = found.curve
    sharpes = [row.sharpe for row in rows if row.sharpe is not None]
    in_sharpes = len(sharpes) == len(rows)
    effects = sharpes if in_sharpes else [row.effect or 0.0 for row in rows]
    lows, highs = zip(*(row.interval for row in rows), strict=True)
    published, guarded = [row.published_rate for row in rows], [row.pass_rate for row in rows]
    axes.plot(effects, published, "o--", color=PUBLISHED, fillstyle="none", label="published clauses alone")
    axes.fill_between(effects, lows, highs, color=GUARDED, alpha=0.15, linewidth=0)
    axes.plot(effects, guarded, "o-", color=GUARDED, markersize=4, label="pass rate and 95 % interval")
    axes.axhline(POWER, color=RULE, linestyle=":", label=f"{100 * POWER:.0f} % power")
    knob = str(rows[0].knob).replace("_", " ")
    axes.set(ylim=(0, 1.04), xlabel=f"net Sharpe ratio, as {knob} rises" if in_sharpes else knob)
    axes.set_xlim(left=min(0, 1.1 * min(effects)))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    smallest = found.smallest_found
    reached = f"reached at {smallest.strength}" if smallest else "not reached"
    axes.set_title(f"{found.task}: {reached}", loc="left", fontsize=11)
