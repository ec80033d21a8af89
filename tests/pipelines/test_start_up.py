"""A command imports only what it uses, and a cold `submit` does its free check in a fork."""

import json
import subprocess
import sys

import pytest

from assets.markets.fx import quality
from sigmabench.records.events import BundleRejected
from sigmabench.registry import task_names
from tests.support.imports import LARGE, large_imports
from tests.support.seasons import write_bundle

OF_A_TASK = {"numpy", "pydantic"}


def test_quick_commands_import_no_large_library_that_they_do_not_use(released):
    # The vendor files of a copy are new to its survey.
    released("season", "status", "tiny")
    assert large_imports(released, "--help") == set()
    for command in ("run show tiny-E1-1", "leaderboard tiny", "season status tiny"):
        assert large_imports(released, *command.split(), "--json") == OF_A_TASK, command
    # The Sharpe ratio is deflated as it is shown.
    assert large_imports(released, "scorecard", "tiny-E1-1", "--json") == OF_A_TASK | {"scipy"}


def test_starting_a_run_imports_no_more(frozen):
    assert large_imports(frozen, "run", "start", "tiny", "H1", "--entrant", "ada", "--json") == OF_A_TASK


def test_loading_a_task_imports_no_library_of_its_scoring():
    def imported(tasks):
        code = "import sys, sigmabench.registry as r; [*map(r.get_task, sys.argv[1:])]; print(*sys.modules)"
        return LARGE & set(subprocess.check_output([sys.executable, "-c", code, *tasks], text=True).split())

    assert imported(set(task_names()) - {"R1"}) == OF_A_TASK
    # Its datasets are declared as Arrow schemas.
    assert imported(["R1"]) == OF_A_TASK | {"pyarrow"}


def test_kept_findings_are_those_of_the_checks_and_follow_the_checks_code(frozen, monkeypatch):
    def status():
        return frozen("season", "status", "tiny")["quality"]

    first, kept = status(), list(frozen.home.glob("seasons/tiny/survey/findings-*.json"))
    assert kept
    for path in kept:
        path.write_text("[{")
    assert status() == first
    assert all(isinstance(json.loads(path.read_text()), list) for path in kept)

    def stricter(season, bars):
        return [quality.Finding("minute_coverage", season.windows.train.first, "EUR", "warning", "new")]

    monkeypatch.setattr(quality, "minute_findings", stricter)
    assert "new" in str(status())


@pytest.mark.parametrize(("run", "code"), [("tiny-E1-1", 1), ("tiny-E1-7", 2)])
def test_a_check_in_a_fork_rejects_once_and_refuses_as_one_in_the_command_does(frozen, tmp_path, run, code):
    frozen.start()
    command = frozen.spawn("submit", run, write_bundle(tmp_path / "broken", "return 1 / 0"), "--json")
    printed, errors = command.communicate()
    assert command.returncode == code and "Traceback" not in errors
    assert ("ZeroDivisionError" if code == 1 else "there is no run tiny-E1-7") in printed
    assert len(frozen.stored_season.run("tiny-E1-1").payloads(BundleRejected)) == (code == 1)
