"""The leaderboard: run cards, gathered by task, track and entrant. It knows no market."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from scoring.claims import summarise_claims
from scoring.run_card import FIRST_RULES

Card = Mapping[str, Any]
_FIGURES = (
    "metric",
    "score",
    "effect",
    "effect_interval",
    "passed",
    "provisional",
    "unit",
    "tested",
    "lines",
)


def leaderboard(cards: Iterable[Card]) -> list[dict[str, Any]]:
    """One row for each entrant, task and track. Passes come first, and missing values last."""
    entries: dict[tuple[str, str, str], list[Card]] = defaultdict(list)
    attempts: dict[tuple[str, str], list[Card]] = defaultdict(list)
    for card in cards:
        entries[card["task"], card["track"], card["entrant"].casefold()].append(card)
        attempts[card["task"], card["entrant"].casefold()].append(card)
    boards: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for (task, track, entrant), runs in entries.items():
        boards[task, track].append(_row(runs, attempts[task, entrant]))
    return [row for key in sorted(boards) for row in _ranked(boards[key])]


def passes_rank_first(board: Sequence[Card]) -> bool:
    """A board that was released under the first rules keeps its ranks, which went by the effect alone."""
    return {rules for row in board for rules in row["rules"]} != {FIRST_RULES}


def _ranked(board: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Equal results share a rank."""
    by_verdict = passes_rank_first(board)

    def place(row: Card) -> tuple[bool, float]:
        return by_verdict and not row["passed"], -_or_lowest(row["effect"])

    places = sorted(map(place, board))
    return [
        row
        | {
            "rank": bisect_left(places, place(row)) + 1
            if row["passed"] or row["effect"] is not None
            else None
        }
        for row in sorted(board, key=place)
    ]


def _or_lowest(value: float | None) -> float:
    return -math.inf if value is None else value


def _beats_textbook(card: Card | None) -> bool | None:
    """Whether the result is ahead, by however little. Several tasks pass on other grounds."""
    if card is None or card["effect"] is None or "textbook" not in card.get("lines", {}):
        return None
    return bool(card["effect"] > 0)


def _unmet(card: Card | None) -> list[str] | None:
    if card is None or not card["released"]:
        return None
    return [clause["name"] for clause in card.get("clauses", ()) if not clause["passed"]]


def _row(runs: Sequence[Card], attempts: Sequence[Card]) -> dict[str, Any]:
    counted = [card for card in attempts if not card["twin"]]
    eligible = [card for card in runs if card["bundle"] and not card["disqualified"] and not card["twin"]]
    # The run is chosen on validation. Showing the best of five on the test would reward luck.
    shown = max(eligible, key=lambda card: _or_lowest((card["validation"] or {}).get("effect")), default=None)
    first = shown or runs[0]
    # Any of the entrant's attempts can change what the row says.
    amendments = {each["number"]: each for card in attempts for each in card.get("amendments") or ()}
    return {
        **{name: first[name] for name in ("task", "track", "entrant", "run", "state", "data")},
        **{name: shown.get(name) if shown else None for name in _FIGURES},
        "unmet": _unmet(shown),
        "beats_textbook": _beats_textbook(shown),
        "passes": sum(bool(c["passed"]) and not c["disqualified"] for c in counted)
        if first["released"]
        else None,
        "attempts": len(counted),
        "rules": sorted({card["rules"] for card in counted if "rules" in card}),
        "amendments": [amendments[number] for number in sorted(amendments)],
        **{name: first.get(name) for name in ("model", "tokens")},
        "disqualified": sum(bool(card["disqualified"]) for card in runs),
        "timing": shown["claim"]["timing"] if shown else None,
        **summarise_claims([card["claim"] for card in runs if card["claim"] and not card["disqualified"]]),
    }
