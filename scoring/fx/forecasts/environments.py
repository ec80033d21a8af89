"""H2's five environments, from the calendar alone. Every close is in one of the first three."""

import datetime as dt
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt

from scoring.fx.obstacles import too_few_resamples
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow
from sigmabench.season.fields import Time, Zone
from sigmabench.season.sessions import MINUTE, Session, nanoseconds
from sigmabench.settings import Settings
from sigmabench.stats.sessions import MIN_SESSIONS

ENVIRONMENTS = ("asia", "europe", "us", "releases", "roll_week")
_IN_WORDS = ("Asian hours", "European hours", "US hours", "a scheduled release", "a roll week")


class EnvironmentSettings(Settings):
    europe_opens: Time = dt.time(8)
    europe_timezone: Zone = "Europe/London"
    us_opens: Time = dt.time(8)
    us_timezone: Zone = "America/New_York"
    minutes_before_release: NonNegativeInt = 15
    minutes_after_release: NonNegativeInt = 60


def environments(market: FxWindow, settings: EnvironmentSettings) -> dict[str, NDArray[np.bool_]]:
    """Which calls lie in each environment. A span includes its start and not its end."""
    closes, contracts = market.calls["close_ts"].to_numpy(), market.call_contracts
    return _inside(market.calendar, market.sessions, closes, contracts, settings)


def times_inside(
    market: FxWindow, settings: EnvironmentSettings
) -> tuple[Int64, dict[str, NDArray[np.bool_]]]:
    """Every five minutes of the scored sessions, and whether each lies in each environment."""
    times, contracts = _grid(market.season, market.scored_sessions, 5 * MINUTE)
    return times, _inside(market.calendar, market.scored_sessions, times, contracts, settings)


def _grid(season: FxSeason, sessions: Sequence[Session], step: int) -> tuple[Int64, Int64]:
    """Evenly spaced times of trading, which the contracts take in turn."""
    times = np.concatenate([np.arange(part.open, part.close, step) for s in sessions for part in s.segments])
    return times, np.arange(len(times)) % len(season.scored)


def _inside(
    calendar: Calendar,
    sessions: Sequence[Session],
    closes: Int64,
    contracts: Int64,
    settings: EnvironmentSettings,
) -> dict[str, NDArray[np.bool_]]:
    segments = [(session.date, segment) for session in sessions for segment in session.segments]
    segment = np.searchsorted([part.close for _, part in segments], closes, side="right")

    def after(time: dt.time, zone: str) -> NDArray[np.bool_]:
        return closes >= np.array([nanoseconds(part.day, time, zone) for _, part in segments])[segment]

    us = after(settings.us_opens, settings.us_timezone)
    europe = after(settings.europe_opens, settings.europe_timezone) & ~us
    times = np.array([time for time, _ in calendar.releases], dtype=np.int64)
    begun = np.searchsorted(times - settings.minutes_before_release * MINUTE, closes, side="right")
    over = np.searchsorted(times + settings.minutes_after_release * MINUTE, closes, side="right")
    mondays = [day - dt.timedelta(day.weekday()) for day, _ in segments]
    weeks, week = np.unique(np.array(mondays), return_inverse=True)
    rolling = np.array([[calendar.in_roll_week(c, day) for day in weeks] for c in calendar.season.scored])
    roll_week = rolling[contracts, week[segment]]
    return dict(zip(ENVIRONMENTS, (~us & ~europe, europe, us, begun > over, roll_week), strict=True))


def required(market: FxWindow) -> list[str]:
    """The test must show all five. An earlier window is excused those that its calendar lacks."""
    sessions, calendar = market.scored_sessions, market.calendar
    scheduled = {
        "releases": any(sessions[0].open <= time < sessions[-1].close for time, _ in calendar.releases),
        "roll_week": any(calendar.in_roll_week(c, s.date) for c in market.season.scored for s in sessions),
    }
    return [name for name in ENVIRONMENTS if market.window == "test" or scheduled.get(name, True)]


def obstacles(season: FxSeason, settings: EnvironmentSettings) -> Iterator[str]:
    """Each environment needs enough sessions of the test for a verdict, in one contract at least."""
    calendar, counts = Calendar(season), dict.fromkeys(ENVIRONMENTS, 0)
    for session in calendar.sessions("test"):
        minutes, contracts = _grid(season, [session], MINUTE)
        for name, inside in _inside(calendar, [session], minutes, contracts, settings).items():
            counts[name] += bool(inside.any())
    in_words = zip(_IN_WORDS, counts.values(), strict=True)
    if short := [f"{count} with {words}" for words, count in in_words if count < MIN_SESSIONS]:
        yield f"each environment needs {MIN_SESSIONS} sessions, and the test window has {', '.join(short)}"
    yield from too_few_resamples(season)
