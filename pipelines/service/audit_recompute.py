"""Making stored artifacts again, in memory, to see that they follow from their inputs."""

import json
import math
import warnings
from collections.abc import Mapping
from typing import Any

import polars as pl
import pyarrow as pa
from polars.testing import assert_frame_equal

from assets.steps.graph import Graph
from assets.steps.step import Made, Reader, Step, artifact_key
from pipelines.progress import Progress
from pipelines.service.audit_findings import Findings
from pipelines.service.audit_ledger import Stored
from sigmabench.records.runs import Record
from sigmabench.records.store import Artifact

# Another processor rounds sums differently. The ledger pins the exact bytes, so this hides no edit.
RELATIVE, ABSOLUTE = 1e-9, 1e-12


def same(made: Any, kept: Any) -> bool:
    """Whether two tables or JSON values are equal but for rounding."""
    if isinstance(made, pl.DataFrame) and isinstance(kept, pl.DataFrame):
        try:
            assert_frame_equal(made, kept, check_dtypes=False, rel_tol=RELATIVE, abs_tol=ABSOLUTE)
        except AssertionError:
            return False
        return True
    if type(made) is not type(kept):
        return False
    if isinstance(made, dict):
        return made.keys() == kept.keys() and all(same(made[name], kept[name]) for name in made)
    if isinstance(made, list):
        return len(made) == len(kept) and all(map(same, made, kept))
    return (
        math.isclose(made, kept, rel_tol=RELATIVE, abs_tol=ABSOLUTE) if type(made) is float else made == kept
    )


def as_stored(part: Any) -> Any:
    if isinstance(part, pa.Table):
        return pl.from_arrow(part)
    return part if isinstance(part, pl.DataFrame) else json.loads(json.dumps(part))


def recompute(
    found: Findings, graph: Graph, steps: list[Step], stored: Stored, progress: Progress, title: str
) -> None:
    """An artifact that has damage, or damage behind it, has been named already and is passed over."""
    work = [
        (
            step,
            {u: versions[-1] for u in step.units() if (versions := stored.get(artifact_key(step.name, u)))},
        )
        for step in steps
    ]
    with (
        progress.stage(title, sum(len(units) for _, units in work)),
        warnings.catch_warnings(action="ignore"),
    ):
        for step, units in work:
            for unit, kept in units.items():
                if all(stored.get(key) for key in kept.manifest.inputs if ":" not in key):
                    with found.checking(kept.folder):
                        reader = Reader(graph.opened.store, (step.name, *step.deps))
                        [made] = step.make({unit: reader})
                        _compare(found, step, made, reader.inputs, kept)
                        found.checked[title] += 1
                progress.advance(step.name)


def _compare(found: Findings, step: Step, made: Made, read: Mapping[str, str], kept: Artifact) -> None:
    manifest = kept.manifest
    differing = [
        name
        for name in sorted({*made.parts, *kept})
        if name not in made.parts or name not in kept or not same(as_stored(made.parts[name]), kept[name])
    ]
    differing += [] if same(as_stored(dict(made.summary)), manifest.summary) else ["summary"]
    differing += [] if read.keys() == {key for key in manifest.inputs if ":" not in key} else ["inputs"]
    if differing:
        where = "" if found.is_sealed(manifest.key) else f" in {', '.join(differing)}"
        code = f" (made by code version {manifest.code}; this is {step.code})" * (manifest.code != step.code)
        found.fault(kept.folder, f"differs{where} when it is computed again{code}")


def check_leaderboard(found: Findings, graph: Graph, stored: Stored, progress: Progress) -> None:
    """The stored leaderboard follows from the ledger as it was then. Later rows only make it stale."""
    if not stored.get("leaderboard"):
        return
    step, kept = graph.steps["leaderboard"], stored["leaderboard"][-1]
    events, now = graph.opened.home.ledger.events(graph.opened.name), graph.record
    try:
        for length in range(len(events), 0, -1):
            graph.record = Record(events[:length])
            if not graph.record.released:
                break
            if step.facts("")["ledger:results"] == kept.manifest.inputs.get("ledger:results"):
                recompute(found, graph, [step], stored, progress, "leaderboards recomputed")
                return
    finally:
        graph.record = now
    found.fault(
        kept.folder, f"was made from rows that the ledger lacks: row {len(events) + 1} may have been deleted"
    )
