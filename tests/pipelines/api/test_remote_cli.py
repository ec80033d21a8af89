"""The entrant's commands, from a home that has nothing but a key."""

import json
import shutil
import stat
from collections import Counter
from pathlib import Path

import pytest

from pipelines.client import http as remote_client
from pipelines.client.login import check_url
from pipelines.service.runs.lifecycle import run_pack
from sigmabench.errors import BadInput
from tests.pipelines.api.serving import log_in, serving, unreliable
from tests.support.imports import large_imports
from tests.support.seasons import CLAIM, Bench, write_bundle
from tests.support.servers import free_port, kill_family, wait_until

SLOW_IN_VALIDATION = """
import time
if str(bar.session) == "{day}" and not hasattr(self, "slept"):
    self.slept = time.sleep(2)
return 4e-7
"""


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def last_validation_day(bench):
    from sigmabench.markets.fx.calendar import Calendar

    return Calendar(bench.stored_season.season).sessions("validation")[-1].date


def test_a_whole_run_over_http_reads_as_it_does_locally(frozen, constant, tmp_path):
    local = frozen.copy(tmp_path / "local")
    broken = write_bundle(tmp_path / "broken", "return 1 / 0")
    (empty := tmp_path / "empty").mkdir()
    run = "tiny-E1-1"
    with serving(frozen) as server:
        ada = server.entrant("ada", tmp_path / "ada")

        def both(*arguments, code=0):
            there, here = ada(*arguments, code=code), local(*arguments, code=code)
            if isinstance(here, dict):
                # Only the organizer sees what a replay used.
                here.pop("peak", None)
            assert there == here
            return there

        assert both("run", "start", "tiny", "e1", "--entrant", "ada")["queries_left"] == 20
        both("run", "start", "tiny", "M1", "--entrant", "ada", code=2)
        ada("season", "pack", "tiny", "-o", tmp_path / "pack")
        assert contents(tmp_path / "pack") == contents(run_pack(frozen.stored_season))
        assert ada("try", "tiny", "E1", constant, "--sessions", 1)["deterministic"]
        both("submit", run, empty, code=2)
        assert "ZeroDivisionError" in both("submit", run, broken, code=1)["diagnostics"]["traceback"]
        first = both("submit", run, constant, "--key", "σ 1%")
        assert (first["status"], first["queries_left"]) == ("completed", 19)
        assert both("submit", run, shutil.make_archive(constant, "zip", constant), "--key", "σ 1%") == first
        # httpx imports rich, for its own command line.
        assert large_imports(ada, "submit", run, constant, "--key", "σ 1%", "--json") <= {"rich"}
        both("submit", run, broken, "--key", "σ 1%", code=2)
        assert both("run", "pause", run)["state"] == "paused"
        both("submit", run, constant, code=2)
        both("run", "resume", run)
        both("run", "show", "tiny-E1-7", code=2)
        both("final", run, 1, "--claim", "edge", "--effect", "nan", "--interval", 0, 1, code=2)
        both("final", run, 2, *CLAIM, code=2)
        assert both("final", run, 1, *CLAIM)["state"] == "scoring"
        both("run", "list")
        both("leaderboard", "tiny")
        assert ada("scorecard", run) == local("scorecard", run) | {"validation": None}
        assert "sealed" in ada.invoke("scorecard", run).stdout

        for stage in ("close", "score", "release"):
            frozen("season", stage, "tiny")
        assert ada("scorecard", run) == frozen("scorecard", run)
        assert ada("scorecard", run)["window"] == "test"
        for shown in (["scorecard", run], ["leaderboard", "tiny"]):
            assert ada.invoke(*shown).stdout == frozen.invoke(*shown).stdout
    assert [path.name for path in ada.home.iterdir()] == ["remote"]
    assert server.process.returncode == 0


def test_a_final_on_a_track_without_trials_and_a_cancelled_run(server, constant, tmp_path):
    ada = server.entrant("one shot", tmp_path / "ada")
    run = ada("run", "start", "tiny", "E1", "--track", "one-shot")["run"]
    broken = write_bundle(tmp_path / "broken", "return 'x'")
    assert ada("final", run, "--bundle", broken, *CLAIM, code=1)["status"] == "rejected"
    assert ada("final", run, "--bundle", constant, *CLAIM)["state"] == "scoring"
    assert "cannot be held back" in ada("run", "cancel", run, code=2)["error"]
    assert ada("run", "cancel", ada("run", "start", "tiny", "E1")["run"])["state"] == "cancelled"
    assert (
        "cannot start a run for bob" in ada("run", "start", "tiny", "E1", "--entrant", "bob", code=2)["error"]
    )


def test_lost_replies_and_busy_servers_cost_no_run_and_no_trial(server, constant, tmp_path):
    seen, troubled = Counter(), []

    def trouble(method, path, _):
        seen[method, path] += 1
        fates = {1: "drop", 2: 503} if method == "POST" else {3: 429, 4: 502, 6: "cut"}
        return fates.get(seen[method, path]) if troubled else None

    with unreliable(server.url, trouble) as url:
        ada = server.entrant("unlucky", tmp_path / "ada", url)
        troubled.append(True)
        run = ada("run", "start", "tiny", "E1")["run"]
        assert ada("submit", run, constant)["status"] == "completed"
    assert seen["POST", f"/v1/runs/{run}/trials"] >= 3 and seen["GET", f"/v1/runs/{run}"] > 4
    assert [row["charged"] for row in server.bench("run", "list", "--entrant", "unlucky")] == [1]


@pytest.mark.acceptance
def test_a_killed_server_and_a_killed_command_go_on_where_they_were(frozen, tmp_path):
    slow = write_bundle(tmp_path / "slow", SLOW_IN_VALIDATION.format(day=last_validation_day(frozen)))
    port = free_port()
    with serving(frozen, port=port) as server:
        ada = server.entrant("ada", tmp_path / "ada")
        run = ada("run", "start", "tiny", "E1")["run"]
        killed = ada.spawn("submit", run, slow)
        wait_until(lambda: [trial.state for trial in frozen.stored_season.run(run).trials] == ["running"])
        kill_family(killed)
        kill_family(server.process)
    assert frozen.stored_season.run(run).trials[0].unfinished
    waiting = ada.spawn("submit", run, slow, "--json")
    with serving(frozen, port=port):
        told = json.loads(waiting.communicate(timeout=240)[0])
    assert (waiting.returncode, told["trial"], told["queries_left"]) == (0, 1, 19)


def test_a_download_resumes_and_is_checked(server, tmp_path, monkeypatch):
    pack = run_pack(server.bench.stored_season)
    largest = max(pack.rglob("*.arrow"), key=lambda path: path.stat().st_size)
    fates, ranges = ["cut", 503], []

    def trouble(_, path, headers):
        if path.endswith(largest.name):
            ranges.append(headers["Range"])
            return fates.pop(0) if fates else None
        return None

    monkeypatch.setattr(remote_client, "SHORT_PATIENCE", 0)
    monkeypatch.setattr("pipelines.client.download.LONG_PATIENCE", 0.01)
    with unreliable(server.url, trouble) as url:
        ada = server.entrant("fetcher", tmp_path / "ada", url)
        ada("season", "pack", "tiny", code=3)
        fates.append("garble")
        fetched = Path(ada("season", "pack", "tiny")["pack"])
        assert contents(fetched) == contents(pack)
        ada("season", "pack", "tiny", "-o", tmp_path / "copy")
    half = f"bytes={largest.stat().st_size // 2}-"
    assert ranges == [None, half, half, None]
    assert contents(tmp_path / "copy") == contents(pack)


def test_the_key_is_private_and_stays_out_of_a_bundle_around_the_home(server, tmp_path):
    ada = server.entrant("tidy", write_bundle(tmp_path / "ada", "return 1 / 0"))
    kept = ada.home / "remote" / "login.json"
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600
    digest = ada("submit", ada("run", "start", "tiny", "E1")["run"], ada.folder, code=1)["bundle"]
    assert [path.name for path in (server.bench.home / "bundles" / digest).rglob("*")] == ["main.py"]

    key = json.loads(kept.read_text())["key"]
    assert not any(key[-64:].encode() in data for data in contents(server.bench.folder).values())
    assert key[-64:] not in json.dumps(server.bench("key", "list"))
    assert ada("logout", "--revoke") == {"logged_out": True, "revoked": True}
    assert ada("run", "list") == []
    assert "wrong or revoked" in log_in(ada, server.url, key).output
    assert not kept.exists()


def test_login_reads_the_environment_and_names_what_is_wrong(server, tmp_path, monkeypatch):
    ada = Bench(tmp_path)
    assert "not a whole API key" in log_in(ada, server.url, "sbk_12").output
    assert log_in(ada, f"http://127.0.0.1:{free_port()}", server.key("pasted")).exit_code == 3
    assert log_in(ada, f"{server.url}/v1/", f"\ufeff {server.key('pasted')} \r").exit_code == 0
    monkeypatch.setenv("SIGMABENCH_API_KEY", server.key("from  env"))
    assert ada("login", server.url)["entrant"] == "from env"
    (ada.home / "remote" / "login.json").write_text("[]")
    assert "login.json" in ada("run", "list", code=2)["error"]


@pytest.mark.parametrize(
    "url", ["http://localhost:8000", "http://127.0.0.9", "http://[::1]:1", "https://bench.example/season"]
)
def test_addresses_that_may_get_a_key(url):
    assert check_url(url, allow_plain_http=False) is None


@pytest.mark.parametrize(
    "url",
    [
        *("http://bench.example", "HTTP://192.0.2.1", "http://localhost.example", "http://127.0.0.1.example"),
        *("http://127.0.0.1@bench.example", "https://a:b@bench.example", "https://bench.example?key=1"),
        *("bench.example", "ftp://localhost", "https://", "https://bench.example:x", "http://[::1"),
    ],
)
def test_addresses_that_may_not(url):
    with pytest.raises(BadInput):
        check_url(url, allow_plain_http=False)
