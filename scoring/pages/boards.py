"""What the pages of a season and of its tasks show. They are the same for every reader."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist, median_low
from typing import NamedTuple

import polars as pl

from scoring.leaderboard import leaderboard, passes_rank_first
from scoring.luck import NOT_MEASURED, Measured, passes_against_luck, with_luck
from scoring.pages import words
from scoring.pages.ties import MOST_ENTRANTS, Ties, find_ties
from sigmabench.keys import generator
from sigmabench.season import Season
from sigmabench.season.sessions import Session
from sigmabench.tasks import Task
from sigmabench.views.boards import BoardRow
from sigmabench.views.scorecards import Scorecard, TestedQuantity

_OUTLIER = 3
_TIES_STREAM = "confidence set"
POWER = 0.8
# A yearly Sharpe ratio that a fund would be proud of.
GOOD_SHARPE = 2
_NORMAL = NormalDist()


class SealedEntrant(NamedTuple):
    """All that is told of an entrant's runs on a track before the release."""

    name: str
    track: str
    runs: int
    finals: int


@dataclass(frozen=True)
class TaskPage:
    season: Season
    task: Task
    released: bool
    cards: Sequence[Scorecard]
    """Of all the task's runs, as anybody may see them."""
    gains: Callable[[str], pl.DataFrame]
    """Reads the series of a run's completed final."""
    measured: Measured | None

    @property
    def unpassable(self) -> str | None:
        return self.task.unpassable(self.season)

    @property
    def unmeasured(self) -> str:
        return "" if self.task.is_side_task else NOT_MEASURED

    @property
    def planted(self) -> str | None:
        """Only a released scorecard tells which world it met."""
        met = any(card["world"] == "planted" for card in self.cards)
        return words.PLANTED_EDGES if met and not (self.task.is_side_task or self.unpassable) else None

    @property
    def entrants(self) -> list[SealedEntrant]:
        """In alphabetical order: any other would tell something of validation."""
        grouped = defaultdict(list)
        for card in self.cards:
            grouped[card["entrant"].casefold(), card["track"]].append(card)
        return [
            SealedEntrant(own[0]["entrant"], track, len(own), sum(bool(card["bundle"]) for card in own))
            for (_, track), own in sorted(grouped.items())
        ]

    @cached_property
    def by_run(self) -> Mapping[str, Scorecard]:
        return {card["run"]: card for card in self.cards}

    @cached_property
    def boards(self) -> list["TrackBoard"]:
        rows = [with_luck(row, self.measured) for row in leaderboard(self.cards)] if self.released else []
        by_track = {track: [row for row in rows if row["track"] == track] for track in self.season.tracks}
        return [TrackBoard(self, track, own) for track, own in by_track.items() if own]


@dataclass(frozen=True)
class TrackBoard:
    """One task on one track."""

    page: TaskPage
    track: str
    rows: Sequence[BoardRow]

    @property
    def luck(self) -> str:
        return passes_against_luck(self.rows, self.page.unmeasured)

    @property
    def could_be_luck(self) -> str:
        """How often luck does as well. How likely this leader is to be lucky, no test can say."""
        leader, verdicts = self.rows[0], self.page.season.verdicts
        if not leader["passed"]:
            return "It did not pass, so no edge is shown."
        if not verdicts.guards or not self.passes_first:
            return "It could: luck often passes under these rules."
        rate = max(verdicts.level, leader["luck_rate"] or 0)
        # An entrant has a row for each model, and each counts all of its attempts.
        attempts = sum({row["entrant"].casefold(): row["attempts"] for row in self.rows}.values())
        chance = words.percent(1 - (1 - rate) ** attempts, 0)
        tried = words.counted(attempts, "attempt")
        return f"With {tried} and no skill, up to about {chance} of seasons would have a pass."

    @property
    def passes_first(self) -> bool:
        return passes_rank_first(self.rows)

    @property
    def tested(self) -> TestedQuantity | None:
        return next((row["tested"] for row in self.rows if row["tested"]), None)

    @property
    def lines(self) -> Mapping[str, float | None]:
        return next((row["lines"] for row in self.rows if row["lines"]), {})

    @cached_property
    def scale(self) -> words.StripScale:
        ends = [
            [value or 0 for value in (row["effect"], *(row["effect_interval"] or ()))] for row in self.rows
        ]
        # One disastrous entry must not squeeze all the others into a dot.
        floor = -_OUTLIER * median_low([max(map(abs, row)) for row in ends if any(row)] or [0])
        return words.StripScale([0, *(max(value, floor) for row in ends for value in row)])

    @cached_property
    def ties(self) -> Ties:
        season, task = self.page.season, self.page.task
        runs = [row["run"] for row in self.rows if row["run"] and row["effect"] is not None]
        if len(runs) > MOST_ENTRANTS:
            return Ties({}, f"it is computed for at most {MOST_ENTRANTS} entrants")
        return find_ties(
            {run: self.page.gains(run) for run in runs},
            task.period,
            season.sessions(task.final_window),
            season.verdicts.level,
            generator(season.name.encode(), task.name, self.track, _TIES_STREAM),
            at_equal_volatility=task.presentation.gains.at_equal_volatility,
        )


class Reach(NamedTuple):
    """What a window can tell from luck in any task, by a one-sided test of independent normal returns."""

    smallest_found: float
    """The yearly Sharpe ratio that passes with a chance of `POWER`."""
    good_passes: float
    """The chance that `GOOD_SHARPE` passes."""


def reach(sessions: Sequence[Session], level: float, sessions_a_year: int) -> Reach:
    """Over T years, a Sharpe ratio S gives a t-value of about S √T."""
    root_years = math.sqrt(len(sessions) / sessions_a_year)
    critical = _NORMAL.inv_cdf(1 - level)
    smallest_found = (critical + _NORMAL.inv_cdf(POWER)) / root_years
    return Reach(smallest_found, _NORMAL.cdf(GOOD_SHARPE * root_years - critical))


class Window(NamedTuple):
    name: str
    span: object
    sessions: int
    sealed: bool
    reach: Reach


@dataclass(frozen=True)
class SeasonPage:
    season: Season
    tasks: Sequence[TaskPage]
    is_sealed: Callable[[str], bool]
    state: str
    digest: str | None
    head: str | None

    power = POWER
    good_sharpe = GOOD_SHARPE

    @property
    def windows(self) -> list[Window]:
        season, windows = self.season, []
        for name, span in season.windows.spans.items():
            if name != "forward" or any(page.task.final_window == name for page in self.tasks):
                sessions = season.sessions(name)
                found = reach(sessions, season.verdicts.level, season.sessions_a_year)
                windows.append(Window(name, span, len(sessions), self.is_sealed(name), found))
        return windows

    @property
    def is_without_models(self) -> bool:
        """Said only once all is released."""
        cards = [card for page in self.tasks for card in page.cards]
        return bool(cards) and all(card["released"] and not card["model"] for card in cards)

    @property
    def tracks_shown(self) -> set[str]:
        """Those that have runs or, before anybody has entered, all."""
        return {card["track"] for page in self.tasks for card in page.cards} or set(self.season.tracks)

    @property
    def entrants_by_run(self) -> list[str]:
        return [card["entrant"].casefold() for page in self.tasks for card in page.cards]
