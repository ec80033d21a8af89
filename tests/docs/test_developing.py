"""The README, and the pages for those who change the product."""

import subprocess
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from tests.docs.following import follows
from tests.docs.test_agents import shrink_campaign
from tests.support.paths import ROOT
from tests.support.seasons import edit_season

pytestmark = pytest.mark.acceptance


@follows("README.md")
def test_the_readme(page, demo):
    # test_contributing runs the set-up in a clone, and tests/e2e/test_demo.py the whole demo.
    recipe = f"$(make --silent --dry-run -C {ROOT} demo | tail -n 1 | sed 's|.*/||') --market fx"
    page.replace("make demo", recipe, because="it would install into this checkout, and run for minutes")
    page.runners["pip install"] = page.install
    shrink_campaign(page)


@follows("performance.md")
def test_the_benchmarks_take_their_arguments(page):
    # They fail on a slow or busy machine, which no test may.
    page.runners["python"] = lambda command: page.in_checkout(f"{command} --help")


@follows("contributing.md")
def test_contributing(page):
    subprocess.run(["git", "clone", "--quiet", ROOT, "clone"], check=True)
    page.folder /= "clone"
    page.shell("make setup")
    page.run()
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
