"""A frozen season's terms: all that its digest covers. The freeze and each amendment set them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

FIRST_RELEASE = "0.1.0"


class TaskTerms(NamedTuple):
    version: int
    """Of the task's fit, labels and questions."""
    rules: int
    """Of the scoring."""


@dataclass(frozen=True)
class Terms:
    """The first release recorded no versions but that of the rules. All others were 1 in it."""

    digest: str
    values: Mapping[str, Any]
    """As the ledger holds them. The digest is their hash."""

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.values["settings"])

    @property
    def contents(self) -> Mapping[str, str]:
        """The content hash of each frozen artifact, by key."""
        contents: Mapping[str, str] = self.values["contents"]
        return contents

    @property
    def release(self) -> str:
        return str(self.values.get("release", FIRST_RELEASE))

    @property
    def rules(self) -> int:
        """The release's rules. A task keeps older ones until an amendment takes it in."""
        return int(self.values["rules"])

    @property
    def checks(self) -> int:
        """The version of the quality checks that the freeze applied."""
        return int(self.values.get("checks", 1))

    @property
    def runtime(self) -> Mapping[str, Mapping[str, str | None]] | None:
        """The versions of the packages that a bundle may import, as `pinned` and as `installed`."""
        return self.values.get("runtime")

    def task(self, name: str) -> TaskTerms:
        return TaskTerms(**self.values.get("tasks", {}).get(name, {"version": 1, "rules": self.rules}))
