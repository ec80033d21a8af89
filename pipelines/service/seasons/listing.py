"""The seasons that a home holds."""

from typing import Any

from sigmabench.errors import SigmabenchError
from sigmabench.home import Home


def list_seasons(home: Home) -> list[dict[str, Any]]:
    """A row for each season. One that cannot be opened says why, and does not hide the others."""
    rows = []
    for name in home.season_names():
        row = dict.fromkeys(("season", "state", "data", "tasks", "runs", "season_file", "error"))
        try:
            stored_season = home.season(name)
            season, record = stored_season.season, stored_season.record()
        except SigmabenchError as error:
            row.update(season=name, error=str(error))
        else:
            row.update(season=name, state=record.state, data=season.label, runs=len(record.runs))
            row.update(tasks=list(season.tasks), season_file=str(stored_season.path))
        rows.append(row)
    return rows
