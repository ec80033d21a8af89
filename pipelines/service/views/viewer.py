"""A home as one principal sees it. What they cannot reach is answered as if it did not exist."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from assets.engine.context import Context
from assets.evaluation.leaderboard import card_of
from pipelines.service.views.files import result_files
from pipelines.service.views.runs import list_runs, show_run
from sigmabench.disclosure import Principal
from sigmabench.errors import NotFound
from sigmabench.home import Home, StoredSeason
from sigmabench.records.state import Run
from sigmabench.views.runs import RunSummary, RunView
from sigmabench.views.scorecards import Scorecard

if TYPE_CHECKING:
    from sigmabench.transcripts import Transcript


class Viewer:
    """The seasons that it hands out carry the principal: their views and their new events follow from it."""

    def __init__(self, home: Home, principal: Principal) -> None:
        self.home, self.principal = home.opened_by(principal), principal

    def seasons(self) -> list[StoredSeason]:
        return [self.home.season(name) for name in self.home.season_names() if self._sees_season(name)]

    def season(self, name: str) -> StoredSeason:
        if name not in self.home.season_names() or not self._sees_season(name):
            known = ", ".join(stored_season.name for stored_season in self.seasons()) or "none yet"
            raise NotFound(f"there is no season {name!r} on this server; it has {known}")
        return self.home.season(name)

    def season_of(self, run_id: str) -> StoredSeason:
        """The season of a run on which the principal may act."""
        context = Context(self._season_with(run_id), run_id)
        if not context.disclosure.run(context.record.run(run_id)):
            raise NotFound(f"there is no run {run_id}")
        return context.stored_season

    def run(self, run_id: str) -> RunView:
        return show_run(self.season_of(run_id), run_id)

    def runs(self, season: str | None = None, entrant: str | None = None) -> list[RunSummary]:
        seasons = self.seasons() if season is None else [self.season(season)]
        if not self.principal.is_organizer:
            entrant = entrant or self.principal.name
        return [run for stored_season in seasons for run in list_runs(stored_season, entrant)]

    def scorecard(self, run_id: str) -> Scorecard:
        """That of one's own run or, from the release on, of any."""
        context, run = self._among_attempts(self._season_with(run_id), run_id)
        if not context.disclosure.scorecard(run):
            raise NotFound(f"there is no run {run_id}")
        return card_of(context, run)

    def own_scorecard(self, run_id: str) -> Scorecard:
        return card_of(*self._among_attempts(self.season_of(run_id), run_id))

    def transcript(self, run_id: str) -> "Transcript":
        """That of one's own run or, where the season publishes them, of any that is released."""
        from pipelines.service.agents.recorder import job_transcript

        context = Context(stored_season := self._season_with(run_id), run_id)
        published = stored_season.season.publish_transcripts
        if not context.disclosure.transcript(context.record.run(run_id), published=published):
            raise NotFound(f"there is no run {run_id}")
        return job_transcript(stored_season, run_id)

    def result_files(self, run_id: str) -> dict[str, Callable[[], bytes]]:
        return result_files(*self._among_attempts(self.season_of(run_id), run_id))

    def _sees_season(self, name: str) -> bool:
        return self.principal.reaches(name) and self.home.disclosure(name).season()

    def _season_with(self, run_id: str) -> StoredSeason:
        if not self._sees_season((stored_season := self.home.season_of(run_id)).name):
            raise NotFound(f"there is no run {run_id}")
        return stored_season

    @staticmethod
    def _among_attempts(stored_season: StoredSeason, run_id: str) -> tuple[Context, Run]:
        """A scorecard counts the trials of all its entrant's runs."""
        context = Context.of_entrants(stored_season, [stored_season.run(run_id).entrant])
        return context, context.record.run(run_id)
