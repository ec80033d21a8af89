import datetime as dt

import numpy as np
import polars as pl
import pytest

from pipelines.demo import SEED
from sigmabench.markets.fx.simulate.seasons import template_season
from tests.docs.following import Page
from tests.support.seasons import CLAIM, Bench, built_once, edit_season, tiny_simulation


@pytest.fixture
def page(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    with Page(request.param, tmp_path) as page:
        monkeypatch.setenv("SIGMABENCH_MASTER_KEY_FILE", page.environment["SIGMABENCH_MASTER_KEY_FILE"])
        yield page


@pytest.fixture(scope="session")
def _spring(tmp_path_factory):
    def build(folder):
        Bench(folder)("season", "freeze", tiny_simulation(folder / "spring"))

    return built_once(tmp_path_factory, "spring", build)


@pytest.fixture(scope="session")
def _demo(tmp_path_factory):
    def build(folder):
        # The demo goes on from a simulation that is there.
        tiny_simulation(folder / "home/simulations/demo", seed=SEED)
        Bench(folder)("demo", "--market", "fx")

    return built_once(tmp_path_factory, "demo", build)


@pytest.fixture(scope="session")
def _stocks(tmp_path_factory):
    def build(folder):
        bench, small = Bench(folder), {"least_sessions": 5, "least_distinct_scores": 5}
        options = "--market stocks --seed 5 --stocks 20 --sessions 30 --datasets quotes"
        bench("simulate", folder / "shares", *options.split())
        edit_season(path := folder / "shares/season.toml", lambda values: values["tasks"]["R1"].update(small))
        bench("season", "freeze", path)
        bench("init", "R1", folder / "starter")
        run = bench("run", "start", "shares", "R1", "--entrant", "ada")["run"]
        bench("submit", run, folder / "starter")
        bench("final", run, 1, *CLAIM)
        for stage in ("close", "score", "release"):
            bench("season", stage, "shares")

    return built_once(tmp_path_factory, "stocks", build)


@pytest.fixture
def spring(_spring, tmp_path):
    """The season of the organizer's guide, frozen, with E1 and H1."""
    return _spring.copy(tmp_path)


@pytest.fixture
def demo(_demo, tmp_path):
    """The FX demo at tiny size, with E1 and H1."""
    return _demo.copy(tmp_path)


@pytest.fixture
def stocks(_stocks, tmp_path, page):
    """A released stock season with quotes, and one run."""
    page.values |= {"SEASON": "shares", "RUN": "shares-R1-1"}
    return _stocks.copy(tmp_path)


@pytest.fixture
def bars(tmp_path):
    """The folder `bars`, with three weeks of random minute bars in place of a vendor's."""
    rng, first = np.random.default_rng(0), dt.datetime(2026, 7, 19, 22)
    starts = pl.datetime_range(first, first + dt.timedelta(days=19), "1m", closed="left", eager=True)
    # A session runs for 23 hours from 22:00 UTC.
    in_session = starts + dt.timedelta(hours=2)
    starts = starts.filter((in_session.dt.weekday() <= 5) & (in_session.dt.hour() < 23))
    (folder := tmp_path / "bars").mkdir()
    for contract in template_season().scored:
        prices = (10_000 + rng.integers(-2, 3, len(starts)).cumsum()) * float(contract.tick)
        columns = dict.fromkeys(("open", "high", "low", "close"), prices.round(9))
        table = pl.DataFrame({"datetime": starts, **columns, "volume": rng.integers(1, 50, len(starts))})
        table.write_csv(folder / f"{contract.root}_1min.csv", datetime_format="%F %T")
    return folder
