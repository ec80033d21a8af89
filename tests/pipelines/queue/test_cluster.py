"""Postgres, Redis, Celery workers, `serve` and the daemon together. All are real, and on loopback."""

import shutil
import signal
import subprocess
from contextlib import ExitStack, closing

import httpx
import psutil
import pytest
import yaml

from pipelines.examples_folder import EXAMPLES
from pipelines.orchestration.instance import DEFAULT_CONFIG, open_instance
from pipelines.queue.cluster import Cluster
from pipelines.queue.dispatcher import LEASE
from pipelines.queue.work import TRIALS, Work
from sigmabench.records.ledger_tables import EVENTS, SCHEMA
from tests.pipelines.agents import jobs
from tests.pipelines.api.serving import serving
from tests.pipelines.orchestration.helpers import contents, kinds, queue_trial
from tests.support.paths import ROOT
from tests.support.seasons import CLAIM, COMMAND, write_bundle
from tests.support.servers import (
    free_port,
    kill_family,
    listening,
    postgres,
    program,
    redis,
    running,
    wait_until,
)

DEPLOY = ROOT / "deploy"
PASSWORD = "a/b@c:d#e%41"
WORK = Work("tiny", "tiny-E1-1", "1", "ada", 0, 0)
REEXECUTE = """mutation($run: String!) {
  launchRunReexecution(reexecutionParams: {parentRunId: $run, strategy: ALL_STEPS}) {
    __typename ... on LaunchRunSuccess { run { id } } ... on PythonError { message }
  }
}"""


class Servers(ExitStack):
    """A frozen season, moved to a cluster's storage."""

    def __init__(self, bench, monkeypatch):
        super().__init__()
        self.bench, self.monkeypatch, self.redis_port = bench, monkeypatch, free_port()

    def start_storage(self):
        events = self.bench.stored_season.home.ledger.events("tiny")
        self.monkeypatch.setenv("SIGMABENCH_LEDGER_URL", self.enter_context(postgres()))
        self.monkeypatch.setenv("SIGMABENCH_BROKER_URL", self.start_redis())
        self.monkeypatch.setenv("SIGMABENCH_BROKER_PASSWORD", PASSWORD)
        self.monkeypatch.setenv("SIGMABENCH_HOME", str(self.bench.home))
        ledger = self.bench.stored_season.home.ledger
        ledger.migrate(SCHEMA)
        with ledger.engine.begin() as connection:
            for event in events:
                connection.execute(EVENTS.insert().values(tuple(event)))
        (self.bench.home / "ledger.sqlite").unlink()
        shutil.copy(DEPLOY / "dagster.yaml", self.bench.home / "dagster")

    def start_redis(self):
        url, self.redis = self.enter_context(redis("--requirepass", PASSWORD, port=self.redis_port))
        return url

    def start(self, name, *arguments, **options):
        return self.enter_context(
            running([*COMMAND, *arguments], self.bench.folder / f"{name}.log", **options)
        )

    def scored(self, runs, name):
        def done():
            found = [self.bench.stored_season.run(run) for run in runs]
            assert not [run.paused for run in found if run.paused]
            return all(run.evaluation(name).state == "scored" for run in found)

        wait_until(done, 600, f"evaluation {name} of {runs}")


@pytest.fixture
def cluster(frozen, monkeypatch):
    with Servers(frozen, monkeypatch) as servers:
        servers.start_storage()
        yield servers


def results(bench):
    return {
        key: found for key, found in contents(bench).items() if "_scorecard/" in key or "_answers/" in key
    }


def sandboxes(process):
    try:
        return [c for c in psutil.Process(process.pid).children(recursive=True) if c.name() == "bwrap"]
    except psutil.NoSuchProcess:
        return []


@pytest.mark.timeout(1500)
def test_a_cluster_gives_the_scorecards_of_one_process(_released, cluster, tmp_path, monkeypatch):
    bench, port = cluster.bench, free_port()
    cluster.start("trials", "worker")
    cluster.start("agents", "worker", "--queue", "agents")
    cluster.start("ui", "ui", "--port", port)
    server = cluster.enter_context(serving(bench))
    ada = server.entrant("<script>", tmp_path / "ada")
    runs = [ada("run", "start", "tiny", "E1")["run"], bench.start("H1", "=1+1")]
    agent_run = ada("run", "start", "tiny", "E1")["run"]
    agent = jobs.write_agent(ada, f"research.finish(research.evaluate(candidate(4e-7)), {jobs.CLAIM})")
    ada("agent", "start", agent_run, agent, "--queue")
    assert ada("submit", runs[0], write_bundle(tmp_path / "constant"))["status"] == "completed"
    assert bench("submit", runs[1], EXAMPLES / "H1")["status"] == "completed"
    job = ada("agent", "resume", agent_run)
    assert (job["state"], job["trials"], job["attempts"]) == ("finished", 1, 1)
    for run in runs:
        bench("final", run, 1, *CLAIM)
    bench("season", "close", "tiny")

    # The UI can run again what the dispatcher has started.
    wait_until(lambda: listening(port), 600, "the UI")
    with open_instance(bench.stored_season.home) as instance:
        trial = next(run for run in instance.get_runs() if run.job_name == "tiny_H1_trial")
        asked = {"query": REEXECUTE, "variables": {"run": trial.run_id}}
        reply = httpx.post(
            f"http://127.0.0.1:{port}/graphql", json=asked, timeout=300, trust_env=False
        ).json()
        assert "run" in reply["data"]["launchRunReexecution"], reply
        cluster.scored([*runs, agent_run], "final")
        wait_until(lambda: all(run.is_finished for run in instance.get_runs()), 600, "Dagster's runs")
        assert all(run.is_success for run in instance.get_runs())

    with monkeypatch.context() as alone:
        alone.delenv("SIGMABENCH_LEDGER_URL")
        expected = results(_released)
    # The agent's candidate answers as the first run's bundle does.
    expected |= {key.replace(runs[0], agent_run): found for key, found in expected.items()}
    assert len(expected) == 12 and results(bench) == expected
    assert kinds(bench).count("evaluation_started") == 6
    taken = [(bench.folder / f"{name}.log").read_text().count("] received") for name in ("trials", "agents")]
    assert taken[0] >= 6 and taken[1] >= 1


@pytest.mark.acceptance
@pytest.mark.timeout(2400)
def test_a_cluster_rides_out_the_loss_of_a_worker_the_dispatcher_and_redis(_released, cluster):
    bench, port = cluster.bench, free_port()
    runs = [bench.start("E1", "<script>"), bench.start("H1", "=1+1")]
    for run, bundle in zip(runs, (write_bundle(bench.folder / "constant"), EXAMPLES / "H1"), strict=True):
        queue_trial(bench, run, bundle=bundle)
    workers = [cluster.start(name, "worker") for name in ("first", "second")]
    server = cluster.enter_context(serving(bench))
    kill_family(wait_until(lambda: next(filter(sandboxes, workers), None), 300, "a replay"))
    cluster.scored(runs, 1)
    for run in runs:
        bench("final", run, 1, *CLAIM)

    with bench.stored_season.home.ledger.lease(LEASE, wait=False) as free:
        assert not free
    cluster.start("ui", "ui", "--port", port, ready=lambda: listening(port))
    cluster.redis.send_signal(signal.SIGKILL)
    bench("season", "close", "tiny")
    wait_until(lambda: "until Redis is back" in server.log.read_text(), 120, "the outage to be noticed")
    cluster.start_redis()
    wait_until(lambda: any(map(sandboxes, workers)), 300, "the first final")
    kill_family(server.process)
    cluster.scored(runs, "final")
    bench("season", "score", "tiny")
    bench("season", "release", "tiny")

    assert len(results(bench)) == 8 and results(bench) == results(_released)
    counts = [
        kinds(bench).count(kind) for kind in ("trial_charged", "evaluation_started", "evaluation_scored")
    ]
    assert counts == [2, 5, 4]
    bench("audit", "verify", "tiny")


def test_rediss_checks_the_servers_certificate(tmp_path, monkeypatch, caplog):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=redis"
    name = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *make.split(), *name], check=True, capture_output=True)
    with redis("--tls-cert-file", certificate, "--tls-key-file", key, tls=True) as (url, _):
        monkeypatch.setenv("SIGMABENCH_BROKER_URL", url)
        with closing(Cluster()) as distrustful:
            assert not distrustful.start(WORK) and "certificate verify failed" in caplog.text
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with closing(Cluster()) as trusting:
            assert trusting.start(WORK)


def test_redis_holds_one_message_at_a_time_and_may_go_away(monkeypatch):
    port, other = free_port(), WORK._replace(run="tiny-E1-2")
    with ExitStack() as stack:
        with redis(port=port) as (url, _):
            monkeypatch.setenv("SIGMABENCH_BROKER_URL", url)
            workers = stack.enter_context(closing(Cluster()))
            assert (workers.start(WORK), workers.start(other), WORK.queue) == (True, False, TRIALS)
        assert not workers.start(other)
        with redis(port=port):
            wait_until(lambda: workers.start(other), 30)


def test_what_cannot_be_a_cluster_is_refused(frozen, monkeypatch):
    assert "SIGMABENCH_BROKER_URL" in frozen("worker", code=2)["error"]
    monkeypatch.setenv("SIGMABENCH_BROKER_URL", f"redis://:{PASSWORD}@127.0.0.1:{free_port()}/0")
    error = frozen("serve", "--port", 0, code=2)["error"]
    assert "SIGMABENCH_BROKER_PASSWORD" in error and PASSWORD not in error
    monkeypatch.setenv("SIGMABENCH_BROKER_URL", f"redis://127.0.0.1:{free_port()}/0")
    assert "SIGMABENCH_LEDGER_URL" in frozen("worker", code=2)["error"]
    monkeypatch.setenv("SIGMABENCH_LEDGER_URL", f"postgresql+psycopg2://127.0.0.1:{free_port()}/none")
    assert "deploy/dagster.yaml" in frozen("worker", code=2)["error"]


def test_the_shipped_configuration():
    cluster, default = (
        yaml.safe_load(path.read_text()) for path in (DEPLOY / "dagster.yaml", DEFAULT_CONFIG)
    )
    del cluster["storage"]
    assert cluster == default
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    published = [port for service in services.values() for port in service.get("ports", ())]
    assert published == ["127.0.0.1:3000:3000", "127.0.0.1:8000:8000"]
    environment = services["serve"]["environment"]
    assert not [name for name, value in environment.items() if name.endswith("_URL") and "$" in value]
