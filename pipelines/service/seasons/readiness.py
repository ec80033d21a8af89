"""May the season be frozen? `freeze`, `build`, `status` and `report` all take their answer from here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple

from assets.engine.context import Context
from assets.engine.graph import Graph
from assets.markets.quality import Inspection, accepted, inspections
from pipelines.service.texts import stated
from sigmabench.disclosure import NOBODY, Disclosure
from sigmabench.errors import Refused
from sigmabench.home import StoredSeason
from sigmabench.markets.findings import Finding
from sigmabench.records.events import QualityAccepted
from sigmabench.registry import unpassable_tasks

_MOST_NAMED = 3


def _first_few(items: Sequence[object]) -> str:
    more = [f"and {len(items) - _MOST_NAMED:,} more"] if len(items) > _MOST_NAMED else []
    return "; ".join([*map(str, items[:_MOST_NAMED]), *more])


class Note(NamedTuple):
    weight: Literal["blocks", "warns", "awaited"]
    subject: str
    """A few words, for the verdict's line."""
    message: str


class Found(NamedTuple):
    """What one check found in one window, at one severity."""

    window: str
    check: str
    severity: Literal["error", "accepted", "warning"]
    findings: Sequence[Finding] | None
    """None where they are sealed."""

    @property
    def first(self) -> str:
        return str(self.findings[0]) if self.findings else "sealed"

    def to_dict(self) -> dict[str, Any]:
        count = self.findings and len(self.findings)
        return self._asdict() | {"findings": count, "first": self.first}


@dataclass(frozen=True)
class Readiness:
    season: str
    frozen: bool
    notes: list[Note]
    found: list[Found]

    def messages(self, weight: str) -> list[str]:
        return [note.message for note in self.notes if note.weight == weight]

    @property
    def blocked(self) -> bool:
        return bool(self.messages("blocks"))

    @property
    def verdict(self) -> str:
        answer = (
            "is frozen already" if self.frozen else "cannot be frozen" if self.blocked else "may be frozen"
        )
        blocks, warns = self._subjects("blocks"), self._subjects("warns")
        verdict = f"Season {self.season} {answer}."
        if blocks:
            verdict += f" What blocks it: {blocks}."
        if warns:
            verdict += f" {'Warnings' if self.frozen else 'What only warns'}: {warns}."
        return verdict

    def _subjects(self, weight: str) -> str:
        return _first_few(list(dict.fromkeys(note.subject for note in self.notes if note.weight == weight)))

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "may_freeze": not self.blocked,
            "blocks": self.messages("blocks"),
            "warnings": self.messages("warns"),
            "awaited": self.messages("awaited"),
        }


def readiness(graph: Graph, *, public: bool = False) -> Readiness:
    """What blocks the freeze and what only warns. Nothing blocks a season that is frozen already.

    A `public` answer may be published: until the release, it tells of later windows only whether they fail.
    """
    notes: list[Note] = []
    found: list[Found] = []
    for inspection in inspections(graph):
        withheld = public and not Disclosure(graph.record, NOBODY).figures(inspection.window)
        own = _found(graph, inspection)
        notes += _quality_notes(graph, inspection, own, withheld=withheld)
        found += [] if withheld else own
    # A step that waits for sound data would only repeat what has been said.
    if not graph.record.frozen and not any(note.weight == "blocks" for note in notes):
        notes += _unbuilt(graph)
    notes += _unpassable(graph)
    return Readiness(graph.stored_season.name, bool(graph.record.frozen), notes, found)


def _found(graph: Graph, inspection: Inspection) -> list[Found]:
    # Of a window that has not arrived, the sessions that are to come are no finding.
    until = inspection.awaited_from
    findings = [f for f in inspection.findings if inspection.arrived or f.session < until]
    window, sealed = inspection.variant.name(inspection.window), graph.sealed(inspection.window)
    grave: Literal["error", "accepted"] = "accepted" if accepted(graph, inspection) else "error"

    def group(finding: Finding) -> tuple[str, str]:
        return finding.severity, finding.check

    return [
        Found(window, check, grave if severity == "error" else "warning", None if sealed else list(members))
        for (severity, check), members in groupby(sorted(findings, key=group), group)
    ]


def _quality_notes(
    graph: Graph, inspection: Inspection, found: list[Found], *, withheld: bool
) -> Iterator[Note]:
    window, name = inspection.variant.name(inspection.window), graph.stored_season.name
    if not inspection.arrived and not _due(graph, inspection):
        what = f"the {inspection.title} of {window} have not arrived"
        # Train's series are frozen as they stand, so they cannot follow later.
        lost = inspection.window == "train" and inspection.optional
        yield Note("warns", what, f"{what}, and are frozen empty") if lost else Note("awaited", what, what)
    for each in found:
        subject = f"{each.check} in {window}"
        details = f"{each.check}: {_first_few(each.findings or [each.first])}"
        if withheld:
            subject, details = f"the {window} data", "sealed"
        if each.severity == "error":
            # Errors that the files still to come may mend hold their window back, and not the freeze.
            complete = any(
                f.check == each.check and f.session < inspection.awaited_from for f in inspection.errors
            )
            remedy = f'`sigmabench season accept {name} {inspection.window} --reason "..."`'
            fails = "fails its quality checks" if complete else "has arrived in part, and is not used yet"
            weight: Literal["blocks", "warns"] = "blocks" if complete and not graph.record.frozen else "warns"
            yield Note(
                weight, subject, f"the {window} data {fails}: {details}. Mend its files, or use {remedy}"
            )
        elif not withheld:
            yield Note(
                "warns", subject, f"{window}: {details}{' (accepted)' if each.severity == 'accepted' else ''}"
            )


def _due(graph: Graph, inspection: Inspection) -> bool:
    """Whether files may be there that no build has read yet."""
    step = graph.steps[inspection.variant.name(inspection.window, inspection.dataset)]
    return any(
        graph.state(each, unit).needs_making
        for each in (step, graph.steps[step.deps[0]])
        for unit in each.units()
    )


def _unbuilt(graph: Graph) -> Iterator[Note]:
    for step, _, state in graph.unit_states():
        if step.window == "train" and state.kind != "fresh":
            subject = "it has to be built first, which a freeze does too" if state.needs_making else state.why
            yield Note("blocks", subject, f"{step.name}: {state.why}")
            return


def _unpassable(graph: Graph) -> Iterator[Note]:
    """A simulated season keeps such a task, so that a small one can show them all."""
    season = graph.stored_season.season
    for name, sentence in unpassable_tasks(season).items():
        if season.simulation or graph.record.frozen:
            yield Note("warns", f"nobody can pass {name}", sentence)
        else:
            remedy = "Change the window or the settings, or take the task out of [tasks]."
            yield Note("blocks", f"nobody can pass {name}", f"{sentence} {remedy}")


def accept_quality(stored_season: StoredSeason, window: str, reason: str) -> dict[str, Any]:
    """Go on with a window as it is, although it fails a check. Later faults still stop it."""
    reason, context = stated(reason), Context(stored_season)
    reports = [each.error_hash for each in inspections(context) if each.window == window and each.error_hash]
    if not reports:
        raise Refused(f"the {window} data of season {stored_season.name} has no quality errors to accept")
    for report in reports:
        blinded = stored_season.blind(report)
        stored_season.append(QualityAccepted(window=window, report=blinded, reason=reason))
    return {"season": stored_season.name, "window": window, "accepted": reason}
