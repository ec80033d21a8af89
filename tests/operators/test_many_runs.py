"""A crowded season stays quick to look at."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.many_runs import fill


def test_the_benchmarks_copied_runs_are_what_the_sandbox_and_the_scorer_give(frozen):
    fill(frozen.opened, 6)
    assert {asset["state"] for asset in frozen("season", "status", "tiny")["assets"]} == {"fresh"}
    assert [row["rank"] for row in frozen("leaderboard", "tiny")] == [1] * 6
    assert frozen("audit", "verify", "tiny")["checked"]["scorecards recomputed"] == 12
    assert frozen("audit", "reproduce", "tiny-E1-3", "--evaluation", "final")["reproduced"]


@pytest.mark.acceptance
def test_with_500_runs_each_command_takes_under_three_seconds():
    command = [sys.executable, "-m", "benchmarks.many_runs"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "500 runs, 1000 scored evaluations" in done.stdout
