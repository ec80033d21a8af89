"""How each season stands, for the organizer. It reads only the runs that were ever paused."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pipelines.service.views.viewer import Viewer
from sigmabench.disclosure import Disclosure
from sigmabench.errors import SigmabenchError
from sigmabench.records.events import RunPaused
from sigmabench.records.state import SeasonRecord


class PausedRun(NamedTuple):
    run: str
    entrant: str
    by_platform: bool
    reason: str | None


@dataclass(frozen=True)
class SeasonOverview:
    name: str
    unreadable: bool = False
    state: str = "draft"
    data: str = ""
    entrants: int = 0
    runs: int = 0
    paused: list[PausedRun] = field(default_factory=list)


def season_overviews(viewer: Viewer) -> list[SeasonOverview]:
    """One that cannot be opened does not hide the others."""
    overviews = []
    for name in viewer.home.season_names():
        try:
            overviews.append(_overview(viewer, name))
        except SigmabenchError:
            overviews.append(SeasonOverview(name, unreadable=True))
    return overviews


def _overview(viewer: Viewer, name: str) -> SeasonOverview:
    data = viewer.season(name).season.label
    with viewer.home.ledger.reading(name) as chain:
        if chain is None:
            return SeasonOverview(name, data=data)
        ever_paused = {run for (run,) in chain.select("run", "events", "AND kind = ?", RunPaused.kind)}
        record = SeasonRecord(chain.of_runs(ever_paused))
        [(entrants, runs)] = chain.select("count(DISTINCT owner), count(*)", "run_index")
    disclosure = Disclosure(record, viewer.principal)
    paused = [
        PausedRun(run.id, run.entrant, disclosure.platform_at_fault(run), disclosure.reason(run))
        for run in record.runs.values()
        if disclosure.run(run) and disclosure.pause(run)
    ]
    return SeasonOverview(name, state=record.state, data=data, entrants=entrants, runs=runs, paused=paused)
