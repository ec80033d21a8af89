"""Limits count the time that the code was given."""

import os
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

BURN = """
def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass
"""


def test_waiting_for_a_core_does_not_count(backend, bundle, play):
    """The call needs a third of its limit, and shares one core with four other processes."""
    core = [min(os.sched_getaffinity(0))]
    body = "began = time.monotonic(); burn(0.5 * bar.n); return time.monotonic() - began"
    name = f"import ctypes; ctypes.CDLL(None).prctl(15, b'crowded%d' % {os.getpid() % 10**6}, 0, 0, 0)"
    with ExitStack() as stack:

        def crowd(answer):
            for _ in range(4 * (answer < 0.5)):
                rival = subprocess.Popen(
                    [sys.executable, "-S", "-c", "while True: pass"], start_new_session=True
                )
                stack.enter_context(rival)
                stack.callback(rival.kill)
                os.sched_setaffinity(rival.pid, core)
            for process in psutil.process_iter(["name"]):
                if process.info["name"] == f"crowded{os.getpid() % 10**6}":
                    process.cpu_affinity(core)
            return answer

        folder = bundle(body, top=f"{BURN}\n{name}")
        result, answers = play(folder, backend, times=[0, 0], check=crowd, limits={"call_seconds": 1.5})
    assert result.failure is None
    # Docker's control group gets a larger share of the core than one process does.
    assert answers[1] > 1.5 or backend == "docker"
    assert 0.4 < result.usage["slowest_call_seconds"] < 1.2


HELPERS = {
    "threads": """
        import hashlib
        def work():
            end = time.thread_time() + 0.3
            while time.thread_time() < end:
                hashlib.sha256(bytes(2**20))
        threads = [threading.Thread(target=work) for _ in range(16)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
    """,
    "brief children that nobody waits for": """
        import signal
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        for _ in range(40):
            for _ in range(8):
                os.fork() or os._exit(burn(0.01) or 0)
            burn(0.003)
    """,
}


@pytest.mark.parametrize("helpers", HELPERS)
def test_a_crowd_of_its_own_buys_no_time(bundle, play, helpers):
    cores = len(os.sched_getaffinity(0))
    limits = {"call_seconds": 0.5 / cores, "processes": 400}
    assert (
        play(bundle(HELPERS[helpers], top=BURN), times=[0], limits=limits)[0].failure["code"]
        == "call_timeout"
    )


def test_an_answer_sent_byte_by_byte_runs_out_of_time(backend, bundle, play):
    body = """
        os.write(3, wire.OUTWARD.pack(wire.ANSWER, 3, 10**6))
        while os.write(3, b" "):
            time.sleep(0.005)
    """
    result, _ = play(bundle(body), backend, limits={"call_seconds": 0.3})
    assert result.failure["code"] == "call_timeout"
