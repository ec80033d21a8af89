"""Trade dates and their hours. Times are int64 UTC nanoseconds."""

import datetime as dt
from dataclasses import dataclass
from typing import NamedTuple
from zoneinfo import ZoneInfo

MILLISECOND = 10**6
SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = dt.timedelta(days=1)


def nanoseconds(day: dt.date, time: dt.time, zone: str) -> int:
    """A wall-clock time as UTC nanoseconds."""
    return round(dt.datetime.combine(day, time, ZoneInfo(zone)).timestamp()) * SECOND


def utc_midnight(day: dt.date) -> int:
    return nanoseconds(day, dt.time(), "UTC")


def utc_day(time: int) -> dt.date:
    return dt.date(1970, 1, 1) + int(time) // (24 * HOUR) * DAY


def iso_time(ts: int) -> str:
    """UTC nanoseconds, to the second."""
    return dt.datetime.fromtimestamp(ts // 10**9, dt.UTC).isoformat()


class Segment(NamedTuple):
    """Unbroken trading from `open` up to, and not including, `close`."""

    open: int
    close: int
    day: dt.date
    """The calendar day on which it closes."""


@dataclass(frozen=True)
class Session:
    """One trade date. A break, as for lunch or after a holiday, parts it into segments."""

    date: dt.date
    segments: tuple[Segment, ...]

    @property
    def open(self) -> int:
        return self.segments[0].open

    @property
    def close(self) -> int:
        return self.segments[-1].close
