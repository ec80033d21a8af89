"""The last ledger row that each season's folder has seen. It shows up a ledger that was lost or put back."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sigmabench.errors import Damaged
from sigmabench.records.files import write_text
from sigmabench.records.formats import Format

FORMAT = Format(1)
FILE = "ledger-head.json"


class Head(NamedTuple):
    seq: int
    hash: str


class Heads:
    def __init__(self, seasons: Path) -> None:
        self._seasons = seasons

    def seen(self, season: str) -> Head | None:
        try:
            return Head(**FORMAT.read(self._seasons / season / FILE))
        except (OSError, Damaged, TypeError):
            return None

    def note(self, season: str, head: Head) -> None:
        """The commit has happened whatever goes wrong here, and an older head is still true."""
        if (folder := self._seasons / season).is_dir():
            with suppress(OSError):
                write_text(folder / FILE, json.dumps(FORMAT.stamped(head._asdict())))
