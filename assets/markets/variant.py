"""A variant of a season's data: its own, or its null twin's. Each has all the steps up to the baselines."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from assets.engine.step import Reader
from sigmabench.errors import BadInput
from sigmabench.home import StoredSeason
from sigmabench.keys import derive
from sigmabench.markets.faults import BadFile
from sigmabench.markets.window import WindowData
from sigmabench.records.hashing import hash_value
from sigmabench.season import Season


class ListedFile(Protocol):
    """A vendor's file, as far as the record goes."""

    @property
    def name(self) -> str:
        """Its path from the season file's folder."""

    @property
    def sha256(self) -> str: ...

    @property
    def fingerprint(self) -> str:
        """A hash of its bytes and of all else that decides how they are read."""

    @property
    def end(self) -> int:
        """The latest time that it speaks of."""


S = TypeVar("S", bound=Season)
F = TypeVar("F", bound=ListedFile)


@dataclass
class Variant(ABC, Generic[S, F]):
    stored_season: StoredSeason
    is_twin: bool = False

    @abstractmethod
    def survey(self, base: Path, cache: Path) -> Sequence[F]:
        """Find the vendor files under `base`. What it learns of them may be kept in `cache`."""

    @abstractmethod
    def window_data(self, window: str, reader: Reader) -> WindowData:
        """The stored window as tasks see it. All that it loads goes through `reader`."""

    @cached_property
    def season(self) -> S:
        season: Any = self.stored_season.season
        if self.is_twin and season.twin:
            return season.model_copy(update={"data": season.twin.data})
        return season

    @cached_property
    def files(self) -> Sequence[F]:
        try:
            return self.survey(
                self.stored_season.path.parent, self.stored_season.folder / self.name("survey")
            )
        except BadFile as error:
            # Which window a file belongs to is not known until it has been read.
            cause = f"{error.without_values}. `sigmabench data inspect FILE` gives the details."
        raise BadInput(cause)

    @property
    def is_placebo(self) -> bool:
        return self.season.simulation is not None and self.season.simulation.world == "placebo"

    def name(self, *words: str) -> str:
        """The name of one of this variant's steps."""
        return "_".join(("twin", *words) if self.is_twin else words)

    def settings(self, *tables: str) -> dict[str, str]:
        hashes = self._setting_hashes
        return {f"settings:{table}": hashes[table] for table in tables if table in hashes}

    @cached_property
    def _setting_hashes(self) -> dict[str, str]:
        """Of the settings as stored, so that a release which adds a setting makes nothing stale."""
        values: dict[str, Any] = self.stored_season.settings | {"name": self.season.original_name}
        if self.is_twin:
            values["data"] = values["twin"]["data"]
        values["secret"] = self.key("commitment").hex()
        tasks = {f"tasks.{name}": settings for name, settings in values["tasks"].items()}
        return {table: hash_value(value) for table, value in (values | tasks).items()}

    def key(self, *purpose: str) -> bytes:
        return derive(self.stored_season.secret, self.name("season"), *purpose)
