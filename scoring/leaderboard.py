"""The leaderboard: run cards, gathered by task, track and entrant. It knows no market."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from scoring.claims import summarise_claims

Card = Mapping[str, Any]


def leaderboard(cards: Iterable[Card]) -> list[dict[str, Any]]:
    """One row for each entrant, task and track, best first within a track and missing values last."""
    entries: dict[tuple[str, str, str], list[Card]] = defaultdict(list)
    attempts: dict[tuple[str, str], list[Card]] = defaultdict(list)
    for card in cards:
        entries[card["task"], card["track"], card["entrant"].casefold()].append(card)
        attempts[card["task"], card["entrant"].casefold()].append(card)
    rows = [_row(runs, attempts[task, entrant]) for (task, _, entrant), runs in entries.items()]
    boards: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row["task"], row["track"], -_or_lowest(row["effect"]))):
        boards[row["task"], row["track"]].append(row)
    for board in boards.values():
        _rank(board, "rank", lambda row: None if row["effect"] is None else -row["effect"])
        _rank(board, "claim_rank", lambda row: row["claim_score"])
    return [row for board in boards.values() for row in board]


def _or_lowest(value: float | None) -> float:
    return -math.inf if value is None else value


def _rank(board: list[dict[str, Any]], column: str, cost: Callable[[Card], Any]) -> None:
    """Equal values share a rank."""
    costs = sorted(value for value in map(cost, board) if value is not None)
    for row in board:
        row[column] = None if cost(row) is None else bisect_left(costs, cost(row)) + 1


def _row(runs: Sequence[Card], attempts: Sequence[Card]) -> dict[str, Any]:
    counted = [card for card in attempts if not card["twin"]]
    eligible = [card for card in runs if card["bundle"] and not card["disqualified"] and not card["twin"]]
    # The run is chosen on validation. Showing the best of five on the test would reward luck.
    shown = max(eligible, key=lambda card: _or_lowest((card["validation"] or {}).get("effect")), default=None)
    figures = ("metric", "score", "effect", "effect_interval", "passed", "provisional", "unit")
    first = shown or runs[0]
    return {
        **{name: first[name] for name in ("task", "track", "entrant", "run", "state", "data")},
        **{name: shown.get(name) if shown else None for name in figures},
        "passes": sum(bool(c["passed"]) and not c["disqualified"] for c in counted)
        if first["released"]
        else None,
        "attempts": len(counted),
        **{name: first.get(name) for name in ("model", "tokens")},
        "disqualified": sum(bool(card["disqualified"]) for card in runs),
        "timing": shown["claim"]["timing"] if shown else None,
        **summarise_claims([card["claim"] for card in runs if card["claim"] and not card["disqualified"]]),
    }
