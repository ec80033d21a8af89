"""Why an attempt stops, and what that does to the run: a pause, a failure, or a final without a claim."""

from typing import NamedTuple

from assets.markets.listing import timing
from pipelines.service.agents.harnesses import BUILT_IN, OWN
from pipelines.service.agents.record import AgentJob, stopped
from sandbox.gateway.gateway import CallError
from sigmabench.records.events import PLATFORM, FinalDeclared, RunEnded, RunPaused
from sigmabench.transcripts import StopCause
from sigmabench.views.runs import Claim


class Stop(NamedTuple):
    cause: StopCause
    reason: str
    """Written for the entrant."""


def after_exit(job: AgentJob, exit_code: int | None, last_error: CallError | None) -> Stop:
    """For an agent that has exited without a final."""
    exited = f"the agent exited with code {exit_code} and handed in nothing"
    if last_error and last_error.cause.pauses_run:
        return Stop(*last_error)
    if job.terms["harness"] != OWN:
        # A harness writes the requests, so the model is not to blame for one that cannot be served.
        is_built_in = job.terms["harness"] == BUILT_IN.recorded_as
        if last_error and last_error.cause is StopCause.CONTEXT_FULL and is_built_in:
            return Stop(StopCause.HARNESS_UNUSABLE, "the model's context does not hold the task")
        if last_error and last_error.cause is StopCause.REQUEST_REFUSED:
            return Stop(StopCause.HARNESS_UNUSABLE, f"the harness stopped, as {last_error.reason}")
        if not last_error and not job.journal().calls:
            return Stop(
                StopCause.HARNESS_UNUSABLE, "the harness stopped before its first call; see its output"
            )
    if last_error:
        return Stop(last_error.cause, f"{exited}; {last_error.reason}")
    return Stop(StopCause.NO_FINAL, exited)


def act_on(job: AgentJob, stop: Stop) -> bool:
    """False if the run had been stopped already."""
    with job.stored_season.writing(job.run.id) as (chain, record):
        if stopped(run := record.run(job.run.id)):
            return False
        completed = [trial for trial in run.trials if trial.status == "completed"]
        if stop.cause.pauses_run:
            chain.append(RunPaused.after_fault(reason=stop.reason, cause=stop.cause), run.id)
        elif completed and job.terms["harness"] != OWN and run.window not in record.closed:
            when = timing(job.stored_season.season, record, run.window, chain.now())
            claim = Claim(trial=completed[-1].name, edge=None, effect=None, interval=None, timing=when)
            declared = {} if run.declaration is None else {"declaration": run.declaration}
            final = FinalDeclared(bundle=completed[-1].bundle, claim=claim, actor=PLATFORM, **declared)
            chain.append(final, run.id)
        else:
            ending = RunEnded(state="failed", reason=stop.reason, cause=stop.cause, actor=PLATFORM)
            chain.append(ending, run.id)
    return True
