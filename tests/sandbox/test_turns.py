"""A sandbox that sees hidden data never runs at the same instant as one whose output an entrant sees."""

import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from sandbox.isolation import Audience, Job, start, turns
from sandbox.slots import replay_slot
from sigmabench.errors import BadInput
from sigmabench.limits import Limits

# A parent, a child and a thread note the time, and try all the while to wake one another.
RESTLESS = """
import json, os, signal, sys, threading, time

def note(times, beats):
    while len(times) < beats:
        times.append(time.time())
        for wake in (lambda: os.kill(-1, signal.SIGCONT), lambda: os.killpg(0, signal.SIGCONT)):
            try:
                wake()
            except OSError:
                pass
        time.sleep(0.004)

child, ours, theirs = os.fork(), [], []
thread = threading.Thread(target=note, args=[theirs, 200])
thread.start(), note(ours, 200), thread.join()
if child:
    os.wait()
print(json.dumps(ours + theirs), flush=True)
"""


@pytest.fixture(autouse=True)
def short_turns(monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 0.2)


def beats(audience, backend, together):
    job = Job(command=["python", "-S", "-c", RESTLESS], limits=Limits(), audience=audience)
    together.wait()
    with start(job, backend) as running:
        assert running.wait(240)
    assert running.exit_code == 0, running.output
    return [moment for line in running.output.splitlines() for moment in json.loads(line)]


def test_the_two_kinds_take_turns_and_cannot_wake_themselves(backend):
    audiences = [Audience.NOBODY, Audience.ENTRANT] * 2
    together = threading.Barrier(len(audiences))
    with ThreadPoolExecutor(len(audiences)) as pool:
        noted = pool.map(lambda audience: beats(audience, backend, together), audiences)
        moments = sorted(
            (moment, kind) for kind, times in zip(audiences, noted, strict=True) for moment in times
        )
    changes = [later for (_, one), (later, other) in pairwise(moments) if one != other]
    # Side by side, the kinds would change with most of the 3,200 notes. In turns they change once a turn.
    assert 2 <= len(changes) <= (moments[-1][0] - moments[0][0]) / turns.TURN_SECONDS + 2


def test_time_held_counts_against_no_limit(backend, bundle, play):
    def interrupt():
        with start(Job(command=["sleep", "60"], limits=Limits()), backend) as running:
            interrupting.set()
            while not finished.is_set():
                running.wait(0.05)

    interrupting, finished = threading.Event(), threading.Event()
    (other := threading.Thread(target=interrupt)).start()
    try:
        interrupting.wait()
        body = (
            "began = time.monotonic()\nfor _ in range(100): time.sleep(0.01)\nreturn time.monotonic() - began"
        )
        result, (wall,) = play(
            bundle(body), backend, times=[0], diagnostics=False, limits={"call_seconds": 1.6}
        )
    finally:
        finished.set()
        other.join()
    assert result.failure is None
    assert wall > 1.6


def test_a_killed_host_leaves_no_block():
    code = (
        "from sandbox.isolation import *; from sigmabench.limits import Limits\n"
        "with start(Job(command=['sleep', '600'], limits=Limits(), audience=Audience.NOBODY)) as running:\n"
        "    print(flush=True); running.wait()"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as host:
        host.stdout.readline()
        host.kill()
    with start(Job(command=["true"], limits=Limits())) as running:
        assert running.wait(60) and running.exit_code == 0


def test_slots_cap_the_replays_and_a_bad_cap_is_named(monkeypatch):
    monkeypatch.setenv("SIGMABENCH_WORKERS", "3")
    inside, counts = [], []

    def replay(_):
        with replay_slot():
            inside.append(1)
            time.sleep(0.2)
            counts.append(len(inside))
            inside.pop()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(replay, range(8)))
    assert max(counts) == 3
    for bad in ("two", "0", "-1", "1.5"):
        monkeypatch.setenv("SIGMABENCH_WORKERS", bad)
        with pytest.raises(BadInput, match="SIGMABENCH_WORKERS"):
            replay_slot()
