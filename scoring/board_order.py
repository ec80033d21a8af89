"""A leaderboard in the order of any of its columns."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from sigmabench.errors import BadInput
from sigmabench.registry import get_task
from sigmabench.views.boards import BoardRow

# Where the terminal's heading is not the field's name.
_HEADINGS = {
    "#": "rank",
    "verdict": "passed",
    "interval": "effect_interval",
    "95_%_interval": "effect_interval",
    "tested_(needs)": "tested",
    "first_unmet_clause": "unmet",
    "first_missed": "unmet",
    "ahead_of_textbook": "beats_textbook",
}
_LOWEST_FIRST = ("rank", "tokens", "unmet", "width", "false_alarms", "claim_score", "disqualified")
_TEXT = ("task", "track", "entrant", "run", "state", "data", "unit", "model", "timing")


class Column(NamedTuple):
    field: str
    is_reversed: bool


def column_named(given: str) -> Column:
    """By its field or its heading. The best comes first, or after a minus sign the worst."""
    name = "_".join(given.strip().removeprefix("-").lower().replace("-", " ").split())
    if (field := _HEADINGS.get(name, name)) not in BoardRow.__annotations__:
        raise BadInput(f"there is no column {given[:40]!r}; there are {', '.join(BoardRow.__annotations__)}")
    return Column(field, given.strip().startswith("-"))


def ties_in_order(rows: Sequence[BoardRow], finished: Mapping[str, int]) -> list[BoardRow]:
    """Among rows of one rank, the one whose final was declared first stands first."""
    ties = groupby(rows, lambda row: (row["task"], row["track"], row["rank"]))
    return [
        row for _, tie in ties for row in sorted(tie, key=lambda r: finished.get(r["run"] or "", math.inf))
    ]


def ranked_by(rows: Sequence[BoardRow], column: Column, finished: Mapping[str, int]) -> list[BoardRow]:
    """Each board is ranked anew. Equal values share a rank, and a row without a value comes last."""
    ranked: list[BoardRow] = []
    for _, found in groupby(rows, lambda row: (row["task"], row["track"])):
        board = [(_value(row, column.field), row) for row in found]
        known = [(value, row) for value, row in board if value is not None]
        descending = bool(known) and _highest_first(known[0][1], column.field) != column.is_reversed
        known.sort(key=lambda pair: pair[0], reverse=descending)
        ranks: dict[Any, int] = {}
        ranked += [
            row | {"rank": ranks.setdefault(value, place)} for place, (value, row) in enumerate(known, 1)
        ]
        ranked += [row | {"rank": None} for value, row in board if value is None]
    return ties_in_order(ranked, finished)


def _highest_first(row: BoardRow, field: str) -> bool:
    if field == "metric":
        return get_task(row["task"]).higher_is_better
    if field == "tested" and row["tested"]:
        return row["tested"]["relation"] in (">", ">=")
    return field not in (*_LOWEST_FIRST, *_TEXT)


def _value(row: BoardRow, field: str) -> Any:
    value: Any = row.get(field)
    if value is None or row["state"] == "sealed":
        return None
    match field:
        case "tested":
            return value["value"]
        case "effect_interval" | "luck_interval":
            return value[0]
        case "lines":
            return value.get("textbook")
        case "unmet" | "amendments":
            return len(value)
        case "rules":
            return max(value, default=None)
    return value.casefold() if field in _TEXT else value
