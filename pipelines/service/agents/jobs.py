"""Agent jobs: queueing one on a run, running it, and showing it. A run has at most one."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from pipelines.queue.waiting import wait_for, wait_until
from pipelines.queue.work import AGENTS, lease_of
from pipelines.service.agents.record import (
    ENDED,
    STARTED,
    AgentJob,
    job_needs_work,
    job_terms,
    outcome,
    stopped,
)
from sandbox.gateway.journal import Call
from sigmabench.errors import NotFound, Refused
from sigmabench.home import StoredSeason
from sigmabench.records.events import AgentJobQueued
from sigmabench.records.state import FINAL


def queue_job(
    stored_season: StoredSeason,
    run_id: str,
    bundle: str | None,
    model: str | None,
    *,
    harness: str | None = None,
    settings: Mapping[str, Any] | None = None,
    own_model: bool = False,
) -> dict[str, Any]:
    """Log a job for a stored bundle or, without one, for one of `HARNESSES`. Repeating it is harmless.

    `settings` are those of `ModelSettings`. With `own_model`, the endpoint must be the entrant's.
    """
    from pipelines.service.agents.terms import job_terms_for
    from pipelines.service.runs.trials import refuse_unless_open, refuse_until_ready

    run = stored_season.run(run_id)
    queued = job_terms_for(stored_season, run, bundle, model, harness, settings or {}, own_model=own_model)
    if run.budget and not job_terms(run):
        refuse_until_ready(stored_season, run)
    with stored_season.writing(run_id) as (chain, record):
        run = record.run(run_id)
        if (earlier := job_terms(run)) is None:
            refuse_unless_open(record, run)
            if run.trials:
                raise Refused(f"run {run_id} has had trials already; an agent needs a new run")
            chain.append(queued, run_id)
        elif not _is_same_job(earlier, queued, has_bundle=bundle is not None):
            raise Refused(f"run {run_id} has another agent job; continue it with `sigmabench run resume`")
    return show_job(stored_season, run_id)


def _is_same_job(earlier: dict[str, Any], queued: AgentJobQueued, *, has_bundle: bool) -> bool:
    """A harness's own bundle differs between releases, and the job keeps the one that it began with."""
    terms = queued.model_dump(exclude={"actor"} if has_bundle else {"actor", "bundle"})
    return all(earlier[name] == value for name, value in terms.items())


def working(stored_season: StoredSeason, run_id: str) -> bool:
    return stored_season.home.ledger.is_leased(lease_of(run_id, AGENTS))


def await_job(
    stored_season: StoredSeason, run_id: str, *, within_dagster: bool = False
) -> dict[str, Any] | None:
    """Wait until the run's job, if it has one, is over or paused."""
    wait_for(stored_season.home, [run_id], lambda work: work.name != FINAL, within_dagster=within_dagster)
    # A paused job still records the model call that is in flight.
    wait_until(lambda: not working(stored_season, run_id))
    return show_job(stored_season, run_id) if job_terms(stored_season.run(run_id)) else None


def run_job(stored_season: StoredSeason, run_id: str) -> dict[str, Any]:
    """One attempt. The caller holds the job's lease."""
    from pipelines.service.agents.attempt import attempt

    attempt(AgentJob(stored_season, run_id))
    return show_job(stored_season, run_id)


def record_ending(stored_season: StoredSeason, run_id: str) -> None:
    """For the job of a cancelled run, which should not wait for a place. One at work does this itself."""
    with stored_season.home.ledger.lease(lease_of(run_id, AGENTS), wait=False) as held:
        if held and outcome(run := stored_season.run(run_id)) and job_needs_work(run):
            run_job(stored_season, run_id)


def show_job(stored_season: StoredSeason, run_id: str) -> dict[str, Any]:
    job = AgentJob(stored_season, run_id)
    run = job.run
    if not (state := stopped(run)):
        begun = any(event.kind in (STARTED, ENDED) for event in run.events)
        state = "running" if working(stored_season, run_id) else "interrupted" if begun else "queued"
    disclosure = stored_season.home.disclosure(stored_season.name)
    at_fault = "platform" if disclosure.platform_at_fault(run) else None
    return {
        "run": run_id,
        "state": state,
        "cause": job.cause,
        "reason": disclosure.reason(run),
        "at_fault": "agent" if state == "failed" else at_fault,
        "bundle": job.terms["bundle"],
        "endpoint": job.terms["endpoint"],
        **job.figures(),
        "settings": job.terms["settings"],
        "attempts": job.attempts,
        "trials": run.charged,
        "claim": run.claim,
    }


def job_output(stored_season: StoredSeason, run_id: str) -> str:
    """What the agent printed, over all attempts. It has seen nothing that its entrant may not."""
    job = AgentJob(stored_season, run_id)
    files = map(job.output_file, range(1, job.attempts + 1))
    return "".join(file.read_text(encoding="utf-8") for file in files if file.exists())


def job_calls(stored_season: StoredSeason, run_id: str) -> list[dict[str, Any]]:
    return list(map(_call_view, AgentJob(stored_season, run_id).journal().calls))


def _call_view(call: Call) -> dict[str, Any]:
    """A reservation that stands is charged, and is not what the model used."""
    return asdict(call) | {"tokens": call.reported_tokens, "charged_tokens": call.tokens}


def job_call(stored_season: StoredSeason, run_id: str, number: int) -> dict[str, Any]:
    """One call, with the request as the provider got it and the reply as the agent did."""
    journal = AgentJob(stored_season, run_id).journal()
    if not 1 <= number <= len(journal.calls):
        raise NotFound(f"run {run_id} has no model call {number}")
    call = journal.calls[number - 1]
    bodies = {f"{part}_body": journal.read(call, part) for part in ("request", "reply")}
    texts = {name: None if body is None else body.decode(errors="replace") for name, body in bodies.items()}
    return _call_view(call) | texts
