"""The leaderboard: scorecards, gathered by task, track and entrant. It knows no market."""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple, cast

from scoring.run_card import FIRST_RULES
from sigmabench.views.boards import BoardRow
from sigmabench.views.scorecards import Scorecard

# Amazon Bedrock writes us.anthropic.claude-haiku-4-5-20251001-v1:0.
_DOTTED_VENDOR = re.compile(r"^([a-z]+\.)+(?=[a-z])")
_BEDROCK_VERSION = re.compile(r"-v\d+:\d+$")
_SNAPSHOT = re.compile(r"[-@]20\d\d-?(0[1-9]|1[0-2])-?(0[1-9]|[12]\d|3[01])$")
# One provider writes claude-haiku-4-5, and another claude-haiku-4.5.
_CLAUDE_VERSION = re.compile(r"^(claude\D*\d)\.(?=\d)")


class BoardEntry(NamedTuple):
    """What a sealed row stands for. At the release it becomes one row for each model."""

    task: str
    track: str
    owner: str
    """The entrant's name, in which case does not count."""


def entry_of(result: Scorecard | BoardRow) -> BoardEntry:
    return BoardEntry(result["task"], result["track"], result["entrant"].casefold())


def leaderboard(cards: Iterable[Scorecard]) -> list[BoardRow]:
    """A row for each task, track, entrant and model. Passes come first, and missing values last."""
    attempts: dict[tuple[str, str], list[Scorecard]] = defaultdict(list)
    boards: dict[tuple[str, str], list[Scorecard]] = defaultdict(list)
    for card in cards:
        entry = entry_of(card)
        attempts[entry.task, entry.owner].append(card)
        boards[entry.task, entry.track].append(card)
    return [row for key in sorted(boards) for row in _board(boards[key], attempts)]


def _board(
    cards: Sequence[Scorecard], attempts: Mapping[tuple[str, str], Sequence[Scorecard]]
) -> list[BoardRow]:
    # A board that was released under the first rules keeps its rows, which knew neither models nor budgets.
    as_first_released = {card["rules"] for card in cards if "rules" in card} == {FIRST_RULES}
    grouped: dict[tuple[BoardEntry, str | None], list[Scorecard]] = defaultdict(list)
    for card in cards:
        model = uniform_model(card["model"]) if card["model"] and not as_first_released else None
        grouped[entry_of(card), model].append(card)
    rows = []
    for (entry, model), runs in grouped.items():
        if shown := [card for card in runs if as_first_released or not card["over_budget"]]:
            row = _row(runs, shown, attempts[entry.task, entry.owner])
            rows.append(row if as_first_released else row | {"model": model})
    return _ranked(rows)


def uniform_model(given: str) -> str:
    """One name however a provider or reseller spells it: in lower case, without prefix or snapshot date."""
    name = given.strip().casefold().rstrip("/").rpartition("/")[2].removesuffix(".gguf")
    for pattern in (_DOTTED_VENDOR, _BEDROCK_VERSION, _SNAPSHOT):
        name = pattern.sub("", name)
    return _CLAUDE_VERSION.sub(r"\1-", name) or given


def passes_rank_first(board: Sequence[BoardRow]) -> bool:
    """A board that was released under the first rules keeps its ranks, which went by the effect alone."""
    return {rules for row in board for rules in row["rules"]} != {FIRST_RULES}


def _ranked(board: list[BoardRow]) -> list[BoardRow]:
    """Equal results share a rank."""
    by_verdict = passes_rank_first(board)

    def place(row: BoardRow) -> tuple[bool, float]:
        return by_verdict and not row["passed"], -_or_lowest(row["effect"])

    places = sorted(map(place, board))
    for row in board:
        if row["passed"] or row["effect"] is not None:
            row["rank"] = bisect_left(places, place(row)) + 1
    return sorted(board, key=place)


def _or_lowest(value: float | None) -> float:
    return -math.inf if value is None else value


def sealed_row(entry: BoardEntry, attempts: Sequence[Scorecard], *, is_own: bool = False) -> BoardRow:
    """What anybody may know before the release: who has made how many attempts. All else is null."""
    runs = [card for card in attempts if entry_of(card) == entry]
    row = _counts_alone(runs, attempts)
    if is_own:
        row |= {"run": runs[-1]["run"], "state": runs[-1]["state"], "timing": _timing(runs[-1])}
    return row


def _counts_alone(runs: Sequence[Scorecard], attempts: Sequence[Scorecard]) -> BoardRow:
    latest = runs[-1]
    # Any of the entrant's attempts can change what the row says.
    amendments = {each["number"]: each for card in attempts for each in card["amendments"]}
    always = [name for name in BoardRow.__annotations__ if name not in BoardRow.__optional_keys__]
    row = cast(BoardRow, dict.fromkeys(always))
    row |= {
        "task": latest["task"],
        "track": latest["track"],
        "entrant": latest["entrant"],
        "state": "sealed",
        "data": latest["data"],
        "attempts": sum(not card["twin"] for card in attempts),
        "track_attempts": sum(not card["twin"] for card in runs),
        "rules": sorted({card["rules"] for card in attempts if "rules" in card and not card["twin"]}),
        "amendments": [amendments[number] for number in sorted(amendments)],
        "disqualified": sum(bool(card["disqualified"]) for card in runs),
    }
    return row


def _row(runs: Sequence[Scorecard], shown: Sequence[Scorecard], attempts: Sequence[Scorecard]) -> BoardRow:
    """`shown` are the row's `runs` that kept within their budget. `attempts` are all of the entrant's."""
    eligible = [card for card in shown if card["bundle"] and _counts(card)]
    # The run is chosen on validation. Showing the best of five on the test would reward luck.
    best = max(eligible, key=_validation_effect, default=None)
    named = best or shown[0]
    row = _counts_alone(runs, attempts)
    row |= {"entrant": named["entrant"], "run": named["run"], "state": named["state"]}
    row |= {"model": named["model"], "tokens": named["tokens"]}
    row["track_attempts"] = sum(not card["twin"] for card in shown)
    if named["released"]:
        row |= {"passes": _passes(attempts), "track_passes": _passes(shown)}
    if best:
        _add_figures(row, best)
    _add_claims(row, shown)
    return row


def _counts(card: Scorecard) -> bool:
    return not card["disqualified"] and not card["twin"]


def _passes(cards: Sequence[Scorecard]) -> int:
    within_budget = (card for card in cards if not card["over_budget"] or card.get("rules") == FIRST_RULES)
    return sum(bool(card["passed"]) and _counts(card) for card in within_budget)


def _validation_effect(card: Scorecard) -> float:
    return _or_lowest(card["validation"]["effect"] if card["validation"] else None)


def _timing(card: Scorecard) -> str | None:
    return card["claim"]["timing"] if card["claim"] else None


def _add_figures(row: BoardRow, card: Scorecard) -> None:
    row |= {
        "metric": card["metric"],
        "score": card["score"],
        "effect": card["effect"],
        "effect_interval": card.get("effect_interval"),
        "passed": card["passed"],
        "provisional": card.get("provisional"),
        "unit": card.get("unit"),
        "tested": card.get("tested"),
        "lines": card.get("lines"),
        "timing": _timing(card),
    }
    if "total" in card:
        row["total"] = card["total"]
    if card["released"]:
        row["unmet"] = [clause["name"] for clause in card.get("clauses", ()) if not clause["passed"]]
    if card["effect"] is not None and "textbook" in card.get("lines", {}):
        row["beats_textbook"] = card["effect"] > 0


def _add_claims(row: BoardRow, runs: Sequence[Scorecard]) -> None:
    claims: list[Any] = [card["claim"] for card in runs if card["claim"] and not card["disqualified"]]

    def mean(field: str) -> float | None:
        """Without the claims that it does not apply to."""
        known = [claim[field] for claim in claims if claim.get(field) is not None]
        return fmean(known) if known else None

    row |= {"coverage": mean("covered"), "width": mean("width")}
    row |= {"false_alarms": mean("false_alarm"), "detections": mean("detection")}
    if any("score" in claim for claim in claims):
        row["claim_score"] = mean("score")
