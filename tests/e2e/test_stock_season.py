"""A stock season from its files to its audit: the template on real prices, and all six simulated datasets."""

import datetime as dt
import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from pipelines.examples_folder import SEASONS
from sigmabench.home import Home
from sigmabench.markets.stocks.simulate import Simulator
from sigmabench.markets.stocks.sources import DATASETS
from sigmabench.pack import load_pack
from tests.docs.examples import first_commands
from tests.support.seasons import CLAIM, Bench, edit_season

READS_BOOKS = """
import pyarrow as pa

from sigmabench.sdk.stocks import DataSpec, Policy


class Depth(Policy):
    data = DataSpec(quotes=["bid_volume_1"], intraday=("14:50", "14:56:59"), history_days=1)

    def score_day(self, today, history, date, info):
        means = today["quotes"].group_by("symbol").aggregate([("bid_volume_1", "mean")])
        return pa.table({"instrument": means["symbol"], "score": means["bid_volume_1_mean"]})


POLICY = Depth
"""


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Bench(tmp_path)


@pytest.mark.acceptance
def test_the_template_on_baostocks_files_by_the_docs(bench, shared_data):
    shutil.copytree(shared_data / "stocks" / "baostock", "china/vendor")
    printed = {" ".join(words[:2]): bench(*words) for words in first_commands("stocks.md")}
    assert Path("china/season.toml").read_text() == (SEASONS / "stocks.toml").read_text()

    report = printed["season report"]
    assert report["may_freeze"]
    assert [
        (f["check"], f["session"], f["contract"]) for f in report["findings"] if f["window"] == "train"
    ] == [
        ("broken_limits", "2021-08-10", "000792.SZ"),
        ("survivors", "2022-12-30", "all stocks"),
    ]
    cards = bench("sql", "stocks", 'SELECT "window", status, metric FROM scorecards ORDER BY ALL')
    assert [(card["window"], card["status"]) for card in cards] == [
        ("test", "completed"),
        ("validation", "completed"),
    ]
    assert all(0 < card["metric"] < 100 for card in cards)

    # Counted from the vendor's files by other means.
    raw = pl.read_csv("china/vendor/*.csv", try_parse_dates=True, infer_schema_length=None)
    raw = raw.filter(pl.col("date").dt.year() <= 2024)
    query = "SELECT count(*), count(*) FILTER (suspended), count(*) FILTER (st), sum(volume) FROM daily"
    expected = [len(raw), (raw["tradestatus"] == 0).sum(), raw["isST"].sum(), raw["volume"].sum()]
    assert list(bench("sql", "stocks", query)[0].values()) == expected
    site = bench.home / "sites" / "stocks"
    assert "Dispersion" in (site / "report.html").read_text()
    assert "R1" in (site / "index.html").read_text()


def correct(path, day):
    """Raise one day's turnover in a file of daily bars."""
    bars = pl.read_csv(path, infer_schema=False)
    assert str(day) in bars["date"]
    bars.with_columns(turn=pl.when(date=str(day)).then(pl.lit("77.125")).otherwise("turn")).write_csv(path)


def test_a_simulated_season_whose_hidden_data_arrives_late_and_is_corrected(bench):
    options = "--market stocks --seed 5 --stocks 20 --sessions 18 --datasets all"
    path = Path(bench("simulate", "sim", *options.split())["season_file"])
    edit_season(path, lambda values: values["tasks"]["R1"].update(least_sessions=5, least_distinct_scores=5))
    shutil.move("sim/vendor", "whole")
    shutil.copytree("whole", "sim/vendor")
    days = [dt.date.fromisoformat(file.stem) for file in sorted(Path("whole/quotes").iterdir())]
    for file in Path("sim/vendor").glob("*/*.parquet"):
        if file.stem >= str(days[12]):
            file.unlink()
    for file in Path("sim/vendor/daily").iterdir():
        pl.read_csv(file, infer_schema=False).filter(pl.col("date") < str(days[12])).write_csv(file)

    digest = bench("season", "freeze", path)["digest"]
    store = Home(bench.home).season("sim").store
    built = store.keys()
    before = {
        key: store.get(key).manifest.content for key in built if key.startswith(("train", "validation"))
    }
    Path("entry").mkdir()
    Path("entry/main.py").write_text(READS_BOOKS)
    run = bench("run", "start", "sim", "R1", "--entrant", "ada")["run"]
    assert bench("submit", run, "entry")["status"] == "completed"
    bench("final", run, 1, *CLAIM)

    # What arrives of the test window changes nothing that was made before it, and shows nowhere.
    shutil.copytree("whole", "sim/vendor", dirs_exist_ok=True)
    assert bench("season", "build", path)["digest"] == digest
    assert {key: store.get(key).manifest.content for key in before} == before
    assert store.get("test_quotes/" + str(days[-1])).table("rows").num_rows
    last = " UNION ".join(f"SELECT max(session) AS last FROM {dataset}" for dataset in DATASETS)
    assert bench("sql", "sim", last) == [{"last": str(days[11])}]

    # The pack holds train just as it was simulated, after its way through the vendor's files.
    bench("season", "pack", "sim", "--output", "pack")
    pack = load_pack("pack")
    simulator = Simulator(seed=5, stocks=20, season=Home(bench.home).season("sim").season)
    assert (pack.datasets, pack.sessions) == (DATASETS, days[:6])
    assert pack.daily().equals(pl.DataFrame(simulator.panel.rows(0, 6)))
    assert all(
        pack.intraday(name, days[3]).equals(simulator.intraday(name, days[3])) for name in DATASETS[1:]
    )
    assert set(pack.panel.symbols) == set(pack.daily()["symbol"])

    # A fault among the sealed rows of a shared file is named without them.
    stock = Path("sim/vendor/daily/sz.000002.csv")
    sound = stock.read_text()
    stock.write_text(sound + sound.splitlines()[-1].replace(",3,", ",4242,") + "\n")
    refusal = json.dumps(bench("season", "build", path, code=2))
    assert stock.name in refusal
    assert "4242" not in refusal

    stock.write_text(sound)
    correct(stock, days[2])
    assert "train_daily_bars is frozen" in json.dumps(bench("season", "build", path, code=2))
    stock.write_text(sound)
    for stage in ("close", "score"):
        bench("season", stage, "sim")
    correct(stock, days[14])
    assert "fixed by the close" in json.dumps(bench("season", "build", path, code=2))
    amended = bench("season", "amend", "sim", "--reason", "the vendor corrected a day")
    assert (amended["amends"], amended["sealed"]) == (digest, 1)

    bench("season", "release", "sim")
    assert bench("sql", "sim", "SELECT session FROM daily WHERE turnover = 0.77125") == [
        {"session": str(days[14])}
    ]
    accounts = "SELECT evaluation, count(*) AS days FROM account_days GROUP BY ALL ORDER BY ALL"
    assert bench("sql", "sim", accounts) == [
        {"evaluation": f"{run}/{name}", "days": 6} for name in ("1", "final")
    ]
    assert bench("sql", "sim", "SELECT sum(costs) > 0 AS paid FROM account_orders") == [{"paid": True}]
    bench("site", "sim", "--output", "site")
    assert "simulated data" in Path("site/report.html").read_text()
    bench("audit", "verify", "sim", "--rebuild")
