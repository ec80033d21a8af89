import math
import os
import threading

import pytest

from sandbox import shared_core
from sandbox.shared_core import SharedCore

CORES = os.sched_getaffinity(0)
CALLS = list(range(2000))

pytestmark = pytest.mark.skipif(len(CORES) < 2, reason="there is only one core")


@pytest.fixture(autouse=True)
def _every_call_is_quick(monkeypatch):
    """However busy the machine is."""
    monkeypatch.setattr(shared_core, "_QUICK_CALL_SECONDS", math.inf)
    monkeypatch.setattr(shared_core, "_STAY_SECONDS", math.inf)


def test_a_slow_answer_has_every_core_again_in_all_of_its_threads(backend, bundle, play):
    body = f"""
    if len(os.sched_getaffinity(0)) > 1 or hasattr(self, "done"):
        return 0
    self.done = threading.Event()
    (born := threading.Thread(target=self.done.wait)).start()
    while any(len(os.sched_getaffinity(thread)) < {len(CORES)} for thread in (0, born.native_id)):
        time.sleep(0.01)
    self.done.set()
    return 1
    """
    result, answers = play(bundle(body), backend, times=CALLS)
    assert (result.failure, sum(answers)) == (None, 1)
    assert os.sched_getaffinity(0) == CORES


def test_the_host_has_every_core_again_after_a_failure(bundle, play):
    result, _ = play(bundle("assert len(os.sched_getaffinity(0)) > 1"), times=CALLS)
    assert result.failure["exception"] == "AssertionError"
    assert os.sched_getaffinity(0) == CORES


def test_a_thread_that_the_host_starts_meanwhile_is_let_go_too():
    core, done = SharedCore((moves := []).append), threading.Event()
    for _ in CALLS:
        core.before_call()
    (born := threading.Thread(target=done.wait, daemon=True)).start()
    shared = os.sched_getaffinity(born.native_id)
    core.leave()
    assert moves == [*shared, None]
    assert os.sched_getaffinity(born.native_id) == CORES
    done.set()


def test_slow_calls_share_no_core(monkeypatch):
    monkeypatch.setattr(shared_core, "_QUICK_CALL_SECONDS", 0)
    core = SharedCore((moves := []).append)
    for _ in CALLS:
        core.before_call()
    assert moves == []
