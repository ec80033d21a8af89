import hashlib
import json
import random
import shutil
import subprocess
import sys
from dataclasses import replace

import polars as pl
import pytest

from pipelines.service.agents.record import AgentJob
from pipelines.service.agents.recorder import Recorder
from pipelines.service.audit.findings import Findings
from pipelines.service.audit.ledger import check_chain, check_published
from pipelines.service.audit.verify import verify_season
from sandbox.gateway.journal import Call
from sigmabench.records.events import AgentJobEnded, AgentJobQueued
from sigmabench.records.hashing import canonical, hash_value
from tests.support.crowds import run_sql, seal_again
from tests.support.upgrades import raise_rules

ARTIFACTS = "home/seasons/tiny/artifacts"
CARD, ANSWERS = "E1_test_scorecard/tiny-E1-1/final", "E1_test_answers/tiny-E1-1/final"


def faults(bench, *options):
    return {f["what"]: f["problem"] for f in bench("audit", "verify", "tiny", *options, code=1)["faults"]}


def names(found, path):
    """Whether the file, or the bundle that holds it, is named."""
    return any(
        str(path).endswith(what) or (what.startswith("bundles/") and what in str(path)) for what in found
    )


def change_byte(path, at=None, to=None):
    content = bytearray(path.read_bytes())
    at = len(content) // 2 if at is None else at
    content[at] = content[at] ^ 1 if to is None else ord(to)
    path.write_bytes(content)


def forge(bench, key, summary=None, result=False, **parts):
    """Replace parts as the store itself would, and make all manifests that read them agree."""
    store = bench.stored_season.store
    old = store.get(key)
    kept = {
        "code": old.manifest.code,
        "inputs": old.manifest.inputs,
        "summary": summary or old.manifest.summary,
    }
    content = store.put(key, dict(old) | parts, keep_earlier=result, **kept).manifest.content
    for other in map(store.get, store.keys()):
        if key in other.manifest.inputs:
            manifest = replace(other.manifest, inputs=other.manifest.inputs | {key: content})
            (other.folder / "manifest.json").write_text(manifest.to_text())
    return content


def rewrite_chain(bench, change):
    """Change the rows' data, and hash the whole chain anew."""
    previous = "0" * 64
    for event in bench.stored_season.home.ledger.events("tiny"):
        event = event._replace(text=canonical(change(event)), previous=previous)
        previous = event.expected_hash
        values = (event.text, event.previous, previous, event.seq)
        run_sql(bench, "UPDATE events SET data = ?, previous = ?, hash = ? WHERE seq = ?", *values)
    (bench.stored_season.folder / "ledger-head.json").unlink()


def test_an_intact_season_verifies_without_dagster_and_without_a_write(bench):
    def stamps():
        return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in bench.folder.rglob("*")}

    record = bench.stored_season.record()
    before = stamps()
    script = "import sys; sys.modules['dagster'] = None; from pipelines.cli.main import main; main()"
    options = ["--digest", record.digest, "--digest", record.head.upper(), "--rebuild", "--json"]
    command = [sys.executable, "-c", script, "audit", "verify", "tiny", "--home", bench.home, *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    found = json.loads(done.stdout)
    assert found["notes"] == [] and found["checked"]["scorecards recomputed"] == 4
    assert found["checked"]["artifacts rebuilt"] > 50 and found["checked"]["vendor files"] > 20
    assert stamps() == before


KINDS = [
    f"{ARTIFACTS}/train_tape/*/EUR.quotes-*.arrow",
    f"{ARTIFACTS}/thresholds/thresholds-*.json",
    f"{ARTIFACTS}/{ANSWERS}/answers-*.arrow",
    f"{ARTIFACTS}/{CARD}/scorecard-*.json",
    f"{ARTIFACTS}/test_bars/*/manifest.json",
    f"{ARTIFACTS}/leaderboard/rows-*.json",
    "home/seasons/tiny/season.json",
    "home/seasons/tiny/secret",
    "home/seasons/tiny/packs/*/pack.json",
    "home/seasons/tiny/packs/*/E1_fit/manifest.json",
    "home/seasons/tiny/packs/*/train_tape/*/JPY.trades-*.arrow",
    "home/bundles/*/main.py",
    "tiny/vendor/**/*.dbn.zst",
    "tiny/vendor/daily/spot.csv",
]


@pytest.mark.parametrize("pattern", KINDS)
def test_one_changed_byte_is_named(bench, pattern):
    change_byte(path := min(bench.folder.glob(pattern)))
    assert names(faults(bench), path)


@pytest.mark.acceptance
@pytest.mark.parametrize("pattern", KINDS)
def test_any_changed_byte_is_named(bench, pattern):
    rng = random.Random(pattern)
    for _ in range(12):
        content = (path := rng.choice(sorted(bench.folder.glob(pattern)))).read_bytes()
        at = rng.randrange(len(content))
        change_byte(path, at, chr((content[at] + rng.randrange(1, 256)) % 256))
        assert names(faults(bench), path), (path, at)
        path.write_bytes(content)


def test_changes_that_leave_the_meaning_alone_are_named_too(bench):
    season = bench.home / "seasons/tiny"
    spaced = [season / "artifacts/E1_fit/manifest.json", *season.glob("packs/*/pack.json")]
    for path in spaced:
        change_byte(path, 2, "\t")
    (secret := season / "secret").write_text(secret.read_text().upper())
    change_byte(kept := season / "season.json", kept.read_bytes().index(b"season.toml"), "S")
    found = faults(bench)
    assert all(names(found, path) for path in (*spaced, secret, kept))


def test_missing_and_added_files_are_named(bench):
    root = bench.folder / ARTIFACTS
    gone = [min(root.glob("validation_bars/*/bars-*")), root / "H1_test_baselines/manifest.json"]
    for path in gone:
        path.unlink()
    shutil.rmtree(root / CARD)
    shutil.rmtree(bundle := min(bench.home.glob("bundles/*")))
    (added := min(bench.home.glob("seasons/tiny/packs/*")) / "test.arrow").write_text("x")
    found = faults(bench)
    assert all(names(found, path) for path in (*gone, root / CARD, bundle, added))


def test_absent_vendor_files_are_a_note_and_are_found_beside_a_given_season_file(bench, tmp_path):
    moved = shutil.move(bench.folder / "tiny", tmp_path / "moved")
    assert "vendor files are not under" in bench("audit", "verify", "tiny")["notes"][-1]
    assert bench("audit", "verify", moved / "season.toml")["checked"]["vendor files"] > 20


def test_earlier_versions_are_checked(bench, monkeypatch):
    stored_season = bench.stored_season
    for _ in range(2):
        raise_rules(monkeypatch)
        bench("rescore", "tiny", "--reason", "other rules", "--task", "E1")
    assert bench("audit", "verify", "tiny")["verified"]
    earlier = stored_season.store.versions(CARD)[1]
    change_byte(earlier.path("scorecard"))
    change_byte(first := earlier.folder / "version-1.json")
    found = faults(bench)
    assert names(found, earlier.path("scorecard")) and names(found, first)


def test_every_edited_or_deleted_ledger_row_is_named(bench):

    events = bench.stored_season.home.ledger.events("tiny")
    for row, event in enumerate(events):
        edits = {"ts": event.ts + 1, "kind": "x", "run": "x", "text": b"\xff", "previous": "", "hash": "0"}
        edited = [[event._replace(**{name: value})] for name, value in edits.items()]
        rehashed = edited[0][0]._replace(hash=edited[0][0].expected_hash)
        for instead in ([], [rehashed], *edited):
            found = Findings(bench.home, events=[*events[:row], *instead, *events[row + 1 :]])
            check_published(found, check_chain(found, found.events), [], [events[-1].hash])
            assert any(f"row {event.seq} " in f"{f['what']} {f['problem']} " for f in found.faults), instead


def test_ledger_rows_changed_in_the_database(bench):
    head, [(last,)] = bench.stored_season.record().head, run_sql(bench, "SELECT max(seq) FROM events")
    run_sql(bench, "DELETE FROM events WHERE seq = ?", last)
    assert f"row {last} has been deleted" in faults(bench, "--head", head)[f"ledger head {head}"]
    assert "the season's folder has seen" in faults(bench)[f"ledger row {last}"]
    assert f"row {last} may have been deleted" in faults(bench)["seasons/tiny/artifacts/leaderboard"]
    run_sql(bench, "UPDATE events SET data = replace(data, '<script>', 'ada') WHERE seq = 2")
    run_sql(bench, "DELETE FROM events WHERE seq = 5")
    assert list(faults(bench)) == ["ledger row 2", "ledger row 5"]
    change_byte(ledger := bench.home / "ledger.sqlite", 0)
    assert "ledger.sqlite" in faults(bench)
    ledger.unlink()
    assert "ledger.sqlite" in faults(bench) and not ledger.exists()


def test_consistent_forgeries_are_named(bench):
    store = bench.stored_season.store
    forge(bench, ANSWERS, answers=store.get(ANSWERS)["answers"].reverse())
    forge(bench, "thresholds", thresholds=store.get("thresholds")["thresholds"] | {"EUR": 1})
    forge(
        bench, other := "H1_validation_scorecard/tiny-H1-1/1", summary={"status": "completed", "passed": True}
    )
    forge(bench, "leaderboard", rows=store.get("leaderboard")["rows"][:1])
    found = {what.partition("artifacts/")[2]: problem for what, problem in faults(bench).items()}
    assert found[ANSWERS] == "is not the result that the ledger holds"
    assert found["thresholds"] == "is not what was frozen"
    assert "differs in summary" in found[other] and "differs in rows" in found["leaderboard"]


def test_a_forgery_that_rewrites_the_ledger_too_is_caught_by_scoring_and_by_the_head(bench):
    stored_season = bench.stored_season
    head, was = stored_season.record().head, stored_season.run("tiny-E1-1").final.result
    forged = forge(bench, CARD, scorecard=stored_season.store.get(CARD)["scorecard"] | {"passed": True})
    now = stored_season.blind(was.salt + forged)
    rewrite_chain(bench, lambda event: event.data | ({"scorecard": now} if event.payload == was else {}))
    found = faults(bench, "--digest", head)
    assert "differs in scorecard" in found[f"seasons/tiny/artifacts/{CARD}"]
    assert f"ledger head {head}" in found


def test_rebuilding_catches_bars_that_do_not_follow_from_the_tape(bench):
    key = bench.stored_season.store.keys("test_bars")[0]
    forge(bench, key, bars=bench.stored_season.store.get(key)["bars"].with_columns(pl.col("volume") + 1))
    assert "differs in bars" in faults(bench, "--rebuild")[f"seasons/tiny/artifacts/{key}"]


def test_a_sealed_window_is_checked_and_nothing_of_it_is_told(bench):
    store = seal_again(bench).stored_season.store
    assert verify_season(bench.home, "tiny")["checked"]["scorecards recomputed"] == 4
    change_byte(store.get("H1_test_answers/tiny-H1-1/final").path("answers"))
    forge(bench, CARD, summary={"passed": True})
    assert {what.partition("artifacts/")[2]: problem for what, problem in faults(bench).items()} == {
        "H1_test_answers/tiny-H1-1/final": "one of its files has been changed",
        CARD: "differs when it is computed again",
    }


def test_bad_arguments_are_bad_input(bench, tmp_path):
    assert "64 hexadecimal" in bench("audit", "verify", "tiny", "--head", "abc", code=2)["error"]
    assert "it has tiny" in bench("audit", "verify", "other", code=2)["error"]
    assert "no home" in bench("audit", "verify", "tiny", "--home", tmp_path / "none", code=2)["error"]
    assert not (tmp_path / "none").exists()
    assert "is not the freeze digest" in str(faults(bench, "--digest", hash_value(0)))


def test_an_agent_jobs_model_calls_are_checked(bench):
    stored_season, run = bench.stored_season, "tiny-E1-1"
    stored_season.home.ledger.append(
        "tiny", AgentJobQueued(harness="built-in", bundle="", model="mock", protocol="chat"), run
    )
    job = AgentJob(stored_season, run)
    calls, digest = job.journal(), hashlib.sha256(b"text").hexdigest()
    calls.save(call := Call(1, 0, None, digest, 900, 900, sent=digest, reply=digest))
    for part in ("request", "reply"):
        calls.keep(call, part, b"text")
    job.output_file(1).write_text("printed")
    job.keep_seconds(12.5)
    ending = AgentJobEnded(
        state="finished", transcript=Recorder(job).close(), **job.figures(), **job.hashes()
    )
    stored_season.append(ending, run)
    # The leaderboard shows the job's model and tokens.
    bench("backfill", "tiny")
    assert bench("audit", "verify", "tiny")["checked"]["agent jobs"] == 1
    files = [
        calls.path(call, "request"),
        calls.path(call, "reply"),
        job.output_file(1),
        job.transcript_file().path,
        job.folder / "seconds",
    ]
    for path in files:
        change_byte(path)
    calls.save(replace(call, tokens=100))
    found = faults(bench)
    assert all(names(found, path) for path in (*files, files[0].parent))
