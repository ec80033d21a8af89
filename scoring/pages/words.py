"""Figures and names as the pages print them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sigmabench.season.model import Season, Track
    from sigmabench.tasks import Task

MISSING = "–"
PLANTED_EDGES = (
    "The edges planted in this simulated world are far stronger than any market's, so that the examples "
    "can pass. On market data, expect few passes."
)
_PLAIN_RANGE = (1e-4, 1e12)


def number(value: float | None, digits: int = 3) -> str:
    """So many significant digits, but all that stand before the point."""
    if value is None:
        return MISSING
    size = abs(value)
    if size == 0 or (isinstance(value, int) and size < _PLAIN_RANGE[1]):
        text = f"{int(value):,}"
    elif _PLAIN_RANGE[0] <= size < _PLAIN_RANGE[1]:
        exponent = math.floor(math.log10(float(f"{size:.{digits}g}")))
        text = f"{value:,.{max(0, digits - 1 - exponent)}f}"
    else:
        text = f"{value:.{digits - 1}e}"
    return text.replace("-", "−")


def threshold(value: float | None, digits: int = 4) -> str:
    """A limit as it was set: 0.1, not 0.1000."""
    text = number(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def measure(task: "Task") -> str:
    """A task's metric, with its unit where the name does not hold it."""
    return task.metric if task.unit in task.metric else f"{task.metric} ({task.unit})"


def signed(value: float | None) -> str:
    return f"+{number(value)}" if value and value > 0 else number(value)


def percent(value: float | None, decimals: int = 1) -> str:
    return MISSING if value is None else f"{100 * value:z,.{decimals}f} %".replace("-", "−")


def interval(ends: Sequence[float | None] | None) -> str:
    return " to ".join(map(number, ends)) if ends else MISSING


def relation(sign: str) -> str:
    return {">=": "≥", "<=": "≤"}.get(sign, sign)


def needs(tested: Mapping[str, Any]) -> str:
    return f"{relation(tested['relation'])} {threshold(tested['needed'])}"


def rate(value: float | None, ends: Sequence[float] | None) -> str:
    """A measured rate never goes without its interval."""
    if ends is None:
        return MISSING
    return f"{percent(value)} ({percent(ends[0]).removesuffix(' %')} to {percent(ends[1])})"


def amendment(entry: Mapping[str, Any]) -> str:
    return f"amendment {entry['number']} of {str(entry['time'])[:10]}: {entry['reason']}"


def label(name: str) -> str:
    """`gross_profit_p_value` becomes `Gross profit p-value`."""
    spelling = {"sharpe": "Sharpe", "asia": "Asia", "europe": "Europe", "us": "US", "x": "X", "y": "Y"}
    spelling |= {"benjamini": "Benjamini", "yekutieli": "Yekutieli", "arr": "ARR", "ic": "IC", "icir": "ICIR"}
    text = " ".join(spelling.get(word, word) for word in name.replace("p_value", "p-value").split("_"))
    return capitalised(text)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def about_window(name: str) -> str:
    return {
        "train": "Public. Entrants study it as they like.",
        "validation": "Hidden. Entrants may try a few programs on it, and learn only rounded scores.",
        "test": "Hidden from everybody until the release. Each final is replayed on it once.",
        "forward": "A longer hidden window, for tasks whose verdict takes more time.",
    }[name]


def about_track(track: "Track") -> str:
    if not track.trials:
        return "a run hands in its final without any trial on validation"
    return f"a run may make {counted(track.trials, 'trial')} on validation before its final"


def about_data(season: "Season") -> str:
    """What the season's label means. Like the label, it never tells a planted world from a null one."""
    sentences = []
    if season.simulation:
        known = {
            "bars": "Prices and volatility follow real minute bars. Only the ticks are simulated.",
            "placebo": "Placebo data has a random sign on every move, so its direction holds no edge.",
        }
        usual = "The data is simulated, and comes from no real market."
        sentences.append(known.get(season.simulation.world, usual))
    if season.is_rehearsal:
        sentences.append(
            "This is a rehearsal: entrants could have known its hidden data, so it is no contest."
        )
    return " ".join(sentences)


def in_words(value: Any) -> str:
    """Any JSON value, on one line."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return "; ".join(f"{label(name).lower()} {in_words(item)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return "; ".join(map(in_words, value)) or "none"
    return value if isinstance(value, str) else number(value)


def as_text(cell: Any) -> Any:
    """A CSV cell that no spreadsheet takes for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@＝＋－＠")) else cell


class StripScale:
    """Places values along a strip, in per cent of its width. Those beyond it stand at its ends."""

    MARGIN = 4

    def __init__(self, values: Iterable[float | None]) -> None:
        known = [value for value in values if value is not None] or [0.0]
        self._low, self._span = min(known), max(known) - min(known)

    def __call__(self, value: float) -> float:
        return round(min(100, max(0, self._place(value))), 2)

    def cuts(self, value: float) -> bool:
        return not 0 <= self._place(value) <= 100

    def _place(self, value: float) -> float:
        share = (value - self._low) / self._span if self._span else 0.5
        return self.MARGIN + share * (100 - 2 * self.MARGIN)
