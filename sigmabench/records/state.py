"""What the ledger's events add up to: the season's state, and its runs with their trials."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from sigmabench.errors import NotFound
from sigmabench.records import events as kinds
from sigmabench.records.chain import Event, P
from sigmabench.records.terms import Terms
from sigmabench.views.runs import Claim

FINAL = "final"
HIDDEN_WINDOWS = ("test", "forward")


@dataclass
class Evaluation:
    """A trial, numbered from 1, or the final."""

    run: str
    name: str
    bundle: str
    key: str = ""
    state: str = "queued"
    """queued, running, faulted, cancelled, then scored. Whether it failed is part of its result."""
    refunded: bool = False
    """True for a trial that the close cut short."""
    result: kinds.EvaluationScored | None = None
    """The latest."""

    @property
    def id(self) -> str:
        return f"{self.run}/{self.name}"

    @property
    def status(self) -> str:
        return (self.result and self.result.status) or self.state

    @property
    def unfinished(self) -> bool:
        return self.state in ("queued", "running", "faulted")


@dataclass
class Run:
    id: str
    task: str
    entrant: str
    track: str
    budget: int
    window: str
    """The hidden window of its final."""
    started: int
    trials: list[Evaluation] = field(default_factory=list)
    final: Evaluation | None = None
    claim: Claim | None = None
    declaration: Any = None
    paused: kinds.RunPaused | None = None
    ended: kinds.RunEnded | None = None
    disqualified: str | None = None
    events: list[Event] = field(default_factory=list)

    @property
    def charged(self) -> int:
        return sum(trial.state != "faulted" and not trial.refunded for trial in self.trials)

    @property
    def queries_left(self) -> int:
        return self.budget - self.charged

    @property
    def over(self) -> bool:
        """Nothing more of it is evaluated. The results that it has stay."""
        return bool(self.ended or self.disqualified)

    @property
    def faulted(self) -> bool:
        """Whether a fault of the platform has paused it."""
        return self.paused is not None and self.paused.by == "platform"

    def payloads(self, kind: type[P]) -> list[P]:
        return [event.read(kind) for event in self.events if event.kind == kind.kind]

    @property
    def evaluations(self) -> list[Evaluation]:
        return [*self.trials, *([self.final] if self.final else [])]

    def waiting_trials(self) -> list[Evaluation]:
        return [] if self.paused or self.over else [trial for trial in self.trials if trial.unfinished]

    def evaluation(self, name: str | int) -> Evaluation:
        if name == FINAL and self.final:
            return self.final
        if str(name).isdecimal() and 1 <= int(name) <= len(self.trials):
            return self.trials[int(name) - 1]
        raise NotFound(f"run {self.id} has no {'final' if name == FINAL else f'trial {name}'}")

    def apply(self, event: Event) -> None:
        self.events.append(event)
        payload = event.payload
        if isinstance(payload, kinds.BundleAccepted) and payload.declaration is not None:
            self.declaration = payload.declaration
        match payload:
            case kinds.TrialCharged():
                self.trials.append(Evaluation(self.id, str(payload.trial), payload.bundle, payload.key))
            case kinds.FinalDeclared():
                self.final, self.claim = Evaluation(self.id, FINAL, payload.bundle), payload.claim
            case kinds.EvaluationStarted():
                self._move([self.evaluation(payload.evaluation)], "running")
            case kinds.EvaluationScored():
                evaluation = self.evaluation(payload.evaluation)
                evaluation.state, evaluation.result = "scored", payload
            case kinds.RunPaused():
                self.paused = payload
                if payload.evaluation:
                    self._move([self.evaluation(payload.evaluation)], "faulted")
            case kinds.RunResumed():
                self.paused = None
                self._move([e for e in self.evaluations if e.state == "faulted"], "queued")
            case kinds.RunEnded():
                self.ended = payload
                for trial in self.trials:
                    trial.refunded = trial.unfinished and payload.refund
                self._stop()
            case kinds.RunDisqualified():
                self.disqualified = payload.reason
                self._stop()

    def _stop(self) -> None:
        self.paused = None
        self._move([e for e in self.evaluations if e.state != "faulted"], "cancelled")

    @staticmethod
    def _move(evaluations: list[Evaluation], state: str) -> None:
        for evaluation in evaluations:
            if evaluation.unfinished:
                evaluation.state = state


class SeasonRecord:
    """A season as its ledger tells it."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.runs: dict[str, Run] = {}
        self._attempts: dict[tuple[str, str], list[Run]] = {}
        self.all_terms: list[Terms] = []
        """The freeze's, and then each amendment's."""
        self.amendments: list[Event] = []
        self.closed: set[str] = set()
        self.released: set[str] = set()
        self.files: dict[str, dict[str, str]] = {}
        """The hash of each vendor file entered so far, by listing and name."""
        self.data_until: dict[str, int] = {}
        """By listing, the latest time that an entered file speaks of."""
        self.accepted: set[str] = set()
        """The quality reports, by blinded hash, whose errors the organizer has accepted."""
        self.head: str | None = None
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        self.head = event.hash
        if event.run and event.kind != kinds.RunStarted.kind:
            self.runs[event.run].apply(event)
            return
        match payload := event.payload:
            case kinds.RunStarted(task=task, entrant=entrant, track=track, budget=budget, window=window):
                run = Run(event.run, task, entrant, track, budget, window, event.ts, events=[event])
                self.runs[run.id] = run
                self._attempts.setdefault((entrant.casefold(), task), []).append(run)
            case kinds.TermsSet():
                self.all_terms.append(Terms(payload.digest, payload.terms))
                self.files |= payload.files
                self.data_until |= payload.until
                if isinstance(payload, kinds.Amended):
                    self.amendments.append(event)
            case kinds.DataEntered():
                self.files[payload.listing] = payload.files
                self.data_until[payload.listing] = payload.until
            case kinds.QualityAccepted():
                self.accepted.add(payload.report)
            case kinds.WindowClosed():
                self.closed.add(payload.window)
            case kinds.WindowReleased():
                self.released.add(payload.window)

    @property
    def terms(self) -> Terms | None:
        """The terms in force. A draft has none."""
        return self.all_terms[-1] if self.all_terms else None

    @property
    def frozen(self) -> bool:
        return bool(self.all_terms)

    @property
    def digest(self) -> str | None:
        return self.terms.digest if self.terms else None

    @property
    def checks_version(self) -> int | None:
        return self.terms.checks if self.terms else None

    @property
    def state(self) -> str:
        return (
            "released" if self.released else "closed" if self.closed else "frozen" if self.frozen else "draft"
        )

    def run(self, run_id: str) -> Run:
        if run_id not in self.runs:
            raise NotFound(f"there is no run {run_id}")
        return self.runs[run_id]

    def evaluation(self, evaluation_id: str) -> Evaluation:
        run_id, name = evaluation_id.split("/")
        return self.run(run_id).evaluation(name)

    def attempts(self, entrant: str, task: str) -> list[Run]:
        return self._attempts.get((entrant.casefold(), task), [])
