"""The roots of the graph: lists of vendor files, entered in the ledger once a season is frozen."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from assets.steps.context import Context
from assets.steps.step import Made, Step, whole
from sigmabench.records.runs import Record
from sigmabench.records.store import Artifact

if TYPE_CHECKING:
    from sigmabench.market.vendor import VendorFile


def file_facts(files: Iterable["VendorFile"]) -> dict[str, str]:
    """Each file's hash, and a hash of all else that decides how it is read, such as its sidecars."""
    return {
        f"{kind}:{file.name}": digest
        for file in files
        for kind, digest in (("file", file.sha256), ("reading", file.fingerprint))
    }


def listing_step(
    context: Context,
    name: str,
    description: str,
    window: str | None,
    files: Callable[[], Sequence["VendorFile"]],
    waiting: str | None = None,
) -> Step:
    """A step that lists `files`. With `waiting`, an empty list means that they are still to come."""

    def entered(record: Record, listing: Artifact) -> bool:
        return not record.frozen or record.files.get(name, {}) == listing["files"]

    def enter(listing: Artifact) -> None:
        with context.opened.home.ledger.writing(context.opened.name) as chain:
            if entered(record := Record(chain.events("")), listing):
                return
            now = listing["files"]
            changed = sorted(file for file, was in record.files.get(name, {}).items() if now.get(file) != was)
            chain.append(
                "data_corrected" if changed else "data_entered", listing=name, files=now, changed=changed
            )

    return Step(
        name=name,
        description=description,
        stage="data",
        window=window,
        make=whole(lambda _: Made({"files": {file.name: file.sha256 for file in files()}})),
        facts=lambda _: file_facts(files()),
        waiting=lambda _: None if files() else waiting,
        settled=lambda listing: entered(context.record, listing),
        settle=enter,
    )
