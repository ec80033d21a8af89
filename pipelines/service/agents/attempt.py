"""One attempt at an agent job: from starting its sandbox to entering why it stopped."""

import time
from contextlib import ExitStack

from assets.evaluation.answers import has_bundle
from pipelines.service.agents import endpoints
from pipelines.service.agents.actions import Actions
from pipelines.service.agents.record import AgentJob, outcome, stopped
from pipelines.service.agents.recorder import Recorder
from pipelines.service.agents.stopping import Stop, act_on, after_exit
from pipelines.service.runs.lifecycle import run_pack
from pipelines.service.tasks.for_agents import task_mounts
from sandbox.agent.job import agent_running
from sandbox.agent.programs import PROGRAMS, Installed, ProgramUnusable
from sandbox.agent.server import Platform
from sandbox.gateway.gateway import Gateway
from sandbox.isolation import Running, choose_backend
from sigmabench.errors import PlatformFault, SigmabenchError
from sigmabench.records.events import AgentJobEnded, AgentJobStarted, RunPaused
from sigmabench.records.files import write_text
from sigmabench.registry import task_packages
from sigmabench.transcripts import StopCause

_LOOK_SECONDS = 0.5
_KEEP_SECONDS = 5
# How long an agent may tidy up after its final, and a call in flight may take to be recorded.
_GRACE_SECONDS = 10
_DRAIN_SECONDS = 600


class _CannotStart(PlatformFault):
    """No further attempt would mend it. The message may say more than the entrant is told in `stop`."""

    def __init__(self, stop: Stop, for_operator: str) -> None:
        super().__init__(for_operator)
        self.stop = stop


def attempt(job: AgentJob) -> None:
    """The caller holds the job's lease."""
    recorder, cause = Recorder(job), None
    try:
        if not outcome(job.run) and (stop := _run(job, recorder)) and act_on(job, stop):
            cause = stop.cause
    except _CannotStart as error:
        act_on(job, error.stop)
        raise PlatformFault(str(error)) from None
    finally:
        transcript, job = recorder.close(), AgentJob(job.stored_season, job.run.id)
        state = stopped(job.run) or "interrupted"
        ending = AgentJobEnded(
            state=state, cause=cause, transcript=transcript, **job.figures(), **job.hashes()
        )
        job.stored_season.append(ending, job.run.id)


def _gateway(job: AgentJob, recorder: Recorder) -> Gateway | None:
    if not (name := job.terms["endpoint"]):
        return None
    home = job.stored_season.home
    if stop := _endpoint_changed(job):
        raise _CannotStart(stop, stop.reason)
    try:
        endpoint = endpoints.open_endpoint(home, name)
    except SigmabenchError as error:
        stop = Stop(StopCause.ENDPOINT_UNUSABLE, f"the model endpoint {name!r} cannot be used")
        raise _CannotStart(stop, f"{stop.reason}: {error}") from None
    return Gateway(
        endpoint,
        job.journal(),
        calls=job.track.model_calls,
        tokens=job.track.model_tokens,
        local=endpoints.list_local(home),
        on_call=recorder.model_call,
    )


def _endpoint_changed(job: AgentJob) -> Stop | None:
    """A name can be removed and used again, by someone else or for another model."""
    terms, same = job.terms, ("model", "protocol", "entrant")
    if not terms["endpoint"] or any(
        entry["name"] == terms["endpoint"] and all(entry[field] == terms[field] for field in same)
        for entry in endpoints.list_models(job.stored_season.home)
    ):
        return None
    reason = f"the model endpoint {terms['endpoint']!r} is gone or changed; add it again as it was"
    return Stop(StopCause.ENDPOINT_UNUSABLE, reason)


def _program(job: AgentJob, backend: str) -> Installed | None:
    try:
        return PROGRAMS[job.terms["program"]].installed(backend) if job.terms["program"] else None
    except ProgramUnusable as error:
        stop = Stop(
            StopCause.HARNESS_UNUSABLE, f"{error.args[0]}; `sigmabench doctor` tells the operator more"
        )
        raise _CannotStart(stop, str(error)) from None


def _run(job: AgentJob, recorder: Recorder) -> Stop | None:
    """None where the run was ended or paused by other means."""
    stored_season, bundle = job.stored_season, job.stored_season.home.bundles / job.terms["bundle"]
    if not has_bundle(stored_season.home, bundle.name):
        raise PlatformFault(f"the stored bundle {bundle.name} has been altered")
    limits, backend = stored_season.season.limits, choose_backend()
    program, gateway = _program(job, backend), _gateway(job, recorder)
    with ExitStack() as stack:
        if gateway:
            stack.callback(gateway.close, 0)
        stored_season.append(
            AgentJobStarted(backend=backend, version=program.version if program else None), job.run.id
        )
        platform = Platform(gateway, limits.bundle_mb)
        actions = Actions(job, platform, recorder, program)
        platform.actions = actions.table
        actions.await_trials()
        recorder.open()
        with agent_running(
            bundle,
            platform,
            pack=run_pack(stored_season, job.run.id),
            work=job.folder / "work",
            limits=limits,
            mounts=stack.enter_context(task_mounts(job.run.task)) | (program.mounts if program else {}),
            hidden=[stored_season.home.root, endpoints.master_key_file().parent, *task_packages()],
            backend=backend,
        ) as running:
            recorder.printed = lambda: running.output
            try:
                stop = _supervise(job, running, platform, actions, recorder)
            finally:
                actions.closed = True
                running.stop()
                _keep(job, running, actions)
        if gateway:
            will_go_on = stored_season.run(job.run.id).paused or (stop and stop.cause.pauses_run)
            gateway.close(_DRAIN_SECONDS if will_go_on else _GRACE_SECONDS)
    if platform.crash:
        raise platform.crash
    return stop


def _keep(job: AgentJob, running: Running, actions: Actions) -> None:
    job.keep_seconds(actions.seconds_used())
    write_text(job.output_file(job.attempts + 1), running.output)


def _supervise(
    job: AgentJob, running: Running, platform: Platform, actions: Actions, recorder: Recorder
) -> Stop | None:
    gateway, kept = platform.gateway, time.monotonic()
    while True:
        ended, run = running.wait(_LOOK_SECONDS), job.stored_season.run(job.run.id)
        if run.final:
            running.wait(_GRACE_SECONDS)
            platform.crash = None
        # A pause that was lifted between two looks has still refused the agent's requests.
        paused = any(event.kind == RunPaused.kind for event in run.events[len(job.run.events) :])
        if outcome(run) or paused or run.disqualified:
            return None
        if crash := platform.crash or (gateway and gateway.crash):
            raise crash
        if stop := _endpoint_changed(job):
            return stop
        if actions.seconds_used() > (hours := job.track.agent_hours) * 3600:
            return Stop(StopCause.OUT_OF_TIME, f"the agent handed in nothing within its {hours:g} hours")
        if running.breach:
            return Stop(
                StopCause.SANDBOX_LIMIT, f"the agent went past a limit of its sandbox: {running.breach}"
            )
        if running.killed:
            raise PlatformFault("the agent's sandbox was killed, within its memory limit")
        last_error = gateway.last_error if gateway else None
        if gateway and last_error and gateway.given_up:
            return Stop(*last_error)
        if ended:
            return after_exit(job, running.exit_code, last_error)
        if time.monotonic() - kept > _KEEP_SECONDS:
            _keep(job, running, actions)
            recorder.output()
            kept = time.monotonic()
