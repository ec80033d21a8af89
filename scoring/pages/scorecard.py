"""What the page of a run, or of a try on train, shows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from scoring.luck import Measured
from scoring.pages import plots, words
from scoring.pages.ties import session_of
from sigmabench.season import Season
from sigmabench.season.model import USD
from sigmabench.tasks import Parts, Plot, Task
from sigmabench.views.scorecards import EvaluationCard

if TYPE_CHECKING:
    from scoring.calibration.results import PassRate

# A longer window's axis is labelled by month.
_MOST_SESSIONS_BY_DAY = 130


@dataclass(frozen=True)
class ScorecardPage:
    season: Season
    task: Task
    card: EvaluationCard
    tables: Parts | None
    """Stored with the scorecard of a completed evaluation."""
    measured: Measured | None

    @property
    def luck(self) -> "PassRate | None":
        holds = self.measured and self.card.get("rules") == self.measured.rules
        return self.measured.measurement.luck if self.measured and holds else None

    @cached_property
    def plots(self) -> list[Plot]:
        if self.tables is None:
            return []
        own = self.task.presentation.plots(self.card, self.tables)
        return [self._cumulative(gains), *own] if len(gains := self.tables["gains"]) else list(own)

    @property
    def other_details(self) -> Mapping[str, Any]:
        if choose := self.task.presentation.figures:
            return choose(self.card["details"])
        drawn = {key for plot in self.plots for key in plot.shows}
        return {key: value for key, value in self.card["details"].items() if key not in drawn}

    def _cumulative(self, table: pl.DataFrame) -> Plot:
        task, gains, window = self.task, self.task.presentation.gains, self.card["window"]
        if task.is_side_task:
            names = [str(number + 1) for number in range(len(table))]
        else:
            days = [session.date for session in self.season.sessions(window)]
            labels = [f"{d:%b %Y}" if len(days) > _MOST_SESSIONS_BY_DAY else f"{d.day} {d:%b}" for d in days]
            names = [labels[row] for row in session_of(table["ts"], self.season.sessions(window))]
        values = {
            "gains": (gains.factor * table["gain"]).fill_nan(0).fill_null(0).to_list(),
            "names": names,
            "period": task.period,
            "unit": self.season.currency if gains.unit == USD else gains.unit or f"{task.unit}, summed",
        }
        note = f"Added up {task.period} by {task.period} in the {window} window."
        return Plot("cumulative", words.capitalised(gains.name), note, plots.cumulative, values)
