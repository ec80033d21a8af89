"""Judge the daily series of one window. Nothing published after its end is looked at.

Spot and forward are prices, which are due on every weekday and are scored, so their faults are errors.
The other series may be monthly: they are held against the other currencies', and what they lack only warns.
No warning depends on how the market moved, so a sealed window's warnings tell nothing of it.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sigmabench.lazy import pl
from sigmabench.markets.findings import Finding, Severity
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.quality.price_jumps import absurd_moves
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.sources import DAILY_SERIES
from sigmabench.markets.fx.tape import Int64
from sigmabench.season.model import Span
from sigmabench.season.sessions import HOUR, utc_day
from sigmabench.stats.inputs import Floats

DAILY_CHECKS = {
    "daily_coverage": "Every scored currency has each series, from train's start to the end of the data.",
    "daily_holes": "No series leaves out days, or stands still for weeks.",
    "daily_moves": "No price moves, and no other value stands, where no market does.",
    "daily_files": "No file is cut short, and no ticker or row is passed over.",
}
PRICES = ("spot", "forward")
# In weekdays. The peso's forward rests for three around Easter.
HOLIDAYS, LONG_HOLE, STILL = 3, 10, 10
MOST_MISSING = 0.1
# As fractions. The widest real ones of the eight currencies are volatilities of 0.04 to 0.41.
_POSSIBLE = {"volatility": (0.003, 2.0), "risk_reversal": (-0.5, 0.5), "rate": (-0.05, 2.0)}

Dates: TypeAlias = NDArray[np.datetime64]
Faults: TypeAlias = Iterator[tuple[str, Severity, dt.date, str]]


class _Series(NamedTuple):
    """One currency's values of one series, by date."""

    name: str
    dates: Dates
    ts: Int64
    values: Floats


@dataclass
class _Window:
    season: FxSeason
    name: str
    values: pl.DataFrame

    @property
    def span(self) -> Span:
        return self.season.windows.spans[self.name]

    @cached_property
    def published(self) -> tuple[int, int]:
        return publication_span(Calendar(self.season), self.name)

    @cached_property
    def last_date(self) -> dt.date:
        return self.values.select(pl.max("date")).item()

    @cached_property
    def last_published(self) -> dt.date:
        return utc_day(self.values.select(pl.max("ts")).item())

    @cached_property
    def due(self) -> dict[str, Dates]:
        """For each series that some currency has, the dates on which half of those have it."""
        counts = self.values.filter(pl.col("currency") != "USD").group_by("series", "date").len()
        common = counts.filter(2 * pl.col("len") >= pl.max("len").over("series")).sort("date")
        return {str(name): part["date"].to_numpy() for (name,), part in common.group_by("series")}

    def holds(self, ts: int) -> bool:
        return ts > self.published[0]


def publication_span(calendar: Calendar, window: str) -> tuple[int, int]:
    """A window holds what is published after the first time, and by the second."""
    ends = {name: calendar.sessions(name)[-1].close for name in calendar.season.windows.spans}
    return max((end for end in ends.values() if end < ends[window]), default=-(2**63)), ends[window]


def _weekdays(after: dt.date, until: dt.date) -> int:
    return int(np.busday_count(np.datetime64(after) + 1, np.datetime64(until) + 1))


def _price_coverage(window: _Window, series: _Series) -> Faults:
    first, last, span = series.dates[0].item(), series.dates[-1].item(), window.span
    if window.name == "train" and _weekdays(span.first, first) > HOLIDAYS:
        yield "daily_coverage", "error", first, f"starts only now, and train on {span.first}"
    # A source that is published late is behind in its dates alone.
    published = utc_day(series.ts.max())
    if min(_weekdays(last, window.last_date), _weekdays(published, window.last_published)) > HOLIDAYS:
        yield "daily_coverage", "error", last, "ends here, while other series go on; is its file cut short?"
    missing = np.busday_count(series.dates[:-1] + 1, series.dates[1:])
    for row in np.flatnonzero((missing > HOLIDAYS) & (series.ts[1:] > window.published[0])).tolist():
        severity: Severity = "error" if missing[row] >= LONG_HOLE else "warning"
        message = f"no value for the next {missing[row]:,} weekdays"
        yield "daily_holes", severity, series.dates[row].item(), message
    # A currency that lacks a day takes the day's fixing from all, so many short holes add up.
    inside = series.dates[1:] >= np.datetime64(span.first)
    scattered = int(missing[inside & (missing < LONG_HOLE)].sum())
    if scattered >= LONG_HOLE and scattered > MOST_MISSING * (scattered + inside.sum()):
        message = f"over {MOST_MISSING:.0%} of the window's weekdays have no value"
        yield "daily_holes", "error", span.first, message


def _other_coverage(window: _Window, series: _Series) -> Faults:
    span, due = window.span, window.due[series.name]
    # The last day may be published a little later for one currency than for the rest.
    due = due[due >= np.datetime64(span.first)][:-1]
    if len(missing := np.setdiff1d(due, series.dates)) > max(HOLIDAYS, MOST_MISSING * len(due)):
        message = f"no value on {len(missing):,} of {len(due):,} days on which other currencies have one"
        yield "daily_holes", "warning", missing[0].item(), message


def _price_moves(window: _Window, series: _Series) -> Faults:
    for row, message in absurd_moves(series.dates.astype(np.int64) * 24 * HOUR, series.values):
        if window.holds(series.ts[row]):
            yield "daily_moves", "error", series.dates[row].item(), message
    starts = np.flatnonzero(np.diff(series.values, prepend=np.nan) != 0)
    for row in starts[np.diff(starts, append=len(series.values)) >= STILL].tolist():
        if window.holds(series.ts[row + STILL - 1]):
            message = f"stays the same for {STILL} days or more; did the vendor fill a hole?"
            # A stale spot could be traded by one who sees the other currencies move.
            severity: Severity = "error" if series.name == "spot" else "warning"
            yield "daily_holes", severity, series.dates[row].item(), message


def _other_levels(window: _Window, series: _Series) -> Faults:
    low, high = _POSSIBLE[series.name]
    impossible = (series.values < low) | (series.values > high)
    if len(rows := np.flatnonzero(impossible & (series.ts > window.published[0]))):
        message = f"{100 * series.values[rows[0]]:.3g} % is outside {100 * low:g} to {100 * high:g} %"
        yield "daily_moves", "error", series.dates[rows[0]].item(), f"{message}; files give it in percent"


def _series(name: str, rows: pl.DataFrame) -> _Series:
    return _Series(name, *(rows[column].to_numpy() for column in ("date", "ts", "value")))


def _faults(window: _Window, name: str, rows: pl.DataFrame | None, *, prices_needed: bool) -> Faults:
    is_price, start = name in PRICES, window.span.first
    if rows is None:
        # Train lacks it too, so it is told there, once.
        needed = is_price and prices_needed
        if window.name == "train" and (needed or name in window.due):
            message = "has no values at all" + (", so no day can be scored" if needed else "")
            yield "daily_coverage", "error" if is_price else "warning", start, message
        return
    series = _series(name, rows)
    for check in (_price_coverage, _price_moves) if is_price else (_other_coverage, _other_levels):
        yield from check(window, series)


def _shared_end(window: _Window) -> Iterator[Finding]:
    """Train is frozen as it stands. Later windows may still be arriving, and forward does for months."""
    end = utc_day(window.published[1])
    if window.name != "forward" and _weekdays(window.last_published, end) > HOLIDAYS:
        message = f"all daily series end here, and {window.name} on {end}; is a file missing or cut short?"
        severity: Severity = "error" if window.name == "train" else "warning"
        yield Finding("daily_coverage", window.last_date, "", severity, message)


def _unscored_findings(window: _Window, parts: Mapping[Any, pl.DataFrame]) -> Iterator[Finding]:
    """Series such as the dollar's rate reach the pack too. They can only warn."""
    scored = window.season.scored_names
    for (currency, name), rows in sorted(parts.items()):
        check = _price_moves if name in PRICES else _other_levels
        for kind, _, day, message in () if currency in scored else check(window, _series(name, rows)):
            yield Finding(kind, day, currency, "warning", message, name)


def daily_findings(
    season: FxSeason, window: str, values: pl.DataFrame, *, prices_needed: bool
) -> list[Finding]:
    """`values` is all that was published by the window's end, and is not empty.

    With `prices_needed`, a task is scored on spot and forward, so they may not be absent altogether.
    """
    judged = _Window(season, window, values)
    parts = values.sort("date").partition_by("currency", "series", as_dict=True)
    found = [*_shared_end(judged), *_unscored_findings(judged, parts)]
    for currency, name in product(season.scored_names, DAILY_SERIES):
        faults = _faults(judged, name, parts.get((currency, name)), prices_needed=prices_needed)
        found += [
            Finding(check, day, currency, severity, text, name) for check, severity, day, text in faults
        ]
    return found
