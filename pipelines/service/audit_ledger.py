"""Checks of the ledger's chain, and of all that its rows vouch for."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from assets.steps.evaluations import result_key
from assets.steps.step import artifact_key
from pipelines.service.audit_findings import Findings
from sandbox.bundles import bundle_digest
from sigmabench.home import OpenSeason
from sigmabench.records.hashing import hash_value
from sigmabench.records.ledger import GENESIS, Event
from sigmabench.records.runs import Record
from sigmabench.records.store import Artifact

Stored = Mapping[str, Sequence[Artifact]]
"""The kept versions of each artifact, oldest first. Those with damage have none."""

_RESULTS = ("answers", "scorecard")


def _row(seq: object) -> str:
    return f"ledger row {seq}"


def check_chain(found: Findings, events: Sequence[Event]) -> Record | None:
    """The season's record, if every row is as it was written."""
    before, due, links = len(found.faults), 1, {GENESIS}
    for event in events:
        with found.checking(_row(event.seq)):
            own, due, expected = event.due_hash, max(due, event.seq + 1), due
            if event.seq > expected:
                gap = expected if event.seq == expected + 1 else f"{expected} to {event.seq - 1}"
                found.fault(_row(gap), "is missing")
            if own != event.hash:
                found.fault(_row(event.seq), "has been edited: it does not match its hash")
            elif event.seq == expected and event.previous not in links:
                found.fault(_row(event.seq - 1), f"has been rewritten: row {event.seq} follows another row")
            links = {own, event.hash}
    found.checked["ledger rows"] = len(events)
    if len(found.faults) == before:
        with found.checking("ledger"):
            return Record(events)
    return None


def check_published(
    found: Findings,
    events: Sequence[Event],
    record: Record | None,
    digests: Sequence[str],
    heads: Sequence[str],
) -> None:
    rows = {event.hash: event.seq for event in events}
    frozen = record and record.digest
    for given in dict.fromkeys((*heads, *digests)):
        if given in rows or (given in digests and (given == frozen or record is None)):
            continue
        nor = "is not the freeze digest, and " if given in digests else ""
        found.fault(
            f"ledger head {given}",
            f"{nor}is the hash of no row: row {len(events) + 1} has been deleted, "
            f"or the chain up to row {len(events)} has been rewritten",
        )
    if not (pinned := [rows[given] for given in (*heads, *digests) if given in rows]):
        found.notes.append(
            "no published head hash was given, so rows cut from the ledger's end could go unseen"
        )
    elif later := events[max(pinned) :]:
        kinds = ", ".join(dict.fromkeys(str(event.kind) for event in later))
        found.notes.append(
            f"the head hash vouches for rows 1 to {max(pinned)}; {len(later)} follow it ({kinds})"
        )


def check_freeze(found: Findings, opened: OpenSeason, record: Record, stored: Stored) -> None:
    if not record.terms:
        found.notes.append("the season is a draft: the ledger does not vouch for its files yet")
        return
    terms = record.terms.values
    if hash_value(terms) != record.digest:
        found.fault("freeze digest", "is not the hash of the terms that the ledger holds")
    for key, content in terms["contents"].items():
        if key not in stored:
            found.fault(opened.store.root / key, "is frozen, and is missing")
        elif stored[key] and stored[key][-1].manifest.content != content:
            found.fault(opened.store.root / key, "is not what was frozen")
    for listing, files in record.files.items():
        if listing not in stored or (stored[listing] and stored[listing][-1]["files"] != files):
            found.fault(opened.store.root / listing, "does not list the vendor files that the ledger entered")


def check_bundles(found: Findings, opened: OpenSeason, events: Sequence[Event]) -> None:
    for digest in sorted({digest for event in events if (digest := event.data.get("bundle"))}):
        folder = opened.home.bundles / digest
        found.checked["bundles"] += 1
        with found.checking(folder):
            if not folder.is_dir():
                found.fault(folder, "is missing")
            elif bundle_digest(folder) != digest:
                found.fault(folder, "does not match its digest: a file was changed, added or removed")


def check_results(found: Findings, opened: OpenSeason, record: Record, stored: Stored) -> None:
    """Every stored result is in the ledger, and every result in the ledger is stored."""
    entered: dict[str, list[str]] = defaultdict(list)
    bundles: dict[str, str] = {}
    under_way: set[str] = set()
    for run in record.runs.values():
        for event in run.events:
            for kind in _RESULTS if event.kind == "evaluation_scored" else ():
                entered[result_key(run, event.data["evaluation"], kind)].append(event.data[kind])
        for evaluation in run.evaluations:
            bundles[artifact_key(f"{run.task}_bundles", evaluation.id)] = evaluation.bundle
            under_way.add(result_key(run, evaluation.name, "answers"))

    for key in sorted(entered.keys() - stored.keys()):
        found.fault(opened.store.root / key, "is in the ledger, and is missing")
    for key, versions in stored.items():
        kind, folder = key.partition("/")[0].rpartition("_")[2], opened.store.root / key
        if kind == "bundles" and versions and versions[-1]["digest"] != bundles.get(key):
            found.fault(folder, "names another bundle than the ledger does")
        if kind not in _RESULTS or not versions:
            continue
        hashes = [opened.blind(version.manifest.content) for version in versions]
        if key not in entered:
            if key not in under_way:
                found.fault(folder, "has no row in the ledger: it was deleted, or scoring was cut short")
        elif hashes[-1] != entered[key][-1]:
            found.fault(folder, "is not the result that the ledger holds")
        elif set(hashes) != set(entered[key]):
            found.fault(folder, "has other earlier versions than the ledger holds")
