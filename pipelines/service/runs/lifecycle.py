"""Starting, pausing, resuming and cancelling runs."""

from pathlib import Path

from assets.engine.context import Context
from assets.evaluation.pack import intact_pack
from assets.markets.variant import Variant
from pipelines.service.seasons.lifecycle import lacks_rehearsal_mark, original_record, placebo_source
from pipelines.service.texts import entrant_name
from sigmabench.disclosure import Disclosure
from sigmabench.errors import BadInput, NotFound, Refused
from sigmabench.home import StoredSeason
from sigmabench.records.events import RunEnded, RunPaused, RunResumed, RunStarted
from sigmabench.records.ledger import NO_RUNS
from sigmabench.records.state import Run, SeasonRecord
from sigmabench.records.store import Artifact
from sigmabench.registry import task_of


def start_run(stored_season: StoredSeason, task_name: str, entrant: str, track: str | None = None) -> str:
    """Returns the new run's id."""
    season, entrant = stored_season.season, entrant_name(entrant)
    task, track = task_of(season, task_name), track or next(iter(season.tracks))
    if track not in season.tracks:
        raise BadInput(f"season {season.name} has no track {track!r}; it has {', '.join(season.tracks)}")
    if (source := placebo_source(stored_season)) and task.final_window not in source.closed:
        raise Refused(
            f"season {season.name} is a placebo, and its trials would be extra queries of an open season"
        )
    if (original := original_record(stored_season)) and task.final_window not in original.released:
        raise Refused(f"season {season.name} is derived from one in which {task.name} is still sealed")
    if lacks_rehearsal_mark(stored_season):
        raise Refused(
            f"season {season.name} was derived before its secret was printed, and takes no more runs; "
            "`sigmabench campaign run` derives another"
        )
    terms = season.tracks[track]
    with stored_season.home.ledger.writing(stored_season.name) as chain:
        record = SeasonRecord(chain.of_runs(chain.runs_of([entrant])))
        if not record.frozen:
            raise Refused(f"season {season.name} is a draft; no run starts before `sigmabench season freeze`")
        if task.final_window in record.closed:
            raise Refused(f"season {season.name} is closed")
        # The limit keeps an entrant from picking the luckiest of many runs. A campaign counts them all.
        if len(record.attempts(entrant, task.name)) >= terms.runs and not season.campaign:
            raise Refused(f"{entrant} has used all {terms.runs} runs on {task.name}")
        # An id is parted at hyphens.
        run = f"{season.name}-{task.name.replace('-', '_')}-{chain.count_runs(task.name) + 1}"
        window = task.final_window
        chain.append(
            RunStarted(task=task.name, entrant=entrant, track=track, budget=terms.trials, window=window), run
        )
    return run


def run_pack(stored_season: StoredSeason, run_id: str | None = None, *, by_hash: bool = False) -> Path:
    """The folder of the pack that belongs to a run's world, with its files checked by size or `by_hash`."""
    return intact_pack(*stored_pack(stored_season, run_id), by_hash=by_hash)


def stored_pack(stored_season: StoredSeason, run_id: str | None) -> tuple[Context, Variant, Artifact]:
    context = Context(stored_season, run_id or NO_RUNS)
    if run_id is None and stored_season.season.twin:
        raise Refused(f"in season {stored_season.name} each run has its own pack; name the run")
    variant = context.variant_of(context.record.run(run_id).id) if run_id else context.variants[0]
    try:
        pack = stored_season.store.get(variant.name("public_pack"))
    except NotFound:
        name = stored_season.name
        raise Refused(f"season {name} has no pack yet; run `sigmabench season build {name}`") from None
    return context, variant, pack


def pause_run(stored_season: StoredSeason, run_id: str) -> None:
    """Start no further evaluation. A replay under way ends, and is scored once the run is resumed."""
    with stored_season.writing(run_id) as (chain, record):
        if not _unfinished(record, run_id).paused:
            chain.append(RunPaused(by="user"), run_id)


def resume_run(stored_season: StoredSeason, run_id: str) -> None:
    with stored_season.writing(run_id) as (chain, record):
        run = record.run(run_id)
        # Lifting a pause would tell that there was one.
        if Disclosure(record, stored_season.home.principal).pause(run):
            chain.append(RunResumed(), run_id)
        elif run.ended:
            raise Refused(f"run {run_id} is {run.ended.state}")


def cancel_run(stored_season: StoredSeason, run_id: str) -> None:
    with stored_season.writing(run_id) as (chain, record):
        earlier = record.run(run_id).ended
        if not earlier or earlier.state != "cancelled":
            _unfinished(record, run_id)
            chain.append(RunEnded(state="cancelled", reason="cancelled by request"), run_id)


def _unfinished(record: SeasonRecord, run_id: str) -> Run:
    run = record.run(run_id)
    if run.ended:
        raise Refused(f"run {run_id} is {run.ended.state}")
    # An entrant can watch the market as the test unfolds, and must not withdraw a claim that is going wrong.
    if run.final:
        raise Refused(f"run {run_id} has declared its final, which cannot be held back or withdrawn")
    return run
