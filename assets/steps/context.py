"""What steps look at while deciding and working: the ledger, the manifests and the worlds."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

from assets.steps.world import World
from sigmabench.home import HIDDEN_WINDOWS, OpenSeason
from sigmabench.records.ledger import Event
from sigmabench.records.runs import Record
from sigmabench.records.store import Artifact

T = TypeVar("T")


class Context:
    """One look at a season. It remembers what it has read until `forget`."""

    def __init__(self, opened: OpenSeason, run: str | None = None) -> None:
        self.opened = opened
        self._run = run
        self.worlds = [World(opened), *([World(opened, is_twin=True)] if opened.season.twin else [])]
        self._found: dict[str, Artifact | None] = {}
        self._changed: dict[str, str | None] = {}
        self._remembered: dict[str, Any] = {}

    def forget(self) -> None:
        self._found.clear()
        self._changed.clear()
        self._remembered.clear()
        self.__dict__.pop("record", None)

    def remember(self, name: str, work_out: Callable[[], T]) -> T:
        """Something that follows from the stored artifacts, worked out once until `forget`."""
        if name not in self._remembered:
            self._remembered[name] = work_out()
        found: T = self._remembered[name]
        return found

    @cached_property
    def record(self) -> Record:
        return self.opened.record(self._run)

    def world_of(self, run_id: str) -> World:
        return self.worlds[self.opened.in_twin(run_id)]

    def find(self, key: str) -> Artifact | None:
        if key not in self._found:
            self._found[key] = self.opened.store.find(key)
        return self._found[key]

    def changed_input(self, key: str) -> str | None:
        """An artifact anywhere behind `key` that is no longer what was read."""
        if key not in self._changed:
            artifact = self.find(key)
            inputs = {} if artifact is None else artifact.manifest.inputs
            behind = (
                self.changed_input(name) if self.content(name) == content else name
                for name, content in inputs.items()
                if ":" not in name
            )
            self._changed[key] = next(filter(None, behind), None)
        return self._changed[key]

    def content(self, key: str) -> str | None:
        return None if (artifact := self.find(key)) is None else artifact.manifest.content

    def sealed(self, window: str | None) -> bool:
        return window in HIDDEN_WINDOWS and window not in self.record.released

    def unsealed(self, events: Sequence[Event]) -> list[Event]:
        """Without what a run did after its window closed: how long a sealed final took tells of its data."""
        closed = {event.data["window"]: event.seq for event in events if event.kind == "window_closed"}
        ends = {
            run.id: closed[run.window]
            for run in self.record.runs.values()
            if run.window in closed and self.sealed(run.window)
        }
        return [e for e in events if e.seq <= ends.get(e.run, e.seq) or e.kind == "run_disqualified"]

    def until_closed(self, window: str | None) -> str | None:
        if window in HIDDEN_WINDOWS and window not in self.record.closed:
            return f"the {window} window is sealed until it closes"
        return None
