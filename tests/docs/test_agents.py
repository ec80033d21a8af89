"""The pages about language models. A scripted provider on loopback stands in for a hosted one."""

import os
import tomllib
from pathlib import Path

import pytest
import tomli_w

from tests.docs.following import follows
from tests.pipelines.agents.jobs import proposal
from tests.pipelines.agents.provider import KEY, MODEL, scripted
from tests.pipelines.agents.test_coding_agents import running
from tests.support.paths import ROOT

pytestmark = pytest.mark.acceptance
HOSTED = "a test calls no hosted model"


def tries_then_claims(number, body):
    claim = {"action": "claim", "trial": 1, "edge": False, "effect": 0, "interval": [-1, 1]}
    actions = [{}, {"action": "try", "sessions": 1}, {"action": "submit"}, claim]
    turn = sum(message["role"] == "assistant" for message in body["messages"])
    return "Like HAR. " + proposal("4e-7", **actions[turn])


def start_run(bench):
    return bench("run", "start", "spring", "E1", "--entrant", "mine")["run"]


def run_as_agent(bench, code, *options):
    Path("agent").mkdir()
    Path("agent/main.py").write_text(code)
    assert (
        bench("agent", "start", start_run(bench), "agent", "--model", "mine", *options)["state"] == "finished"
    )


def add_endpoint(page, provider, protocol):
    page.typed = KEY
    page.shell(f"sigmabench model local {provider.origin}")
    page.shell(
        f"sigmabench model add mine --protocol {protocol} --url {provider.url(protocol)} --model {MODEL}"
    )


@follows("agents.md")
def test_agents(page, spring):
    provider, page.typed = page.enter_context(scripted(tries_then_claims)), KEY
    spring("model", "local", provider.origin)
    page.replace("https://api.openai.com", provider.origin, because=HOSTED)
    Path("examples").symlink_to(ROOT / "examples")
    page.run_python = lambda code: run_as_agent(spring, code)
    page.run()
    assert [run["state"] for run in spring("run", "list")] == ["scoring"] * 3


@follows("transcripts.md")
def test_transcripts(page, spring):
    add_endpoint(page, page.enter_context(scripted(tries_then_claims)), "chat")
    spring("agent", "start", start_run(spring), "--model", "mine")
    assert "Like HAR" in page.run()
    assert "Like HAR" in Path("run.html").read_text() and "Like HAR" in Path("trajectory.json").read_text()


@follows("gateway.md")
def test_the_gateway(page):
    page.replace("http://127.0.0.1:8080", page.enter_context(scripted()).origin, because=HOSTED)


@follows("harnesses.md")
def test_harnesses_with_the_real_claude_code(page, spring):
    research, programs = [], page.folder / "npm"

    def script(number, body):
        if "tools" not in body:
            return tries_then_claims(number, body)
        done = sum(message["role"] == "assistant" for message in body["messages"])
        return running(research[done], number, body)

    add_endpoint(page, page.enter_context(scripted(script)), "messages")
    start_run(spring), start_run(spring)
    path = f"{programs / 'bin'}{os.pathsep}{page.environment['PATH']}"
    page.environment |= {"NPM_CONFIG_PREFIX": str(programs), "PATH": path}
    # They exist only in the job's sandbox, so the scripted model has Claude Code run them.
    page.runners["research "] = research.append
    page.run(until="hand_over")
    job = spring("agent", "show", "spring-E1-2")
    assert (job["cause"], job["trials"], job["claim"]["interval"]) == (None, 1, [-0.1, 0.1])

    page.enter_context(pytest.MonkeyPatch.context()).setenv("PATH", path)
    page.run_python = lambda code: run_as_agent(spring, code, "--harness", "claude-code")


def shrink_campaign(page):
    """To one tiny world and one task: four of the usual size take minutes."""
    page.run(until="campaign run")
    values = tomllib.loads(Path("compare.toml").read_text())
    small = {"tasks": ["H1"], "worlds": {"count": 1, "size": "tiny"}}
    Path("compare.toml").write_text(tomli_w.dumps(values | small))


@follows("campaigns.md")
def test_campaigns(page):
    shrink_campaign(page)
    assert "boastful" in page.run()
