"""Why nobody could pass a task, as far as the calendar and the settings tell. No data is read here.

A task's `obstacles` is built from these. Each yields causes, worded to follow "nobody can pass TASK: ".
"""

from collections.abc import Callable, Iterator
from typing import Any

from sigmabench.markets.fx.settings import FxSeason
from sigmabench.stats.sessions import MIN_SESSIONS


def unless_fx_hours(why: str) -> Callable[[FxSeason], str | None]:
    """For a task's `unsuited`."""
    refusal = f"does not suit a market that is always open: {why}"
    return lambda season: refusal if season.calendar.always_open else None


def too_few_sessions(season: FxSeason, settings: Any) -> Iterator[str]:
    if (count := len(season.sessions("test"))) < MIN_SESSIONS:
        yield f"a verdict needs {MIN_SESSIONS} sessions, and the test window has {count}"


def too_few_resamples(season: FxSeason, share_of_level: float = 1) -> Iterator[str]:
    """A bootstrap's p-value is never below 1 / (1 + resamples)."""
    resamples, level = season.verdicts.resamples, season.verdicts.level * share_of_level
    if 1 / (1 + resamples) >= level:
        yield f"{resamples:,} resamples give no p-value below {level:g}; raise verdicts.resamples"


def no_session_test(season: FxSeason, settings: Any) -> Iterator[str]:
    yield from too_few_sessions(season, settings)
    yield from too_few_resamples(season)


def no_guarded_session_test(season: FxSeason, settings: Any) -> Iterator[str]:
    """For E1 to E3, whose guard has a stricter level."""
    yield from too_few_sessions(season, settings)
    yield from too_few_resamples(season, settings.spells_level if season.verdicts.guards else 1)
