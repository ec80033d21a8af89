"""An entrant's commands against a home on this machine."""

import math
import shutil
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelines.client.base import Claimed
from pipelines.client.idempotency import pending_key
from pipelines.service.seasons.registry import open_season
from pipelines.service.views.viewer import Viewer
from sigmabench.disclosure import ORGANIZER
from sigmabench.home import Home, StoredSeason
from sigmabench.views.boards import BoardRow
from sigmabench.views.runs import RunSummary, RunView, Trial
from sigmabench.views.scorecards import Scorecard

if TYPE_CHECKING:
    from sigmabench.transcripts import Transcript


class LocalClient:
    """What changes a season is imported as needed: a leaderboard should not wait for the sandbox."""

    def __init__(self, home: Path) -> None:
        self.home = Home(home)
        self._viewer = Viewer(self.home, ORGANIZER)

    def _season(self, season: str, *, reread: bool = False) -> StoredSeason:
        return open_season(self.home, season, reread=reread)

    def start_run(self, season: str, task: str, entrant: str | None, track: str | None) -> RunView:
        from pipelines.service.runs.lifecycle import start_run

        return self.show_run(start_run(self._season(season), task, entrant or "", track))

    def list_runs(self, season: str | None, entrant: str | None) -> list[RunSummary]:
        seasons = [season] if season else self.home.season_names()
        return [run for name in seasons for run in self._viewer.runs(self._season(name).name, entrant)]

    def show_run(self, run: str) -> RunView:
        return self._viewer.run(run)

    def pause(self, run: str) -> RunView:
        from pipelines.service.runs.lifecycle import pause_run

        pause_run(self.home.season_of(run), run)
        return self.show_run(run)

    def resume(self, run: str) -> RunView:
        from pipelines.service.agents import jobs as agents
        from pipelines.service.runs.lifecycle import resume_run
        from pipelines.service.runs.trials import await_trials

        resume_run(stored_season := self.home.season_of(run), run)
        await_trials(stored_season, run)
        agents.await_job(stored_season, run)
        return self.show_run(run)

    def cancel(self, run: str) -> RunView:
        from pipelines.service.agents import jobs as agents
        from pipelines.service.runs.lifecycle import cancel_run

        cancel_run(stored_season := self.home.season_of(run), run)
        agents.record_ending(stored_season, run)
        return self.show_run(run)

    def submit(self, run: str, bundle: Path, key: str | None, seconds: float) -> Trial:
        from pipelines.client.head_start import charge_with_head_start
        from pipelines.service.runs.trials import await_feedback, charge, take_bundle

        stored_season = self.home.season_of(run)
        digest = take_bundle(stored_season, bundle)
        with pending_key(self.home.root, [run, digest], key) as key:
            charging = partial(charge, stored_season, run, digest, key)
            # With a time limit, a worker evaluates.
            trial = charge_with_head_start(self.home, charging) if math.isinf(seconds) else charging()
            return await_feedback(stored_season, trial, seconds)

    def final(self, run: str, trial: int | None, bundle: Path | None, claim: Claimed) -> Trial | None:
        from pipelines.service.runs.trials import declare_final, take_bundle

        stored_season = self.home.season_of(run)
        digest = take_bundle(stored_season, bundle) if bundle else None
        return declare_final(stored_season, run, trial=trial, bundle=digest, **claim)

    def scorecard(self, run: str) -> Scorecard:
        return self._viewer.scorecard(run)

    def result_files(self, run: str) -> dict[str, bytes]:
        return {name: write() for name, write in self._viewer.result_files(run).items()}

    def leaderboard(
        self, season: str, task: str | None, track: str | None, model: str | None, sort: str | None
    ) -> list[BoardRow]:
        from pipelines.service.views.boards import season_leaderboard

        return season_leaderboard(self._season(season), task, track, model=model, sort=sort)

    def pack(self, season: str, run: str | None, output: Path | None) -> dict[str, Any]:
        from assets.engine.graph import Graph
        from pipelines.progress import Progress
        from pipelines.service.runs.lifecycle import run_pack
        from pipelines.service.seasons.building import build

        stored_season = self._season(season, reread=True)
        graph = Graph(stored_season)
        build(graph, lambda step: step.window in (None, "train") and step.stage != "runs", Progress())
        folder = run_pack(stored_season, run, by_hash=True)
        if output:
            folder = shutil.copytree(folder, output)
        return {"season": stored_season.name, "data": stored_season.season.label, "pack": str(folder)}

    def pack_folder(self, season: str, run: str | None) -> Path:
        from pipelines.service.runs.lifecycle import run_pack

        return run_pack(self._season(season), run)

    def start_agent(self, run: str, bundle: Path | None, model: str | None, **terms: Any) -> dict[str, Any]:
        from pipelines.service.agents.jobs import queue_job
        from pipelines.service.runs.trials import take_bundle

        stored_season = self.home.season_of(run)
        digest = take_bundle(stored_season, bundle) if bundle else None
        return queue_job(stored_season, run, digest, model, **terms)

    def await_agent(self, run: str, *, resume: bool = False) -> dict[str, Any]:
        from pipelines.service.agents import jobs as agents
        from pipelines.service.runs.lifecycle import resume_run

        stored_season = self.home.season_of(run)
        if resume and self.show_agent(run)["state"] == "paused":
            resume_run(stored_season, run)
        agents.await_job(stored_season, run)
        return self.show_agent(run)

    def show_agent(self, run: str) -> dict[str, Any]:
        from pipelines.service.agents.jobs import show_job

        return show_job(self.home.season_of(run), run)

    def agent_output(self, run: str) -> str:
        from pipelines.service.agents.jobs import job_output

        return job_output(self.home.season_of(run), run)

    def agent_transcript(self, run: str) -> "Transcript":
        from pipelines.service.agents.recorder import job_transcript

        return job_transcript(self.home.season_of(run), run)

    def agent_calls(self, run: str, number: int | None) -> Any:
        from pipelines.service.agents.jobs import job_call, job_calls

        stored_season = self.home.season_of(run)
        return job_calls(stored_season, run) if number is None else job_call(stored_season, run, number)
