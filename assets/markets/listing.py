"""The roots of the graph: lists of vendor files, entered in the ledger once a season is frozen."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from assets.engine.context import Context
from assets.engine.step import Made, Reader, Step, StepKind, whole
from assets.markets.variant import ListedFile
from sigmabench.records.events import DataCorrected, DataEntered
from sigmabench.records.ledger import NO_RUNS
from sigmabench.records.state import SeasonRecord
from sigmabench.records.store import Artifact
from sigmabench.season import Season


def file_fact_names(file: str) -> tuple[str, str]:
    return f"file:{file}", f"reading:{file}"


def file_facts(files: Iterable[ListedFile]) -> dict[str, str]:
    """Each file's hash, and a hash of all else that decides how it is read, such as its sidecars."""
    return {
        name: digest
        for file in files
        for name, digest in zip(file_fact_names(file.name), (file.sha256, file.fingerprint), strict=True)
    }


@dataclass(frozen=True)
class Listing:
    """The vendor files that are there now, beside those that the ledger has entered."""

    context: Context
    name: str
    files: Callable[[], Sequence[ListedFile]]

    @property
    def entered(self) -> dict[str, str]:
        return self.context.record.files.get(self.name, {})

    @property
    def present(self) -> dict[str, str]:
        return {file.name: file.sha256 for file in self.files()}

    @property
    def absent(self) -> dict[str, str]:
        """Entered files that have been put away. One whose bytes stand under another name has only moved."""
        return self.context.remember(f"absent from {self.name}", self._absent)

    def _absent(self) -> dict[str, str]:
        present = self.present
        hashes = set(present.values())
        return {name: was for name, was in self.entered.items() if name not in present and was not in hashes}

    @property
    def corrected(self) -> list[str]:
        present = self.present
        return sorted(name for name, was in self.entered.items() if present.get(name, was) != was)

    @property
    def until(self) -> int:
        """The latest time that its files speak of, or have spoken of."""
        return max([self.context.record.data_until.get(self.name, 0), *(file.end for file in self.files())])


def listing_step(
    context: Context,
    name: str,
    description: str,
    window: str | None,
    files: Callable[[], Sequence[ListedFile]],
    waiting: str | None = None,
) -> Step:
    """A step that lists `files`. With `waiting`, an empty list means that they are still to come.

    Files without a window hold series, which grow day by day. What is read from them is guarded instead.
    """
    listing = Listing(context, name, files)

    def make(_: Reader) -> Made:
        both = listing.absent | listing.present
        return Made({"files": dict(sorted(both.items())) if listing.absent else both})

    def is_entered(record: SeasonRecord, stored: Artifact) -> bool:
        return not record.frozen or record.files.get(name, {}) == stored["files"]

    def enter(stored: Artifact) -> None:
        until = listing.until
        with context.stored_season.writing(NO_RUNS) as (chain, record):
            if is_entered(record, stored):
                return
            now = stored["files"]
            entered = record.files.get(name, {})
            changed = sorted(file for file, was in entered.items() if now.get(file, was) != was)
            kind = DataCorrected if changed else DataEntered
            chain.append(kind(listing=name, files=now, changed=changed, until=until))

    def corrected_after_the_close(_: str) -> str | None:
        if window and context.record.closed and listing.corrected:
            return f"{listing.corrected[0]} was corrected after the close"
        return None

    return Step(
        name=name,
        description=description,
        kind=StepKind.LISTING,
        window=window,
        listing=listing,
        make=whole(make),
        external_inputs=lambda _: file_facts(files()),
        waiting=lambda _: None if files() or listing.entered else waiting,
        held=corrected_after_the_close,
        is_finished=lambda stored: is_entered(context.record, stored),
        finish=enter,
    )


def timing(season: Season, record: SeasonRecord, window: str, now: int) -> str:
    """Whether a final that is declared at the ledger time `now` comes before its window.

    History can be bought and packed into a bundle. A clock can be set back, so entered files count too.
    """
    opens = season.sessions(window)[0].open
    # The first release entered files without their times.
    own = (
        record.files.get(f"{window}_vendor_files", {}).keys()
        - record.files.get("validation_vendor_files", {}).keys()
    )
    begun = now >= opens or own or any(until > opens for until in record.data_until.values())
    return "retrospective" if begun else "prospective"
