"""Dates and times as people and vendors write them. What could mean two things is refused."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import polars as pl

from sigmabench.errors import BadInput
from sigmabench.tables.numbers import Fault, refuse, without_missing

# Inside what int64 nanoseconds hold. Beyond that range polars wraps round without a word.
_YEARS = range(1700, 2200)
_OUT_OF_RANGE = f"is not between the years {_YEARS[0]} and {_YEARS[-1]}"
_SECOND = 1_000_000_000
# A count since 1970 is taken to lie between 1980 and 2100, which tells its unit.
_EPOCH_SECONDS = (315_532_800, 4_102_444_800)

_ISO = r"^(?:19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9]"
# The fast way, for a whole column in one of these spellings.
_PLAIN_DATES = {
    r"^(?:19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}$": "%Y-%m-%d",
    r"^(?:19|20)[0-9]{6}$": "%Y%m%d",
    r"^(?:19|20)[0-9]{6}\.0$": "%Y%m%d.0",
}
_STAMP = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<date>[0-9]{8}|[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|[0-9]{4}-[0-9]{2}$"
    r"|[0-9]{1,2}[- ][a-z]{3,9}\.?[- ][0-9]{2,4}|[a-z]{3,9}\.? [0-9]{1,2},? [0-9]{4})"
    r"(?:(?:[T_]|,? +)(?P<hour>[0-9]{2}|[0-9]:):?(?P<minute>[0-5][0-9])"
    r"(?::?(?P<second>[0-5][0-9])(?:[., ](?P<fraction>[0-9]{1,9}))?)?"
    r" ?(?P<half>[ap]m)? ?(?P<utc>z|utc|gmt)?"
    r"(?: ?(?P<sign>[-+])(?P<zone_hours>[01][0-9])(?::?(?P<zone_minutes>[0-5][0-9]))?)?)?$"
)
_UNAMBIGUOUS = ("%Y %m %d", "%Y %m", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_ORDERS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}


@dataclass
class DateOrder:
    """The order of day, month and year that a file's dates have shown so far. Its batches share one."""

    known: str | None = None


def parse_times(values: pl.Series, timezone: str | None, order: DateOrder, fault: Fault) -> pl.Series:
    """Int64 nanoseconds since 1970 UTC. `timezone` applies only to times that name none."""
    clock, offset = _clock_and_offset(values, order, fault)
    naive = clock.is_not_null() & offset.is_null()
    if not naive.any():
        return clock - offset
    if timezone is None:
        refuse(naive, fault, "names no time zone: give the file's `timezone`")
    try:
        ZoneInfo(str(timezone))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise BadInput(f"unknown time zone {timezone!r}: use a name such as UTC or America/Chicago") from None
    local = clock.cast(pl.Datetime("ns"))
    placed = local.dt.replace_time_zone(timezone, ambiguous="null", non_existent="null")
    refuse(naive & placed.is_null(), fault, f"is skipped or repeated by a clock change in {timezone}")
    return (clock - offset).fill_null(placed.cast(pl.Int64))


def parse_dates(values: pl.Series, order: DateOrder, fault: Fault) -> pl.Series:
    """The calendar date as written, whatever time and zone follow it."""
    if values.dtype == pl.String:
        for pattern, spelling in _PLAIN_DATES.items():
            if values.str.contains(pattern).all():
                dates = values.str.to_date(spelling, strict=False)
                if dates.null_count() == values.null_count():
                    return dates
    return _clock_and_offset(values, order, fault)[0].cast(pl.Datetime("ns")).dt.date()


def _clock_and_offset(values: pl.Series, order: DateOrder, fault: Fault) -> tuple[pl.Series, pl.Series]:
    """The wall clock and its lead over UTC, in nanoseconds. The lead is null where no zone is named."""
    if values.dtype == pl.Date or isinstance(values.dtype, pl.Datetime):
        refuse(~values.dt.year().is_between(_YEARS[0], _YEARS[-1]), fault, _OUT_OF_RANGE)
        if getattr(values.dtype, "time_zone", None) is None:
            return _with_offset(values.dt.epoch("ns"), None)
        clock = values.dt.replace_time_zone(None).dt.epoch("ns")
        return clock, clock - values.dt.epoch("ns")
    if values.dtype.is_integer() and (counted := _from_epoch_count(values)) is not None:
        return _with_offset(counted, 0)
    text = values.cast(pl.String)
    return _from_iso(text) or _from_any_text(without_missing(text), order, fault)


def _with_offset(clock: pl.Series, offset: int | None) -> tuple[pl.Series, pl.Series]:
    return clock, pl.repeat(offset, len(clock), dtype=pl.Int64, eager=True)


def _from_epoch_count(counts: pl.Series, fraction: pl.Series | None = None) -> pl.Series | None:
    for per_second in (_SECOND, 1_000_000, 1_000, 1):
        low, high = (seconds * per_second for seconds in _EPOCH_SECONDS)
        wide = counts.cast(pl.Int64, strict=False)
        if wide.null_count() == counts.null_count() and wide.is_between(low, high).all():
            whole = wide * (_SECOND // per_second)
            return whole if fraction is None else whole + _nanoseconds(fraction) // per_second
    return None


def _nanoseconds(fraction: pl.Series) -> pl.Series:
    return fraction.str.pad_end(9, "0").cast(pl.Int64).fill_null(0)


def _from_iso(text: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    """The fast way, for a column that is all ISO 8601, with one offset throughout or none."""
    first = text[0] if len(text) else None
    if first is None or not re.match(_ISO, first) or not text.str.contains(_ISO).all():
        return None
    zone = match[0] if (match := re.search(r"(?:Z|[-+][01][0-9]:[0-5][0-9])$", first)) else ""
    spelling = f"%Y-%m-%d{first[10]}%H:%M:%S%.f{zone}"
    parsed = text.str.to_datetime(spelling, time_unit="ns", strict=False, cache=False)
    if parsed.null_count() > text.null_count():
        return None
    lead = datetime.strptime(zone, "%z").utcoffset() if zone else None
    return _with_offset(parsed.cast(pl.Int64), None if lead is None else int(lead.total_seconds()) * _SECOND)


def _from_any_text(text: pl.Series, order: DateOrder, fault: Fault) -> tuple[pl.Series, pl.Series]:
    if text.str.contains(r"^[0-9]{9,19}(?:\.[0-9]{1,9})?$").all():
        whole, fraction = text.str.split_exact(".", 1).struct.unnest()
        if (counted := _from_epoch_count(whole, fraction)) is not None:
            return _with_offset(counted, 0)
    text = text.str.replace(r"^((?:19|20)[0-9]{6})([0-9]{4}|[0-9]{6})$", "${1} ${2}")
    parts = text.str.extract_groups(_STAMP).struct.unnest()
    unread = parts["date"].is_null() & text.is_not_null()
    refuse(
        unread & text.str.contains(r"^[0-9]{5}(?:[.,][0-9]+)?$"),
        fault,
        "looks like a spreadsheet's day number, whose origin is not stated. Format the column as dates",
    )
    refuse(unread, fault, "is not a date or time in a known spelling, such as 2026-03-09 14:30:00")

    def number(name: str) -> pl.Series:
        return parts[name].str.strip_chars(":").cast(pl.Int64).fill_null(0)

    hour, half = number("hour"), parts["half"].str.to_lowercase()
    refuse((hour > 23) | (half.is_not_null() & ~hour.is_between(1, 12)), fault, "has no such hour")
    hour = (hour % 12 + (half == "pm").cast(pl.Int64) * 12).fill_null(hour)
    seconds = hour * 3600 + number("minute") * 60 + number("second")
    midnights = _days(parts["date"], order, fault).dt.epoch("ns")
    clock = midnights + seconds * _SECOND + _nanoseconds(parts["fraction"])
    sign = parts["sign"].replace_strict({"+": 1, "-": -1}, default=None, return_dtype=pl.Int64)
    offset = sign * (number("zone_hours") * 60 + number("zone_minutes")) * 60 * _SECOND
    return clock, offset.fill_null(parts["utc"].str.len_bytes().cast(pl.Int64) * 0)


def _days(written: pl.Series, order: DateOrder, fault: Fault) -> pl.Series:
    """Each distinct date is read once, under every order of day, month and year that is still possible."""
    if order.known not in (None, *_ORDERS):
        raise BadInput(f"the date order must be one of {', '.join(_ORDERS)}, not {order.known!r}")
    distinct = written.drop_nulls().unique().to_list()
    days = {text: _read_date(text, _UNAMBIGUOUS) for text in distinct}
    if open_dates := [text for text in distinct if days[text] is None]:
        # Nobody who writes 01.02.2026 puts the month first.
        dotted = all(re.fullmatch(r"\d+\.\d+\.\d{4}", text) for text in open_dates)
        names = [order.known] if order.known else ["dmy"] if dotted else list(_ORDERS)
        readings = {name: [_read_date(text, _ORDERS[name]) for text in open_dates] for name in names}
        fewest_faults = min(reading.count(None) for reading in readings.values())
        best = [name for name in names if readings[name].count(None) == fewest_faults]
        days.update(zip(open_dates, readings[best[0]], strict=True))
        if not fewest_faults:
            by_date = zip(open_dates, *(readings[name] for name in best), strict=True)
            if unclear := [text for text, *possible in by_date if len(set(possible)) > 1]:
                cause = f"is ambiguous: the order may be {' or '.join(best)}. Give the `date_order`"
                refuse(written.is_in(unclear), fault, cause)
            order.known = best[0] if len(best) == 1 else None
    if not days:
        return written.cast(pl.Date)
    dates = written.replace_strict(days, default=None, return_dtype=pl.Date)
    unread = dates.is_null() & written.is_not_null()
    refuse(unread, fault, "is not a real date, or not in the order of the others")
    refuse(~dates.dt.year().is_between(_YEARS[0], _YEARS[-1]), fault, _OUT_OF_RANGE)
    return dates


def _read_date(text: str, formats: tuple[str, ...]) -> date | None:
    words = f"{text[:4]} {text[4:6]} {text[6:]}" if text.isdigit() else re.sub(r"[-/., ]+", " ", text)
    for spelling in formats:
        with suppress(ValueError):
            return datetime.strptime(words, spelling).date()
    return None
