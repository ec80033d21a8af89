"""What state a season is in, what is stale and why, and what to do next."""

from collections import Counter
from typing import Any

from assets.steps.graph import Graph
from assets.steps.quality import quality_errors, window_findings
from sigmabench.season import WINDOWS

_NEXT = {"draft": "season freeze", "frozen": "season close", "closed": "season release"}


def season_status(graph: Graph) -> dict[str, Any]:
    opened, record = graph.opened, graph.record
    assets: list[dict[str, Any]] = []
    for name, states in graph.states().items():
        if not states:
            continue
        counts = Counter(state.kind for state in states.values())
        worst = next(kind for kind in ("stale", "missing", "waiting", "fresh") if counts[kind])
        unit, state = next((unit, state) for unit, state in states.items() if state.kind == worst)
        why = f"{unit}: {state.why}" if unit and worst == "stale" else state.why
        assets.append(
            {"asset": name, "state": worst, "fresh": counts["fresh"], "of": len(states), "why": why}
        )
    due = any(
        asset["state"] in ("stale", "missing") and not asset["asset"].endswith("_bundles") for asset in assets
    )
    command = (
        ("season score" if record.state == "closed" else "season build") if due else _NEXT.get(record.state)
    )
    return {
        "season": opened.name,
        "data": opened.season.label,
        "state": record.state,
        "digest": record.frozen and record.frozen["digest"],
        "sessions": {window: len(graph.worlds[0].calendar.sessions(window)) for window in WINDOWS},
        "runs": len(record.runs),
        "assets": assets,
        "quality": _quality(graph),
        "next": f"sigmabench {command or 'leaderboard'} {opened.name}",
    }


def _quality(graph: Graph) -> list[dict[str, Any]]:
    """The checks that found something. Of a sealed window, nothing but that they did."""
    rows = []
    for world in graph.worlds if graph.opened.season.data.ticks else ():
        for window in WINDOWS:
            report = quality_errors(graph, world, window)
            accepted = report is not None and graph.opened.blind(report) in graph.record.accepted
            findings = window_findings(graph, world, window)
            for check, severity in dict.fromkeys((finding.check, finding.severity) for finding in findings):
                found = [f for f in findings if (f.check, f.severity) == (check, severity)]
                where = " ".join(str(part) for part in (found[0].session, found[0].contract) if part)
                first = f"{where}: {found[0].message}".removeprefix(": ")
                rows.append(
                    {
                        "window": world.name(window),
                        "check": check,
                        "severity": "accepted" if accepted and severity == "error" else severity,
                        "findings": None if graph.sealed(window) else len(found),
                        "first": "sealed" if graph.sealed(window) else first,
                    }
                )
    return rows
