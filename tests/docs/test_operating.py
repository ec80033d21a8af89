"""The pages for operators and auditors."""

import os
from pathlib import Path

import pytest

from tests.docs.following import Page, follows, installs_system_packages
from tests.pipelines.agents.provider import scripted
from tests.support.paths import ROOT
from tests.support.seasons import Bench, tiny_simulation, write_bundle
from tests.support.servers import postgres, redis

pytestmark = pytest.mark.acceptance

BUILD_IMAGE = "sigmabench build-image --base sigmabench-base:bookworm --network host"
# Those that the reference lists, and no page has an example of.
OTHER_COMMANDS = [
    "sigmabench demo --market fx",
    "sigmabench doctor",
    "sigmabench account limit Ada spring",
    "sigmabench account list",
    "sigmabench account revoke Ada",
    "sigmabench model list",
    "sigmabench model remove mine",
    "sigmabench run pause spring-E1-1",
    "sigmabench run resume spring-E1-1",
    "sigmabench run cancel spring-E1-1",
    "sigmabench agent resume spring-E1-2",
    "sigmabench agent logs spring-E1-2",
    "sigmabench agent calls spring-E1-2",
]


def test_the_other_commands_of_the_reference(demo, tmp_path):
    with Page("reference/commands.md", tmp_path) as page:
        demo("season", "freeze", tiny_simulation(tmp_path / "spring", ["E1"]))
        demo("invite", "Ada", "--url", "https://bench.example")
        for _ in range(2):
            demo("run", "start", "spring", "E1", "--entrant", "ada")
        write_bundle(tmp_path / "agent" / "candidate")
        finish = "r.finish(r.evaluate('/bundle/candidate'), edge=False, effect=0, interval=(-1, 1))"
        (tmp_path / "agent/main.py").write_text(
            f"from sigmabench.sdk.agent import *\nr = Research()\n{finish}"
        )
        demo("agent", "start", "spring-E1-2", tmp_path / "agent", "--queue")
        page.shell(f"sigmabench model local {(local := page.enter_context(scripted()).origin)}")
        page.shell(f"sigmabench model add mine --protocol chat --url {local}/v1 --model m --no-key")
        for command in OTHER_COMMANDS:
            page.shell(command)
    assert [run["state"] for run in demo("run", "list", "spring")] == ["cancelled", "scoring"]


@follows("guides/auditor.md")
def test_the_auditors_guide(page, demo):
    (head,) = demo("sql", "demo", "SELECT hash FROM ledger ORDER BY seq DESC LIMIT 1")
    page.values |= {"FREEZE_DIGEST": demo("season", "status", "demo")["digest"], "RELEASE_HEAD": head["hash"]}


@follows("guides/operator.md")
def test_the_operators_guide(page, demo):
    page.run()
    assert demo("run", "show", "demo-E1-2")["state"] == "disqualified"


@installs_system_packages
@follows("sandbox.md")
def test_installing_the_sandbox(page):
    page.typed = "y\n"
    page.run()
    assert Bench(page.folder)("doctor")["in_force"] == "bubblewrap"


@pytest.mark.skipif("DOCKER_HOST" not in os.environ, reason="DOCKER_HOST names no engine")
def test_building_the_image(tmp_path):
    # .ci/docker-engine has built it with this command, on a base that needs no internet.
    assert Bench(tmp_path)(*BUILD_IMAGE.split()[1:])["image"]


@follows("scale-out.md")
def test_a_cluster_on_one_machine(page):
    ledger = page.enter_context(postgres())
    broker, _ = page.enter_context(redis("--requirepass", "..."))
    one_machine = "the servers and the shared folder are on this machine"
    page.replace("postgresql+psycopg2://USER@HOST/sigmabench", ledger, because=one_machine)
    page.replace("redis://HOST:6379/0", broker, because=one_machine)
    page.replace(" /data", " data", because=one_machine)
    page.replace("=/data/home", f"={page.folder}/data/home", because=one_machine)
    page.runners["pip install"] = page.install
    page.runners["sigmabench worker"] = lambda command: page.start(command, ready="ready.")
    Path("deploy").symlink_to(ROOT / "deploy")
    page.run()
    assert not Path("data/home/ledger.sqlite").exists()
