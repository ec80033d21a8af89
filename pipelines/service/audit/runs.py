"""Auditing one run: its events, and whether its bundles still give the stored answers."""

from pathlib import Path
from typing import Any

import polars as pl

from assets.engine.context import Context
from assets.engine.graph import Graph
from assets.engine.step import Reader
from assets.engine.versions import changed_version
from assets.evaluation.answers import has_bundle, replay_stored
from assets.evaluation.pack import pack_folder
from assets.evaluation.results import result_key, vouches
from pipelines.progress import SILENT, Progress
from pipelines.service.audit.home import ReadOnlyHome
from sigmabench.errors import Refused
from sigmabench.records.pack_folder import is_intact
from sigmabench.records.state import Evaluation, Run
from sigmabench.registry import get_task
from sigmabench.season.sessions import iso_time

_LONG_FIELDS = ("terms", "files")


def run_timeline(root: Path, run_id: str) -> list[dict[str, Any]]:
    """A run's events among the season's, as far as the seal allows."""
    stored_season = ReadOnlyHome(root).season_of(run_id)
    context = Context(stored_season, run_id)
    events = stored_season.home.ledger.events(stored_season.name, context.record.run(run_id).id)
    return [
        {
            "seq": event.seq,
            "ts": event.ts,
            "time": iso_time(event.ts),
            "kind": event.kind,
            "run": event.run or None,
            "data": {name: value for name, value in event.data.items() if name not in _LONG_FIELDS},
            "hash": event.hash,
        }
        for event in context.disclosure.events(events)
    ]


def reproduce_run(root: Path, run_id: str, only: str | None, progress: Progress = SILENT) -> dict[str, Any]:
    graph = Graph(ReadOnlyHome(root).season_of(run_id), run_id)
    run = graph.record.run(run_id)
    if why := changed_version(graph, get_task(run.task)):
        raise Refused(f"{why}; reproduce it with the release that `sigmabench audit verify` names")
    chosen = [run.evaluation(only)] if only else run.evaluations
    sealed = [e for e in chosen if not graph.disclosure.result(run, e.name)]
    if not (scored := [e for e in chosen if e.state == "scored" and e not in sealed]):
        why = f"its final is sealed until the {run.window} window is released" if sealed else "none is scored"
        raise Refused(f"run {run_id} has no evaluation to reproduce: {why}")
    rows = []
    with progress.stage("replays in the sandbox", len(scored)):
        for evaluation in scored:
            difference = _difference(graph, run, evaluation)
            rows.append({"evaluation": evaluation.name, "same": not difference, "difference": difference})
            progress.advance(evaluation.id)
    return {
        "run": run_id,
        "data": graph.stored_season.season.label,
        "reproduced": all(row["same"] for row in rows),
        "sealed": [evaluation.name for evaluation in sealed],
        "evaluations": rows,
    }


def _difference(graph: Graph, run: Run, evaluation: Evaluation) -> str | None:
    stored_season, variant = graph.stored_season, graph.variant_of(run.id)
    key = result_key(run, evaluation.name, "answers")
    kept = stored_season.store.find(key)
    if (
        kept is None
        or kept.altered()
        or not vouches(stored_season, evaluation.result, "answers", kept.manifest.content)
    ):
        return "the stored answers are not those that the ledger holds"
    if not has_bundle(stored_season.home, evaluation.bundle):
        return f"the stored bundle {evaluation.bundle} has been altered"
    pack = graph.kept(name := variant.name("public_pack"), kept.manifest.inputs[name])
    if pack is None or not is_intact(pack_folder(variant, pack), pack["index"]):
        return "the pack that it was given is missing or damaged"
    reader = Reader(stored_season.store, graph.steps[key.step].deps)
    result, answers = replay_stored(graph, run, evaluation.name, reader, pack_folder(variant, pack))
    if result.failure or "failure" in kept:
        failures = kept.get("failure"), result.failure
        was, now = (failure["code"] if failure else "completed" for failure in failures)
        difference = None if kept.get("failure") == result.failure else f"it ended as {was}, and now as {now}"
    else:
        difference = _differing_rows(kept["answers"], answers)
    elsewhere = "; the sandbox's runtime is not the original one" * (result.runtime != kept["runtime"])
    return difference and difference + elsewhere


def _differing_rows(kept: pl.DataFrame, made: pl.DataFrame) -> str | None:
    if kept.shape != made.shape or kept.columns != made.columns:
        return f"{len(kept):,} answers are stored, and the replay gave {len(made):,}"
    differs = pl.DataFrame([kept[name].ne_missing(made[name]) for name in kept.columns])
    rows = differs.select(pl.any_horizontal(pl.all())).to_series().arg_true().to_list() if kept.width else []
    return f"{len(rows):,} of {len(kept):,} answers differ, from number {rows[0] + 1} on" if rows else None
