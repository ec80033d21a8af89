"""Staleness as an asset check. Dagster's own looks one step upstream; the manifests see the whole graph."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import dagster as dg

from assets.engine.graph import Graph
from assets.engine.step import State
from assets.orchestration.factory import Open, dagster_name
from sigmabench.errors import SigmabenchError
from sigmabench.home import Home
from sigmabench.records.files import write_text
from sigmabench.records.hashing import hash_value

CHECK = "not_stale"
_MOST_REASONS = 20


class Staleness(NamedTuple):
    passed: bool
    metadata: dict[str, Any]
    severity: dg.AssetCheckSeverity = dg.AssetCheckSeverity.WARN


def _finding(states: Mapping[str, State]) -> Staleness:
    reasons = {
        "stale_because": [
            f"{unit}: {state.why}" if unit else state.why
            for unit, state in states.items()
            if state.kind == "stale"
        ],
        "held_because": [state.why for state in states.values() if state.kind == "held"],
        "waiting_because": [state.why for state in states.values() if state.kind == "waiting"],
    }
    counts = Counter(state.kind for state in states.values())
    causes = {
        label: "; ".join([*dict.fromkeys(whys)][:_MOST_REASONS]) for label, whys in reasons.items() if whys
    }
    counted = {kind: counts[kind] for kind in ("fresh", "stale", "missing", "waiting", "held")}
    return Staleness(not (counts["stale"] or counts["held"]), causes | counted)


def _findings(home: Home, season: str, open_season: Open) -> dict[str, Staleness]:
    """By step. Where a vendor file or the season file cannot be read, nothing is known to be fresh."""
    try:
        return {name: _finding(states) for name, states in Graph(open_season(home, season)).states().items()}
    except SigmabenchError as error:
        unknown = Staleness(False, {"unknown_because": str(error)}, dg.AssetCheckSeverity.ERROR)
        return dict.fromkeys(Graph(home.season(season)).steps, unknown)


def _note(home: Home, key: dg.AssetKey) -> Path:
    """Holds a hash of what was last reported, which Dagster's public API does not give back."""
    return home.root.joinpath("dagster", CHECK, *key.path)


def staleness_checks(graph: Graph, open_season: Open) -> dg.AssetChecksDefinition:
    """One op for the whole season, as one pass over the manifests answers for every asset."""
    root, season = graph.stored_season.home.root, graph.stored_season.name
    text = "Fails if anything behind the asset, however far back, has changed since it was built."

    @dg.multi_asset_check(
        name=dagster_name(f"{season}_staleness"),
        specs=[dg.AssetCheckSpec(CHECK, asset=[season, name], description=text) for name in graph.steps],
        can_subset=True,
    )
    def checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        found = _findings(home := Home(root), season, open_season)
        gone = Staleness(False, {"unknown_because": "the season no longer has it; reload the definitions"})
        for key in (check.asset_key for check in context.selected_asset_check_keys):
            yield dg.AssetCheckResult(
                asset_key=key, check_name=CHECK, **found.get(key.path[-1], gone)._asdict()
            )
            _note(home, key).unlink(missing_ok=True)

    return checks


def report_staleness(home: Home, season: str, instance: dg.DagsterInstance, open_season: Open) -> int:
    """Record the check wherever the UI would show something else, and return how often that was."""
    reported = 0
    for name, finding in _findings(home, season, open_season).items():
        key = dg.AssetKey([season, name])
        # The UI hides a result that is older than the asset's latest materialization.
        made = instance.get_latest_materialization_event(key)
        note, now = _note(home, key), hash_value([finding.metadata, made and made.timestamp])
        if not note.exists() or note.read_text() != now:
            instance.report_runless_asset_event(dg.AssetCheckEvaluation(key, CHECK, **finding._asdict()))
            write_text(note, now)
            reported += 1
    return reported
