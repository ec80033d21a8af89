"""The pages for organizers."""

import re
import shutil
import tomllib
from pathlib import Path

import pytest

from tests.docs.following import follows
from tests.support.seasons import edit_season, write_bundle
from tests.support.spot_files import made_up_market, write_polled

acceptance = pytest.mark.acceptance
DAY = "spring/vendor/ticks/glbx-mdp3-20261118.mbp-1.dbn.zst"


@pytest.mark.acceptance
@follows("guides/organizer.md")
def test_the_organizers_guide(page):
    page.replace("--size tiny", "--size tiny --task E1", because="the guide enters no other task")
    assert "digest" in page.run(until="season close")
    assert re.search(r"E1 +1 +house", page.run())


@acceptance
@follows("spot.md")
def test_spot_markets_on_made_up_files(page):
    write_polled(Path("btc/vendor"), *made_up_market())
    assert "released" in page.run()


@acceptance
@follows("stocks.md")
def test_stocks_on_simulated_files(page):
    page.shell("sigmabench simulate made-up --market stocks --seed 1 --size tiny --stocks 20")
    page.run(until="season report")
    shutil.copytree("made-up/vendor/daily", "china/vendor", dirs_exist_ok=True)
    windows = tomllib.loads(Path("made-up/season.toml").read_text())["windows"]
    edit_season(Path("china/season.toml"), lambda values: values.update(windows=windows))
    page.values["FILE"] = min(Path("china/vendor").iterdir())
    page.replace("--datasets", "--stocks 10 --sessions 15 --datasets", because="ticks take long to write")


@acceptance
@follows("data.md")
def test_market_data(page):
    page.shell("sigmabench simulate spring --size tiny --task E1 --seed 1")
    page.values |= {"FILE": DAY, "WINDOW": "train"}
    page.run(until="season accept")
    sorted(Path("spring/vendor/ticks").glob("glbx*"))[3].unlink()
    assert "cannot be frozen" in page.shell("! sigmabench season build spring/season.toml")
    page.run()
    page.shell("sigmabench season freeze spring")


@acceptance
@follows("season-file.md")
def test_the_season_file(page):
    page.run()
    assert list(page.folder.glob("*/season.toml"))


@acceptance
@follows("simulator.md")
def test_the_simulator(page, bars):
    page.replace("simulate blind", "simulate blind --size tiny", because="my-season shows the usual size")
    page.replace("--seed 1", "--seed 1 --task E1", because="building every task takes a minute")


@acceptance
@follows("calibration.md")
def test_calibration(page, spring, bars):
    spring("init", "H1", "my-entry")
    page.values["BARS"] = bars
    reason = "the shipped measurement takes an hour"
    page.replace("calibrate spring", "calibrate spring --task H1 --worlds 2", because=reason)
    page.replace("--worlds 40", "--worlds 2", because=reason)
    page.replace("--bundle", "--worlds 2 --bundle", because=reason)
    page.replace("--worlds 2000", "--task H1 --worlds 2", because=reason)
    page.run()
    assert Path("scoring/calibration/season-1.json").exists() and list(Path("docs/images").iterdir())


@acceptance
@follows("amendments.md")
def test_amendments(page, spring):
    run = spring("run", "start", "spring", "E1", "--entrant", "ada")["run"]
    # Only validation has a warm-up, so the bundle passes the free check.
    spring("submit", run, write_bundle(Path("entry"), "return 4e-7 / (not bar.warmup)"), code=1)
    page.run(until="--withdraw")
    Path("spring/vendor/ticks/glbx-mdp3-20261216.mbp-1.dbn.zst").unlink()
    page.run()
    assert spring("audit", "verify", "spring")["verified"]


@acceptance
@follows("rules.md", "site.md", "sql.md")
def test_pages_that_look_at_the_demo(page, demo):
    page.values["SEASON"] = "demo"


@acceptance
@follows("portal.md")
def test_the_portal(page, spring):
    page.runners["python"] = page.in_checkout
    page.replace("portal_cost", "portal_cost --runs 10", because="6,500 runs take minutes to make")
    assert "/invitation?token=" in page.run()


@acceptance
@follows("CHANGELOG.md")
def test_the_upgrade_steps(page, spring):
    page.replace("calibrate SEASON", "calibrate SEASON --task H1 --worlds 2", because="400 take minutes")
