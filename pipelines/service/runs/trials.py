"""Trials and finals. Every way in goes through here, so the budget is kept in one place."""

import math
from pathlib import Path
from typing import Any

from assets.engine.graph import Graph
from assets.engine.versions import advice, changed_terms
from assets.evaluation.baselines import case_steps
from assets.markets.listing import timing
from pipelines.queue.waiting import wait_for
from pipelines.service.agents.record import job_terms
from pipelines.service.runs.dry_run import check_bundle, kept_pack
from pipelines.service.runs.lifecycle import run_pack
from pipelines.service.texts import check_idempotency_key
from pipelines.service.views.runs import feedback, show_trial
from sandbox.bundles import store_bundle
from sigmabench.errors import BadInput, Refused
from sigmabench.home import StoredSeason
from sigmabench.records.events import AGENT, BundleRejected, FinalDeclared, TrialCharged
from sigmabench.records.hashing import canonical
from sigmabench.records.state import Evaluation, Run, SeasonRecord
from sigmabench.registry import get_task
from sigmabench.views.runs import Claim, Trial


def take_bundle(stored_season: StoredSeason, path: Path) -> str:
    return store_bundle(path, stored_season.home.bundles, stored_season.season.limits)


def submit(stored_season: StoredSeason, run_id: str, bundle: str, key: str) -> Trial:
    """Charge a trial of a stored bundle, and wait for its feedback."""
    return await_feedback(stored_season, charge(stored_season, run_id, bundle, key))


def await_feedback(stored_season: StoredSeason, trial: Trial, seconds: float = math.inf) -> Trial:
    """A rejection comes back as it is."""
    if trial["trial"] is None:
        return trial
    await_trials(stored_season, trial["run"], up_to=trial["trial"], seconds=seconds)
    return show_trial(stored_season, trial["run"], trial["trial"])


def charge(
    stored_season: StoredSeason, run_id: str, bundle: str, key: str, *, by_agent: bool = False
) -> Trial:
    """Check a bundle for free, then log and queue its trial. A failed check gives `rejected`."""
    check_idempotency_key(key)
    record = stored_season.record(run_id)
    if trial := _admit(record, run_id, bundle, key, by_agent):
        return feedback(record.run(run_id), trial)
    run = record.run(run_id)
    refuse_until_ready(stored_season, run)
    declared = _declaration(stored_season, run, bundle)
    if rejection := _check(stored_season, run, bundle, by_agent):
        return rejection
    with stored_season.writing(run_id) as (chain, record):
        run = record.run(run_id)
        if not (trial := _admit(record, run_id, bundle, key, by_agent)):
            _refuse_other_declaration(run, declared)
            number, actor = len(run.trials) + 1, AGENT if by_agent else None
            charged = TrialCharged(trial=number, key=key, bundle=bundle, actor=actor, **declared)
            run.apply(chain.append(charged, run_id))
    return feedback(run, trial or run.trials[-1])


def _admit(record: SeasonRecord, run_id: str, bundle: str, key: str, by_agent: bool) -> Evaluation | None:
    """The trial that the key already stands for, or None if a new one may be charged."""
    run = record.run(run_id)
    _refuse_if_agents(run, by_agent)
    for trial in run.trials:
        if trial.key == key:
            if trial.bundle != bundle:
                raise Refused(f"the key {key!r} stands for trial {trial.name}, which had another bundle")
            return trial
    refuse_unless_open(record, run)
    if run.queries_left <= 0:
        raise Refused(f"run {run_id} has no trials left; it had {run.budget}")
    return None


def _refuse_if_agents(run: Run, by_agent: bool) -> None:
    """The leaderboard credits such a run to its model, so no person may submit to it."""
    if job_terms(run) and not by_agent:
        raise Refused(f"run {run.id} belongs to an agent job, which makes its trials and its final")


def refuse_unless_open(record: SeasonRecord, run: Run) -> None:
    if run.window in record.closed:
        raise Refused("the season is closed")
    if run.over:
        raise Refused(f"run {run.id} is {run.ended.state if run.ended else 'disqualified'}")
    if run.final:
        raise Refused(f"run {run.id} has declared its final")
    if run.paused:
        raise Refused(f"run {run.id} is paused; continue it with `sigmabench run resume {run.id}`")


def _refuse_if_held(stored_season: StoredSeason, run: Run) -> Graph:
    if why := changed_terms(graph := Graph(stored_season, run.id), get_task(run.task)):
        raise Refused(advice(graph, why))
    return graph


def refuse_until_ready(stored_season: StoredSeason, run: Run) -> None:
    graph = _refuse_if_held(stored_season, run)
    _, baselines = case_steps(graph.variant_of(run.id), get_task(run.task), "validation")
    if graph.find(baselines) is None or graph.changed_input(baselines):
        raise Refused(
            f"validation is not ready for {run.task}; the organizer must run `sigmabench season build`"
        )


def _declaration(stored_season: StoredSeason, run: Run, bundle: str) -> dict[str, Any]:
    read = get_task(run.task).declaration
    declared = {"declaration": read(stored_season.home.bundles / bundle)} if read else {}
    _refuse_other_declaration(run, declared)
    return declared


def _refuse_other_declaration(run: Run, declared: dict[str, Any]) -> None:
    if run.declaration is not None and canonical(run.declaration) != canonical(declared["declaration"]):
        raise Refused(f"this bundle declares something else than the first of run {run.id}, which fixed it")


def _check(stored_season: StoredSeason, run: Run, bundle: str, by_agent: bool) -> Trial | None:
    pack, home = kept_pack(run_pack(stored_season, run.id)), stored_season.home
    if not (found := check_bundle(pack, get_task(run.task), home.bundles / bundle, hidden=[home.root])):
        return None
    rejected = BundleRejected(bundle=bundle, failure=found["failure"], actor=AGENT if by_agent else None)
    stored_season.append(rejected, run.id)
    return {
        "run": run.id,
        "trial": None,
        "status": "rejected",
        "metric": None,
        "score": None,
        "failure": found["failure"],
        "diagnostics": found["diagnostics"],
        "queries_left": run.queries_left,
        "bundle": bundle,
    }


def await_trials(
    stored_season: StoredSeason, run_id: str, up_to: float = math.inf, seconds: float = math.inf
) -> None:
    waiting = wait_for(
        stored_season.home,
        [run_id],
        lambda work: work.name.isdecimal() and int(work.name) <= up_to,
        seconds=seconds,
    )
    for trial, why in waiting.items():
        raise Refused(
            f"trial {trial} stays queued, because {why}. Then run `sigmabench run resume {run_id}`."
        )


def check_claim(effect: float, low: float, high: float) -> None:
    if not all(math.isfinite(x) and abs(x) < 1e100 for x in (effect, low, high)) or not low <= effect <= high:
        raise BadInput(
            f"a claim needs finite numbers with LOW ≤ effect ≤ HIGH, not {low} ≤ {effect} ≤ {high}"
        )


def declare_final(
    stored_season: StoredSeason,
    run_id: str,
    *,
    trial: int | None = None,
    bundle: str | None = None,
    edge: bool,
    effect: float,
    interval: tuple[float, float],
    by_agent: bool = False,
) -> Trial | None:
    """Freeze a run's final with its claim, or return its bundle's rejection. A repeat changes nothing."""
    low, high = interval
    check_claim(effect, low, high)
    claim: Claim = {
        "trial": None if trial is None else str(trial),
        "edge": edge,
        "effect": effect,
        "interval": [low, high],
        "timing": "",
    }
    record = stored_season.record(run_id)
    _refuse_if_agents(run := record.run(run_id), by_agent)
    digest = _final_bundle(run, trial, bundle)
    declared = _declaration(stored_season, run, digest)
    if not _repeats_final(record, run, digest, claim) and bundle:
        _refuse_if_held(stored_season, run)
        if rejection := _check(stored_season, run, bundle, by_agent):
            return rejection
    with stored_season.writing(run_id) as (chain, record):
        _refuse_if_agents(run := record.run(run_id), by_agent)
        if not _repeats_final(record, run, digest, claim):
            claim["timing"] = timing(stored_season.season, record, run.window, chain.now())
            actor = AGENT if by_agent else None
            chain.append(FinalDeclared(bundle=digest, claim=claim, actor=actor, **declared), run_id)
    return None


def _final_bundle(run: Run, trial: int | None, bundle: str | None) -> str:
    if bundle and trial is None:
        if run.budget:
            raise Refused(
                f"on the track {run.track} a final is one of the run's completed trials, not a new bundle"
            )
        return bundle
    if trial is None or bundle:
        raise BadInput("a final is either a trial or, on a track without trials, a bundle")
    if (chosen := run.evaluation(trial)).status != "completed":
        raise Refused(f"trial {trial} is {chosen.status}; only a completed trial can be the final")
    return chosen.bundle


def _repeats_final(record: SeasonRecord, run: Run, bundle: str, claim: Claim) -> bool:
    if run.final and run.final.bundle == bundle and run.claim and run.claim | {"timing": ""} == claim:
        return True
    refuse_unless_open(record, run)
    return False
