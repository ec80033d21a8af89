"""A trial of a trivial bundle, through each way in."""

import json
import math
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.jobs import TRIVIAL
from benchmarks.timing import Timing
from benchmarks.waits.installation import SEASON, Installation
from benchmarks.waits.table import ROUNDS, Row, alternating

AGENT = """
import json, time
from pathlib import Path
from sigmabench.sdk.agent import Research

research, candidate = Research(), Path(__file__).with_name("candidate")
first = research.evaluate(candidate)
research.try_on_train(candidate, sessions=2)
for number in range({rounds}):
    began = time.monotonic()
    metric = research.{action}["metric"]
    print(json.dumps([time.monotonic() - began, metric]))
research.finish(first, edge=False, effect=0.0, interval=(-1, 1))
"""
ACTIONS = {
    "A trial from an agent": "evaluate(candidate, key=str(number))",
    "An agent's `try` on two sessions": "try_on_train(candidate, sessions=2)",
}


def trivial_bundle(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "main.py").write_text(TRIVIAL)
    return folder


def _freeze(*sides: Installation) -> None:
    for side in reversed(sides):
        side("season", "freeze", side.season_file("E1"))


def _submitter(side: Installation, run: str) -> Callable[[], Timing]:
    def submit() -> Timing:
        timing = side("submit", run, trivial_bundle(side.folder / "bundle"))
        return timing._replace(result=timing.result["metric"])

    return submit


def from_the_command_line(*sides: Installation) -> Iterator[Row]:
    _freeze(*sides)
    now, before = alternating(*(_submitter(side, side.start_run()) for side in sides))
    yield Row("`submit`", now, before, 2)


@contextmanager
def _served(side: Installation) -> Iterator[Callable[[], Timing]]:
    """The submissions of an entrant who is logged in to a server of this installation."""
    log, entrant = side.folder / "server.log", side.in_new_home()
    with log.open("w") as output:
        server = subprocess.Popen(side.command("serve", "--port", 0), stdout=output, stderr=output)
    try:
        while not (address := re.search(r"http://[\d.:]+", log.read_text())):
            if server.poll() is not None:
                raise RuntimeError(log.read_text())
            time.sleep(0.1)
        key = side("key", "issue", os.urandom(4).hex()).result["key"]
        entrant("login", address[0], SIGMABENCH_API_KEY=key)
        yield _submitter(entrant, entrant("run", "start", SEASON, "E1").result["run"])
    finally:
        server.terminate()
        server.wait()


def through_a_server(now: Installation, release: Installation) -> Iterator[Row]:
    _freeze(now, release)
    with _served(now) as ours, _served(release) as theirs:
        yield Row("`submit` to a running server", *alternating(ours, theirs), 4)


def _agents_action(side: Installation, action: str) -> Timing:
    """By the agent's own clock, which tells no CPU time. The result is each round's metric."""
    bundle, run = trivial_bundle(side.folder / "agent" / "candidate").parent, side.start_run()
    (bundle / "main.py").write_text(AGENT.format(action=action, rounds=2 * ROUNDS))
    side("agent", "start", run, bundle)
    printed = side("agent", "logs", run).result["output"]
    walls, metrics = zip(*map(json.loads, printed.splitlines()), strict=True)
    return Timing(math.nan, median(walls), metrics)


def from_an_agent(*sides: Installation) -> Iterator[Row]:
    _freeze(*sides)
    for job, action in ACTIONS.items():
        yield Row(job, *(_agents_action(side, action) for side in sides), 4)
