"""The README, and the pages for those who change the product."""

import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from tests.docs.following import follows, installs_system_packages
from tests.docs.test_agents import shrink_campaign
from tests.support.paths import ROOT
from tests.support.seasons import edit_season

pytestmark = pytest.mark.acceptance


@follows("README.md")
def test_the_readme(page):
    page.enter_clone()
    page.runners["pip install"] = page.install
    assert " passed" in page.run(until="scorecard")
    shrink_campaign(page)


@follows("performance.md")
def test_the_benchmarks_run_and_agree_with_their_peers(page):
    def benchmark(command):
        """A missed target gives exit code 1, and on a slow or busy machine that is no fault."""
        done = subprocess.run(["bash", "-c", command], cwd=ROOT, env=page.environment, capture_output=True)
        printed, errors = done.stdout.decode(), done.stderr.decode()
        has_missed = done.returncode == 1 and "missed" in printed.lower() and "Traceback" not in errors
        assert done.returncode == 0 or has_missed, f"{command}\n{printed}{errors[-3000:]}"
        assert re.search(r"\d\.\d", printed) and "**differ**" not in printed, printed

    page.runners |= {"python": benchmark, "make": benchmark}
    page.values["FOLDER"] = page.folder
    smaller = {
        "make benchmark": 'make benchmark ARGS="--scale small"',
        "submit server agent": "submit server agent --size tiny",
        "--size demo": "--size tiny",
        "stock_replay": "stock_replay --scale small",
        "stock_season": "stock_season --scale small",
        "many_runs": "many_runs --runs 20 --size tiny",
        "api_cost": "api_cost --runs 60 120",
    }
    for usual, small in smaller.items():
        page.replace(usual, small, because="the usual sizes take an hour")


@installs_system_packages
@follows("contributing.md")
def test_contributing(page):
    page.enter_clone()
    # An engine of its own, since CI stops it. A socket's path must be short.
    page.environment["SIGMABENCH_ENGINE"] = page.enter_context(tempfile.TemporaryDirectory())
    page.callback(page.shell, ".ci/docker-engine stop")
    page.replace("make benchmark", 'make benchmark ARGS="bars --scale small"', because="all take minutes")
    assert page.run().count(" passed") >= 3
    assert page.shell("git status --porcelain") == ""


@follows("writing-a-task.md")
def test_writing_a_task(page):
    page.environment["PYTHONPATH"] = f"{page.folder}/packages:{ROOT}"
    page.has_own_packages = True
    page.replace(
        "pip install ./",
        f"uv pip install --quiet --no-deps --target packages {ROOT}/",
        because="the tests' own environment must not gain a task",
    )
    page.replace("check acme-vol", "check acme-vol --worlds 5", because="fifty worlds take a minute")
    page.replace("--task acme-vol", "--task acme-vol --worlds 2", because="400 worlds take minutes")
    page.run(until="calibrate")
    (plot,) = page.names["PRESENTATION"].plots({"details": {"blocks": [1, -2]}}, {})
    plot.draw(axes := Figure().subplots(), **plot.values)
    assert len(axes.patches) == 2

    page.shell("sigmabench simulate spring --size tiny")
    edit_season(Path("spring/season.toml"), lambda values: values.update(tasks={"acme-vol": {}}))
    page.values["SEASON"] = "spring/season.toml"


@follows("architecture.md")
def test_the_architecture(page):
    page.runners["make"] = page.in_checkout
