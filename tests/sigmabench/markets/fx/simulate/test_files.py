"""Simulated files take the road of bought ones, and give what the simulator has in memory."""

import json

import databento
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

from pipelines.cli.main import main
from sigmabench.errors import Refused
from sigmabench.markets.fx.ingest import read_daily, read_minute_bars, read_sessions
from sigmabench.markets.fx.quality.ticks import findings
from sigmabench.markets.fx.simulate import write_simulation
from sigmabench.markets.fx.tape import minute_bars
from sigmabench.markets.fx.vendor import survey
from sigmabench.season.file import load_season
from tests.support.simulated import same_tape


@pytest.fixture(scope="module")
def surveyed(tiny_file, tmp_path_factory):
    season = load_season(tiny_file)
    return season, survey(season, tiny_file.parent, tmp_path_factory.mktemp("survey"))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def simulate(*arguments):
    result = CliRunner().invoke(main, ["simulate", *map(str, arguments), "--json"])
    return result.exit_code, json.loads(result.stdout)


def test_the_files_hold_the_ticks_in_memory_and_pass_every_check(tiny, surveyed):
    records = {}
    for session, tape, records[session.date] in read_sessions(*surveyed, tiny.sessions):
        assert same_tape(dict(tape), tiny.tape(session.date))
    assert len(records) == 24
    assert findings(surveyed[0], records) == []


def test_daily_files_in_market_conventions_read_back(tiny, tiny_file, surveyed):
    keys = "currency", "series", "date"
    assert_frame_equal(
        read_daily(*surveyed).sort(keys), tiny.daily("forward").sort(keys), rel_tol=1e-6, abs_tol=1e-10
    )
    spot = pl.read_csv(tiny_file.parent / "vendor/daily/spot.csv")
    assert spot.filter(ticker="USDJPY Curncy", date="2026-11-16")["value"].item() == pytest.approx(
        1 / 0.0063, rel=0.03
    )


def test_minute_bars_lead_into_the_ticks_and_then_sum_them(tiny, surveyed):
    bars, first = read_minute_bars(*surveyed).filter(contract="GBP"), tiny.sessions[0]
    summed = minute_bars(tiny.tape(first.date)["GBP"].trades)
    during = bars.filter(pl.col("ts").is_between(first.open, first.close)).drop("contract")
    assert np.array_equal(during.to_numpy().T, summed)
    assert bars.filter(pl.col("ts") < first.open)["close"][-1] == pytest.approx(summed.open[0], rel=0.002)


def test_the_vendors_client_reads_them(tiny, tiny_file):
    ticks = tiny_file.parent / "vendor/ticks"
    rows = databento.DBNStore.from_file(ticks / "glbx-mdp3-20261210.mbp-1.dbn.zst").to_df()
    assert {"6EZ6", "6EH7", "6MZ6"} <= set(rows["symbol"])
    assert rows.index.is_monotonic_increasing
    trades = tiny.tape(rows.index[0].date())["EUR"].trades
    ours = trades.ts >= rows.index[0].value
    theirs = rows.query("symbol == '6EZ6' and action == 'T'")[: ours.sum()]
    assert theirs["price"].to_numpy() == pytest.approx(trades.price[ours] / 1e9)
    assert ((theirs["side"] == "B") == (trades.side[ours] > 0)).all()
    assert (theirs["price"] == theirs["ask_px_00"].where(theirs["side"] == "B", theirs["bid_px_00"])).all()
    index = databento.DBNStore.from_file(ticks / "ifus-impact-20261202.mbp-1.dbn.zst").to_df()
    assert set(index["symbol"]) == {"DX  FMZ0026!"}
    bars = databento.DBNStore.from_file(min((tiny_file.parent / "vendor/minute-bars").glob("glbx*"))).to_df()
    assert bars.query("symbol == '6EZ6'")["close"].between(1.0, 1.3).all()


def test_a_seed_gives_the_same_bytes_and_may_run_again(tiny_file, tmp_path):
    before = contents(tiny_file.parent)
    assert contents(write_simulation(tmp_path / "tiny", seed=1, size="tiny").parent) == before
    assert contents(write_simulation(tiny_file.parent, seed=1, size="tiny").parent) == before
    with pytest.raises(Refused, match="exists already"):
        write_simulation(tiny_file.parent, seed=2, size="tiny")
    assert contents(tiny_file.parent) == before


def test_without_a_seed_the_secret_is_private_and_the_twin_is_another_world(tmp_path):
    folder = tmp_path / "my season"
    code, shown = simulate(folder, "--size", "tiny", "--sessions", 3, "--null-share", 0.25)
    season = load_season(folder / "season.toml")
    assert (code, shown["season"], shown["data"], season.twin.share) == (
        0,
        "my-season",
        "simulated data",
        0.25,
    )
    assert (folder / "secret").stat().st_mode & 0o777 == 0o600
    assert len(bytes.fromhex((folder / season.data.secret).read_text())) == 16
    own, twin = contents(folder / "vendor"), contents(folder / "twin")
    assert own.keys() == twin.keys()
    assert all(own[name] != twin[name] for name in own)


def test_a_stopped_simulation_leaves_nothing(tmp_path):
    def stop(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_simulation(tmp_path, size="tiny", progress=stop)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--sessions", 0], "3 to 1,000 sessions"),
        (["--sessions", 10**9], "3 to 1,000 sessions"),
        (["--world", "null", "--null-share", 0.5], "needs a planted world"),
        (["--from-bars", "absent.csv"], "absent.csv: no such file"),
        (["--from-bars", "a.csv", "--world", "null"], "no null world"),
        (["stray.csv"], "follow --from-bars"),
    ],
)
def test_bad_arguments_are_explained(tmp_path, arguments, cause):
    code, shown = simulate(tmp_path / "season", *arguments)
    assert code == 2
    assert cause in shown["error"]
    assert list(tmp_path.iterdir()) == []
