"""Asset checks: data quality on each tape."""

from collections.abc import Iterator

import dagster as dg

from assets.steps.graph import Graph
from assets.steps.quality import window_findings
from assets.steps.step import Step
from sigmabench.market.quality import CHECKS

_MOST_FINDINGS = 100


def _is_tape(step: Step) -> bool:
    return step.name.endswith("_tape")


def quality_specs(key: dg.AssetKey, step: Step) -> list[dg.AssetCheckSpec]:
    if not _is_tape(step):
        return []
    return [dg.AssetCheckSpec(name, asset=key, description=text) for name, text in CHECKS.items()]


def quality_results(graph: Graph, key: dg.AssetKey, step: Step) -> Iterator[dg.AssetCheckResult]:
    """Over the whole window. A sealed one reports pass or fail only."""
    if not _is_tape(step) or step.window is None:
        return
    findings = window_findings(graph, graph.worlds[step.name.startswith("twin_")], step.window)
    for name in CHECKS:
        found = [finding for finding in findings if finding.check == name]
        lines = [f"{f.session} {f.contract}: {f.message}" for f in found[:_MOST_FINDINGS]]
        grave = any(finding.severity == "error" for finding in found)
        yield dg.AssetCheckResult(
            asset_key=key,
            check_name=name,
            passed=not found,
            severity=dg.AssetCheckSeverity.ERROR if grave else dg.AssetCheckSeverity.WARN,
            metadata={} if graph.sealed(step.window) else {"findings": len(found), "first": lines},
        )
