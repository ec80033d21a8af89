"""Checks of the ledger's chain, and of all that its rows vouch for."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from assets.engine.step import StepKind
from assets.evaluation.results import KINDS, result_key, vouches
from pipelines.service.audit.findings import Findings
from sandbox.bundles import bundle_digest
from sigmabench.home import Home, StoredSeason
from sigmabench.records.events import EvaluationScored
from sigmabench.records.heads import Head
from sigmabench.records.ids import ArtifactKey, artifact_key
from sigmabench.records.ledger import GENESIS, Event
from sigmabench.records.state import SeasonRecord
from sigmabench.season.model import Derived


def row_name(seq: object) -> str:
    return f"ledger row {seq}"


def check_chain(found: Findings, events: Sequence[Event]) -> SeasonRecord | None:
    """The season's record, if every row is as it was written."""
    before, next_seq, links = len(found.faults), 1, {GENESIS}
    for event in events:
        with found.checking(row_name(event.seq)):
            own, next_seq, expected = event.expected_hash, max(next_seq, event.seq + 1), next_seq
            if event.seq > expected:
                gap = expected if event.seq == expected + 1 else f"{expected} to {event.seq - 1}"
                found.fault(row_name(gap), "is missing")
            if own != event.hash:
                found.fault(row_name(event.seq), "has been edited: it does not match its hash")
            elif event.seq == expected and event.previous not in links:
                problem = f"has been rewritten: row {event.seq} follows another row"
                found.fault(row_name(event.seq - 1), problem)
            links = {own, event.hash}
    found.checked["ledger rows"] = len(events)
    if len(found.faults) == before:
        with found.checking("ledger"):
            return SeasonRecord(events)
    return None


def check_published(
    found: Findings, record: SeasonRecord | None, digests: Sequence[str], heads: Sequence[str]
) -> int | None:
    """Returns the last row that a given hash vouches for."""
    events = found.events
    rows = {event.hash: event.seq for event in events}
    known = {terms.digest for terms in record.all_terms} if record else set()
    for given in dict.fromkeys((*heads, *digests)):
        if given in rows or (given in digests and (given in known or record is None)):
            continue
        nor = "is not the freeze digest or an amendment's, and " if given in digests else ""
        found.fault(
            f"ledger head {given}",
            f"{nor}is the hash of no row: row {len(events) + 1} has been deleted, "
            f"or the chain up to row {len(events)} has been rewritten",
        )
    if not (pinned := [rows[given] for given in (*heads, *digests) if given in rows]):
        found.not_checked(
            "the ledger's end (no --head)",
            "no published head hash was given, so rows cut from the ledger's end could go unseen",
        )
        return None
    if later := events[max(pinned) :]:
        kinds = ", ".join(dict.fromkeys(str(event.kind) for event in later))
        found.not_checked(
            f"rows after {max(pinned)} against a published head",
            f"the head hash vouches for rows 1 to {max(pinned)}; {len(later)} follow it ({kinds})",
        )
    return max(pinned)


def check_seen_head(found: Findings, seen: Head | None) -> None:
    if seen and not any((event.seq, event.hash) == seen for event in found.events):
        found.fault(row_name(seen.seq), "is missing or rewritten: the season's folder has seen another")


def check_origin(found: Findings, home: Home, derived: Derived) -> None:
    """A derived season names a row of its original's ledger, by which that was released."""
    what = f"ledger of season {derived.of}"
    with found.checking(what):
        events = home.ledger.events(derived.of)
        hashes = [event.hash for event in events]
        if derived.head not in hashes:
            found.fault(what, f"has no row with the hash {derived.head}, at which this season was derived")
            return
        # Its rows' numbers would be taken for this season's, so its faults are told as one.
        record = check_chain(Findings(found.root), events[: hashes.index(derived.head) + 1])
        if record is None:
            found.fault(what, f"has been changed; `sigmabench audit verify {derived.of}` names the row")
        elif not record.released:
            found.fault(what, "had released nothing at the row at which this season was derived")


def check_freeze(found: Findings, root: Path, record: SeasonRecord) -> None:
    if not record.terms:
        why = "the season is a draft: the ledger does not vouch for its files yet"
        found.not_checked("a draft's files against the ledger", why)
        return
    stored = found.stored
    for key, content in record.terms.values["contents"].items():
        if key not in stored:
            found.fault(root / key, "is frozen, and is missing")
        elif stored[key] and stored[key][-1].manifest.content != content:
            found.fault(root / key, "is not what was frozen")
    for listing, files in record.files.items():
        if listing not in stored or (stored[listing] and stored[listing][-1]["files"] != files):
            found.fault(root / listing, "does not list the vendor files that the ledger entered")


def check_bundles(found: Findings, home: Home) -> None:
    for digest in sorted({digest for event in found.events if (digest := event.data.get("bundle"))}):
        folder = home.bundles / digest
        found.checked["bundles"] += 1
        with found.checking(folder):
            if not folder.is_dir():
                found.fault(folder, "is missing")
            elif bundle_digest(folder) != digest:
                found.fault(folder, "does not match its digest: a file was changed, added or removed")


def check_results(found: Findings, stored_season: StoredSeason, record: SeasonRecord) -> None:
    """Every stored result is in the ledger, and every result in the ledger is stored."""
    entered: dict[str, list[EvaluationScored]] = defaultdict(list)
    bundles: dict[str, str] = {}
    under_way: set[str] = set()
    for run in record.runs.values():
        for entry in run.payloads(EvaluationScored):
            for kind in KINDS:
                entered[result_key(run, entry.evaluation, kind)].append(entry)
        for evaluation in run.evaluations:
            bundles[artifact_key(f"{run.task}_bundles", evaluation.id)] = evaluation.bundle
            under_way.add(result_key(run, evaluation.name, "answers"))

    for key in sorted(entered.keys() - found.stored.keys()):
        found.fault(stored_season.store.root / key, "is in the ledger, and is missing")
    for key, versions in found.stored.items():
        folder = stored_season.store.root / key
        if (step := found.steps.get(ArtifactKey(key).step)) is None:
            found.fault(folder, "belongs to no step of the season")
            continue
        kind = step.kind
        if kind is StepKind.BUNDLES and versions and versions[-1]["digest"] != bundles.get(key):
            found.fault(folder, "names another bundle than the ledger does")
        if kind not in KINDS or not versions:
            continue
        if key in entered:
            _check_versions(found, stored_season, key, kind, entered[key])
        elif key not in under_way:
            found.fault(folder, "has no row in the ledger: it was deleted, or scoring was cut short")


def _check_versions(
    found: Findings, stored_season: StoredSeason, key: str, kind: str, entries: Sequence[EvaluationScored]
) -> None:
    versions = found.stored[key]
    named = [
        [vouches(stored_season, entry, kind, version.manifest.content) for version in versions]
        for entry in entries
    ]
    # An amendment says where the version that it replaced had been lost already.
    lost = [kind in later.lost for later in entries[1:]]
    all_kept = all(any(row) or gone for row, gone in zip(named, lost, strict=False))
    if not named[-1][-1]:
        found.fault(versions[-1].folder, "is not the result that the ledger holds")
    elif not all_kept or not all(map(any, zip(*named, strict=True))):
        found.fault(versions[-1].folder, "has other earlier versions than the ledger holds")
