"""Scorecards and the leaderboard as Dagster shows them. Callers see to the seal."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, cast

import dagster as dg

from assets.orchestration.sparkline import running_total
from scoring.pages import sentences, words
from sigmabench.failures import explain
from sigmabench.records.store import Artifact
from sigmabench.registry import get_task
from sigmabench.views.scorecards import EvaluationCard

Card = Mapping[str, Any]

_MOST_BOARD_ROWS = 100


def text_table(rows: Sequence[Mapping[str, str]]) -> dg.TableMetadataValue:
    """Dagster shows the cells as plain text, so they may hold what users wrote.

    There is at least one row, and all have the columns of the first.
    """
    schema = dg.TableSchema.from_name_type_dict(dict.fromkeys(rows[0], "string"))
    return dg.MetadataValue.table([dg.TableRecord(dict(row)) for row in rows], schema)


def verdict(card: Card) -> str:
    if card.get("failure"):
        return "Failed"
    if card["passed"]:
        return "Passed, provisionally" if card.get("provisional") else "Passed"
    return "Not passed"


def _clause_lines(card: Card) -> list[sentences.ClauseLine]:
    return sentences.clause_lines(cast(EvaluationCard, card), get_task(card["task"]).presentation)


def _reason(card: Card) -> str:
    if failure := card.get("failure"):
        return explain(failure)
    missed = [line.name for line in _clause_lines(card) if not line.passed]
    return f"it missed: {'; '.join(missed)}" if missed else ""


def headline(stored: Artifact) -> dict[str, Any]:
    """The verdict, what it turned on, and a plot."""
    card = stored["scorecard"]
    shown: dict[str, Any] = {"verdict": verdict(card)}
    if reason := _reason(card):
        shown["because"] = reason
    # Scorecards under the first rules do not name the quantity.
    if tested := card.get("tested"):
        value = f"{words.number(tested['value'])} {tested['unit']}".strip()
        shown["tested"] = f"{value}, and needs {words.needs(tested)}: {tested['name']}"
    if "gains" in stored:
        plot = running_total(stored["gains"]["gain"].to_numpy())
        shown[f"total gain by {card['sharpe']['period']}"] = dg.MetadataValue.md(plot)
    return shown


def figures(card: Card) -> dict[str, Any]:
    """Numbers stay numbers, which Dagster plots over a task's runs."""
    if card.get("failure"):
        return {}
    better = "higher" if card["higher_is_better"] else "lower"
    name, unit = card["metric_name"], card["unit"]
    measure = name if unit in name else f"{name} ({unit})"
    lines = "; ".join(f"{line} {words.number(value, 6)}" for line, value in card["lines"].items())
    clauses = [
        {
            "condition": line.name,
            "outcome": line.outcome,
            "why": line.sentence,
            "guard": words.in_words(line.guard),
        }
        for line in _clause_lines(card)
    ]
    return {
        "measure": f"{measure}; {better} is better",
        "metric": card["metric"],
        **({"reference lines": lines} if lines else {}),
        "score": card["score"],
        "effect": card["effect"],
        **({"clauses": text_table(clauses)} if clauses else {}),
    }


def trial_row(card: Card) -> dict[str, str]:
    return {
        "verdict": verdict(card),
        "metric": words.number(card["metric"], 6),
        "effect": words.number(card["effect"], 6),
        "because": _reason(card),
    }


def boards(rows: Sequence[Card]) -> dict[str, Any]:
    """One table for each task and track, with its top rows."""
    return {
        f"{task}, track {track}": text_table([_board_row(row) for row in list(board)[:_MOST_BOARD_ROWS]])
        for (task, track), board in groupby(rows, lambda row: (row["task"], row["track"]))
    }


def _board_row(row: Card) -> dict[str, str]:
    return {
        "rank": words.number(row["rank"]),
        "entrant": row["entrant"],
        "passed": words.in_words(row["passed"]),
        "passes": f"{words.number(row['passes'])} of {row['attempts']}",
        "metric": words.number(row["metric"], 6),
        "effect": words.number(row["effect"], 6),
        "run": row["run"],
        "state": row["state"],
    }
