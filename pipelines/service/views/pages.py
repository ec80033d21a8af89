"""What the pages of results show, for the static site and for a server alike."""

import threading
from dataclasses import replace
from typing import Any

from assets.engine.context import Context
from assets.evaluation.leaderboard import card_of
from assets.evaluation.results import result_key
from pipelines.service.views.boards import measured_tasks
from pipelines.service.views.viewer import Viewer
from scoring.luck import Measured
from scoring.pages.boards import SeasonPage, TaskPage
from scoring.pages.plots import Plots
from scoring.pages.scorecard import ScorecardPage
from sigmabench.disclosure import NOBODY
from sigmabench.errors import NotFound
from sigmabench.home import StoredSeason
from sigmabench.records.ledger import NO_RUNS
from sigmabench.records.state import FINAL
from sigmabench.records.store import Artifact
from sigmabench.registry import get_task
from sigmabench.views.scorecards import Scorecard


def season_page(stored_season: StoredSeason) -> SeasonPage:
    """It holds what anybody may see, and changes with the ledger or a calibration."""
    context = Context(stored_season.opened_by(NOBODY))
    measured, record = measured_tasks(context), context.record
    tasks = [_task_page(context, name, measured.get(name)) for name in stored_season.season.tasks]
    return SeasonPage(stored_season.season, tasks, context.sealed, record.state, record.digest, record.head)


def _task_page(context: Context, name: str, measured: Measured | None) -> TaskPage:
    season, runs = context.stored_season.season, context.record.runs
    task = get_task(name).in_currency(season)
    cards = [card_of(context, run) for run in runs.values() if run.task == name]
    released = context.disclosure.window(task.final_window)
    return TaskPage(season, task, released, cards, lambda run: _final(context, run)["gains"], measured)


def run_page(viewer: Viewer, run_id: str) -> ScorecardPage:
    card = viewer.scorecard(run_id)
    context = Context(viewer.season(card["season"]), run_id)
    return page_of_card(context, card, measured_tasks(context).get(card["task"]))


def page_of_card(context: Context, card: Scorecard, measured: Measured | None) -> ScorecardPage:
    season = context.stored_season.season
    tables = _final(context, card["run"]) if card.get("status") == "completed" else None
    return ScorecardPage(season, get_task(card["task"]).in_currency(season), card, tables, measured)


def run_plot(viewer: Viewer, run_id: str, name: str) -> str:
    """One of the plots of a run's page, as SVG."""
    page = run_page(viewer, run_id)
    if (plot := next((plot for plot in page.plots if plot.name == name), None)) is None:
        raise NotFound(f"run {run_id} has no plot {name!r}")
    plots = Plots(page.season.label)
    return plots.wanted[plots.of(plot)]()


def _final(context: Context, run_id: str) -> Artifact:
    return context.stored_season.store.get(result_key(context.record.run(run_id), FINAL, "scorecard"))


class ReleasedPages:
    """A released season's boards are the same for everyone and follow from every run, so they are kept."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Any, SeasonPage]] = {}
        # Many who ask at the release wait for one ranking.
        self._lock = threading.Lock()

    def of(self, stored_season: StoredSeason) -> SeasonPage:
        with stored_season.home.ledger.reading(stored_season.name) as chain:
            head = chain and chain.newest(1)[0].hash
        sources = head, measured_tasks(Context(stored_season, NO_RUNS))
        with self._lock:
            made_from, page = self._kept.get(stored_season.name, (None, None))
            if page is None or made_from != sources:
                page = season_page(stored_season)
                if not all(task.released for task in page.tasks):
                    # Whoever watched the ledger's head could time the finals that are still sealed.
                    page = replace(page, digest=None, head=None)
                self._kept[stored_season.name] = sources, page
            return page
