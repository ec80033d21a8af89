"""Leaderboards. For all but the organizer, the cost of a page follows its size and not the season's."""

import threading
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from assets.engine.context import Context
from assets.evaluation.leaderboard import card_of
from scoring.board_order import column_named, ranked_by, ties_in_order
from scoring.calibration.results import measurements
from scoring.leaderboard import BoardEntry, entry_of, leaderboard, sealed_row, uniform_model
from scoring.luck import Measured, with_luck
from sigmabench.disclosure import NOBODY
from sigmabench.home import Home, StoredSeason
from sigmabench.records.events import FinalDeclared
from sigmabench.records.ledger import NO_RUNS
from sigmabench.tasks.scorecard import RULES_VERSION
from sigmabench.views.boards import BoardRow

# Many who ask at the release wait for one ranking.
_ranking = threading.Lock()


class Ranking(NamedTuple):
    places: Sequence[BoardRow | BoardEntry]
    """A row that is still sealed is given by its entry."""
    finished: Mapping[str, int]
    """When each run declared its final."""


def season_leaderboard(
    stored_season: StoredSeason,
    task: str | None = None,
    track: str | None = None,
    offset: int = 0,
    limit: int | None = None,
    *,
    model: str | None = None,
    sort: str | None = None,
) -> list[BoardRow]:
    """With `sort`, ranks go by that column. Keeping to one `model` changes no rank."""
    context, column = Context(stored_season, NO_RUNS), column_named(sort) if sort else None
    names = {name.casefold(): name for name in stored_season.season.tasks}
    task, track = names.get(task.casefold(), task) if task else None, track or None
    ledger, name = stored_season.home.ledger, stored_season.name
    if context.disclosure.validation_before_release():
        ranking = _rank(Context(stored_season))
    elif context.record.released:
        with ledger.reading(name) as chain:
            head = chain and chain.newest(1)[0].hash
        with _ranking:
            ranking = _public_ranking(stored_season.home.root, name, head)
    else:
        # A sealed row names no model, and has nothing to rank by.
        with ledger.reading(name) as chain:
            entries = chain.entries(task, track, offset, limit) if chain and not model else []
        return _with_luck(context, _rows(stored_season, [BoardEntry(*entry) for entry in entries]))
    places = [
        p for p in ranking.places if task in (None, _entry(p).task) and track in (None, _entry(p).track)
    ]
    if not (model or column):
        return _with_luck(context, _rows(stored_season, places[offset:][:limit]))
    rows = _with_luck(context, _rows(stored_season, places))
    if column:
        rows = ranked_by(rows, column, ranking.finished)
    if model:
        rows = [row for row in rows if row["model"] and uniform_model(row["model"]) == uniform_model(model)]
    return rows[offset:][:limit]


def _entry(place: BoardRow | BoardEntry) -> BoardEntry:
    return place if isinstance(place, BoardEntry) else entry_of(place)


def _rank(context: Context) -> Ranking:
    cards = [card_of(context, run, for_board=True) for run in context.record.runs.values()]
    sealed: dict[BoardEntry, None] = {}
    if not context.disclosure.validation_before_release():
        sealed = {entry_of(card): None for card in cards if not card["released"]}
        cards = [card for card in cards if card["released"]]
    finals = (event for run in context.record.runs.values() for event in run.events)
    finished = {event.run: event.ts for event in finals if event.kind == FinalDeclared.kind}
    places: list[BoardRow | BoardEntry] = [*ties_in_order(leaderboard(cards), finished), *sealed]
    return Ranking(sorted(places, key=lambda place: (_entry(place).task, _entry(place).track)), finished)


@lru_cache(maxsize=8)
def _public_ranking(root: Path, season: str, head: str) -> Ranking:
    """A rank depends on every run. Results change only with the ledger, so its head names the board."""
    return _rank(Context(Home(root, NOBODY).season(season)))


def measured_tasks(context: Context, among: Collection[str] | None = None) -> dict[str, Measured]:
    """Only the tasks that were measured on the season's terms, under the rules that the task has in it."""
    stored_season, terms = context.stored_season, context.record.terms
    tasks = {
        name: each for name, each in stored_season.season.tasks.items() if among is None or name in among
    }
    season = stored_season.season.model_copy(update={"tasks": tasks})
    rules = {name: terms.task(name).rules if terms else RULES_VERSION for name in tasks}
    return {
        name: Measured(measurement, version)
        for version in set(rules.values())
        for name, measurement in measurements(stored_season.home.root, season, version).items()
        if rules[name] == version
    }


def _with_luck(context: Context, rows: Sequence[BoardRow]) -> list[BoardRow]:
    measured = measured_tasks(context, {row["task"] for row in rows})
    return [with_luck(row, measured.get(row["task"])) for row in rows]


def _rows(stored_season: StoredSeason, places: Sequence[BoardRow | BoardEntry]) -> list[BoardRow]:
    sealed = _sealed_rows(stored_season, [place for place in places if isinstance(place, BoardEntry)])
    return [sealed[place] if isinstance(place, BoardEntry) else place for place in places]


def _sealed_rows(stored_season: StoredSeason, entries: list[BoardEntry]) -> dict[BoardEntry, BoardRow]:
    """Each follows from its entrant's runs alone. In one's own it says how the latest run stands."""
    context = Context.of_entrants(stored_season, {entry.owner for entry in entries})
    rows = {}
    for entry in entries:
        runs = context.record.attempts(entry.owner, entry.task)
        attempts = [card_of(context, run, for_board=True) for run in runs]
        rows[entry] = sealed_row(entry, attempts, is_own=context.disclosure.run(runs[0]))
    return rows
