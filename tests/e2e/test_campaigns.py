"""Campaigns as a user runs them: on worlds of their own, on an open season, and on a released one."""

import json
import shutil
import threading
import time
from pathlib import Path

import pytest

from pipelines.service.runs.lifecycle import run_pack
from pipelines.service.seasons.derived import derive_season
from pipelines.service.views.viewer import Viewer
from sigmabench.disclosure import Principal
from sigmabench.errors import Refused
from sigmabench.home import Home
from sigmabench.records.hashing import hash_file
from tests.pipelines.agents.jobs import add_model
from tests.pipelines.agents.provider import TOKENS, scripted
from tests.support.campaigns import thinks_then_claims, write_asker, write_campaign
from tests.support.seasons import Bench, edit_season


@pytest.fixture(autouse=True)
def _master_key(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGMABENCH_MASTER_KEY_FILE", str(tmp_path / "master.key"))


def state_of(stored_season):
    files = (path for path in stored_season.folder.rglob("*") if path.is_file())
    return stored_season.record().head, {path: hash_file(path) for path in files}


@pytest.mark.acceptance
def test_worlds_hide_which_is_null_and_an_agent_added_later_meets_the_same_ones(tmp_path):
    bench, file = Bench(tmp_path), tmp_path / "compare.toml"
    bench("campaign", "init", file)
    boastful = {"name": "first", "bundle": "compare-agents/boastful", "track": "one-shot"}
    worlds = {"count": 2, "size": "tiny", "sessions": 15, "null_share": 0.5}
    edit_season(file, lambda values: values.update(tasks=["h1"], worlds=worlds, agents=[boastful]))
    [first] = bench("campaign", "run", file)["agents"]
    assert (first["runs"], first["counted"], first["after_release"]) == (2, 1, False)
    assert (first["false_claims"]["count"], first["false_claims"]["of"]) == (1, 1)

    home = Home(bench.home)
    originals = [home.season(f"compare-w{number}") for number in (1, 2)]
    assert {each.season.simulation.world for each in originals} == {"planted", "null"}
    assert originals[0].secret != originals[1].secret
    indexes = [json.loads((run_pack(each) / "pack.json").read_text()) for each in originals]
    for index in indexes:
        index.update(key=None, contents=list(index["contents"]), season=index["season"] | {"name": None})
    assert indexes[0] == indexes[1]
    assert Viewer(home, Principal.entrant("ada")).seasons() == []

    before = [state_of(each) for each in originals]
    edit_season(file, lambda values: values["agents"].append(boastful | {"name": "later"}))
    assert [agent["name"] for agent in bench("campaign", "run", file, "--dry-run")["agents"]] == ["later"]
    report = bench("campaign", "run", file)
    assert [state_of(each) for each in originals] == before
    early, late = ([run for run in report["runs"] if run["agent"] == name] for name in ("first", "later"))
    assert [run["effect"] for run in late] == [run["effect"] for run in early]
    assert early[0]["effect"] != early[1]["effect"]
    assert {run["data"] for run in late} == {"simulated data, after release"}
    assert [(pair["difference"], pair["different"]) for pair in report["pairs"]] == [(0, False)]
    cards = [bench("scorecard", runs[0]["run"]) for runs in (early, late)]
    assert cards[0]["clauses"] == cards[1]["clauses"], "the random rivals are the same too"
    derived = home.season("compare-w1-d1")
    assert run_pack(derived).name == run_pack(originals[0]).name
    assert bench("audit", "verify", "compare-w1")["verified"]
    assert bench("audit", "verify", derived.name, "--rebuild")["verified"]

    heads = [home.season(name).record().head for name in home.season_names()]
    again = bench.invoke("campaign", "run", file)
    assert "nothing will be spent" in again.stderr and "later, after release" in again.stdout
    assert [home.season(name).record().head for name in home.season_names()] == heads
    assert late[0]["run"] in Path(report["page"]).read_text()

    (tmp_path / "compare-agents/boastful/notes.txt").write_text("improved")
    assert "agent first: its bundle has changed" in bench("campaign", "run", file, code=2)["error"]
    edit_season(file, lambda values: values["agents"].pop())
    assert "later (compare) on H1" in bench("campaign", "report", file)["notes"][-1]
    edit_season(file, lambda values: values["worlds"].update(count=1))
    assert "more worlds than 1" in bench("campaign", "report", file, code=2)["error"]


@pytest.mark.acceptance
def test_in_an_open_season_a_campaign_keeps_the_seal_and_its_providers_limit(frozen):
    is_empty, calling, overlaps = True, threading.Lock(), []

    def script(number, body):
        if is_empty:
            return lambda handler: handler.reply(429, {"error": {"code": "insufficient_quota"}})
        if not calling.acquire(blocking=False):
            overlaps.append(number)
            calling.acquire()
        time.sleep(0.3)
        calling.release()
        return thinks_then_claims(number, body)

    write_asker(frozen.folder / "asker", ["H1"])
    agents = [{"name": name, "model": "m", "bundle": "asker", "track": "one-shot"} for name in ("a", "b")]
    with scripted(script) as provider:
        add_model(frozen, provider, "chat", "--input-price", "3", "--output-price", "15")
        limit = {provider.origin.removeprefix("http://"): 1}
        file = write_campaign(frozen.folder, season="tiny", tasks=["H1"], agents=agents, providers=limit)
        paused = frozen.invoke("campaign", "run", file)
        assert paused.exit_code == 3 and "paused runs: 2" in paused.stderr
        assert paused.stderr.startswith("Left to do: 2 runs, which can spend at most 10,000,000 tokens")
        assert "150.00 USD" in paused.stderr.splitlines()[0]
        is_empty = False
        sealed = frozen("campaign", "run", file)
    assert not overlaps
    jobs = [e for e in frozen.stored_season.home.ledger.events("tiny") if e.kind.startswith("agent_job_")]
    kinds = [event.kind for event in jobs if event.kind != "agent_job_queued"]
    assert kinds == ["agent_job_started", "agent_job_ended"] * (len(kinds) // 2), "one job at a time"
    assert frozen.stored_season.record().state == "frozen"
    assert sealed["runs"] == [] and "sealed until season tiny is released" in sealed["notes"][0]
    assert frozen("campaign", "status", file)["state"] == "sealed"

    frozen("season", "close", "tiny")
    frozen("season", "score", "tiny")
    assert frozen("campaign", "report", file)["runs"] == []
    with pytest.raises(Refused, match="would lift the seal"):
        derive_season(frozen.stored_season, "peek", "compare", [])
    edit_season(file, lambda values: values.update(repeats=2))
    assert "closed and still sealed" in frozen("campaign", "run", file, code=2)["error"]
    frozen("season", "release", "tiny")
    for agent in frozen("campaign", "report", file)["agents"]:
        assert (agent["runs"], agent["planned"], agent["tokens"]) == (1, 2, 2 * TOKENS)
        assert agent["cost_usd"] == pytest.approx(2 * (100 * 3 + 30 * 15) / 1e6)
    rows = frozen("leaderboard", "tiny", "--model", "vendor/Scripted-1-20260101", "--sort", "-entrant")
    assert [(row["entrant"], row["rank"]) for row in rows] == [("b (compare)", 1), ("a (compare)", 2)]
    assert frozen("leaderboard", "tiny", "--model", "other") == []


@pytest.mark.acceptance
def test_a_released_season_takes_any_number_of_repeats_even_without_its_vendor_files(released):
    (agent := released.folder / "idle").mkdir()
    (agent / "main.py").write_text("")
    shutil.rmtree(released.season_file.parent / "vendor")
    before = state_of(released.stored_season)
    agents = [{"name": "idle", "bundle": "idle"}]
    file = write_campaign(
        released.folder, season="tiny", tasks=["H1"], repeats=6, concurrency=1, agents=agents
    )
    [idle] = (report := released("campaign", "run", file))["agents"]
    assert (idle["pass_rate"], idle["counted"], idle["failures"]) == (0, 6, {"no_final": 6})
    assert report["data"] == "simulated data, after release, rehearsal"
    assert state_of(released.stored_season) == before
    assert released("season", "build", "compare-d1")["season"] == "compare-d1"
    assert all(released("audit", "verify", season)["verified"] for season in ("tiny", "compare-d1"))


@pytest.mark.acceptance
@pytest.mark.parametrize("market", ["fx", "stocks"])
def test_the_example_campaign_runs_as_it_is_written(tmp_path, market):
    bench, file = Bench(tmp_path), tmp_path / "compare.toml"
    bench("campaign", "init", file, "--market", market)
    agents = {agent["name"]: agent for agent in bench("campaign", "run", file)["agents"]}
    print(bench.invoke("campaign", "report", file).stdout)
    assert not agents["careful"]["failures"] and not agents["boastful"]["failures"]
    assert agents["boastful"]["false_claims"]["rate"] == 1
    assert agents["careful"]["runs"] == agents["careful"]["planned"] > 0
