"""A season as an amendment would leave it. It is worked out beside the season, which stays as it is."""

import copy
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

from assets.engine.graph import Graph
from assets.engine.step import Made, State, Step
from assets.markets.quality import accepted, inspections
from sigmabench.home import StoredSeason
from sigmabench.records.events import Payload
from sigmabench.records.files import flush, write_text
from sigmabench.records.ids import artifact_key
from sigmabench.records.ledger import NO_RUNS
from sigmabench.records.store import MANIFEST, Artifact, Store


class _Overlay(Store):
    """Writes to its own folder, and reads from the season's store what it does not hold itself."""

    def __init__(self, root: Path, behind: Store) -> None:
        super().__init__(root)
        self._behind = behind

    def find(self, key: str) -> Artifact | None:
        own = super().find(key)
        return self._behind.find(key) if own is None else own

    def has_damaged_manifest(self, key: str) -> bool:
        return self.find(key) is None and self._behind.has_damaged_manifest(key)

    def versions(self, key: str) -> list[Artifact]:
        return self._behind.versions(key) + super().versions(key)


def proposal_folder(stored_season: StoredSeason) -> Path:
    return stored_season.folder / "proposal"


class Proposal(Graph):
    """A graph in which nothing is held or fixed, and which appends nothing to the ledger."""

    def __init__(self, stored_season: StoredSeason, withdrawn: Collection[str] = ()) -> None:
        self._folder = proposal_folder(stored_season)
        beside = copy.copy(stored_season)
        beside.store = _Overlay(self._folder / "artifacts", stored_season.store)
        beside.packs = self._folder / "packs"
        super().__init__(beside)
        self.accepted: list[dict[str, str]] = []
        self.record.files = {
            listing: {name: digest for name, digest in files.items() if name not in withdrawn}
            for listing, files in self.record.files.items()
        }

    def accept_errors(self, windows: Collection[str]) -> None:
        """Go on with these windows' data as the proposal has it, although it fails a quality check."""
        for found in inspections(self) if windows else ():
            if found.window in windows and found.error_hash and not accepted(self, found):
                self.record.accepted.add(report := self.stored_season.blind(found.error_hash))
                self.accepted.append({"window": found.window, "report": report})

    def forget(self) -> None:
        """The ledger stays as it was when the proposal was begun."""
        record = self.record
        super().forget()
        self.record = record

    def recorded_content(self, step: Step, unit: str) -> Callable[[str], bool] | None:
        """What the proposal has not made itself must still be what the ledger holds."""
        return None if self.made(artifact_key(step.name, unit)) else super().recorded_content(step, unit)

    def made(self, key: str) -> bool:
        return (self.stored_season.store.root / key / MANIFEST).exists()

    def made_any(self, step: str) -> bool:
        return (self.stored_season.store.root / step).exists()

    def allowed_content(self, step: Step, unit: str, made: Made) -> None:
        return None

    def held(self, step: Step, unit: str, state: State) -> None:
        return None

    def is_finished(self, step: Step, artifact: Artifact) -> bool:
        return True

    def append(self, payload: Payload, run: str) -> None:
        pass

    def amended_since(self, seq: int) -> bool:
        return True

    def prepare(self, digest: str) -> None:
        """Make it safe on disk, so that it can be published whenever the ledger holds `digest`."""
        for path in self.stored_season.store.root.rglob("*"):
            flush(path)
        write_text(self._folder / "digest", digest, durable=True)


def publish_entered(stored_season: StoredSeason) -> None:
    """Publish the proposal that the ledger has entered, if there is one."""
    named = proposal_folder(stored_season) / "digest"
    if not named.exists() or named.read_text() != stored_season.record(NO_RUNS).digest:
        return
    proposed = Store(proposal_folder(stored_season) / "artifacts")
    for key in proposed.keys():  # noqa: SIM118
        stored_season.store.adopt(proposed.get(key))
    discard(stored_season)


def discard(stored_season: StoredSeason) -> None:
    (proposal_folder(stored_season) / "digest").unlink(missing_ok=True)
    shutil.rmtree(proposal_folder(stored_season), ignore_errors=True)
