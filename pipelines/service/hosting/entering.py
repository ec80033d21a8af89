"""What a remote entrant does to a run. They reach only their own runs, bundles and models."""

from typing import Any

import sqlalchemy as sa

from assets.engine.context import Context
from pipelines.service.accounts.seasons import SeasonLimit
from pipelines.service.accounts.tables import STARTS
from pipelines.service.agents import jobs
from pipelines.service.hosting.uploads import Uploads
from pipelines.service.runs import lifecycle, trials
from pipelines.service.views.viewer import Viewer
from sigmabench.disclosure import Principal
from sigmabench.errors import BadInput, Refused
from sigmabench.home import Home, StoredSeason
from sigmabench.records.hashing import hash_value
from sigmabench.records.state import Run
from sigmabench.registry import task_of
from sigmabench.views.runs import Trial


def entrant_viewer(home: Home, name: str, seasons: SeasonLimit) -> Viewer:
    return Viewer(home, Principal("entrant", name, None if seasons is None else frozenset(seasons)))


def start_once(viewer: Viewer, stored_season: StoredSeason, task: str, track: str | None, key: str) -> str:
    """Start one run, however often the request is repeated. An entrant has few, and cannot get one back.

    The key is tied to the number of the attempt before the run exists, so a crash in between is safe.
    """
    task, track = task_of(stored_season.season, task).name, track or next(iter(stored_season.season.tracks))
    ledger, owner, hashed = viewer.home.ledger, viewer.principal.owner, hash_value(key)
    same_key = sa.and_(STARTS.c.owner == owner, STARTS.c.key == hashed)
    with ledger.lease(f"starts of {owner}"):
        if earlier := _started(viewer, same_key):
            season, run = earlier
            if (season, run.task, run.track) != (stored_season.name, task, track):
                raise Refused(f"the key {key!r} stands for run {run.id}, which was asked for differently")
            return run.id
        attempt = len(Context.of_entrants(stored_season, [owner]).record.attempts(owner, task))
        place = {"owner": owner, "season": stored_season.name, "task": task, "attempt": attempt}
        with ledger.engine.begin() as connection:
            # Whatever key still points at this attempt was cut short before its run began.
            connection.execute(STARTS.delete().filter_by(**place))
            connection.execute(STARTS.delete().where(same_key))
            connection.execute(STARTS.insert().values(key=hashed, **place))
        try:
            return lifecycle.start_run(stored_season, task, viewer.principal.name, track)
        except BadInput:
            with ledger.engine.begin() as connection:
                connection.execute(STARTS.delete().where(same_key))
            raise


def _started(viewer: Viewer, same_key: sa.ColumnElement[bool]) -> tuple[str, Run] | None:
    with viewer.home.ledger.engine.connect() as connection:
        row = connection.execute(STARTS.select().where(same_key)).first()
    if row is None:
        return None
    record = Context.of_entrants(viewer.season(row.season), [row.owner]).record
    attempts = record.attempts(row.owner, row.task)
    return (row.season, attempts[row.attempt]) if row.attempt < len(attempts) else None


def submit_trial(viewer: Viewer, run: str, bundle: str, key: str) -> Trial:
    stored_season = viewer.season_of(run)
    with Uploads.of(stored_season).holding(bundle):
        return trials.charge(stored_season, run, bundle, key)


def declare_final(viewer: Viewer, run: str, *, bundle: str | None, **claim: Any) -> Trial | None:
    """Returns the rejection of a bundle that fails the free check."""
    stored_season = viewer.season_of(run)
    with Uploads.of(stored_season).holding(bundle):
        return trials.declare_final(stored_season, run, bundle=bundle, **claim)


def start_agent(
    viewer: Viewer, run: str, *, bundle: str | None, model: str | None, **terms: Any
) -> dict[str, Any]:
    stored_season = viewer.season_of(run)
    with Uploads.of(stored_season).holding(bundle):
        return jobs.queue_job(stored_season, run, bundle, model, own_model=True, **terms)


def cancel_run(viewer: Viewer, run: str) -> None:
    stored_season = viewer.season_of(run)
    lifecycle.cancel_run(stored_season, run)
    jobs.record_ending(stored_season, run)
