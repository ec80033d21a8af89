"""Scorecards, leaderboards and diagnostics in a terminal."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import click

from pipelines.cli.common import cell, printable, show, show_table

_FIGURES = (
    "status",
    "failure",
    "metric",
    "score",
    "lines",
    "effect",
    "effect_interval",
    "passed",
    "provisional",
)
_SHARPE = ("period", "sharpe", "probabilistic_sharpe", "deflated_sharpe", "n_trials", "min_track_record")


def show_diagnostics(diagnostics: Mapping[str, str] | None) -> None:
    for name, text in (diagnostics or {}).items():
        if text:
            click.echo(f"--- {name} ---\n{printable(text.rstrip())}")


def show_evaluation(card: Mapping[str, Any]) -> None:
    better = "higher" if card["higher_is_better"] else "lower"
    click.echo(
        f"\n{card['task']} in {card['window']} ({card['data']}): {card['metric_name']}, {better} is better"
    )
    show({name: card[name] for name in _FIGURES if name in card})
    if card["status"] == "completed":
        show({"sharpe": {name: card["sharpe"][name] for name in _SHARPE}})
        show_table(
            card["clauses"], ("name", "observed", "relation", "threshold", "passed", "guard", "reason")
        )
        if card["contracts"]:
            show_table(card["contracts"])


def show_scorecard(card: Mapping[str, Any]) -> None:
    show(
        {
            name: card[name]
            for name in ("run", "entrant", "track", "state", "data", "trials", "claim", "replication")
        }
    )
    if card["disqualified"]:
        show({"disqualified": card["disqualified"]})
    if card["validation"]:
        show_evaluation(card["validation"])
    if "status" in card:
        show_evaluation(card)
    elif not card["released"]:
        click.echo("\nThe hidden result is sealed until its window is released.")


def show_leaderboard(rows: Sequence[Mapping[str, Any]]) -> None:
    if not rows:
        click.echo("No runs yet.")
    for (track, data), board in groupby(
        sorted(rows, key=lambda row: row["track"]), lambda r: (r["track"], r["data"])
    ):
        show_table([_line(row) for row in board], title=f"Leaderboard, {track} track ({data})")


def _line(row: Mapping[str, Any]) -> dict[str, Any]:
    def short(value: float | None) -> str:
        return cell(value) if value is None else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

    def share(value: float | None) -> str:
        return cell(value) if value is None else f"{value:.1%}"

    verdict = (
        row["state"]
        if row["passed"] is None or row["state"] == "failed"
        else "pass"
        if row["passed"]
        else "no pass"
    )
    return {
        "task": row["task"],
        "#": row["rank"],
        "entrant": row["entrant"],
        "metric": short(row["metric"]),
        "score": share(row["score"]),
        "effect": short(row["effect"]),
        "95 % interval": " to ".join(map(short, row["effect_interval"])) if row["effect_interval"] else None,
        "verdict": verdict + ("*" if row["provisional"] else ""),
        "passes": f"{cell(row['passes'])}/{row['attempts']}",
        "placebo": share(row.get("placebo_rate")),
    }
