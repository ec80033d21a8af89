"""One step of the graph: what it may read, what it makes, and when it has to wait."""

import datetime as dt
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from sigmabench.markets.findings import Finding
from sigmabench.records.ids import WHOLE, ArtifactKey, artifact_key
from sigmabench.records.store import Artifact, Parts, Store

if TYPE_CHECKING:
    from assets.markets.listing import Listing


class StepKind(StrEnum):
    LISTING = "vendor_files"
    DATA = "data"
    REPORT = "report"
    FIT = "fit"
    PACK = "pack"
    BASELINES = "baselines"
    BUNDLES = "bundles"
    ANSWERS = "answers"
    SCORECARD = "scorecard"
    LEADERBOARD = "leaderboard"


class State(NamedTuple):
    """Of one unit of a step."""

    kind: Literal["fresh", "stale", "missing", "waiting", "held"]
    """What is `held` stays as it is until an amendment."""
    why: str = ""
    damaged: bool = False
    inputs_changed: bool = False

    @property
    def needs_making(self) -> bool:
        return self.kind in ("stale", "missing")


FRESH = State("fresh")


class Reader:
    """A step's only way to other artifacts. It refuses undrawn ones, and notes what was really read."""

    def __init__(self, store: Store, deps: Sequence[str]) -> None:
        self._store = store
        self._deps = deps
        self.inputs: dict[str, str] = {}

    def get(self, step: str, unit: str | dt.date = WHOLE) -> Artifact:
        if step not in self._deps:
            raise LookupError(f"{step} is not among this step's inputs")
        artifact = self._store.get(key := artifact_key(step, unit))
        self.inputs.setdefault(key, artifact.manifest.content)
        return artifact


@dataclass(frozen=True)
class Made:
    parts: Parts
    summary: Mapping[str, Any] = field(default_factory=dict)


# Gets the units to make, each with its reader, and yields their results in that order.
Maker = Callable[[Mapping[str, Reader]], Iterator[Made]]


def each(make: Callable[[str, Reader], Made]) -> Maker:
    return lambda readers: (make(unit, reader) for unit, reader in readers.items())


def whole(make: Callable[[Reader], Made]) -> Maker:
    return each(lambda _, reader: make(reader))


@dataclass(frozen=True, kw_only=True)
class Step:
    name: str
    description: str
    kind: StepKind
    window: str | None
    """The window whose seal covers the step's output."""
    make: Maker
    deps: tuple[str, ...] = ()
    code: str = "1"
    """Raised whenever the same inputs would give another result."""
    task: str | None = None
    partitioned_by: Literal["session", "run"] | None = None
    units: Callable[[], Sequence[str]] = lambda: (WHOLE,)
    """Sessions, or the ids of evaluations."""
    external_inputs: Callable[[str], Mapping[str, str]] = lambda unit: {}
    """Hashes of inputs that are no artifacts: settings, vendor files and bundles. Keys hold a colon."""
    needs: Callable[[str], Sequence[str]] | None = None
    """The artifacts that must exist first. By default, all that `deps` make."""
    waiting: Callable[[str], str | None] = lambda unit: None
    """Why the unit may not be made now."""
    held: Callable[[str], str | None] = lambda unit: None
    """Why the unit may not be made before an amendment."""
    vouched: Callable[[str], Callable[[str], bool] | None] = lambda unit: None
    """For a result that is in the ledger: whether a content hash is the one entered there."""
    is_finished: Callable[[Artifact], bool] = lambda artifact: True
    finish: Callable[[Artifact], None] = lambda artifact: None
    """What follows publishing, such as a ledger event. It is repeated until `is_finished`."""
    frozen: bool = False
    """Whether the output is part of the frozen digest."""
    grows: bool = False
    """Whether the output is cut from files that get longer day by day."""
    outlives: tuple[str, ...] = ()
    """Inputs whose replacement leaves the output valid, since the version that it read is kept."""
    listing: "Listing | None" = None
    """For a step that lists vendor files."""
    threads: int = 1
    group: str | None = None
    """The group that the UI draws a data step in."""
    checks: Mapping[str, str] = field(default_factory=dict)
    """Its quality checks, each with what it asks."""
    findings: Callable[[], Sequence[Finding]] = tuple
    """What those checks find in all of its units."""

    @property
    def keys(self) -> list[ArtifactKey]:
        return [artifact_key(self.name, unit) for unit in self.units()]

    @property
    def stage(self) -> Literal["data", "baselines", "runs"]:
        if self.kind in (StepKind.LISTING, StepKind.DATA):
            return "data"
        before_runs = (StepKind.REPORT, StepKind.FIT, StepKind.PACK, StepKind.BASELINES)
        return "baselines" if self.kind in before_runs else "runs"

    @property
    def display_only(self) -> bool:
        """Whether the output only shows other artifacts. Nothing reads it, so it needs no amendment."""
        return self.kind in (StepKind.REPORT, StepKind.LEADERBOARD)
