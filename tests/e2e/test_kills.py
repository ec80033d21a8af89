"""A command that is killed at a random moment and repeated gives what an undisturbed one gives."""

import random
import subprocess
import time
from itertools import islice

import pytest

from pipelines.examples_folder import EXAMPLES
from pipelines.orchestration.instance import open_instance
from tests.support.seasons import CLAIM

RUN = "tiny-H1-1"


def outcome(bench):
    stored_season = bench.stored_season
    with open_instance(stored_season.home) as instance:
        shown = {
            key.path[-1]
            for key in instance.all_asset_keys()
            if instance.get_latest_materialization_event(key)
        }
    contents = {key: stored_season.store.get(key).manifest.content for key in stored_season.store.keys()}  # noqa: SIM118
    assert not [key for key in contents if stored_season.store.get(key).altered()]
    runs = stored_season.record().runs.values()
    charges = [(run.charged, [evaluation.result for evaluation in run.evaluations]) for run in runs]
    return contents, charges, {name for name in shown if not name.startswith("H1_")}


def stages(bench):
    """Each command that is killed, after what leads up to it."""
    yield "season", "build", "tiny/season.toml"
    bench("season", "freeze", "tiny")
    bench.start("H1")
    yield "submit", RUN, EXAMPLES / "H1", "--key", "once"
    bench("final", RUN, 1, *CLAIM)
    bench("season", "close", "tiny")
    yield "season", "score", "tiny"


def finish(bench, command):
    process = bench.spawn(*command, cwd=bench.folder)
    _, stderr = process.communicate()
    assert process.returncode == 0, stderr


@pytest.mark.parametrize("kills", [1, pytest.param(50, marks=pytest.mark.acceptance)])
def test_killed_commands_are_repeated_to_the_same_end(simulated, tmp_path, kills):
    rng = random.Random(kills)
    for stage, command in enumerate(islice(stages(simulated), kills)):
        before = simulated.copy(tmp_path / f"before-{stage}")
        started = time.monotonic()
        finish(simulated, command)
        seconds, expected = time.monotonic() - started, outcome(simulated)
        landed = 0
        while landed < len(range(stage, kills, 3)):
            bench = before.copy(tmp_path / f"killed-{stage}-{rng.random()}")
            process = bench.spawn(*command, cwd=bench.folder)
            try:
                # The first part of a command only imports.
                process.wait(rng.uniform(0.2, 1) * seconds)
                seconds *= 0.9
            except subprocess.TimeoutExpired:
                landed += 1
            process.kill()
            process.communicate()
            finish(bench, command)
            assert outcome(bench) == expected


def test_a_submitter_without_a_key_takes_over_the_trial_of_one_who_was_killed(frozen):
    run = frozen.start("H1")
    process = frozen.spawn("submit", run, EXAMPLES / "H1")
    while not frozen.stored_season.run(run).trials:
        assert process.poll() is None
        time.sleep(0.02)
    process.kill()
    process.communicate()
    # As the daemon would, before the command is repeated.
    frozen("backfill", "tiny")
    assert frozen.stored_season.run(run).trials[0].state == "scored"
    repeated = frozen("submit", run, EXAMPLES / "H1")
    assert (repeated["trial"], repeated["status"], repeated["queries_left"]) == (1, "completed", 19)
    assert frozen("submit", run, EXAMPLES / "H1")["trial"] == 2
