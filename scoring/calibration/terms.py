"""The terms of a season: all that a pass rate depends on. A rate holds for the terms it was measured on."""

from collections.abc import Sequence
from typing import Any

from sigmabench.registry import get_task
from sigmabench.season import Season
from sigmabench.tasks.scorecard import RULES_VERSION

# Raised whenever the simulator, the search or a strategy would play the same seeds differently.
VERSION = 2
# Named by exception, so that a table added to the season file counts until it is listed here.
_NO_TERMS = {
    *("name", "data", "limits", "tracks", "simulation", "twin", "tasks"),
    *("publish_transcripts", "campaign", "derived"),
}


def code_version(task: str) -> str:
    return f"{VERSION}.{RULES_VERSION}.{get_task(task).version}"


def reduced(season: Season, tasks: Sequence[str]) -> Season:
    """The season with its terms alone, for these tasks, with their defaults filled in."""
    settings = {task: get_task(task).settings_in(season).model_dump(mode="json") for task in tasks}
    terms = season.model_dump(mode="json", exclude=_NO_TERMS)
    return type(season).model_validate(terms | {"name": "calibration", "tasks": settings})


def terms_of(season: Season, task: str) -> dict[str, Any]:
    """As a season file would state them."""
    return reduced(season, [task]).model_dump(mode="json", exclude=_NO_TERMS - {"name", "tasks"})
