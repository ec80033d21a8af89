"""H2's five environments, from the calendar alone. Every close is in one of the first three."""

import datetime as dt

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt

from sigmabench.market.calendar import MINUTE, nanoseconds
from sigmabench.market.window import Market, contract_numbers
from sigmabench.season.fields import Time, Zone
from sigmabench.settings import Settings

ENVIRONMENTS = ("asia", "europe", "us", "releases", "roll_week")


class EnvironmentSettings(Settings):
    europe_opens: Time = dt.time(8)
    europe_timezone: Zone = "Europe/London"
    us_opens: Time = dt.time(8)
    us_timezone: Zone = "America/New_York"
    minutes_before_release: NonNegativeInt = 15
    minutes_after_release: NonNegativeInt = 60


def environments(market: Market, settings: EnvironmentSettings) -> dict[str, NDArray[np.bool_]]:
    """Which calls lie in each environment. A span includes its start and not its end."""
    closes, calendar = market.calls["close_ts"].to_numpy(), market.calendar
    segments = [(session.date, segment) for session in market.sessions for segment in session.segments]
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
    rolling = np.array([[calendar.in_roll_week(c, monday) for monday in weeks] for c in market.season.scored])
    roll_week = rolling[contract_numbers(market.season, market.calls), week[segment]]
    return dict(zip(ENVIRONMENTS, (~us & ~europe, europe, us, begun > over, roll_week), strict=True))


def required(market: Market) -> list[str]:
    """The test must show all five. An earlier window is excused those that its calendar lacks."""
    sessions, calendar = market.scored_sessions, market.calendar
    scheduled = {
        "releases": any(sessions[0].open <= time < sessions[-1].close for time, _ in calendar.releases),
        "roll_week": any(calendar.in_roll_week(c, s.date) for c in market.season.scored for s in sessions),
    }
    return [name for name in ENVIRONMENTS if market.window == "test" or scheduled.get(name, True)]
