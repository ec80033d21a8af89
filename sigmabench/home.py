"""The home folder, which holds everything: seasons, bundles, the ledger and Dagster's instance."""

import json
import os
import re
from functools import cached_property
from pathlib import Path

from sigmabench.errors import BadInput, NotFound
from sigmabench.keys import derive, generator
from sigmabench.records.files import write_text
from sigmabench.records.hashing import hash_value
from sigmabench.records.ledger import Ledger
from sigmabench.records.runs import Record, Run
from sigmabench.records.store import Store
from sigmabench.season import Season
from sigmabench.settings import validated

FORMAT = 1
HIDDEN_WINDOWS = ("test", "forward")


def default_home() -> Path:
    return Path(os.environ.get("SIGMABENCH_HOME") or "~/.sigmabench").expanduser().resolve()


class Home:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.bundles = root / "bundles"
        try:
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"{root}: cannot be the home folder: {error.strerror}") from None

    @cached_property
    def ledger(self) -> Ledger:
        url = os.environ.get("SIGMABENCH_LEDGER_URL") or f"sqlite:///{self.root / 'ledger.sqlite'}"
        return Ledger(url, self.root / "locks")

    def season_names(self) -> list[str]:
        return sorted(path.parent.name for path in self.root.glob("seasons/*/season.json"))

    def folder(self, season: str) -> Path:
        return self.root / "seasons" / season

    def season(self, name: str) -> "OpenSeason":
        if name not in (names := self.season_names()):
            known = f"it has {', '.join(names)}" if names else "it has none yet"
            raise NotFound(f"there is no season {name!r} in {self.root}; {known}")
        return OpenSeason(self, name)

    def season_of(self, run_id: str) -> "OpenSeason":
        """A run is called `<season>-<task>-<number>`."""
        match = re.fullmatch(r"(.+)-\w+-\d+", run_id)
        if not match or match[1] not in self.season_names():
            raise NotFound(f"there is no run {run_id}")
        return OpenSeason(self, match[1])

    def keep_season(self, season: Season, path: Path) -> None:
        stored = {"format": FORMAT, "path": str(path), "settings": season.model_dump(mode="json")}
        stored["checksum"] = hash_value(stored)
        write_text(self.folder(season.name) / "season.json", json.dumps(stored, indent=1), durable=True)


class OpenSeason:
    """A season in a home: its settings, artifacts, secret and ledger."""

    def __init__(self, home: Home, name: str) -> None:
        self.home = home
        self.name = name
        self.folder = home.folder(name)
        self.store = Store(self.folder / "artifacts")
        kept = self.folder / "season.json"
        stored = json.loads(kept.read_bytes())
        if stored["format"] > FORMAT:
            raise BadInput(
                f"{kept}: written by a newer σ-Bench (format {stored['format']}); upgrade to read it"
            )
        self.path = Path(stored["path"])
        """The season file. Vendor files are found from its folder."""
        self.season = validated(Season, stored["settings"], str(kept))

    @cached_property
    def secret(self) -> bytes:
        return bytes.fromhex((self.folder / "secret").read_text())

    def record(self, run: str | None = None) -> Record:
        """The ledger as it stands. With `run`, only that run is in it; with "", none."""
        return Record(self.home.ledger.events(self.name, run))

    def run(self, run_id: str) -> Run:
        return self.record(run_id).run(run_id)

    def blind(self, content: str) -> str:
        """A hash that can be shown before release. A plain one could be matched against guesses."""
        return derive(self.secret, "blind", content).hex()

    def in_twin(self, run_id: str) -> bool:
        """Whether a run is assigned to the null twin. The secret decides, so no record has to say it."""
        twin = self.season.twin
        return twin is not None and generator(self.secret, "assignment", run_id).random() < twin.share
