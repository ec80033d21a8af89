"""Time the commands that must stay quick in a season with 500 runs. Exits with 1 if one takes 3 s or more.

    python -m benchmarks.many_runs [--runs N] [--size tiny|demo] [--home FOLDER]

The season is simulated and has all tasks. The first run of each task takes the starter bundle through the
sandbox and the scorer. The others enter the same bundle and get copies of those results, through the real
steps, store and ledger. A home that has the season already is only timed.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from assets.engine.graph import Graph
from assets.engine.refresh import refresh
from assets.engine.step import Made, Reader, Step, each
from assets.evaluation.results import result_key
from pipelines.examples_folder import STARTERS
from pipelines.orchestration.instance import dagster_home
from pipelines.service.runs import lifecycle as runs
from pipelines.service.runs import trials
from pipelines.service.runs.evaluating import evaluate
from pipelines.service.seasons import lifecycle as seasons
from pipelines.service.seasons.building import build
from pipelines.service.seasons.registry import open_season
from sigmabench.home import Home, StoredSeason
from sigmabench.markets.fx.simulate import PLANTED, write_simulation
from sigmabench.records.events import EvaluationStarted
from sigmabench.records.state import FINAL
from sigmabench.records.store import Artifact

MOST_SECONDS = 3
ROUNDS = 5


def fill(stored_season: StoredSeason, count: int) -> None:
    """Take a frozen season to its release, with this many runs of one trial and a final each."""
    firsts: dict[str, str] = {}
    copies: dict[str, str] = {}
    for number, task in enumerate(islice(cycle(stored_season.season.tasks), count)):
        run = runs.start_run(stored_season, task, f"entrant {number}")
        if (first := firsts.setdefault(task, run)) == run:
            trials.submit(stored_season, run, trials.take_bundle(stored_season, STARTERS / task), "first")
        else:
            charged = next(
                event for event in stored_season.run(first).events if event.kind == "trial_charged"
            )
            stored_season.append(charged.payload, run)
            _copy_results(stored_season, first, run, "1")
            copies[run] = first
        trials.declare_final(stored_season, run, trial=1, edge=False, effect=0.0, interval=(-1, 1))
    seasons.close(stored_season)
    build(Graph(stored_season), lambda step: step.stage != "runs")
    for first in firsts.values():
        evaluate(Graph(stored_season, first), f"{first}/{FINAL}")
    for run, first in copies.items():
        _copy_results(stored_season, first, run, FINAL)
    seasons.release(stored_season)


def _copy_results(stored_season: StoredSeason, first: str, run: str, evaluation: str) -> None:
    graph, unit = Graph(stored_season, run), f"{run}/{evaluation}"
    refresh(graph, graph.steps[f"{graph.record.run(run).task}_bundles"], [unit])
    stored_season.append(EvaluationStarted(evaluation=evaluation), run)
    for kind in ("answers", "scorecard"):
        key = result_key(stored_season.run(first), evaluation, kind)
        step = graph.steps[key.partition("/")[0]]
        refresh(graph, _copying(step, stored_season.store.get(key)), [unit])


def _copying(step: Step, original: Artifact) -> Step:
    its_unit = original.manifest.key.partition("/")[2]

    def make(unit: str, reader: Reader) -> Made:
        for name, _, part in (key.partition("/") for key in original.manifest.inputs if ":" not in key):
            reader.get(name, unit if part == its_unit else part)
        return Made(dict(original), original.manifest.summary)

    return replace(step, make=each(make))


def seconds(command: list[str], home: Home) -> tuple[float, float]:
    """The median wall and CPU time of a whole process, from its start."""
    environment = os.environ | {"SIGMABENCH_HOME": str(home.root), "DAGSTER_HOME": str(dagster_home(home))}

    def clocks() -> tuple[float, float]:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), usage.ru_utime + usage.ru_stime

    walls, cpus = [], []
    for _ in range(ROUNDS):
        program, (wall, cpu) = Path(sys.executable).with_name(command[0]), clocks()
        subprocess.run([program, *command[1:]], env=environment, check=True, capture_output=True)
        walls.append(clocks()[0] - wall)
        cpus.append(clocks()[1] - cpu)
    return statistics.median(walls), statistics.median(cpus)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--size", choices=("tiny", "demo"), default="demo")
    parser.add_argument("--home", type=Path, help="keep the season here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Home((options.home or Path(scratch)).resolve())
        if "crowd" not in home.season_names():
            path = write_simulation(home.root / "crowd", seed=1, size=options.size, world=PLANTED)
            seasons.freeze(stored_season := open_season(home, str(path)))
            fill(stored_season, options.runs)
        record = home.season("crowd").record()
        scored = sum(e.state == "scored" for run in record.runs.values() for e in run.evaluations)
        print(f"simulated data: {len(record.runs)} runs, {scored} scored evaluations, {record.state}")
        slowest = 0.0
        for command in (
            "sigmabench season status crowd",
            "sigmabench leaderboard crowd",
            "dagster asset list -m pipelines.definitions",
        ):
            wall, cpu = seconds(command.split(), home)
            print(f"{command:<45} {wall:5.2f} s wall {cpu:5.2f} s CPU", flush=True)
            slowest = max(slowest, wall)
    if missed := slowest >= MOST_SECONDS:
        print(f"The target of {MOST_SECONDS} s is missed.")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
