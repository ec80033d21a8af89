"""Calibration's two figures, drawn from its rows."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from scoring.calibration.results import LIMIT, POWER, Row, smallest_effect
from sigmabench.errors import BadInput

Kind = Literal["luck", "power"]

GUARDED, PUBLISHED, RULE = "#0b5fa5", "#d9822b", "#666666"
COLUMNS = 3
TITLES: dict[Kind, str] = {
    "luck": "Passes without skill, on simulated null worlds",
    "power": "Passes with skill, on simulated planted worlds",
}


def calibration_figure(rows: Sequence[Row], kind: Kind) -> Figure:
    """One panel for each task in `rows`. It needs no pyplot, so any thread may draw and save it."""
    shown = [row for row in rows if row["skilled"] == (kind == "power")]
    if not (tasks := list(dict.fromkeys(row["task"] for row in shown))):
        raise BadInput("there is no calibration to draw; run `sigmabench calibrate`")
    columns = min(COLUMNS, len(tasks))
    lines, draw = math.ceil(len(tasks) / columns), _power if kind == "power" else _luck
    figure = Figure((max(4.2 * columns, 6.5), 3.1 * lines + 0.8), layout="constrained")
    for number, task in enumerate(tasks, 1):
        axes = figure.add_subplot(lines, columns, number)
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
        draw(axes, [row for row in shown if row["task"] == task])
    figure.suptitle(TITLES[kind])
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def save_plots(rows: Sequence[Row], folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for kind in TITLES:
            calibration_figure(rows, kind).savefig(folder / f"calibration-{kind}.png", dpi=100)
    except OSError as error:
        raise BadInput(f"{folder}: cannot hold the plots: {error.strerror}") from None


def _luck(axes: Axes, rows: Sequence[Row]) -> None:
    rows = sorted(rows, key=lambda row: (row["pass_rate"], row["published_rate"]))
    names = [row["strategy"].replace("_", " ") for row in rows]
    lows, highs = zip(*(row["interval"] for row in rows), strict=True)
    published, guarded = ([row[rate] for row in rows] for rate in ("published_rate", "pass_rate"))
    axes.plot(published, names, "o", color=PUBLISHED, fillstyle="none", label="published clauses")
    axes.hlines(names, lows, highs, color=GUARDED)
    axes.plot(guarded, names, "o", color=GUARDED, markersize=4, label="with guards, 95 % interval")
    axes.axvline(LIMIT, color=RULE, linestyle=":", label=f"limit, {100 * LIMIT:.0f} %")
    right = max(0.3, *published, *highs)
    axes.set_xlim(-0.03 * right, 1.05 * right)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_title(rows[0]["task"], loc="left", fontsize=11)


def _power(axes: Axes, rows: Sequence[Row]) -> None:
    effects = [row["effect"] for row in rows]
    lows, highs = zip(*(row["interval"] for row in rows), strict=True)
    published, guarded = ([row[rate] for row in rows] for rate in ("published_rate", "pass_rate"))
    axes.plot(effects, published, "o--", color=PUBLISHED, fillstyle="none", label="published clauses")
    axes.fill_between(effects, lows, highs, color=GUARDED, alpha=0.15, linewidth=0)
    axes.plot(effects, guarded, "o-", color=GUARDED, markersize=4, label="with guards, 95 % interval")
    axes.axhline(POWER, color=RULE, linestyle=":", label=f"{100 * POWER:.0f} % power")
    axes.set(xlim=(0, None), ylim=(0, 1.04), xlabel=rows[0]["knob"].replace("_", " "))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    smallest = smallest_effect(rows)
    reached = "not reached" if smallest is None else f"reached at {smallest:g}"
    axes.set_title(f"{rows[0]['task']}: {reached}", loc="left", fontsize=11)
