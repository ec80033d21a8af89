"""The demo: a simulated FX season and a small one of stocks, which the examples enter, up to release."""

import math
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

from assets.evaluation.results import result_key
from assets.markets.registry import get_market
from pipelines.compiling import compiling_meanwhile
from pipelines.examples_folder import EXAMPLES
from pipelines.progress import Progress
from pipelines.queue.waiting import wait_for
from pipelines.service.runs import lifecycle as runs
from pipelines.service.runs import trials
from pipelines.service.seasons import lifecycle as seasons
from pipelines.service.seasons.registry import open_season
from pipelines.service.views.runs import show_trial
from sandbox.slots import worker_count
from sigmabench.errors import PlatformFault
from sigmabench.home import Home, StoredSeason
from sigmabench.registry import get_task
from sigmabench.views.runs import Trial

SEED = 2026
SEASONS = {"demo": "fx", "demo-stocks": "stocks"}


def run_demo(home: Home, size: str, progress: Progress, market: str | None = None) -> list[StoredSeason]:
    """Each stage skips what is done, so a demo that was stopped goes on where it was."""
    names = [name for name in SEASONS if market in (None, SEASONS[name])]
    with nullcontext() if market == "stocks" else compiling_meanwhile():
        return [_run_season(home, name, size, progress) for name in names]


def _entries(tasks: Collection[str]) -> list[tuple[str, str, Path]]:
    """Task, entrant and bundle."""
    entries = [(task, "example", get_task(task).example) for task in tasks]
    entries += [(task, "starter", get_task(task).starter) for task in ("E1", "R1")]
    entries.append(("H1", "coin-flipper", EXAMPLES / "coin-flipper"))
    return [entry for entry in entries if entry[0] in tasks]


def _run_season(home: Home, name: str, size: str, progress: Progress) -> StoredSeason:
    path = home.root / "simulations" / name / "season.toml"
    if not path.exists():
        with progress.stage("simulating sessions", 1):
            simulate = get_market(SEASONS[name]).simulate
            simulate(path.parent, seed=SEED, size=size, world="planted", progress=progress.update)
    stored_season = open_season(home, str(path))
    seasons.freeze(stored_season, progress)
    if not stored_season.record("").closed:
        _enter(stored_season, progress)
        seasons.close(stored_season)
    seasons.score(stored_season, progress)
    seasons.release(stored_season, progress=progress)
    return stored_season


def _enter(stored_season: StoredSeason, progress: Progress) -> None:
    """All free checks come first. Beside a trial each would take a turn, in which the trial stands still."""
    bundles = {}
    for task, entrant, bundle in _entries(stored_season.season.tasks):
        earlier = stored_season.record().attempts(entrant, task)
        run = earlier[0].id if earlier else runs.start_run(stored_season, task, entrant)
        if not stored_season.run(run).final:
            runs.resume_run(stored_season, run)
            bundles[run] = trials.take_bundle(stored_season, bundle)

    def charge(run: str) -> Trial:
        return trials.charge(stored_season, run, bundles[run], key="demo")

    with progress.stage("free checks", len(bundles)), ThreadPoolExecutor(worker_count()) as pool:
        for trial in pool.map(charge, bundles):
            if trial["status"] == "rejected":
                raise _failed(trial)
            progress.advance(trial["run"])
    with progress.stage("trials in the sandbox", len(bundles)):
        wait_for(stored_season.home, bundles, lambda work: True, progress)
    for run in bundles:
        _declare_final(stored_season, run)


def _failed(trial: Trial) -> PlatformFault:
    cause = trial.get("diagnostics") or trial["failure"] or trial["status"]
    return PlatformFault(f"the bundle of {trial['run']} did not complete its trial: {cause}")


def _declare_final(stored_season: StoredSeason, run: str) -> None:
    if (trial := show_trial(stored_season, run, 1))["status"] != "completed":
        raise _failed(trial)
    # A real entrant has only the trial's feedback to go on. The demo claims what validation showed.
    card = stored_season.store.get(result_key(stored_season.run(run), "1", "scorecard"))["scorecard"]
    effect, margin = card["effect"] or 0.0, 1.96 * math.sqrt(2) * (card["effect_error"] or 0.0)
    interval = (effect - margin, effect + margin)
    trials.declare_final(stored_season, run, trial=1, edge=card["passed"], effect=effect, interval=interval)
