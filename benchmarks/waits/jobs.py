"""The quick commands, and the long jobs: the demo, calibration and a build."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.timing import Timing
from benchmarks.waits.installation import SEASON, Installation
from benchmarks.waits.table import Row, alternating
from benchmarks.waits.trials import trivial_bundle
from sigmabench.markets.fx.readers.scan import open_file
from sigmabench.markets.fx.vendor import survey
from sigmabench.season.file import load_season

BUILD_OVER_DECODE = 4
CALIBRATED_WORLDS = 10
# The steps whose bytes no release may change.
MARKET_DATA = ("*_tape/*", "*_bars/*", "*_daily", "thresholds", "train_minute_bars")


def _released(side: Installation) -> Installation:
    side, run = replace(side, home="released"), f"{SEASON}-E1-1"
    if not side.home_folder.exists():
        side("season", "freeze", side.season_file())
        side("submit", side.start_run(), trivial_bundle(side.folder / "bundle"))
        side("final", run, 1, "--claim", "no-edge", "--effect", 0, "--interval", -1, 1)
        shutil.copytree(side.home_folder, side.folder / "open")
        for stage in ("close", "score", "release"):
            side("season", stage, SEASON)
    return side


def quick_commands(now: Installation, release: Installation) -> Iterator[Row]:
    """In a season of all thirteen tasks."""
    sides, run = list(map(_released, (release, now)))[::-1], f"{SEASON}-E1-1"

    def start(side: Installation) -> Timing:
        return replace(side, home="open")("run", "start", SEASON, "E1", "--entrant", side.in_new_home().home)

    jobs = {"run start": start}
    for words in (("run show", run), ("scorecard", run), ("leaderboard", SEASON), ("season status", SEASON)):
        jobs[words[0]] = lambda side, words=words: side(*words[0].split(), words[1])
    for name, job in jobs.items():
        timings = alternating(*(partial(job, side) for side in sides))
        yield Row(f"`{name}`", *(timing._replace(result=None) for timing in timings), 2)


def _as_installed(side: Installation, *arguments: object) -> Timing:
    """In a new home, and with nothing compiled. The result is the hashes of the market data."""
    side = side.in_new_home()
    with tempfile.TemporaryDirectory() as cache:
        timing = side(*arguments, NUMBA_CACHE_DIR=cache)
    manifests = (
        p for step in MARKET_DATA for p in side.home_folder.glob(f"seasons/*/artifacts/{step}/manifest.json")
    )
    hashes = {
        path.relative_to(side.home_folder): json.loads(path.read_text())["content"] for path in manifests
    }
    shutil.rmtree(side.home_folder)
    return timing._replace(result=hashes)


def demo(now: Installation, release: Installation) -> Iterator[Row]:
    """Each simulates its own ticks, and the simulators differ, so no result is compared."""
    ours = _as_installed(now, "demo", "--size", now.size, "--market", "fx")._replace(result=None)
    theirs = _as_installed(release, "demo", "--size", release.size)
    yield Row("The FX season of `demo`, after a fresh install", ours, theirs, 2)


def decoding(season_file: Path) -> tuple[int, float]:
    """The number of records, and the CPU seconds that decompressing and decoding them takes."""
    with tempfile.TemporaryDirectory() as cache:
        files = survey(load_season(season_file), season_file.parent, Path(cache))
    start = time.process_time()
    ticks = (open_file(file.path, file.source) for file in files if file.kind == "ticks")
    return sum(len(batch.records) for file in ticks for batch in file.batches()), time.process_time() - start


def build(now: Installation, release: Installation) -> Iterator[Row]:
    season_file, builds, floors = release.season_file(), [], []
    for side in (now, release):
        # So that both find the files in memory, and neither waits for what was written before it.
        os.sync()
        floors.append(decoding(season_file))
        builds.append(_as_installed(side, "season", "build", season_file))
    (ours, theirs), (records, floor) = builds, min(floors)
    yield Row(f"`season build`, {now.size} size", ours, theirs, 1)
    # The ratio of this row is the floor over the build, by CPU time in both halves.
    job = f"The same, against decoding its {records:,} records (CPU)"
    yield Row(job, Timing(ours.cpu, ours.cpu), Timing(floor, floor), 1 / BUILD_OVER_DECODE)


def _verdicts(home: Path) -> int:
    manifests = (json.loads(path.read_text()) for path in home.glob("calibration/**/manifest.json"))
    return sum(found["files"]["verdicts"]["rows"] for found in manifests if "verdicts" in found["files"])


def calibration(*sides: Installation) -> Iterator[Row]:
    """The releases play different strategies, so each time is divided by the verdicts that it gave."""
    timings = []
    for side in (side.in_new_home() for side in sides):
        # The first run compiles. So few worlds may show luck above its limit, which is exit code 1.
        side.in_new_home()("calibrate", "--worlds", 1, codes=(0, 1))
        cpu, wall, _ = side("calibrate", "--worlds", CALIBRATED_WORLDS, codes=(0, 1))
        thousands = _verdicts(side.home_folder) / 1000
        timings.append(Timing(cpu / thousands, wall / thousands))
    yield Row("`calibrate`, for 1,000 pairs of a world and a strategy", *timings, 2)
