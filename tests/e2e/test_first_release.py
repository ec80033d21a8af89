"""A home that release 0.1.0 wrote opens whole, and its seasons can be finished."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from pipelines.examples_folder import STARTERS
from sigmabench.home import Home
from sigmabench.records.hashing import hash_file
from sigmabench.records.ledger_tables import SCHEMA
from tests.pipelines.agents.jobs import write_agent
from tests.pipelines.agents.provider import KEY, MODEL, scripted
from tests.pipelines.agents.test_jobs import ASK
from tests.pipelines.api.serving import serving
from tests.support.paths import ROOT
from tests.support.seasons import CLAIM, COMMAND, Bench, edit_season, write_bundle
from tests.support.upgrades import change_fit, raise_rules

COMMIT = "5b5da0e"
AGENT = """
ask("Hello")
research.evaluate(candidate(4e-7))
research.finish(1, edge=False, effect=0.0, interval=(-1, 1))
"""
CHARGE_ONLY = """
import sys
from pathlib import Path
from pipelines.service import trials
from sigmabench.home import Home

half = Home(Path(sys.argv[1])).season("half")
trials.charge(half, sys.argv[2], trials.take_bundle(half, Path(sys.argv[3])), "left in the queue")
"""
# What the first release showed, which today's must show too.
VIEWS = [
    (
        "sql",
        "done",
        "SELECT evaluation, status, metric, score, effect, passed, card FROM scorecards ORDER BY 1",
    ),
    ("sql", "half", "SELECT seq, ts, kind, run, data, hash FROM ledger ORDER BY seq"),
    ("sql", "done", "SELECT contract, count(*) AS n, sum(size) AS size FROM trades GROUP BY 1 ORDER BY 1"),
    ("scorecard", "done-E1-1"),
    ("scorecard", "done-H1-1"),
    ("scorecard", "half-E1-1"),
    ("leaderboard", "done"),
    ("run", "list", "half"),
    ("run", "show", "half-E1-2"),
    ("agent", "show", "half-E1-1"),
    ("agent", "calls", "half-E1-1"),
    ("key", "list"),
    ("model", "list"),
]
# These follow from a stored scorecard by today's rules for boards, as the changelog says.
WORKED_OUT_ANEW = {
    "claim",
    "claim_rank",
    "deflated_sharpe",
    "deflation_threshold",
    "trial_variance",
    "rank",
    "placebo_rate",
}


@dataclass
class FirstRelease:
    """The command line of the first release, installed from git beside this environment's libraries."""

    folder: Path
    home: Path

    def python(self, *arguments, given=""):
        environment = os.environ | {"PYTHONPATH": str(self.folder), "SIGMABENCH_HOME": str(self.home)}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(
            command, env=environment, cwd=self.folder, input=given, capture_output=True, text=True
        )

    def __call__(self, *arguments, given=""):
        done = self.python(*COMMAND[1:], *arguments, "--json", given=given)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)


@dataclass
class Stored:
    bench: Bench
    release: FirstRelease
    shown: dict
    published: dict
    key: str


def _freeze(old, folder, name):
    old("simulate", folder / name, "--size", "tiny", "--seed", 7)
    # H1's table names a setting that has since been retired.
    tasks = {"E1": {}, "H1": {"guard_looks": 3}}
    edit_season(folder / name / "season.toml", lambda values: values.update(name=name, tasks=tasks))
    return old("season", "freeze", folder / name / "season.toml")["digest"]


@pytest.fixture(scope="module")
def _stored(tmp_path_factory):
    folder, installed = tmp_path_factory.mktemp("first-release"), tmp_path_factory.mktemp("installed")
    install = ["pip", "install", "--no-deps", "--target", installed, f"git+file://{ROOT}@{COMMIT}"]
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *install], check=True)
    bench = Bench(folder)
    old, constant = FirstRelease(installed, bench.home), write_bundle(folder / "constant")
    with pytest.MonkeyPatch.context() as patch, scripted(lambda *_: "Hello") as provider:
        patch.setenv("SIGMABENCH_MASTER_KEY_FILE", str(installed / "master.key"))
        published = {name: ["--digest", _freeze(old, folder, name)] for name in ("done", "half")}
        for task, bundle in (("E1", constant), ("H1", STARTERS / "H1")):
            run = old("run", "start", "done", task, "--entrant", "ada")["run"]
            old("submit", run, bundle)
            old("final", run, 1, *CLAIM)
        for stage in ("close", "score"):
            old("season", stage, "done")
        published["done"] += ["--head", old("season", "release", "done")["head"]]

        old("model", "local", provider.origin)
        old(
            "model",
            "add",
            "m",
            "--protocol",
            "chat",
            "--url",
            provider.url("chat"),
            "--model",
            MODEL,
            given=KEY,
        )
        run = old("run", "start", "half", "E1", "--entrant", "ada", "--track", "own-harness")["run"]
        assert (
            old("agent", "start", run, write_agent(bench, ASK + AGENT), "--model", "m")["state"] == "finished"
        )
        run = old("run", "start", "half", "E1", "--entrant", "bo")["run"]
        old("submit", run, constant)
        assert old.python("-c", CHARGE_ONLY, bench.home, run, constant).returncode == 0
        key = old("key", "issue", "bo")["key"]
        yield Stored(bench, old, {view: old(*view) for view in VIEWS}, published, key)


@pytest.fixture
def stored(_stored, tmp_path):
    """The home is put back after each test. A copy elsewhere would not be as the first release wrote it."""
    shutil.copytree(_stored.bench.home, tmp_path / "home")
    yield _stored
    shutil.rmtree(_stored.bench.home)
    shutil.move(tmp_path / "home", _stored.bench.home)


def assert_shows_all_of(now, then, where):
    """Today's output may have more fields."""
    if isinstance(then, dict):
        for name in then.keys() - WORKED_OUT_ANEW:
            assert_shows_all_of(now[name], then[name], (*where, name))
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, (new, old) in enumerate(zip(now, then, strict=True)):
            assert_shows_all_of(new, old, (*where, index))
    else:
        assert now == then, where


def records(home):
    kept = (path for path in home.rglob("*") if path.is_file() and not {"survey", "locks"} & set(path.parts))
    return {path: hash_file(path) for path in kept}


def test_it_shows_the_same_verifies_and_is_not_written_by_reading(stored, tmp_path):
    bench, before = stored.bench, records(stored.bench.home)
    for view, then in stored.shown.items():
        assert_shows_all_of(bench(*view), then, view)
    for name, published in stored.published.items():
        assert bench("season", "status", name)["digest"] == published[1]
        found = bench("audit", "verify", name, *published)
        assert "σ-Bench 0.1.0 recomputes" in str(found["unchecked"])
        bench("season", "report", name, "--output", tmp_path / f"report-{name}")
    bench("site", "done", "--output", tmp_path / "site")
    events = bench("agent", "transcript", "half-E1-1")["events"]
    assert [event["kind"] for event in events] == ["attempt", "model_call", "trial", "final"]
    assert (events[1]["prompt"][0]["text"], events[2]["changes"][0]["path"]) == ("Hello", "main.py")
    assert records(bench.home) == before

    bench("season", "build", "done")
    assert bench(*VIEWS[0]) == stored.shown[VIEWS[0]]
    bench("audit", "verify", "done", "--rebuild", *stored.published["done"])


def test_its_pack_still_serves_to_try_a_bundle(stored):
    (pack,) = (stored.bench.home / "seasons/half/packs").iterdir()
    assert stored.bench("try", pack, "E1", stored.bench.folder / "constant")["status"] == "completed"


def test_one_amendment_moves_the_half_run_season_on_to_its_release(stored, monkeypatch):
    bench = stored.bench
    raise_rules(monkeypatch)
    change_fit(monkeypatch)
    assert "season amend half" in bench("submit", "half-E1-2", bench.folder / "constant", code=2)["error"]
    done = bench("season", "amend", "half", "--reason", "the new release")
    assert done["amends"] == stored.published["half"][1]
    assert done["new_versions"] == ["half-E1-1/1", "half-E1-2/1"]

    assert bench("season", "build", "half")["evaluated"] == ["half-E1-2/2"]
    bench("final", "half-E1-2", 2, *CLAIM)
    bench("season", "close", "half")
    assert bench("season", "score", "half")["scored"] == 2
    head = bench("season", "release", "half")["head"]
    assert bench("scorecard", "half-E1-1")["model"] == MODEL
    found = bench("audit", "verify", "half", "--rebuild", "--head", head, *stored.published["half"])
    assert (found["unchecked"], found["checked"]["agent jobs"], len(found["amendments"])) == ([], 1, 1)
    assert bench(*VIEWS[0]) == stored.shown[VIEWS[0]]
    # The first release would overlook the amendment, and so must keep out.
    assert "newer σ-Bench" in stored.release.python(*COMMAND[1:], "season", "status", "half").stderr


def test_its_key_and_its_model_work_after_the_upgrade_step(stored):
    bench = stored.bench
    bench("season", "amend", "half", "--reason", "the new release")
    run = bench("run", "start", "half", "E1", "--entrant", "cy", "--track", "own-harness")["run"]
    assert bench("agent", "start", run, bench.folder / "agent", "--model", "m")["state"] == "finished"
    with serving(bench) as server:
        headers = {"Authorization": f"Bearer {stored.key}"}
        reply = httpx.get(f"{server.url}/v1/runs/half-E1-2", headers=headers, trust_env=False)
    assert reply.json()["entrant"] == "bo"


def test_a_migrated_ledger_has_the_tables_of_a_new_one(stored):
    ledger = Home(stored.bench.home).ledger
    events = ledger.events("done")
    ledger.migrate(SCHEMA)
    with ledger.engine.connect() as connection:
        own = {"include_name": lambda name, kind, _: kind != "table" or name in SCHEMA.tables.tables}
        assert compare_metadata(MigrationContext.configure(connection, opts=own), SCHEMA.tables) == []
        assert connection.scalar(sa.text("SELECT version FROM ledger_format")) == SCHEMA.version
    assert ledger.events("done") == events
