"""Checks of the ledger's time and its terms, and that no result changed but by an amendment."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from assets.engine.context import Context
from assets.evaluation.results import KINDS, result_key, result_window, verdict_change, vouches
from assets.markets.listing import timing
from pipelines.service.audit.findings import Findings
from pipelines.service.audit.ledger import row_name
from sigmabench.home import StoredSeason
from sigmabench.records.events import Amended, EvaluationScored, FinalDeclared, RunDisqualified, WindowClosed
from sigmabench.records.hashing import hash_value
from sigmabench.records.ledger import Event
from sigmabench.records.state import Run, SeasonRecord
from sigmabench.records.store import Artifact
from sigmabench.records.terms import FIRST_RELEASE
from sigmabench.season.sessions import iso_time


def _first_modern_row(record: SeasonRecord) -> float:
    """Earlier rows are the first release's, which kept neither the rule of amendments nor that of time."""
    if record.all_terms and record.all_terms[0].release != FIRST_RELEASE:
        return 0
    return record.amendments[0].seq if record.amendments else float("inf")


def _report(found: Findings, record: SeasonRecord, event: Event, problem: str) -> None:
    if event.seq >= _first_modern_row(record):
        found.fault(row_name(event.seq), problem)
    else:
        found.notes.append(f"{row_name(event.seq)} {problem}, which σ-Bench {FIRST_RELEASE} allowed")


def check_time(found: Findings, stored_season: StoredSeason, record: SeasonRecord) -> None:
    for before, event in pairwise(found.events):
        if event.ts < before.ts:
            _report(found, record, event, "is dated earlier than the row before it")
    so_far = SeasonRecord(())
    for event in found.events:
        if not event.run:
            so_far.apply(event)
        elif event.kind == FinalDeclared.kind:
            true_timing = timing(stored_season.season, so_far, record.run(event.run).window, event.ts)
            if (event.read(FinalDeclared).claim["timing"], true_timing) == ("prospective", "retrospective"):
                _report(found, record, event, "calls a final prospective although its window had begun")


def _rescorings(record: SeasonRecord) -> Iterator[tuple[Run, Event, Event]]:
    """Each row that holds an evaluation's result anew, with the row that held it before."""
    for run in record.runs.values():
        last: dict[str, Event] = {}
        for event in run.events:
            if event.kind == EvaluationScored.kind:
                name = event.read(EvaluationScored).evaluation
                if name in last:
                    yield run, last[name], event
                last[name] = event


def check_amendments(found: Findings, context: Context, head: int | None) -> None:
    """`head` is the last row that a published hash vouches for."""
    record, events = context.record, found.events
    for terms in record.all_terms:
        if hash_value(terms.values) != terms.digest:
            found.fault(f"digest {terms.digest}", "is not the hash of the terms that the ledger holds")
    for event, (earlier, terms) in zip(record.amendments, pairwise(record.all_terms), strict=True):
        if terms.values["amends"] != earlier.digest or terms.settings != earlier.settings:
            found.fault(row_name(event.seq), "does not amend the terms that were in force")
    changes: dict[int, list[dict[str, Any]]] = {number + 1: [] for number in range(len(record.amendments))}
    closed = next((event.seq for event in events if event.kind == WindowClosed.kind), len(events) + 1)
    for run, before, event in _rescorings(record):
        entry = event.read(EvaluationScored)
        name, number = entry.evaluation, entry.amendment
        if result_window(run, name) in found.sealed:
            continue
        versions = {
            kind: [_version(found, context.stored_season, run, row, kind) for row in (before, event)]
            for kind in KINDS
        }
        was, now = versions["scorecard"]
        if number in changes:
            change = now is not None and verdict_change(run, name, was, now)
            changes[number] += [change] if change else []
        elif event.seq > closed and any(_differ(*pair) for pair in versions.values()):
            _report(found, record, event, f"changes the result of {run.id}/{name} without an amendment")
    for event in events[closed:]:
        if isinstance(payload := event.payload, RunDisqualified):
            late = " and after the given head" * (head is not None and event.seq > head)
            found.notes.append(f"{event.run} was disqualified after the close{late}: {payload.reason}")
    for number, event in enumerate(record.amendments, 1):
        amended = event.read(Amended)
        found.amendments.append(
            {
                "number": number,
                "row": event.seq,
                "time": iso_time(event.ts),
                "reason": amended.reason,
                "release": amended.terms["release"],
                "digest": amended.digest,
                "after_head": None if head is None else event.seq > head,
                "changed_verdicts": changes[number],
            }
        )


def _version(found: Findings, season: StoredSeason, run: Run, row: Event, kind: str) -> Artifact | None:
    entry = row.read(EvaluationScored)
    versions = found.stored.get(result_key(run, entry.evaluation, kind), ())
    return next((each for each in versions if vouches(season, entry, kind, each.manifest.content)), None)


def _differ(was: Artifact | None, now: Artifact | None) -> bool:
    return was is None or now is None or was.manifest.content != now.manifest.content
