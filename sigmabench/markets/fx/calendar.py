"""Sessions, breaks, weekends and rolls, all from the season file and none from the data."""

import datetime as dt
from calendar import FRIDAY, SATURDAY, WEDNESDAY
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from sigmabench.errors import BadInput
from sigmabench.remembered import remembered
from sigmabench.season import WINDOWS
from sigmabench.season.sessions import DAY, Segment, Session, nanoseconds

if TYPE_CHECKING:
    from sigmabench.markets.fx.settings import Contract, FxSeason

NO_EXPIRY = (0, 0)


@lru_cache(maxsize=16)
def _known_spans(settings: str) -> dict[tuple[dt.date, dt.date], tuple[Session, ...]]:
    """Calendars of equal settings share their sessions, which every step of a season asks for again."""
    return {}


class Calendar:
    def __init__(self, season: "FxSeason") -> None:
        self.season = season
        self._holidays = {holiday.date: holiday for holiday in season.calendar.holidays}
        self._roll_dates: dict[tuple[int, int, int], dt.date] = {}
        self._fronts: dict[tuple[int, dt.date], tuple[int, int]] = {}
        self._spans = _known_spans(season.calendar.model_dump_json())

    def is_session(self, day: dt.date) -> bool:
        holiday = self._holidays.get(day)
        return self._in_trading_week(day) and (holiday is None or holiday.trades_for == "itself")

    @remembered
    def session(self, day: dt.date) -> Session:
        days = [day]
        while not self.is_session(earlier := days[-1] - DAY):
            days.append(earlier)
        return Session(day, tuple(self._segment(d) for d in reversed(days) if self._trades_on(d)))

    def between(self, first: dt.date, last: dt.date) -> tuple[Session, ...]:
        if (first, last) not in self._spans:
            days = (first + offset * DAY for offset in range((last - first).days + 1))
            self._spans[first, last] = tuple(self.session(day) for day in days if self.is_session(day))
        return self._spans[first, last]

    def sessions(self, window: str) -> tuple[Session, ...]:
        """A window's scored sessions."""
        span = self.season.windows.spans[window]
        if not (sessions := self.between(span.first, span.last)):
            raise BadInput(f"windows.{window}: no session lies between {span.first} and {span.last}")
        return sessions

    def warmup(self, window: str) -> tuple[Session, ...]:
        """The unscored sessions that open a replay. None is earlier than train."""
        windows = self.season.windows
        before = self.between(windows.train.first, windows.spans[window].first - DAY)
        return before[max(len(before) - windows.warmup_sessions, 0) :]

    @cached_property
    def owners(self) -> dict[dt.date, str]:
        """The window whose seal covers each session on the tape, in order of time."""
        owners: dict[dt.date, str] = {}
        for window in WINDOWS:
            for session in self.warmup(window) + self.sessions(window):
                owners.setdefault(session.date, window)
        return owners

    def owned(self, window: str) -> tuple[Session, ...]:
        """The sessions stored with a window: its own, and warm-up that no earlier window holds."""
        sessions = self.between(min(self.owners), max(self.owners))
        return tuple(session for session in sessions if self.owners.get(session.date) == window)

    def expiry(self, contract: "Contract", year: int, month: int) -> dt.date:
        day = dt.date(year, month, 15)
        day += (WEDNESDAY - day.weekday()) % 7 * DAY
        for _ in range(contract.expiry_days):
            day -= DAY
            while not self.is_session(day):
                day -= DAY
        return day

    def roll_date(self, contract: "Contract", year: int, month: int) -> dt.date:
        """The day on which the contract of this month stops being the front."""
        for given in self.season.rolls.dates:
            if (given.year, given.month) == (year, month):
                return given
        if (key := (contract.expiry_days, year, month)) not in self._roll_dates:
            eve = self.expiry(contract, year, month) - DAY
            self._roll_dates[key] = eve - (eve.weekday() - FRIDAY) % 7 * DAY
        return self._roll_dates[key]

    def front(self, contract: "Contract", day: dt.date) -> tuple[int, int]:
        """Year and month of the front contract on a trade date. `NO_EXPIRY` in a season without rolls."""
        if not self.season.rolls.months:
            return NO_EXPIRY
        if (key := (contract.expiry_days, day)) not in self._fronts:
            self._fronts[key] = next(m for m in self._months_from(day) if day < self.roll_date(contract, *m))
        return self._fronts[key]

    def in_roll_week(self, contract: "Contract", day: dt.date) -> bool:
        monday = day - day.weekday() * DAY
        return self.front(contract, monday - DAY) != self.front(contract, monday + FRIDAY * DAY)

    def leg_ends(self, contract: "Contract", sessions: Sequence[Session]) -> dict[Segment, int]:
        """For each segment, the close before the next weekend, roll or the end of `sessions`."""
        ends: dict[Segment, int] = {}
        later_leg, end = None, 0
        for session in reversed(sessions):
            front = self.front(contract, session.date)
            for segment in reversed(session.segments):
                week = None if self.season.calendar.always_open else segment.day.isocalendar()[:2]
                leg = (front, week)
                if leg != later_leg:
                    later_leg, end = leg, segment.close
                ends[segment] = end
        return dict(reversed(ends.items()))

    @cached_property
    def releases(self) -> list[tuple[int, str]]:
        """Time and name of every scheduled release, in order."""
        return sorted(
            (nanoseconds(day, release.time, release.timezone), release.name)
            for release in self.season.calendar.releases
            for day in release.dates
        )

    def _months_from(self, day: dt.date) -> Iterator[tuple[int, int]]:
        for year in (day.year, day.year + 1):
            yield from ((year, month) for month in sorted(self.season.rolls.months))

    def _in_trading_week(self, day: dt.date) -> bool:
        return self.season.calendar.always_open or day.weekday() < SATURDAY

    def _trades_on(self, day: dt.date) -> bool:
        holiday = self._holidays.get(day)
        return self._in_trading_week(day) and (holiday is None or holiday.trades_for != "nothing")

    def _segment(self, day: dt.date) -> Segment:
        hours, holiday = self.season.calendar, self._holidays.get(day)
        if hours.always_open:
            start, end = (nanoseconds(date, dt.time(), hours.timezone) for date in (day, day + DAY))
            return Segment(start, end, day)
        close = holiday.close if holiday and holiday.close else hours.close
        return Segment(
            nanoseconds(day - DAY, hours.open, hours.timezone), nanoseconds(day, close, hours.timezone), day
        )
