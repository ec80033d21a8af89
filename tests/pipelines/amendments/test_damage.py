"""Damage is repaired, is never the entrant's fault, and gives no traceback."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from pipelines.service.runs import trials
from pipelines.service.views.viewer import Viewer
from sigmabench.disclosure import ORGANIZER
from sigmabench.errors import Damaged
from sigmabench.home import Home
from sigmabench.pack import load_pack
from sigmabench.records.events import AgentJobQueued, RunPaused
from sigmabench.records.store import Store
from tests.support.paths import ROOT
from tests.support.seasons import CLAIM, COMMAND, write_bundle
from tests.support.upgrades import results

READS_PACK = """
from sigmabench.pack import load_pack
if not hasattr(self, "pack"):
    self.pack = load_pack()
    self.trades = len(self.pack.trades("EUR"))
return 4e-7
"""


def flip_byte(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        byte = file.read(1)[0]
        file.seek(-1, os.SEEK_CUR)
        file.write(bytes([byte ^ 1]))


def damage_train_part(bench, damage):
    """In the store and in the pack, which share the file unless the home was copied."""
    day = bench.stored_season.store.keys("train_tape")[-1]
    (pack,) = (bench.stored_season.folder / "packs").iterdir()
    for store in (bench.stored_season.store, Store(pack)):
        damage(store.find(day).path("EUR.trades"))


@pytest.mark.parametrize("damage", [lambda path: os.truncate(path, 100), flip_byte], ids=["cut", "flipped"])
@pytest.mark.acceptance
def test_a_repaired_train_part_is_repaired_in_the_pack_too(frozen, tmp_path, damage):
    frozen("submit", run := frozen.start(), write_bundle(tmp_path / "b", READS_PACK))
    frozen("final", run, 1, *CLAIM)
    damage_train_part(frozen, damage)
    assert frozen("backfill", "tiny", "--fault", "damaged")["work"][0]["asset"] == "train_tape"
    frozen("season", "pack", "tiny", "--output", tmp_path / "pack")
    handed_out = Store(tmp_path / "pack")
    assert not [path for key in handed_out.keys() for path in handed_out.get(key).altered()]  # noqa: SIM118
    assert len(load_pack(tmp_path / "pack").trades("EUR")) > 0
    for stage in ("close", "score", "release"):
        frozen("season", stage, "tiny")
    assert frozen("scorecard", run)["status"] == "completed"
    frozen("audit", "verify", "tiny")


def test_a_damaged_pack_is_neither_handed_out_nor_the_entrants_fault(frozen, tmp_path):
    run = frozen.start()
    damage_train_part(frozen, flip_byte)
    assert (
        "--fault damaged" in frozen("season", "pack", "tiny", "--output", tmp_path / "pack", code=3)["error"]
    )
    damage_train_part(frozen, lambda path: os.truncate(path, 100))
    assert (
        "--fault damaged" in frozen("submit", run, write_bundle(tmp_path / "b", READS_PACK), code=3)["error"]
    )
    assert frozen("run", "show", run)["charged"] == 0


MANIFESTS = [
    "train_vendor_files",
    "validation_tape/2026-12-07",
    "thresholds",
    "E1_fit",
    "public_pack",
    "H1_test_baselines",
    "E1_bundles/tiny-E1-1/1",
    "E1_test_answers/tiny-E1-1/final",
    "H1_test_scorecard/tiny-H1-1/final",
    "leaderboard",
]


@pytest.mark.parametrize("repair", [("season", "build", "tiny"), ("backfill", "tiny", "--fault", "damaged")])
@pytest.mark.acceptance
def test_empty_manifests_are_damage_and_are_repaired(released, repair):
    before, store = results(released), released.stored_season.store
    contents = [store.get(key).manifest.content for key in MANIFESTS]
    for key in MANIFESTS:
        (store.root / key / "manifest.json").write_text("")
    assert "its manifest is damaged" in str(released("season", "status", "tiny")["assets"])
    released(*repair)
    assert [store.get(key).manifest.content for key in MANIFESTS] == contents
    assert results(released) == before
    assert released("audit", "verify", "tiny")["amendments"] == []


def test_an_empty_manifest_costs_no_trial(frozen, tmp_path):
    (frozen.stored_season.store.root / "validation_bars/2026-12-07/manifest.json").write_text("")
    run, bundle = frozen.start(), write_bundle(tmp_path / "b")
    assert "season build" in frozen("submit", run, bundle, code=2)["error"]
    frozen("season", "build", "tiny")
    assert frozen("submit", run, bundle)["queries_left"] == 19


def test_lost_answers_that_do_not_come_again_need_an_amendment(frozen, tmp_path):
    bundle = write_bundle(tmp_path / "b", "import os\nreturn (1 + os.urandom(1)[0]) * 1e-8")
    frozen("submit", run := frozen.start(), bundle)
    frozen("season", "close", "tiny")
    before, answers = results(frozen), frozen.stored_season.store.get(f"E1_validation_answers/{run}/1")
    (answers.folder / "manifest.json").write_text("")
    assert "season amend" in frozen.invoke("season", "build", "tiny").output
    assert results(frozen) == before and answers.altered() == []
    assert frozen("season", "amend", "tiny", "--reason", "lost")["new_versions"] == [f"{run}/1"]
    frozen("audit", "verify", "tiny")


def test_a_trial_that_is_repaired_with_other_answers_before_the_close_still_verifies(frozen, tmp_path):
    bundle = write_bundle(tmp_path / "b", "import os\nreturn (1 + os.urandom(1)[0]) * 1e-8")
    frozen("submit", run := frozen.start(), bundle)
    os.truncate(frozen.stored_season.store.get(f"E1_validation_answers/{run}/1").path("answers"), 100)
    frozen("backfill", "tiny")
    frozen("audit", "verify", "tiny")


def test_no_final_is_replayed_on_an_altered_tape(frozen, tmp_path):
    frozen("submit", run := frozen.start(), write_bundle(tmp_path / "b"))
    frozen("final", run, 1, *CLAIM)
    frozen("season", "close", "tiny")
    frozen("backfill", "tiny", "--task", "H1")
    flip_byte(frozen.stored_season.store.get("test_tape/2026-12-16").path("DXY.quotes"))
    assert "--fault damaged" in frozen("season", "score", "tiny", code=3)["error"]
    frozen("backfill", "tiny")
    assert frozen("season", "score", "tiny")["scored"] == 1


def test_the_close_waits_for_a_run_that_the_platform_paused(frozen):
    frozen.stored_season.home.ledger.append(
        "tiny", RunPaused(by="platform", fault="OSError"), run := frozen.start()
    )
    assert f"{run} (paused by a fault" in frozen("season", "close", "tiny", code=2)["error"]


def test_a_reader_keeps_its_artifact_whatever_is_put_in_its_place(tmp_path):
    store = Store(tmp_path)
    store.put("k", {"a": 1}, code="1", inputs={})
    old = store.get("k")
    for value in (2, 3):
        store.put("k", {"a": value}, code="1", inputs={})
    assert (old["a"], store.get("k")["a"]) == (1, 3)


@pytest.mark.parametrize("name", ["what?mode=ro", "a%20b"])
def test_any_name_will_do_for_a_home(frozen, tmp_path, name):
    (folder := tmp_path / "homes").mkdir()
    shutil.move(frozen.home, home := folder / name)
    frozen("run", "start", "tiny", "E1", "--entrant", "ada", "--home", home)
    assert frozen("audit", "verify", "tiny", "--home", home)["checked"]["ledger rows"] == 2
    assert list(folder.iterdir()) == [home]


def test_a_new_ledger_is_its_owners_alone(_frozen):
    assert (_frozen.home / "ledger.sqlite").stat().st_mode & 0o077 == 0


def test_an_empty_season_json_is_named_and_is_written_again(frozen):
    kept = frozen.stored_season.folder / "season.json"
    whole = kept.read_bytes()
    kept.write_text("")
    assert f"{kept}: the file is damaged" in frozen("season", "status", "tiny", code=2)["error"]
    assert frozen("season", "build", frozen.season_file)["built"] == 0
    assert frozen.stored_season.settings == json.loads(whole)["settings"]
    frozen("audit", "verify", "tiny")


def test_a_bad_number_of_workers_is_named(frozen, tmp_path, monkeypatch):
    run = frozen.start()
    monkeypatch.setenv("SIGMABENCH_WORKERS", "two")
    assert "SIGMABENCH_WORKERS" in frozen("submit", run, write_bundle(tmp_path / "b"), code=2)["error"]


def test_a_full_disk_is_named_and_loses_nothing(simulated, tmp_path):
    """The home is a small file system of its own, which only this command's namespace sees."""
    (home := tmp_path / "small").mkdir()
    script = 'mount -t tmpfs -o size="$SIZE" tmpfs "$SIGMABENCH_HOME" && exec "$@"'
    for size in ("16k", "3m"):
        done = subprocess.run(
            [
                "unshare",
                "--map-root-user",
                "--mount",
                "sh",
                "-c",
                script,
                "sh",
                *COMMAND,
                "season",
                "build",
                simulated.season_file,
            ],
            env=os.environ | {"SIGMABENCH_HOME": str(home), "SIZE": size},
            capture_output=True,
            text=True,
        )
        assert (done.returncode, "Traceback" in done.stderr) == (3, False), done.stderr
        assert "full" in done.stderr


def test_the_close_names_what_it_would_end_and_waits_for_work_under_way(frozen, tmp_path):
    idle, busy = frozen.start(entrant="ada"), frozen.start(entrant="bo")
    trials.charge(
        frozen.stored_season,
        busy,
        trials.take_bundle(frozen.stored_season, write_bundle(tmp_path / "b")),
        "key",
    )
    error = frozen("season", "close", "tiny", code=2)["error"]
    assert f"{busy} (trial 1)" in error and idle in error
    assert [run["run"] for run in frozen("season", "close", "tiny", "--dry-run")["would_end"]] == [idle, busy]
    assert frozen.stored_season.record().state == "frozen"

    ended = frozen("season", "close", "tiny", "--force")["ended"]
    assert [(run["run"], run["under_way"]) for run in ended] == [(idle, None), (busy, "trial 1")]
    shown = frozen("run", "show", busy)
    assert (shown["charged"], shown["trials"][0]["status"]) == (0, "cancelled")


def test_the_close_waits_for_an_agent_job(frozen):
    run = frozen.start()
    frozen.stored_season.home.ledger.append(
        "tiny", AgentJobQueued(harness="built-in", bundle="", model="m", protocol="chat"), run
    )
    assert f"{run} (its agent job)" in frozen("season", "close", "tiny", code=2)["error"]
    frozen("season", "close", "tiny", "--force")
    assert frozen("agent", "show", run)["cause"] == "season_closed"


def test_a_read_only_install_works_without_a_writable_home(tmp_path):
    """The checkout and the home are mounted read-only, in a namespace of this command's own."""
    root = ROOT
    (home := tmp_path / "home").mkdir()
    script = 'for top in "$PWD" "$HOME"; do mount --bind -o ro "$top" "$top"; done; cd "$PWD"; exec "$@"'
    code = "from sigmabench.markets.fx.bars import _cut; _cut.signatures"
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(tmp_path)}
    command = ["unshare", "--map-root-user", "--mount", "sh", "-ec", script, "sh", sys.executable, "-c", code]
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (cache,) = tmp_path.glob("sigmabench-cache-*")
    assert cache.stat().st_mode & 0o077 == 0


def test_no_result_file_comes_from_a_scorecard_that_the_ledger_does_not_hold(released):
    viewer, store = Viewer(Home(released.home), ORGANIZER), released.stored_season.store
    assert "test-gains.csv" in viewer.result_files("tiny-H1-1")
    card = store.get(key := "H1_test_scorecard/tiny-H1-1/final")
    forged = dict(card) | {"gains": card["gains"].with_columns(gain=1.0)}
    store.put(key, forged, code=card.manifest.code, inputs=card.manifest.inputs)
    with pytest.raises(Damaged):
        viewer.result_files("tiny-H1-1")
