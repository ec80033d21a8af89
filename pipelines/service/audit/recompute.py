"""Making stored artifacts again, in memory, to see that they follow from their inputs."""

import json
import math
import warnings
from collections.abc import Mapping
from typing import Any

import polars as pl
import pyarrow as pa
from polars.testing import assert_frame_equal

from assets.engine.graph import Graph
from assets.engine.step import Made, Reader, Step
from assets.engine.versions import changed_version
from pipelines.service.audit.findings import Findings
from sigmabench.markets.findings import CHECKS_VERSION
from sigmabench.records.ids import artifact_key
from sigmabench.records.state import SeasonRecord
from sigmabench.records.store import Artifact
from sigmabench.registry import get_task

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
    if type(made) is float:
        return math.isclose(made, kept, rel_tol=RELATIVE, abs_tol=ABSOLUTE)
    return made == kept


def as_stored(part: Any) -> Any:
    if isinstance(part, pa.Table):
        return pl.from_arrow(part)
    return part if isinstance(part, pl.DataFrame) else json.loads(json.dumps(part))


def recompute(found: Findings, graph: Graph, steps: list[Step], title: str) -> None:
    """An artifact that has damage, or damage behind it, has been named already and is passed over."""
    work = [
        (step, unit, versions[-1])
        for step in steps
        for unit in step.units()
        if (versions := found.stored.get(artifact_key(step.name, unit)))
    ]
    with found.progress.stage(title, len(work)), warnings.catch_warnings(action="ignore"):
        for step, unit, kept in work:
            sound_inputs = all(found.stored.get(key) for key in kept.manifest.artifacts_read)
            if not _is_of_other_release(found, graph, step, kept) and sound_inputs:
                with found.checking(kept.folder):
                    reader = Reader(graph.stored_season.store, (step.name, *step.deps))
                    [made] = step.make({unit: reader})
                    _compare(found, _as_noted_then(graph, step, made, kept), reader.inputs, kept)
                    found.checked[title] += 1
            found.progress.advance(step.name)


def _is_of_other_release(found: Findings, graph: Graph, step: Step, kept: Artifact) -> bool:
    """Old scorers are not kept, so what an earlier release made is checked by its hashes alone."""
    task = get_task(step.task) if step.task else None
    other_version = task is not None and changed_version(graph, task)
    if kept.manifest.code == step.code and not other_version:
        return False
    if task is None or step.stage != "runs":
        release = graph.record.all_terms[-1].release if graph.record.terms else "an earlier release"
        what = f"what σ-Bench {release} or earlier made with other code"
        found.not_checked(what, f"{what} was checked by its hashes, and that release makes it again")
        return True
    releases = [terms.release for terms in graph.record.all_terms if str(terms.rules) == kept.manifest.code]
    if releases:
        what = f"scorecards of rules {kept.manifest.code}, which σ-Bench {releases[-1]} recomputes"
        found.not_checked(what, f"{what}, were checked by their hashes alone")
    else:
        found.fault(kept.folder, f"is of rules {kept.manifest.code}, which this season never had")
    return True


def _as_noted_then(graph: Graph, step: Step, made: Made, kept: Artifact) -> Made:
    """Newer quality checks note more about the data than those that the season was frozen under."""
    if step.stage != "data" or graph.record.checks_version in (None, CHECKS_VERSION):
        return made
    return Made(made.parts, _with_keys_of(dict(made.summary), kept.manifest.summary))


def _with_keys_of(made: Any, kept: Any) -> Any:
    if not (isinstance(made, dict) and isinstance(kept, dict)):
        return made
    return {name: _with_keys_of(value, kept[name]) for name, value in made.items() if name in kept}


def _compare(found: Findings, made: Made, read: Mapping[str, str], kept: Artifact) -> None:
    manifest = kept.manifest
    differing = [
        name
        for name in sorted({*made.parts, *kept})
        if name not in made.parts or name not in kept or not same(as_stored(made.parts[name]), kept[name])
    ]
    differing += [] if same(as_stored(dict(made.summary)), manifest.summary) else ["summary"]
    differing += [] if read.keys() == manifest.artifacts_read.keys() else ["inputs"]
    if differing:
        where = "" if found.is_sealed(manifest.key) else f" in {', '.join(differing)}"
        found.fault(kept.folder, f"differs{where} when it is computed again")


def check_leaderboard(found: Findings, graph: Graph) -> None:
    """The stored leaderboard follows from the ledger as it was then. Later rows only make it stale."""
    if not found.stored.get("leaderboard"):
        return
    step, kept = graph.steps["leaderboard"], found.stored["leaderboard"][-1]
    events, now = found.events, graph.record
    try:
        for length in range(len(events), 0, -1):
            graph.record = SeasonRecord(events[:length])
            if not graph.record.released:
                break
            if step.external_inputs("")["ledger:results"] == kept.manifest.inputs.get("ledger:results"):
                recompute(found, graph, [step], "leaderboards recomputed")
                return
    finally:
        graph.record = now
    problem = f"was made from rows that the ledger lacks: row {len(events) + 1} may have been deleted"
    found.fault(kept.folder, problem)
