"""What an audit has read and found so far."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from assets.engine.step import Step
from pipelines.progress import SILENT, Progress
from sigmabench.records.ids import ArtifactKey
from sigmabench.records.ledger import Event
from sigmabench.records.state import HIDDEN_WINDOWS
from sigmabench.records.store import Artifact


@dataclass
class Findings:
    root: Path
    progress: Progress = SILENT
    events: Sequence[Event] = ()
    """The season's rows of the ledger, intact or not."""
    stored: Mapping[str, Sequence[Artifact]] = field(default_factory=dict)
    """The kept versions of each of the season's artifacts, oldest first. One with damage has none."""
    sealed: set[str] = field(default_factory=lambda: set(HIDDEN_WINDOWS))
    """Until an intact ledger says otherwise, all hidden windows are."""
    steps: Mapping[str, Step] = field(default_factory=dict)
    """The season's, if its settings and its ledger are intact."""
    faults: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """What the audit could not check, each in a few words."""
    amendments: list[dict[str, Any]] = field(default_factory=list)
    checked: Counter[str] = field(default_factory=Counter)

    def fault(self, what: Path | str, problem: str) -> None:
        if isinstance(what, Path) and what.is_relative_to(self.root):
            what = what.relative_to(self.root)
        fault = {"what": str(what), "problem": problem}
        if fault not in self.faults:
            self.faults.append(fault)

    def not_checked(self, what: str, why: str) -> None:
        if what not in self.unchecked:
            self.unchecked.append(what)
            self.notes.append(why)

    def is_sealed(self, key: str) -> bool:
        """What no known step made may be of any window."""
        step = self.steps.get(ArtifactKey(key).step)
        return step.window in self.sealed if step else bool(self.sealed)

    @contextmanager
    def checking(self, what: Path | str) -> Iterator[None]:
        """Damage can break any reader, and that is a finding too. Its message could quote sealed data."""
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A panic in polars is no Exception.
            self.fault(what, f"is missing or cannot be read ({type(error).__name__})")
