"""The home folder, which holds everything: seasons, bundles, the ledger and Dagster's instance."""

import copy
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from sigmabench.disclosure import ORGANIZER, Disclosure, Principal
from sigmabench.errors import BadHomeFile, BadInput, Damaged, NotFound
from sigmabench.keys import derive, generator
from sigmabench.markets.registry import season_from
from sigmabench.records.events import Payload
from sigmabench.records.files import write_text
from sigmabench.records.formats import Format
from sigmabench.records.hashing import hash_value
from sigmabench.records.heads import Heads
from sigmabench.records.ledger import NO_RUNS, Chain, Ledger
from sigmabench.records.state import Run, SeasonRecord
from sigmabench.records.store import Store

FORMAT = Format(1)
COMMITMENT = "commitment"
"""Blinded, this word binds a frozen season to its secret."""


class DamagedSettings(BadHomeFile):
    """A season's `season.json` cannot be read."""


def blinded(secret: bytes, content: str) -> str:
    """A hash that can be shown before release. A plain one could be matched against guesses."""
    return derive(secret, "blind", content).hex()


class Home:
    """`principal` has opened it. Views show what they may see, and new events name them as the actor."""

    def __init__(self, root: Path, principal: Principal = ORGANIZER) -> None:
        self.root = root
        self.principal = principal
        self.bundles = root / "bundles"
        try:
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise BadHomeFile(f"{root}: cannot be the home folder: {error.strerror}") from None

    @cached_property
    def ledger(self) -> Ledger:
        place = os.environ.get("SIGMABENCH_LEDGER_URL") or self.root / "ledger.sqlite"
        return Ledger(place, self.root / "locks", Heads(self.root / "seasons"), self.principal.actor)

    def opened_by(self, principal: Principal) -> Self:
        other = copy.copy(self)
        other.principal = principal
        other.ledger = self.ledger.written_by(principal.actor)
        return other

    def disclosure(self, season: str) -> Disclosure:
        """For questions about the season as a whole. It reads no run."""
        return Disclosure(SeasonRecord(self.ledger.events(season, NO_RUNS)), self.principal)

    def season_names(self) -> list[str]:
        return sorted(path.parent.name for path in self.root.glob("seasons/*/season.json"))

    def folder(self, season: str) -> Path:
        return self.root / "seasons" / season

    def season(self, name: str) -> "StoredSeason":
        if name not in (names := self.season_names()):
            known = f"it has {', '.join(names)}" if names else "it has none yet"
            raise NotFound(f"there is no season {name!r} in {self.root}; {known}")
        return StoredSeason(self, name)

    def season_of(self, run_id: str) -> "StoredSeason":
        """A run is called `<season>-<task>-<number>`."""
        match = re.fullmatch(r"(.+)-\w+-\d+", run_id)
        if not match or match[1] not in self.season_names():
            raise NotFound(f"there is no run {run_id}")
        return StoredSeason(self, match[1])

    def keep_season(self, settings: Mapping[str, Any], path: Path) -> None:
        stored = FORMAT.stamped({"path": str(path), "settings": settings})
        stored["checksum"] = hash_value(stored)
        write_text(self.folder(settings["name"]) / "season.json", json.dumps(stored, indent=1), durable=True)


class StoredSeason:
    """A season in a home: its settings, artifacts, secret and ledger."""

    def __init__(self, home: Home, name: str) -> None:
        self.home = home
        self.name = name
        self.folder = home.folder(name)
        self.store = Store(self.folder / "artifacts")
        self.packs = self.folder / "packs"
        kept = self.folder / "season.json"
        try:
            stored = FORMAT.read(kept)
            self.path = Path(stored["path"])
            """The season file. Vendor files are found from its folder."""
            self.settings: dict[str, Any] = stored["settings"]
            """As they were stored. A later release's new defaults are in `season`, and not here."""
        except (Damaged, KeyError, TypeError):
            raise DamagedSettings(
                f"{kept}: the file is damaged. `sigmabench season build PATH/season.toml` writes it again."
            ) from None
        try:
            self.season = season_from(self.settings, str(kept))
        except BadInput as error:
            raise BadHomeFile(str(error)) from None

    @cached_property
    def secret(self) -> bytes:
        return bytes.fromhex((self.folder / "secret").read_text())

    def opened_by(self, principal: Principal) -> Self:
        other = copy.copy(self)
        other.home = self.home.opened_by(principal)
        return other

    def record(self, run: str | None = None) -> SeasonRecord:
        """The ledger as it stands. With `run`, only that run is in it; with `NO_RUNS`, none."""
        return SeasonRecord(self.home.ledger.events(self.name, run))

    @contextmanager
    def writing(self, run: str | None = None) -> Iterator[tuple[Chain, SeasonRecord]]:
        """The chain to append to, and `record` as it stays until the block is left."""
        with self.home.ledger.writing(self.name) as chain:
            yield chain, SeasonRecord(chain.events(run))

    def run(self, run_id: str) -> Run:
        return self.record(run_id).run(run_id)

    def append(self, payload: Payload, run: str = "") -> None:
        self.home.ledger.append(self.name, payload, run)

    def blind(self, content: str) -> str:
        return blinded(self.secret, content)

    def in_twin(self, run_id: str) -> bool:
        """Whether a run is assigned to the null twin. The secret decides, so no record has to say it."""
        twin = self.season.twin
        return twin is not None and generator(self.secret, "assignment", run_id).random() < twin.share
