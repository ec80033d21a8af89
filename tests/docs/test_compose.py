"""The cluster of deploy/compose.yaml, in real containers."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.docs.following import follows
from tests.pipelines.agents import jobs
from tests.pipelines.api.serving import log_in
from tests.support.paths import ROOT
from tests.support.seasons import Bench, tiny_simulation, write_bundle
from tests.support.servers import program, wait_until

pytestmark = [
    pytest.mark.acceptance,
    pytest.mark.skipif("DOCKER_HOST" not in os.environ, reason="DOCKER_HOST names no engine"),
]

STAND_INS = Path(__file__).with_name("stand_ins")
FILES = f"-f {ROOT}/deploy/compose.yaml -f {STAND_INS}/compose.yaml"
API, UI = "http://127.0.0.1:8000", "http://127.0.0.1:3000"


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success


@follows("compose.md")
def test_a_trial_and_an_agent_job_in_containers(page):
    if subprocess.run([program("docker"), "compose", "version"], capture_output=True).returncode:
        pytest.skip("Docker has no compose plug-in")
    page.shell(f"docker build --quiet --network host --tag sigmabench-test-servers {STAND_INS}")
    data = page.folder / "data"
    page.replace("/srv/sigmabench", str(data), because="the test has a folder of its own")
    page.replace("-f deploy/compose.yaml", FILES, because="no image can be pulled")
    page.replace("PASSWORD=...", "PASSWORD='a/b@c:d#e%41'", because="these characters break a URL")
    Path("deploy").symlink_to(ROOT / "deploy")
    page.run(until="docker compose")
    season_file = tiny_simulation(data / "my-season", ["E1"])
    if os.geteuid() == 0:
        page.shell("export SIGMABENCH_USER=1000:1000")
        page.shell(f"chown -R 1000:1000 {data}")

    page.callback(page.shell, f"docker compose {FILES} down --volumes")
    page.run()
    key = page.shell(f"docker compose {FILES} run --rm cli key issue ada --json")
    wait_until(lambda: answers(f"{API}/login") and answers(UI), 300, "the portal and the UI")
    ada, bundle = Bench(page.folder / "ada"), write_bundle(page.folder / "constant")
    assert log_in(ada, API, json.loads(key)["key"]).exit_code == 0
    runs = [ada("run", "start", "my-season", "E1")["run"] for _ in range(2)]
    trial = ada("submit", runs[0], bundle)
    agent = jobs.write_agent(ada, f"research.finish(research.evaluate(candidate(4e-7)), {jobs.CLAIM})")
    assert ada("agent", "start", runs[1], agent)["state"] == "finished"

    alone = Bench(page.folder / "alone")
    alone("season", "freeze", season_file)
    expected = alone("submit", alone("run", "start", "my-season", "E1", "--entrant", "ada")["run"], bundle)
    assert trial == expected and trial["status"] == "completed"
    assert ada("run", "show", runs[1])["trials"][0]["metric"] == expected["metric"]
