"""What Dagster shows of an artifact. Of a sealed one: where it came from, and nothing that it holds."""

from typing import Any

import dagster as dg

from assets.steps.graph import Graph
from assets.steps.step import Step
from sigmabench.records.store import Artifact

_MOST_INPUTS = 60


def describe(graph: Graph, step: Step, artifact: Artifact) -> dict[str, Any]:
    manifest = artifact.manifest
    shown: dict[str, Any] = {"data": graph.opened.season.label}
    if step.partitioned_by == "run":
        shown["evaluation"] = evaluation = manifest.key.partition("/")[2]
        shown["entrant"] = graph.record.run(evaluation.partition("/")[0]).entrant
    for kind, label in (("file:", "vendor_sha256"), ("bundle:", "bundle")):
        if hashes := {n.removeprefix(kind): h for n, h in manifest.inputs.items() if n.startswith(kind)}:
            shown[label] = dg.MetadataValue.json(hashes)
    if graph.sealed(step.window):
        return shown | {"sealed": f"until the {step.window} window is released"}
    shown["content_sha256"] = manifest.content
    if read := {name: content for name, content in manifest.inputs.items() if ":" not in name}:
        shown["read"] = dg.MetadataValue.json(read if len(read) <= _MOST_INPUTS else sorted(read))
    if tables := {name: entry for name, entry in manifest.files.items() if "rows" in entry}:
        # Parts such as EUR.trades and JPY.trades share a schema, which is shown once.
        columns = {
            f"{name.rpartition('.')[2]}.{column}": kind
            for name, entry in tables.items()
            for column, kind in entry["columns"]
        }
        shown["dagster/column_schema"] = dg.TableSchema.from_name_type_dict(columns)
        shown["rows"] = sum(entry["rows"] for entry in tables.values())
        shown["rows_by_table"] = dg.MetadataValue.json(
            {name: entry["rows"] for name, entry in tables.items()}
        )
    for source in sorted({name.partition("/")[0] for name in read}):
        shown[f"from {source}"] = dg.MetadataValue.asset(dg.AssetKey([graph.opened.name, source]))
    return shown | {name: _displayed(name, value) for name, value in manifest.summary.items()}


def _displayed(name: str, value: Any) -> Any:
    if name == "clauses" and value:
        names = ("name", "observed", "relation", "threshold", "passed", "reason", "guard")
        columns = dict.fromkeys(names, "string")
        rows = [dg.TableRecord({column: _text(clause[column]) for column in columns}) for clause in value]
        return dg.MetadataValue.table(rows, dg.TableSchema.from_name_type_dict(columns))
    return dg.MetadataValue.json(value) if isinstance(value, dict | list) else value


def _text(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else "–" if value is None else str(value)
