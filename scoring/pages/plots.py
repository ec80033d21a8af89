"""Plots as SVG files, drawn by matplotlib and named by what they show, so that each is drawn once."""

import io
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import accumulate, cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scoring.pages.words import number
from sigmabench.records.hashing import hash_file, hash_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from sigmabench.tasks import Plot

INK, MUTED, RULE, ACCENT, SOFT = "#1c2430", "#667085", "#e4e2dc", "#1f4e8c", "#b9c4d3"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#1c2430", "#999999")
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "sigmabench",
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 10.5,
    "text.color": INK,
    "text.parse_math": False,
    "axes.prop_cycle": f"cycler(color={[ACCENT, *COLOURS[1:]]})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.edgecolor": SOFT,
    "axes.labelcolor": MUTED,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": RULE,
    "xtick.color": SOFT,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "ytick.left": False,
    "legend.frameon": False,
}
_MOST_TICKS = 6
# Matplotlib's settings and the kept axes are shared by all threads of a server.
_drawing = threading.Lock()


def svg(figure: "Figure") -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return text.getvalue()


def _canvas(data: str) -> "Axes":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.1))
    figure.text(0.995, 0.012, data, ha="right", size=7.5, color=MUTED)
    axes = figure.add_axes((0.155, 0.17, 0.815, 0.8))
    axes.locator_params(nbins=5)
    return axes


@cache
def _kept_canvas(draw: Callable[..., None], data: str) -> "Axes":
    """Making axes takes longer than drawing on them. A task's own function could leave anything on them."""
    return _canvas(data)


def _render(draw: Callable[..., None], data: str, values: Mapping[str, Any]) -> str:
    import matplotlib

    with _drawing, matplotlib.rc_context(STYLE):
        axes = _kept_canvas(draw, data) if draw.__module__ == __name__ else _canvas(data)
        legend = axes.get_legend()
        for artist in (*axes.lines, *axes.collections, *axes.patches, *axes.texts, *filter(None, [legend])):
            artist.remove()
        axes.containers.clear()
        axes.relim()
        axes.autoscale()
        axes.yaxis.set_major_formatter(_tick)
        draw(axes, **values)
        return svg(axes.get_figure(root=True))  # type: ignore[arg-type]


def _tick(value: float, _: object = None) -> str:
    return f"{value:z,.10g}".replace("-", "−") if abs(value) > 1e-12 else "0"


@cache
def _code_version(module: str) -> str:
    return hash_file(Path(str(sys.modules[module].__file__)))


class Plots:
    """The plots that pages have asked for, by path. None is drawn until its file is found to be absent."""

    def __init__(self, data: str) -> None:
        self._data = data
        self.wanted: dict[str, Callable[[], str]] = {}

    def __call__(self, draw: Callable[..., None], **values: Any) -> str:
        return self._want(draw.__name__, draw, values)

    def of(self, plot: "Plot") -> str:
        return self._want(plot.name, plot.draw, plot.values)

    def _want(self, name: str, draw: Callable[..., None], values: Mapping[str, Any]) -> str:
        version = _code_version(draw.__module__)
        path = f"plots/{name}-{hash_value([version, self._data, values])[:20]}.svg"
        self.wanted[path] = lambda: _render(draw, self._data, values)
        return path


def _name_ticks(axes: "Axes", names: Sequence[str], offset: int = 0) -> None:
    """Label an axis of row numbers wherever the name changes, thinned to what fits."""
    starts = [i for i, name in enumerate(names) if i == 0 or name != names[i - 1]]
    starts = starts[:: max(1, -(-len(starts) // _MOST_TICKS))]
    axes.set_xticks([i + offset for i in starts], [names[i] for i in starts])


def cumulative(axes: "Axes", gains: Sequence[float], names: Sequence[str], period: str, unit: str) -> None:
    totals = [0.0, *accumulate(gains)]
    # Longer tick labels would push the unit off the canvas.
    for scale, word in ((1e9, "billions"), (1e6, "millions"), (1e3, "thousands")):
        if max(map(abs, totals)) >= 80 * scale:
            totals, unit = [total / scale for total in totals], f"{unit}, {word}"
            break
    axes.axhline(0, color=MUTED, linewidth=0.8)
    axes.fill_between(range(len(totals)), totals, color=ACCENT, alpha=0.09, linewidth=0)
    axes.plot(totals, color=ACCENT, linewidth=1.7, marker="o" if len(gains) <= 40 else "", markersize=3.5)
    _name_ticks(axes, names, offset=1)
    axes.set(xlabel=f"{period}s, in order", ylabel=unit)


def rivals(axes: "Axes", edges: Sequence[float], counts: Sequence[int], agent: float, name: str) -> None:
    axes.stairs(counts, edges, fill=True, color=SOFT)
    axes.axvline(agent, color=ACCENT, linewidth=2)
    side = "right" if agent > (edges[0] + edges[-1]) / 2 else "left"
    label = f"\u00a0\u00a0this entry: {number(agent)}\u00a0\u00a0"
    axes.text(agent, 0.94, label, transform=axes.get_xaxis_transform(), ha=side, color=ACCENT)
    axes.xaxis.set_major_formatter(_tick)
    axes.set(xlabel=name, ylabel="rivals", ylim=(0, 1.18 * max(counts)))


def reliability(axes: "Axes", bins: Sequence[Mapping[str, float]]) -> None:
    forecast, observed, counts = ([row[name] for row in bins] for name in ("forecast", "observed", "count"))
    top = min(1.0, 1.1 * max(*forecast, *observed))
    axes.plot([0, top], [0, top], color=MUTED, linewidth=0.8, linestyle="--")
    sizes = [12 + 160 * count / max(counts) for count in counts]
    axes.scatter(forecast, observed, s=sizes, color=ACCENT, alpha=0.75, linewidths=0)
    axes.set(xlabel="forecast probability", ylabel="observed frequency")


def by_contract(
    axes: "Axes", names: Sequence[str], series: Mapping[str, Sequence[float | None]], x: str, y: str
) -> None:
    for (contract, values), colour in zip(series.items(), cycle(COLOURS)):
        points = [float("nan") if value is None else value for value in values]
        axes.plot(points, color=colour, linewidth=1.3, label=contract)
    if len(names) <= 2 * _MOST_TICKS and max(map(len, names), default=0) <= 3:
        axes.set_xticks(range(len(names)), names)
    else:
        _name_ticks(axes, names)
    axes.set_position((0.125, 0.17, 0.845, 0.72))
    axes.legend(
        ncols=8, loc="lower left", bbox_to_anchor=(0, 1), columnspacing=0.9, handlelength=1, handletextpad=0.4
    )
    axes.set(xlabel=x, ylabel=y)


def costs(axes: "Axes", names: Sequence[str], spread: Sequence[float], fees: Sequence[float]) -> None:
    axes.bar(range(len(names)), spread, color=ACCENT, width=0.6, label="spread")
    axes.bar(range(len(names)), fees, bottom=spread, color=SOFT, width=0.6, label="fees")
    axes.set_xticks(range(len(names)), names)
    axes.set_position((0.125, 0.17, 0.845, 0.72))
    axes.legend(ncols=2, loc="lower left", bbox_to_anchor=(0, 1), handlelength=1)
    axes.set(ylabel="basis points")


def components(axes: "Axes", shares: Sequence[float]) -> None:
    places, colours = range(1, len(shares) + 1), [ACCENT] + [SOFT] * (len(shares) - 1)
    axes.bar(places, [100 * share for share in shares], color=colours, width=0.6)
    axes.set(xticks=places, xlabel="principal component", ylabel="% of variance")
