"""What an agent may ask of the platform. Of validation it learns a trial's feedback and nothing else."""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, StrictBool, StrictInt

from pipelines.queue.waiting import wait_until
from pipelines.service.agents import briefing
from pipelines.service.agents.harnesses import ModelSettings
from pipelines.service.agents.record import AgentJob
from pipelines.service.agents.recorder import Recorder
from pipelines.service.runs import trials
from pipelines.service.runs.dry_run import kept_pack, replay_on_train
from pipelines.service.runs.lifecycle import run_pack
from pipelines.service.views.runs import feedback, show_trial
from sandbox.agent.programs import Installed
from sandbox.agent.server import Action, Platform
from sandbox.bundles import store_bundle
from sigmabench.errors import BadInput, Refused
from sigmabench.limits import MB
from sigmabench.records.events import BundleRejected
from sigmabench.settings import Settings, validated
from sigmabench.views.runs import Trial

# Each is stored for good, and a rejected one costs the agent nothing.
MOST_SPARE_CANDIDATES, MOST_CANDIDATE_MB = 100, 5000
_NO_MODEL = {
    **dict.fromkeys(("model", "protocol", "context_tokens", "last_error")),
    **dict.fromkeys(("max_output_tokens", "calls_left", "tokens_left"), 0),
}

Number = Annotated[StrictInt, Field(gt=0)]


class _Try(Settings):
    sessions: Number | Annotated[str, Field(max_length=50)] | None = None


class _Evaluate(Settings):
    key: str | None = None


class _Trial(Settings):
    trial: Number


class _Finish(Settings):
    trial: Number | None = None
    edge: StrictBool
    effect: float
    interval: tuple[float, float]


class Actions:
    def __init__(
        self, job: AgentJob, platform: Platform, recorder: Recorder, program: Installed | None
    ) -> None:
        self._stored_season, self._run_id, self._run = job.stored_season, job.run.id, job.run
        self._gateway, self._platform, self._recorder = platform.gateway, platform, recorder
        self._terms, self._program = job.terms, program
        self._allowed_seconds, self._earlier_seconds = job.track.agent_hours * 3600, job.seconds
        rejected = {each.bundle for each in job.run.payloads(BundleRejected)}
        self._candidates = rejected | {trial.bundle for trial in job.run.trials}
        self._one_replay = threading.Lock()
        self.closed = False

    @property
    def table(self) -> dict[str, Action]:
        return {
            "task": lambda *_: briefing.task_terms(self._stored_season.season, self._run),
            "guide": lambda *_: briefing.guide(self._stored_season.season, self._run),
            "starter": lambda *_: briefing.starter_files(self._run),
            "request_fields": lambda *_: self._request_fields(),
            "coding_agent": lambda *_: self._coding_agent(),
            "budget": lambda *_: self._budget(),
            "trials": lambda *_: self._trials(),
            "trial": lambda given, _: self._trial(validated(_Trial, given, "wait").trial),
            "try": lambda given, archive: self._try(validated(_Try, given, "try"), _needed(archive)),
            "evaluate": lambda given, archive: self._evaluate(
                validated(_Evaluate, given, "evaluate").key, _needed(archive)
            ),
            "finish": lambda given, archive: self._finish(validated(_Finish, given, "finish"), archive),
        }

    def seconds_used(self) -> float:
        """Over all attempts, without the time for which the job was held still."""
        return self._earlier_seconds + self._platform.unheld_seconds()

    def await_trials(self) -> None:
        """Whoever dispatched this job starts its trials too."""
        wait_until(lambda: self.closed or not self._stored_season.run(self._run_id).waiting_trials())

    def _request_fields(self) -> dict[str, Any]:
        return ModelSettings(**self._terms["settings"]).request_fields(self._terms["protocol"])

    def _coding_agent(self) -> dict[str, Any]:
        if not self._program:
            raise Refused("this job has no coding agent; start it with --harness claude-code or codex")
        return {
            "name": self._terms["program"],
            "executable": self._program.executable,
            "reasoning_effort": self._terms["settings"].get("reasoning_effort"),
        }

    def _budget(self) -> dict[str, Any]:
        return {
            "queries_left": self._stored_season.run(self._run_id).queries_left,
            "seconds_left": max(round(self._allowed_seconds - self.seconds_used()), 0),
            **(self._gateway.budget() if self._gateway else _NO_MODEL),
        }

    def _trials(self) -> list[Trial]:
        run = self._stored_season.run(self._run_id)
        return [feedback(run, trial) for trial in run.trials]

    def _trial(self, number: int) -> Trial:
        return show_trial(self._stored_season, self._run_id, number)

    def _try(self, given: _Try, archive: Path) -> dict[str, Any]:
        with self._one_at_a_time(), tempfile.TemporaryDirectory(prefix="sigmabench-") as scratch:
            began, pack = time.time_ns(), kept_pack(run_pack(self._stored_season, self._run_id))
            candidate = Path(scratch, store_bundle(archive, Path(scratch), pack.season.limits))
            card = replay_on_train(pack, self._run.task, candidate, given.sessions).report
            self._recorder.tried(candidate, given.sessions, card, began)
        return card

    def _evaluate(self, key: str | None, archive: Path) -> Trial:
        # Between turns, the agent could still read its candidate's use of memory off the machine.
        with self._one_at_a_time(), self._platform.held():
            began, bundle = time.monotonic(), self._take(archive)
            key = f"bundle:{bundle}" if key is None else key
            trial = trials.charge(self._stored_season, self._run_id, bundle, key, by_agent=True)
            if trial["trial"] is None:
                # Otherwise a job that sends the same bad candidate for ever would never end.
                self._earlier_seconds += time.monotonic() - began
                return trial
            self.await_trials()
            return self._trial(trial["trial"])

    def _finish(self, claim: _Finish, archive: Path | None) -> Trial | dict[str, Any]:
        with self._one_at_a_time():
            bundle = self._take(archive) if archive else None
            rejection = trials.declare_final(
                self._stored_season, self._run_id, bundle=bundle, by_agent=True, **claim.model_dump()
            )
        run = self._stored_season.run(self._run_id)
        declared = {"status": "declared", "bundle": run.final and run.final.bundle, **(run.claim or {})}
        return rejection or declared

    def _take(self, archive: Path) -> str:
        if len(self._candidates) >= self._run.budget + MOST_SPARE_CANDIDATES:
            raise Refused(f"this job has sent {len(self._candidates)} candidates; try them on train first")
        bundles = self._stored_season.home.bundles
        files = (file for digest in self._candidates for file in (bundles / digest).rglob("*"))
        if sum(file.stat().st_size for file in files) > MOST_CANDIDATE_MB * MB:
            raise Refused(
                f"this job's candidates fill more than {MOST_CANDIDATE_MB} MB; choose one of its trials"
            )
        self._candidates.add(bundle := trials.take_bundle(self._stored_season, archive))
        return bundle

    @contextmanager
    def _one_at_a_time(self) -> Iterator[None]:
        with self._one_replay:
            if self.closed:
                raise Refused("the job has ended")
            yield
            self._recorder.catch_up()


def _needed(archive: Path | None) -> Path:
    if archive is None:
        raise BadInput("the candidate is missing or empty")
    return archive
