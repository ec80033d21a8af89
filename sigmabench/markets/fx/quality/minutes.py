"""Judge the public minute bars, which end with train.

Idle minutes have no bar, so coverage is judged by the hour. The calendar lists no holidays of earlier years:
an hour counts against a contract only if most contracts have bars in it.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sigmabench.lazy import pl
from sigmabench.markets.findings import Finding, Severity
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.quality.price_jumps import LARGEST_MOVE, absurd_moves
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.vendor import trade_date
from sigmabench.season.sessions import HOUR, MINUTE, utc_day

MINUTE_CHECKS = {
    "minute_coverage": "Every contract has minute bars, and none ends before the others or inside train.",
    "minute_holes": "No contract lacks bars for hours in which the market traded.",
    "minute_moves": "No price moves as no market does.",
    "minute_files": "The vendor doubts none of the days.",
}
# In trading hours. A holiday with an early close on its eve takes some 28.
HOLE, LONG_HOLE, HOLIDAY = 6, 20, 48

Mask: TypeAlias = NDArray[np.bool_]
Faults: TypeAlias = Iterator[tuple[str, Severity, int, str]]


def _trading_hours(calendar: Calendar, first: dt.date) -> Int64:
    """The start of each clock hour with trading in it, from a day to the end of train."""
    sessions = calendar.between(first, calendar.season.windows.train.last)
    spans = [(part.open // HOUR, -(-part.close // HOUR)) for session in sessions for part in session.segments]
    return np.unique(np.concatenate([np.arange(*span) for span in spans])) * HOUR


def _runs(mask: Mask) -> list[tuple[int, int]]:
    """The start and the stop of each stretch that is true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _shared_holes(hours: Int64, traded: Mask, train_opens: int) -> Faults:
    """Hours in which most contracts have no bar. Bars may be bought for the time before the ticks alone."""
    in_train = hours >= train_opens
    covers_train = (traded & in_train).sum() >= HOLE
    for start, stop in _runs(~traded):
        length, of_train = stop - start, int(in_train[start:stop].sum())
        if stop == len(hours):
            if covers_train and length >= HOLE:
                message = f"most bars end {length:,} trading hours before train does; is a file cut short?"
                yield "minute_coverage", "error", hours[start], message
            elif length - of_train > HOLIDAY:
                message = "most bars end here, well before train starts"
                yield "minute_coverage", "warning", hours[start], message
        elif of_train >= HOLE or (start and length > HOLIDAY):
            message = f"most contracts have no bar for {length:,} trading hours"
            yield "minute_holes", "error" if of_train >= LONG_HOLE else "warning", hours[start], message


def _own_holes(hours: Int64, traded: Mask, train_opens: int) -> Faults:
    """`hours` are those in which the market traded. One contract's history may be shorter than another's."""
    for start, stop in _runs(~traded):
        length = int((hours[:stop] >= train_opens).sum()) if start == 0 else stop - start
        if length < HOLE:
            continue
        if stop == len(hours):
            message = f"its bars end {length:,} trading hours before the others'; is its file cut short?"
            yield "minute_coverage", "error", hours[start], message
        else:
            message = f"no bar for {length:,} hours in which other contracts have some"
            yield "minute_holes", "error" if length >= LONG_HOLE else "warning", hours[stop - length], message


def _moves(bars: pl.DataFrame) -> Faults:
    starts, high, low = bars["ts"].to_numpy() - MINUTE, bars["high"].to_numpy(), bars["low"].to_numpy()
    wild = dict(absurd_moves(starts, bars["close"].to_numpy().astype(np.float64)))
    for row in np.flatnonzero(high > low * np.exp(LARGEST_MOVE)).tolist():
        wild.setdefault(row, f"has a high of {high[row] / low[row]:.3g} times its low")
    for row, message in sorted(wild.items()):
        minute = np.datetime64(int(starts[row]) // MINUTE, "m")
        yield "minute_moves", "error", starts[row], f"the bar of {minute} UTC {message}"


def minute_findings(season: FxSeason, bars: pl.DataFrame) -> list[Finding]:
    """`bars` is not empty, and in order of time. A contract that is not scored can only warn."""
    calendar = Calendar(season)
    train = calendar.sessions("train")[0]
    hours = _trading_hours(calendar, min(utc_day(bars["ts"][0] - MINUTE), train.date))
    by_contract = bars.select("contract", "ts", "high", "low", "close").group_by("contract")
    parts, traded = {str(name): part for (name,), part in by_contract}, {}
    for name, part in parts.items():
        starts = part["ts"].to_numpy() - MINUTE
        traded[name] = starts.searchsorted(hours + HOUR) > starts.searchsorted(hours)
    # Every hour is judged: for all if most scored contracts lack it, and otherwise for each that does.
    voters = [traded[contract.name] for contract in season.scored if contract.name in traded]
    busy = 2 * np.sum(voters or list(traded.values()), axis=0) >= len(voters or traded)

    def found(name: str, faults: Faults, *, scored: bool = True) -> list[Finding]:
        return [
            Finding(check, trade_date(calendar, time), name, severity if scored else "warning", message)
            for check, severity, time, message in faults
        ]

    findings = found("", _shared_holes(hours, busy, train.open))
    for contract in season.contracts:
        name, scored = contract.name, contract.scored
        if name in parts:
            findings += found(name, _own_holes(hours[busy], traded[name][busy], train.open), scored=scored)
            findings += found(name, _moves(parts[name]), scored=scored)
        elif scored:
            findings += [Finding("minute_coverage", train.date, name, "error", "has no minute bars at all")]
    return findings
