"""From `agent start` to a scorecard, with the real clients in a real sandbox."""

import json
import os
from itertools import product
from pathlib import Path

import pytest

from assets.orchestration.agents import job_key
from pipelines.examples_folder import EXAMPLES
from pipelines.orchestration.instance import open_instance
from pipelines.service.views.viewer import Viewer
from sandbox.isolation import BACKENDS, problem
from sigmabench.disclosure import NOBODY, Disclosure, Principal
from sigmabench.errors import NotFound
from tests.pipelines.agents.jobs import add_model, assert_harbor_accepts, endings, proposal
from tests.pipelines.agents.provider import KEY, MODEL, PROTOCOLS, TOKENS, scripted

CLAIM = {"action": "claim", "edge": False, "effect": -0.5, "interval": [-2, 1]}
SCRIPTS = {
    "own": [proposal("1 / 0"), proposal(4e-7), proposal("'text'")],
    "built-in": [
        '```python explore.py\nimport os\nprint(os.path.exists("/pack/pack.json"), 6 * 7)\n```\n'
        '{"action": "explore"}',
        "I forget to act.",
        proposal("1 / 0", action="try", sessions=1),
        proposal(4e-7, action="submit"),
        f"```json\n{json.dumps(CLAIM | {'trial': 1})}\n```",
    ],
}
SETTINGS = ["--set", "temperature=0.5", "--set", "reasoning-effort=low"]
BY_DEFAULT = [("built-in", "messages", "docker")]
MATRIX = [
    pytest.param(*case, marks=[] if case in BY_DEFAULT else pytest.mark.acceptance)
    for case in product(SCRIPTS, PROTOCOLS, BACKENDS)
]


@pytest.mark.parametrize(("harness", "protocol", "backend"), MATRIX)
def test_from_start_to_scorecard(frozen, monkeypatch, request, harness, protocol, backend):
    if backend == "docker" and "DOCKER_HOST" not in os.environ and (found := problem(backend)):
        pytest.skip(found)
    monkeypatch.setenv("SIGMABENCH_SANDBOX", backend)
    script, own = SCRIPTS[harness], harness == "own"
    with scripted(lambda number, _: script[number - 1]) as provider:
        add_model(frozen, provider, protocol, "--input-price", "2", "--output-price", "10")
        run = frozen.start("E1", "ada", "--track", "own-harness" if own else "iterative")
        job = frozen("agent", "start", run, *([EXAMPLES / "agent"] if own else SETTINGS), "--model", "m")

    assert (job["state"], job["trials"], job["attempts"]) == ("finished", 1, 1)
    (ended,) = endings(frozen, run)
    assert (ended["model"], ended["calls"], ended["tokens"]) == (MODEL, len(script), TOKENS * len(script))
    asked = json.dumps(provider.requests[-1])
    assert "ZeroDivisionError" in asked
    assert own or ("True 42" in asked and "end your reply with one JSON object" in asked)
    assert not [
        path for path in frozen.home.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()
    ]
    assert own or ('"temperature": 0.5' in asked and 'effort": "low"' in asked)
    assert_transcript(frozen, run, script, own)
    if request.node.get_closest_marker("acceptance"):
        assert_harbor_accepts(frozen, run)
    with open_instance(frozen.stored_season.home) as instance:
        assert instance.get_materialized_partitions(job_key("tiny", "E1")) == {run}

    for stage in ("close", "score", "release"):
        frozen("season", stage, "tiny")
    card = frozen("scorecard", run)
    assert (card["state"], card["claim"]["edge"], card["passed"]) == ("completed", False, False)
    assert card["metric"] > card["lines"]["textbook"]
    (row,) = frozen("leaderboard", "tiny")
    assert (row["model"], row["tokens"]) == (MODEL, TOKENS * len(script))
    assert frozen("audit", "verify", "tiny")["checked"]["agent jobs"] == 1
    home = frozen.stored_season.home
    assert Viewer(home, Principal.entrant("ada")).transcript(run).run == run
    with pytest.raises(NotFound):
        Viewer(home, Principal.entrant("bob")).transcript(run)
    disclosure = Disclosure(frozen.stored_season.record(run), NOBODY)
    assert disclosure.transcript(disclosure.record.run(run), published=True)


def assert_transcript(bench, run, script, own):
    transcript = bench("agent", "transcript", run)
    calls = [event for event in transcript["events"] if event["kind"] == "model_call"]
    assert [call["reply"]["text"] for call in calls] == script
    assert transcript["cost"] == pytest.approx(len(script) * (100 * 2 + 30 * 10) / 1e6)
    kinds = [event["kind"] for event in transcript["events"] if event["kind"] != "output"]
    call = "model_call"
    work = [call, "try"] * 3 + ["trial"] if own else [call, call, call, "try", call, "trial", call]
    assert kinds == ["attempt", *work, "final"]
    printed = "".join(event["text"] for event in transcript["events"] if event["kind"] == "output")
    assert printed == bench("agent", "logs", run)["output"]
    found = bench.invoke("agent", "transcript", run, "--search", "4E-07").stdout
    assert "+        return 4e-07" in found
    assert "Turn 1 " not in found
    one_call = bench.invoke("agent", "calls", run, 2).stdout
    assert script[1].splitlines()[0] in one_call
    assert len(one_call) < 5000
    page = bench("agent", "transcript", run, "--page", bench.folder / "transcript.html")["page"]
    assert "simulated" in Path(page).read_text()


def test_the_harness_on_the_one_shot_track(frozen):
    script = [proposal(4e-7, action="submit"), proposal("1 / 0", **CLAIM), proposal(5e-7, **CLAIM)]
    with scripted(lambda number, _: script[number - 1]) as provider:
        add_model(frozen, provider)
        run = frozen.start("E1", "ada", "--track", "one-shot")
        job = frozen("agent", "start", run, "--model", "m")
    assert (job["state"], job["trials"], job["claim"]["effect"]) == ("finished", 0, -0.5)
    assert "no trials left" in provider.requests[1]["messages"][-1]["content"]
    assert "rejected" in provider.requests[2]["messages"][-1]["content"]
    assert (
        "5e-07"
        in (frozen.home / "bundles" / frozen.stored_season.run(run).final.bundle / "main.py").read_text()
    )
