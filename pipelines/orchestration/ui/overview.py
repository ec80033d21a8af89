"""The asset `season`: its state, its digest, what is not fresh, and what to do next."""

from typing import Any

import dagster as dg

from assets.engine.graph import Graph
from assets.orchestration.cards import text_table
from assets.orchestration.factory import Open, dagster_name
from assets.orchestration.staleness import report_staleness
from pipelines.orchestration.ui.making import as_edited
from pipelines.service.seasons.status import season_status
from sigmabench.errors import SigmabenchError
from sigmabench.home import Home
from sigmabench.records.hashing import hash_value
from sigmabench.records.ledger import NO_RUNS

_SHOWN_TAG = "sigmabench/shown"


def overview_key(season: str) -> dg.AssetKey:
    return dg.AssetKey([season, "season"])


def overview(home: Home, season: str, open_season: Open = as_edited) -> dg.AssetMaterialization:
    try:
        status = season_status(Graph(open_season(home, season)))
    except SigmabenchError as error:
        record = home.season(season).record(NO_RUNS)
        status = {"state": record.state, "digest": record.digest, "next": f"Mend this: {error}"}
    always: list[str] = ["state", "next", "digest", "data", "runs"]
    facts = {name: status[name] for name in always if name in status}
    facts |= {name: status[name] for name in ("amendments", "changed_terms") if status.get(name)}
    facts["digest"] = facts["digest"] or "none until the freeze"
    tables: dict[str, list[dict[str, str]]] = {
        "blocks the freeze": [{"cause": cause} for cause in status.get("blocks", ())],
        "not fresh": [
            {name: asset[name] for name in ("asset", "state", "why")}
            for asset in sorted(status.get("assets", ()), key=lambda asset: asset["state"] == "waiting")
            if asset["state"] != "fresh"
        ],
        "warnings": [{"warning": warning} for warning in status.get("warnings", ())],
    }
    metadata: dict[str, Any] = facts | {name: text_table(rows) for name, rows in tables.items() if rows}
    tags = {_SHOWN_TAG: hash_value([facts, tables])[:16]}
    return dg.AssetMaterialization(overview_key(season), metadata=metadata, tags=tags)


def overview_asset(home: Home, season: str) -> dg.AssetsDefinition:
    root = home.root
    build, score, repair = (dagster_name(f"{season}_{verb}") for verb in ("build", "score", "repair"))

    @dg.asset(
        key=overview_key(season),
        group_name=dagster_name(f"{season}_season"),
        description=(
            "The season's state, digest and next step.\n\n"
            f"The jobs `{build}`, `{score}` and `{repair}` make all that can be made now. Materialize all "
            "also asks for what is sealed or has not arrived, and those assets fail with that reason."
        ),
        tags={"season": season},
    )
    def asset() -> dg.MaterializeResult:
        now = overview(Home(root), season)
        return dg.MaterializeResult(metadata=now.metadata, tags=now.tags)

    return asset


def keep_current(home: Home, season: str, instance: dg.DagsterInstance, open_season: Open = as_edited) -> int:
    """Tell Dagster what has changed in the overview and the staleness checks. Returns how much that was."""
    now, last = (
        overview(home, season, open_season),
        instance.get_latest_materialization_event(overview_key(season)),
    )
    shown = (last.asset_materialization.tags or {}) if last and last.asset_materialization else {}
    changed = shown.get(_SHOWN_TAG) != (now.tags or {})[_SHOWN_TAG]
    if changed:
        instance.report_runless_asset_event(now)
    return changed + report_staleness(home, season, instance, open_season)
