"""Staleness as an asset check. Dagster's own looks one step upstream; the manifests see the whole graph."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg

from assets.factory import plain
from assets.steps.graph import Graph, State
from sigmabench.home import Home

CHECK = "not_stale"
_MOST_REASONS = 20


def _finding(states: Mapping[str, State]) -> dict[str, Any]:
    counts = Counter(state.kind for state in states.values())
    stale = [
        f"{unit}: {state.why}" if unit else state.why
        for unit, state in states.items()
        if state.kind in ("stale", "held")
    ]
    waiting = [state.why for state in states.values() if state.kind == "waiting"]
    metadata: dict[str, Any] = {
        kind: counts[kind] for kind in ("fresh", "stale", "missing", "waiting", "held")
    }
    for label, reasons in (("stale_because", stale), ("waiting_because", list(dict.fromkeys(waiting)))):
        if reasons:
            metadata[label] = "; ".join(reasons[:_MOST_REASONS])
    return {
        "check_name": CHECK,
        "passed": not stale,
        "severity": dg.AssetCheckSeverity.WARN,
        "metadata": metadata,
    }


def staleness_checks(graph: Graph) -> dg.AssetChecksDefinition:
    """One op for the whole season, as one pass over the manifests answers for every asset."""
    root, season = graph.opened.home.root, graph.opened.name
    text = "Fails if anything behind the asset, however far back, has changed since it was built."

    @dg.multi_asset_check(
        name=plain(f"{season}_staleness"),
        specs=[dg.AssetCheckSpec(CHECK, asset=[season, name], description=text) for name in graph.steps],
        can_subset=True,
    )
    def checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        states = Graph(Home(root).season(season)).states()
        for key in context.selected_asset_check_keys:
            yield dg.AssetCheckResult(asset_key=key.asset_key, **_finding(states[key.asset_key.path[-1]]))

    return checks


def report_staleness(graph: Graph, instance: dg.DagsterInstance) -> int:
    """Record the check wherever the UI would show something else, and return how often that was."""
    found = {
        dg.AssetCheckKey(key, CHECK): dg.AssetCheckEvaluation(asset_key=key, **_finding(states))
        for name, states in graph.states().items()
        for key in [dg.AssetKey([graph.opened.name, name])]
    }
    shown = instance.event_log_storage.get_latest_asset_check_execution_by_key(list(found))
    built_at = instance.get_latest_materialization_events([key.asset_key for key in found])

    def current(key: dg.AssetCheckKey) -> bool:
        last, made = shown.get(key), built_at.get(key.asset_key)
        if last is None or last.event is None or not isinstance(last.evaluation, dg.AssetCheckEvaluation):
            return False
        # The UI hides a result that is older than the asset's latest materialization.
        newer = made is None or made.timestamp < last.event.timestamp
        return newer and last.evaluation.metadata == found[key].metadata

    outdated = [key for key in found if not current(key)]
    for key in outdated:
        instance.report_runless_asset_event(found[key])
    return len(outdated)
