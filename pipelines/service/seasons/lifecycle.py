"""A season's life: build, freeze, close, score and release."""

from typing import Any

from assets.engine.context import Context
from assets.engine.graph import Graph
from pipelines.progress import SILENT, Progress
from pipelines.service.agents.record import job_needs_work
from pipelines.service.amendments.entering import finish_amendment
from pipelines.service.amendments.terms import built_terms, listed_files
from pipelines.service.seasons.building import build, evaluate_due
from pipelines.service.seasons.readiness import readiness
from pipelines.service.seasons.registry import settings_lease, with_all_defaults
from pipelines.service.seasons.status import season_status
from sigmabench.errors import BadInput, Refused
from sigmabench.home import COMMITMENT, StoredSeason
from sigmabench.markets.findings import CHECKS_VERSION
from sigmabench.records.events import RunEnded, SeasonFrozen, WindowClosed, WindowReleased
from sigmabench.records.hashing import hash_value
from sigmabench.records.ids import EvaluationId
from sigmabench.records.ledger import NO_RUNS
from sigmabench.records.state import HIDDEN_WINDOWS, Run, SeasonRecord
from sigmabench.registry import get_task
from sigmabench.transcripts import StopCause


def build_season(stored_season: StoredSeason, progress: Progress = SILENT) -> dict[str, Any]:
    """Build all that the seal allows, and replay the evaluations that a correction has touched."""
    finish_amendment(stored_season)
    graph = Graph(stored_season)
    made = build(graph, lambda step: step.stage != "runs", progress)
    evaluated = evaluate_due(graph, progress)
    made += build(graph, lambda step: step.stage == "runs", progress)
    return {"built": made, "evaluated": evaluated} | season_status(graph)


def freeze(stored_season: StoredSeason, progress: Progress = SILENT) -> dict[str, Any]:
    graph = Graph(stored_season := with_all_defaults(stored_season))
    build(graph, lambda step: step.stage != "runs", progress)
    with stored_season.home.ledger.lease(settings_lease(stored_season.name)):
        if not stored_season.record(NO_RUNS).frozen:
            _enter_freeze(graph)
    record = stored_season.record(NO_RUNS)
    return {"season": stored_season.name, "state": record.state, "digest": record.digest}


def _enter_freeze(graph: Graph) -> None:
    stored_season, name = graph.stored_season, graph.stored_season.name
    if stored_season.home.season(name).settings != stored_season.settings:
        raise Refused(f"the settings of season {name} changed while it was built; freeze it again")
    graph.forget()
    if causes := readiness(graph).messages("blocks"):
        raise Refused(f"season {name} cannot be frozen: " + "\n".join(causes))
    terms = built_terms(graph) | {
        "settings": stored_season.settings,
        "secret": stored_season.blind(COMMITMENT),
        "checks": CHECKS_VERSION,
    }
    graph.stored_season.append(SeasonFrozen(digest=hash_value(terms), terms=terms, **listed_files(graph)))


def hidden_windows(stored_season: StoredSeason) -> list[str]:
    used = {get_task(name).final_window for name in stored_season.season.tasks}
    return [window for window in HIDDEN_WINDOWS if window == "test" or window in used]


def close(
    stored_season: StoredSeason, window: str | None = None, *, force: bool = False, dry_run: bool = False
) -> dict[str, Any]:
    """Take no more entries. By default the test closes, and the forward window once its data is in."""
    known = hidden_windows(stored_season)
    context = Context(stored_season)
    over = [w for w in known if w == "test" or context.market.forward_is_over(context.variants[0])]
    windows = [window] if window else over
    with stored_season.writing() as (chain, record):
        if not record.frozen:
            raise Refused(f"season {stored_season.name} is a draft; freeze it first")
        _check_order(windows, known, record.closed, "closed")
        closing = [w for w in windows if w not in record.closed]
        ending = [
            run for run in record.runs.values() if run.window in closing and not run.final and not run.ended
        ]
        ended = [{"run": run.id, "entrant": run.entrant, "under_way": _under_way(run)} for run in ending]
        if not (force or dry_run):
            _refuse_while_busy(ended)
        for closed in [] if dry_run else closing:
            for run in (run for run in ending if run.window == closed):
                reason = "no final was declared before the close"
                cause = StopCause.SEASON_CLOSED
                chain.append(RunEnded(state="failed", reason=reason, cause=cause, refund=True), run.id)
            chain.append(WindowClosed(window=closed))
    record = stored_season.record()
    return {
        "season": stored_season.name,
        "state": record.state,
        "closed": sorted(record.closed),
        "would_end" if dry_run else "ended": ended,
        "head": record.head,
    }


def _under_way(run: Run) -> str | None:
    work = [f"trial {trial.name}" for trial in run.waiting_trials()]
    if job_needs_work(run):
        work.append("its agent job")
    if run.faulted:
        work.append("paused by a fault of the platform")
    return ", ".join(work) or None


def _refuse_while_busy(ended: list[dict[str, Any]]) -> None:
    if busy := [f"{run['run']} ({run['under_way']})" for run in ended if run["under_way"]]:
        raise Refused(
            f"work is under way: {'; '.join(busy)}. The close would end every run without a final: "
            f"{', '.join(run['run'] for run in ended)}. Wait, or close with --force, which cancels "
            "that work and takes back its charges."
        )


def _check_order(windows: list[str], known: list[str], done: set[str], verb: str) -> None:
    if unknown := set(windows) - set(known):
        raise BadInput(f"no task of this season is scored in the {min(unknown)} window")
    if "test" not in {*windows, *done}:
        raise Refused(f"the forward window is warmed up on the test's days, so the test must be {verb} first")


def score(stored_season: StoredSeason, progress: Progress = SILENT) -> dict[str, Any]:
    """Replay each final once in its hidden window. Nothing of the outcome is told."""
    name = stored_season.name
    if not stored_season.record(NO_RUNS).closed:
        raise Refused(f"season {name} is not closed; run `sigmabench season close {name}` first")
    build_season(stored_season, progress)
    graph = Graph(stored_season)
    runs, closed = graph.record.runs.values(), graph.record.closed
    waiting = _unscored(graph, closed)
    finals = sum(bool(run.final) and not run.over and run.window in closed for run in runs)
    return {"season": name, "finals": finals, "scored": finals - len(waiting), "waiting": waiting}


def _unscored(graph: Graph, windows: set[str]) -> list[dict[str, str]]:
    """A result that is held only because this release differs is as good as a fresh one."""
    whys: dict[str, str] = {}
    for step, unit, state in graph.unit_states():
        if step.partitioned_by == "run" and step.window in windows and state.kind != "fresh":
            changed = state.damaged or state.inputs_changed
            if changed or state.kind != "held" or not step.vouched(unit):
                whys.setdefault(EvaluationId(unit).run, state.why)
    return [{"run": run, "why": why} for run, why in whys.items()]


def release(
    stored_season: StoredSeason, window: str | None = None, progress: Progress = SILENT
) -> dict[str, Any]:
    """Lift the seal of one closed window, or by default of all that are closed."""
    name, graph, known = stored_season.name, Graph(stored_season), hidden_windows(stored_season)
    windows = [window] if window else [w for w in known if w in graph.record.closed]
    if not windows or not set(windows) <= graph.record.closed:
        raise Refused(f"season {stored_season.name} is not closed; close and score it first")
    _check_order(windows, known, graph.record.released, "released")
    if stored_season.season.twin and not graph.record.closed >= set(known):
        raise Refused(
            "a release tells which pack is the null twin's, so every hidden window must close first"
        )
    if (source := placebo_source(stored_season)) and not set(windows) <= source.released:
        raise Refused(f"season {name} is a placebo of a season that is still sealed; release that first")
    if (original := original_record(stored_season)) and not set(windows) <= original.released:
        raise Refused(f"season {name} is derived from one that is still sealed; release that first")
    if waiting := _unscored(graph, set(windows) - graph.record.released):
        runs = "; ".join(f"{entry['run']}: {entry['why']}" for entry in waiting[:5])
        raise Refused(
            f"{len(waiting)} finals have no scorecard ({runs}); run `sigmabench season score` first"
        )
    with stored_season.writing(NO_RUNS) as (chain, record):
        for releasing in (w for w in windows if w not in record.released):
            chain.append(WindowReleased(window=releasing))
    graph.forget()
    build(graph, lambda step: step.stage == "runs", progress)
    from pipelines.orchestration.launch import show_again

    show_again(graph, [step for step in graph.steps.values() if step.window in windows])
    record = graph.record
    # Every window's key comes from the secret, so it is told only when nothing is sealed any more.
    secret = stored_season.secret.hex() if record.released >= set(known) else None
    return {
        "season": stored_season.name,
        "state": record.state,
        "released": sorted(record.released),
        "head": record.head,
        "secret": secret,
    }


def placebo_source(stored_season: StoredSeason) -> SeasonRecord | None:
    """The record of the season whose hidden ticks a placebo shares."""
    name = stored_season.season.simulation and stored_season.season.simulation.placebo_of
    return SeasonRecord(stored_season.home.ledger.events(name, NO_RUNS)) if name else None


def original_record(stored_season: StoredSeason) -> SeasonRecord | None:
    """The record of the organizer's season from which this one is derived, and whose seals it keeps."""
    if not (derived := stored_season.season.derived):
        return None
    original = stored_season.home.season(derived.of)
    return None if original.season.campaign else original.record(NO_RUNS)


def secret_is_public(stored_season: StoredSeason) -> bool:
    """The last release of a season prints its secret. A campaign releases its own without telling it."""
    released = stored_season.record(NO_RUNS).released
    return not stored_season.season.campaign and released >= set(hidden_windows(stored_season))


def lacks_rehearsal_mark(stored_season: StoredSeason) -> bool:
    """Whether its secret was printed after it was derived. Its settings are frozen, and cannot say so."""
    season = stored_season.season
    if not season.derived or season.is_rehearsal:
        return False
    return secret_is_public(stored_season.home.season(season.derived.of))
