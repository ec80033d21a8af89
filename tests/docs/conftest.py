import polars as pl
import pytest

from pipelines.demo import SEED
from sigmabench.markets.fx.series import BAR_PRICES
from sigmabench.markets.fx.simulate import PLANTED, Simulator
from sigmabench.markets.fx.tape import minute_bars
from sigmabench.season.sessions import MINUTE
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
    """The folder `bars`, with simulated minute bars in place of a vendor's."""
    market = Simulator(PLANTED, seed=1, size="tiny").market("train")
    (folder := tmp_path / "bars").mkdir()
    start = (pl.col("ts") - MINUTE).cast(pl.Datetime("ns")).dt.strftime("%F %T").alias("datetime")
    for contract in market.season.scored:
        days = (minute_bars(market.tape(session.date)[contract.name].trades) for session in market.sessions)
        table = pl.concat(pl.DataFrame(day._asdict()) for day in days)
        table.select(start, pl.col(BAR_PRICES) / 1e9, "volume").write_csv(
            folder / f"{contract.root}_1min.csv"
        )
    return folder
