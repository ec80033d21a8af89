"""The ledger on Postgres, and a season on Celery workers. All servers are real, and on loopback."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import psutil
import pytest
import yaml

from pipelines.examples_folder import EXAMPLES
from pipelines.instance import DEFAULT_CONFIG, open_instance
from sigmabench.home import Home
from sigmabench.records.ledger import Ledger
from tests.operators.helpers import contents, kinds, queue_trial
from tests.support.seasons import CLAIM, COMMAND, write_bundle
from tests.support.servers import free_port, kill_family, listening, postgres, redis, running, wait_until

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"


@pytest.fixture
def database():
    with postgres() as url:
        yield url


def test_the_ledger_on_postgres_holds_a_budget_and_its_chain(database, tmp_path):
    def spend(_):
        with Ledger(database, tmp_path).writing("s") as chain:
            if len(chain.events()) < 20:
                chain.append("spent", "run", note="σ <script>")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(spend, range(30)))
    events = Ledger(database, tmp_path).events("s", "run")
    assert [event.seq for event in events] == list(range(1, 21))
    assert all(later.previous == earlier.hash == earlier.due_hash for earlier, later in pairwise(events))
    assert events[0].data == {"note": "σ <script>"}


def test_a_lease_on_postgres_ends_with_its_holder(database, tmp_path):
    ledger = Ledger(database, tmp_path)

    def free():
        with ledger.lease("work", wait=False) as got:
            return got

    hold = (
        "import sys; from sigmabench.records.ledger import Ledger\n"
        "with Ledger(sys.argv[1], None).lease('work'): print('held', flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", hold, database], **pipes) as holder:
        assert holder.stdout.readline() == "held\n" and not free()
        holder.kill()
    wait_until(free, 10)
    # A lease that was let go is free at once: the sensor and the submitters probe it in quick turns.
    assert all(free() for _ in range(50))


def test_a_worker_refuses_storage_that_cannot_be_shared(frozen, database, monkeypatch):
    assert "SIGMABENCH_BROKER_URL" in frozen("worker", code=2)["error"]
    monkeypatch.setenv("SIGMABENCH_BROKER_URL", f"redis://127.0.0.1:{free_port()}/0")
    assert "SIGMABENCH_LEDGER_URL" in frozen("worker", code=2)["error"]
    monkeypatch.setenv("SIGMABENCH_LEDGER_URL", database)
    assert "deploy/dagster.yaml" in frozen("worker", code=2)["error"]


def test_the_shipped_configuration_differs_from_the_default_by_its_storage_alone():
    cluster, default = (
        yaml.safe_load(path.read_text()) for path in (DEPLOY / "dagster.yaml", DEFAULT_CONFIG)
    )
    del cluster["storage"]
    assert cluster == default
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    assert [port for service in services.values() for port in service.get("ports", ())] == [
        "127.0.0.1:3000:3000"
    ]


def replaying(worker):
    try:
        return any(child.name() == "bwrap" for child in psutil.Process(worker.pid).children(recursive=True))
    except psutil.NoSuchProcess:
        return False


@pytest.mark.acceptance
@pytest.mark.timeout(1200)
def test_a_cluster_that_loses_a_worker_gives_the_scorecards_of_one_process(simulated, _released, monkeypatch):
    bench, expected, port = simulated, contents(_released), free_port()
    with ExitStack() as stack:
        monkeypatch.setenv("SIGMABENCH_LEDGER_URL", stack.enter_context(postgres()))
        monkeypatch.setenv("SIGMABENCH_BROKER_URL", stack.enter_context(redis()))
        monkeypatch.setenv("SIGMABENCH_HOME", str(bench.home))
        (bench.home / "dagster").mkdir(parents=True)
        shutil.copy(DEPLOY / "dagster.yaml", bench.home / "dagster")

        def start(name, *arguments, **options):
            return stack.enter_context(
                running([*COMMAND, *arguments], bench.folder / f"{name}.log", **options)
            )

        def scored(name):
            return lambda: all(bench.opened.run(run).evaluation(name).state == "scored" for run in runs)

        workers = [start(name, "worker") for name in ("first", "second")]
        bench("season", "freeze", bench.season_file)
        runs = [bench.start("E1", "<script>"), bench.start("H1", "=1+1")]
        for run, bundle in zip(runs, (write_bundle(bench.folder / "constant"), EXAMPLES / "H1"), strict=True):
            queue_trial(bench, run, bundle=bundle)
        start("ui", "ui", "--port", port, ready=lambda: listening(port))
        kill_family(wait_until(lambda: next(filter(replaying, workers), None), 300, "a replay"))
        wait_until(scored(1), 400, "the trials")
        for run in runs:
            bench("final", run, 1, *CLAIM)
        bench("season", "close", "tiny")
        wait_until(scored("final"), 400, "the finals")
        bench("season", "score", "tiny")
        bench("season", "release", "tiny")

        results = [key for key in expected if "_scorecard/" in key or "_answers/" in key]
        assert len(results) == 8 and [contents(bench)[key] for key in results] == [
            expected[k] for k in results
        ]
        counts = [
            kinds(bench).count(kind) for kind in ("trial_charged", "evaluation_started", "evaluation_scored")
        ]
        assert counts == [2, 5, 4]
        assert not (bench.home / "ledger.sqlite").exists()
        bench("audit", "verify", "tiny")
        with open_instance(Home(bench.home)) as instance:
            assert not [run for run in instance.get_runs() if run.is_failure]
