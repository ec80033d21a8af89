"""The season that a simulation plays."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

from sigmabench.errors import BadInput
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.settings import TEMPLATE, FxSeason
from sigmabench.season import WINDOWS
from sigmabench.season.file import load_season
from sigmabench.season.sessions import DAY
from sigmabench.settings import validated

# A verdict needs five sessions.
FEWEST_HIDDEN = 5
FEWEST_SESSIONS, MOST_SESSIONS = 3, 1_000


def changed(season: FxSeason, **changes: Any) -> FxSeason:
    return validated(FxSeason, season.model_dump() | changes, "the simulated season")


def split(
    days: Sequence[dt.date], validation_share: float, test_share: float
) -> dict[str, dict[str, dt.date]]:
    """Consecutive sessions as three windows. Each gets five sessions or, with too few, a third."""
    fewest = min(FEWEST_HIDDEN, len(days) // 3)
    validation, test = (max(fewest, round(share * len(days))) for share in (validation_share, test_share))
    edges = (0, len(days) - validation - test, len(days) - test, len(days))
    return {
        window: {"first": days[start], "last": days[stop - 1]}
        for window, start, stop in zip(WINDOWS, edges, edges[1:], strict=False)
    }


def check_sessions(sessions: int | None) -> None:
    if sessions is not None and not FEWEST_SESSIONS <= sessions <= MOST_SESSIONS:
        raise BadInput(f"a simulation has {FEWEST_SESSIONS} to {MOST_SESSIONS:,} sessions, not {sessions:,}")


def template_season(sessions: int | None = None) -> FxSeason:
    """Season 1, or so many sessions in its proportions that end where it does."""
    season = load_season(TEMPLATE)
    assert isinstance(season, FxSeason)
    if sessions is None:
        return season
    check_sessions(sessions)
    calendar, last = Calendar(season), season.windows.test.last
    days = [session.date for session in calendar.between(last - (2 * sessions + 7) * DAY, last)][-sessions:]
    train, validation, test = (len(calendar.sessions(window)) for window in WINDOWS)
    total = train + validation + test
    windows = season.windows.model_dump() | split(days, validation / total, test / total)
    return changed(season, windows=windows)
