"""The spot template from its files to its audit, by its page, on real and made-up ticks."""

import re
import shutil
from pathlib import Path

import pytest

from pipelines.examples_folder import EXAMPLES, SEASONS
from sigmabench.home import Home
from sigmabench.pack import load_pack
from tests.docs.examples import first_commands
from tests.support.seasons import CLAIM, Bench, edit_season
from tests.support.spot_files import SATOSHIS, made_up_market, write_polled


def follow_the_guide(bench, more_tasks=None):
    """The guide enters E1's example. Those of the season's other tasks are entered before the close."""
    for words in first_commands("spot.md"):
        if words[:2] == ["season", "close"]:
            for task in set(Home(bench.home).season("spot").season.tasks) - {"E1"}:
                run = bench("run", "start", "spot", task, "--entrant", "house")["run"]
                bench("submit", run, EXAMPLES / task)
                bench("final", run, 1, *CLAIM)
        found = bench(*words)
        if words[:2] == ["season", "init"] and more_tasks:
            edit_season(Path(found["season_file"]), lambda values: values["tasks"].update(more_tasks))
    assert [(row["season"], row["state"]) for row in found] == [("spot", "released")]
    cards = bench("sql", "spot", 'SELECT task, "window", status, metric, passed, card FROM scorecards')
    assert {card["status"] for card in cards} == {"completed"}
    assert all(card["metric"] is not None for card in cards)
    for card in cards:
        if card["task"].startswith("E"):
            assert ("missing_evidence" in card["card"]) == (card["window"] == "validation")
    return cards


def tape_counts(bench, where="true"):
    query = f"SELECT count(*), sum(size), sum(size) FILTER (side = 1) FROM trades WHERE {where}"
    return list(bench("sql", "spot", query)[0].values())


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Bench(tmp_path)


@pytest.mark.acceptance
def test_a_season_on_bitflyers_ticks(bench, shared_data):
    shutil.copytree(shared_data / "bitflyer-ticks", "btc/vendor")
    assert len(follow_the_guide(bench)) == 6
    assert tape_counts(bench)[:2] == pytest.approx([1_229_723, 166_231.312], abs=5e-4)
    one_day = tape_counts(bench, "session = '2018-01-23'")
    assert one_day == pytest.approx([164_940, 24_722.020, 11_518.812], abs=5e-4)
    (sizes,) = bench("sql", "spot", "SELECT min(size) AS least, round(max(size)) AS most FROM trades")
    assert sizes == {"least": 1e-8, "most": 231}
    store = Home(bench.home).season("spot").store
    tapes = [store.get(f"{path.parent.name}/{path.name}") for path in store.root.glob("*_tape/2018*")]
    records = [tape.manifest.summary["quality"]["BTC"] for tape in tapes]
    counts = [sum(record[name] for record in records) for name in ("untimed_rows", "repeated_ids", "quotes")]
    assert counts == [4_133 + 191, 143, 14_137 - 191]


def test_a_season_on_made_up_files_of_that_layout(bench):
    trades, quotes = made_up_market()
    write_polled(Path("btc/vendor/bitflyer-ticks"), trades, quotes)
    assert len(follow_the_guide(bench, {"H1": {"block_days": 2, "min_bets": 5}})) == 8
    coins = [part["satoshis"].sum() / SATOSHIS for part in (trades, trades.filter(side=1))]
    assert tape_counts(bench) == pytest.approx([len(trades), *coins], abs=1e-8)

    pack = load_pack("btc-pack")
    public = pack.trades("BTC")
    assert public["size"].to_list() == [size / SATOSHIS for size in trades["satoshis"][: len(public)]]
    (threshold,) = bench("sql", "spot", "FROM thresholds")
    assert threshold == {
        "contract": "BTC",
        "usd": None,
        "notional": pack.thresholds["BTC"],
        "currency": "JPY",
    }

    bench("site", "spot", "--output", "site")
    pages = "".join(path.read_text() for kind in ("html", "csv") for path in Path("site").rglob(f"*.{kind}"))
    assert "JPY" in pages
    assert not re.findall(r".{0,40}USD.{0,40}", pages)


def test_a_file_that_arrives_after_the_freeze_with_trains_last_seconds_leaves_train_alone(bench):
    trades, quotes = made_up_market(days=5)
    write_polled(Path("later"), trades, quotes)
    path = Path(bench("season", "init", "btc", "--template", "spot")["season_file"])
    assert path.read_text() == (SEASONS / "spot.toml").read_text()
    edit_season(path, lambda values: values.update(tasks={"E3": {}}))
    shutil.copytree("later", "btc/vendor", ignore=shutil.ignore_patterns("*2018012[45]*"))
    digest, before = bench("season", "freeze", path)["digest"], tape_counts(bench)[0]
    in_train = len(trades.filter(trades["ts"] < quotes["ts"][3 * 1440]))
    assert before < in_train

    shutil.copytree("later", "btc/vendor", dirs_exist_ok=True)
    assert bench("season", "build", path)["digest"] == digest
    assert tape_counts(bench)[0] == before + len(trades) - in_train
    bench("audit", "verify", "spot", "--rebuild")
