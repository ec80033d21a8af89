"""What Dagster shows of an artifact and its quality. Of a sealed one, nothing that it holds."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import dagster as dg

from assets.engine.graph import Graph
from assets.engine.step import FRESH, Step, StepKind
from assets.orchestration import cards
from sigmabench.failures import explain
from sigmabench.records.ids import artifact_key, partition_of
from sigmabench.records.store import Artifact

_MOST_INPUTS = 60
_MOST_FINDINGS = 100


def describe(graph: Graph, step: Step, unit: str) -> dict[str, Any]:
    """The UI keeps this order, so what a reader looks for comes first."""
    artifact = graph.stored_season.store.get(artifact_key(step.name, unit))
    if step.kind is StepKind.BUNDLES:
        return _whose(graph, step, unit) | _bundles(graph, unit)
    origin = _whose(graph, step, unit) | _vendor_hashes(artifact)
    if graph.sealed(step.window):
        return {"sealed": f"until the {step.window} window is released"} | origin
    if step.kind is StepKind.SCORECARD:
        first = cards.headline(artifact) | origin | _trials(graph, step, unit)
        return first | cards.figures(artifact["scorecard"]) | _sources(graph, artifact) | _hashes(artifact)
    if step.partitioned_by == "run":
        origin |= {"bundle": graph.record.evaluation(unit).bundle}
        origin |= {"failure": explain(artifact["failure"])} if "failure" in artifact else {}
    summary = {
        name: dg.MetadataValue.json(value) if isinstance(value, dict | list) else value
        for name, value in artifact.manifest.summary.items()
    }
    boards = cards.boards(artifact["rows"]) if step.kind is StepKind.LEADERBOARD else {}
    return boards | origin | summary | _sources(graph, artifact) | _hashes(artifact) | _tables(artifact)


def _whose(graph: Graph, step: Step, unit: str) -> dict[str, Any]:
    shown: dict[str, Any] = {"data": graph.stored_season.season.label}
    if step.partitioned_by == "run":
        shown |= {"evaluation": unit, "entrant": graph.record.run(partition_of(unit)).entrant}
    return shown


def _bundles(graph: Graph, unit: str) -> dict[str, Any]:
    """A run is one partition, and a link from any of its evaluations ends here."""
    evaluations = graph.record.run(partition_of(unit)).evaluations
    return {"bundles": cards.text_table([{"evaluation": e.id, "bundle": e.bundle} for e in evaluations])}


def _trials(graph: Graph, step: Step, unit: str) -> dict[str, Any]:
    """The UI shows a partition's last materialization alone, so that one lists all of the run's trials."""
    trials = graph.record.run(partition_of(unit)).trials
    if step.window != "validation" or len(trials) < 2:
        return {}
    rows = []
    for trial in trials:
        if (state := graph.own_state(step, trial.id)) is FRESH:
            stored = graph.stored_season.store.get(artifact_key(step.name, trial.id))
            row = cards.trial_row(stored["scorecard"])
        else:
            row = {"verdict": "None yet", "metric": "", "effect": "", "because": state.why}
        rows.append({"trial": trial.name} | row)
    return {"trials": cards.text_table(rows)}


def _vendor_hashes(artifact: Artifact) -> dict[str, Any]:
    inputs = artifact.manifest.inputs
    hashes = {name.removeprefix("file:"): inputs[name] for name in inputs if name.startswith("file:")}
    return {"vendor_sha256": dg.MetadataValue.json(hashes)} if hashes else {}


def _sources(graph: Graph, artifact: Artifact) -> dict[str, Any]:
    """A link to each asset that was read. Dagster's own links lead to the partition that was made last."""
    read = defaultdict(set)
    for key in sorted(artifact.manifest.artifacts_read):
        read[key.step].add(partition_of(key.unit))
    links = {}
    for source, partitions in read.items():
        address, text = f"/assets/{graph.stored_season.name}/{source}", source
        if len(partitions) > 1:
            address, text = f"{address}?view=partitions", f"{source}, {len(partitions)} partitions"
        elif partition := min(partitions):
            address = f"{address}?view=partitions&partition={quote(partition)}"
            text = f"{source}, {partition}"
        links[f"from {source}"] = dg.MetadataValue.md(f"[{text}]({address})")
    return links


def _hashes(artifact: Artifact) -> dict[str, Any]:
    shown: dict[str, Any] = {"content_sha256": artifact.manifest.content}
    if read := {str(key): content for key, content in artifact.manifest.artifacts_read.items()}:
        shown["read"] = dg.MetadataValue.json(read if len(read) <= _MOST_INPUTS else sorted(read))
    return shown


def _tables(artifact: Artifact) -> dict[str, Any]:
    shown: dict[str, Any] = {}
    if tables := {name: entry for name, entry in artifact.manifest.files.items() if "rows" in entry}:
        # Parts such as EUR.trades and JPY.trades share a schema, which is shown once.
        columns = {
            f"{name.rpartition('.')[2]}.{column}": kind
            for name, entry in tables.items()
            for column, kind in entry["columns"]
        }
        shown["dagster/column_schema"] = dg.TableSchema.from_name_type_dict(columns)
        rows = {name: entry["rows"] for name, entry in tables.items()}
        shown |= {"rows": sum(rows.values()), "rows_by_table": dg.MetadataValue.json(rows)}
    return shown


def quality_specs(key: dg.AssetKey, step: Step) -> list[dg.AssetCheckSpec]:
    return [dg.AssetCheckSpec(name, asset=key, description=text) for name, text in step.checks.items()]


def quality_results(graph: Graph, key: dg.AssetKey, step: Step) -> Iterator[dg.AssetCheckResult]:
    """Over the whole window. A sealed one reports pass or fail only."""
    findings = step.findings()
    for name in step.checks:
        found = [finding for finding in findings if finding.check == name]
        lines = list(map(str, found[:_MOST_FINDINGS]))
        grave = any(finding.severity == "error" for finding in found)
        yield dg.AssetCheckResult(
            asset_key=key,
            check_name=name,
            passed=not found,
            severity=dg.AssetCheckSeverity.ERROR if grave else dg.AssetCheckSeverity.WARN,
            metadata={} if graph.sealed(step.window) else {"findings": len(found), "first": lines},
        )
