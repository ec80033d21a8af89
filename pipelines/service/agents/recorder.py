"""Writing and reading a job's transcript.

The ledger and the journal of calls are the record. What the transcript lacks of them, after a kill or for a
job of a release without transcripts, is made from them.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pipelines.service.agents.jobs import show_job
from pipelines.service.agents.novelty import SeenFiles, SeenMessages, shortened
from pipelines.service.agents.record import AgentJob, cause_of
from sandbox.gateway.journal import Call, Journal
from sandbox.gateway.messages import PromptReader, read_reply
from sandbox.gateway.provider_errors import error_message
from sigmabench.home import StoredSeason
from sigmabench.limits import MB
from sigmabench.records import events as ledger
from sigmabench.records.ledger import Event
from sigmabench.records.state import Run
from sigmabench.transcripts import Transcript
from sigmabench.transcripts.events import (
    AttemptEvent,
    CandidateEvent,
    FinalEvent,
    ModelCallEvent,
    OutputEvent,
    StopEvent,
    TokenCounts,
    TranscriptEvent,
    TrialEvent,
    TryEvent,
)

# Tries are free, so something has to bound them. Past this size, events keep their figures and no texts.
MOST_TEXT_MB = 100
_LONGEST_DIAGNOSTICS = 10_000

Pending = tuple[int, Callable[[], TranscriptEvent | None]]
"""An event's time, and what makes it. Events are made in order, since each says what is new."""


class Recorder:
    def __init__(self, job: AgentJob) -> None:
        """Writes nothing until it is opened, which is for whoever holds the job's lease."""
        self._job, self._file = job, job.transcript_file()
        self._messages, self._files = SeenMessages(), SeenFiles()
        self._calls: set[int] = set()
        self._entries: set[int | None] = set()
        self._lock, self._is_open, self._size = threading.RLock(), False, 0
        self.printed: Callable[[], str] = str
        """Gives all that the agent has printed in this attempt."""
        self._printed_length = 0
        self.stored = list(map(self._noted, self._file.read()))

    def missing(
        self, run: Run, journal: Journal | None = None, *, with_calls_in_flight: bool = True
    ) -> list[TranscriptEvent]:
        pending = list(self._from_ledger(run))
        for call in journal.calls if journal else ():
            if journal and self._lacks(call) and (with_calls_in_flight or call.reply):
                pending.append((call.ts, partial(self._stored_call, journal, call)))
        pending.sort(key=lambda each: each[0])
        return [self._noted(event) for _, make in pending if (event := make()) is not None]

    def open(self) -> None:
        with self._lock:
            if not self._is_open:
                self._size, self._is_open = self._file.prepare(), True
            self.catch_up(self._job.journal())

    def close(self) -> ledger.TranscriptDigest:
        """Complete the transcript for this attempt, and put it on disk for good."""
        with self._lock:
            self._write_output(whole=True)
            self.open()
            self._is_open = False
            self._file.flush()
            return ledger.TranscriptDigest(size=self._size, sha256=self._file.sha256(self._size))

    def catch_up(self, journal: Journal | None = None) -> None:
        with self._lock:
            self._write_output()
            self._write(self.missing(self._job.stored_season.run(self._job.run.id), journal))

    def model_call(self, call: Call, request: bytes, reply: bytes) -> None:
        with self._lock:
            if self._lacks(call):
                self._write_output()
                self._write([self._noted(self._call(call, request, reply))])

    def tried(self, candidate: Path, sessions: int | str | None, card: Mapping[str, Any], began: int) -> None:
        diagnostics = (card.get("diagnostics") or {}) if self._has_room else {}
        words = (diagnostics.get("traceback") or diagnostics.get("message"), diagnostics.get("prints"))
        with self._lock:
            self._write_output()
            event = TryEvent(
                ts=began,
                sessions=sessions,
                seconds=round((time.time_ns() - began) / 1e9, 3),
                diagnostics=_encodable("\n".join(text[-_LONGEST_DIAGNOSTICS:] for text in words if text)),
                **{name: card.get(name) for name in ("status", "metric", "effect", "passed", "failure")},
                **self._candidate(candidate),
            )
            self._write([self._noted(event)])

    def output(self) -> None:
        with self._lock:
            self._write_output()

    def _write_output(self, *, whole: bool = False) -> None:
        """Whole lines only, while more may come."""
        text = self.printed()[self._printed_length :]
        if text := text if whole else text[: text.rfind("\n") + 1]:
            self._printed_length += len(text)
            self._write([OutputEvent(ts=time.time_ns(), text=text)])

    def _write(self, events: list[TranscriptEvent]) -> None:
        if self._is_open and events:
            self._size += self._file.append(events)

    @cached_property
    def _prompts(self) -> PromptReader:
        return PromptReader(self._job.terms["protocol"])

    @property
    def _has_room(self) -> bool:
        return self._size < MOST_TEXT_MB * MB

    def _lacks(self, call: Call) -> bool:
        return call.number not in self._calls and not call.counts_only

    def _noted(self, event: TranscriptEvent) -> TranscriptEvent:
        self._entries.add(event.ledger_seq)
        if isinstance(event, ModelCallEvent):
            self._calls.add(event.number)
            self._messages.add([*event.prompt, *([event.reply] if event.reply else [])])
        elif isinstance(event, CandidateEvent):
            self._files.add(event.changes)
        return event

    def _stored_call(self, journal: Journal, call: Call) -> ModelCallEvent:
        return self._call(call, journal.read(call, "request") or b"", journal.read(call, "reply") or b"")

    def _call(self, call: Call, request: bytes, reply: bytes) -> ModelCallEvent:
        protocol = self._job.terms["protocol"]
        said = read_reply(protocol, reply, streamed=call.streamed) if self._has_room else None
        errors = []
        if call.state != "answered":
            errors = [call.fault, error_message(reply, streamed=call.streamed)]
        return ModelCallEvent(
            ts=call.ts,
            number=call.number,
            state=call.state,
            seconds=round((call.ended - call.ts) / 1e9, 3) if call.ended else None,
            usage=TokenCounts(**call.usage) if call.usage else None,
            charged_tokens=call.tokens,
            cost=call.cost,
            prompt=self._messages.new_in(self._prompts.read(request)) if self._has_room else (),
            reply=shortened(said) if said else None,
            error=_encodable("\n".join(dict.fromkeys(filter(None, errors)))) or None,
        )

    def _candidate(self, folder: Path) -> dict[str, Any]:
        return {"bundle": folder.name, "changes": self._files.changes_in(folder, with_texts=self._has_room)}

    def _from_ledger(self, run: Run) -> Iterator[Pending]:
        """Up to the final. What the ledger holds of a run after that is of the hidden window."""
        attempts = [event for event in run.events if event.kind == ledger.AgentJobStarted.kind]
        for number, event in enumerate(attempts, 1):
            if event.seq not in self._entries:
                yield from self._attempt(run, event, number)
        for event in run.events:
            if event.seq not in self._entries:
                yield event.ts, partial(self._of_row, run, event)
            if event.kind == ledger.FinalDeclared.kind:
                return

    def _attempt(self, run: Run, event: Event, number: int) -> Iterator[Pending]:
        version = event.read(ledger.AgentJobStarted).version
        began = AttemptEvent(ts=event.ts, ledger_seq=event.seq, number=number, harness_version=version)
        yield event.ts, lambda: began
        # There is one already only where the attempt wrote no transcript.
        if (file := self._job.output_file(number)).exists() and (text := file.read_text(encoding="utf-8")):
            endings = (e.ts for e in run.events if e.seq > event.seq and e.kind == ledger.AgentJobEnded.kind)
            ended = next(endings, event.ts)
            yield ended, partial(OutputEvent, ts=ended, text=text)

    def _of_row(self, run: Run, event: Event) -> TranscriptEvent | None:
        place: dict[str, Any] = {"ts": event.ts, "ledger_seq": event.seq}
        bundles = self._job.stored_season.home.bundles
        match event.payload:
            case ledger.TrialCharged(trial=number, bundle=bundle):
                # The first result is the one that the agent was told, whatever an amendment made of it.
                results = run.payloads(ledger.EvaluationScored)
                if result := next((each for each in results if each.evaluation == str(number)), None):
                    feedback = result.model_dump(include={"status", "metric", "score", "failure"})
                    return TrialEvent(number=number, **feedback, **place, **self._candidate(bundles / bundle))
            case ledger.BundleRejected(bundle=bundle, failure=failure):
                candidate = self._candidate(bundles / bundle)
                return TrialEvent(number=None, status="rejected", failure=failure, **place, **candidate)
            case ledger.FinalDeclared(bundle=bundle, claim=claim):
                claimed: dict[str, Any] = {name: value for name, value in claim.items() if name != "timing"}
                return FinalEvent(**claimed, **place, **self._candidate(bundles / bundle))
            case ledger.RunPaused(reason=reason) as pause:
                return StopEvent(state="paused", cause=cause_of(pause), reason=reason, **place)
            case ledger.RunEnded(state=state, reason=reason) as ending:
                return StopEvent(state=state, cause=cause_of(ending), reason=reason, **place)
        return None


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def job_transcript(stored_season: StoredSeason, run_id: str) -> Transcript:
    """As it stands, also during the job. It writes nothing. `Viewer.transcript` also asks who reads."""
    figures, job = show_job(stored_season, run_id), AgentJob(stored_season, run_id)
    recorder = Recorder(job)
    missing = recorder.missing(job.run, job.journal(), with_calls_in_flight=figures["state"] != "running")
    heading = {"task": job.run.task, "data": stored_season.season.label}
    return Transcript.model_validate(figures | heading | {"events": [*recorder.stored, *missing]})
