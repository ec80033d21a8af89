"""The two replays of `try`."""

import pytest

from pipelines.service.runs import dry_run

SOURCE = """
import time
from sigmabench.sdk import Strategy

BEGAN = time.time()

class Example(Strategy):
    def start(self):
        time.sleep({pause})

    def on_bar(self, bar, ticks):
        return {answer}

STRATEGY = Example
"""


@pytest.fixture
def tried(pack_of, tmp_path, monkeypatch):
    def run(answer, pause=0, workers=2):
        monkeypatch.setenv("SIGMABENCH_WORKERS", str(workers))
        (tmp_path / "main.py").write_text(SOURCE.format(answer=answer, pause=pause))
        return dry_run.replay_on_train(pack_of("E1"), "E1", tmp_path, 1).report

    return run


@pytest.mark.parametrize("workers", [1, 2])
def test_a_constant_repeats_and_a_failure_is_reported(tried, workers):
    assert tried("1e-6", workers=workers)["deterministic"]
    assert "ZeroDivisionError" in tried("1 / 0", workers=workers)["diagnostics"]["message"]


def test_side_by_side_a_seed_from_the_clocks_seconds_still_shows(tried):
    assert tried("int(BEGAN) % 1000 * 1e-6", pause=2.5)["deterministic"] is False
