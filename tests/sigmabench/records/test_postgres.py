"""The ledger on a real Postgres, on loopback."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from sigmabench.records.events import RunDisqualified, RunStarted
from sigmabench.records.ledger import Ledger
from tests.support.servers import postgres, wait_until


@pytest.fixture
def database():
    with postgres() as url:
        yield url


def test_the_ledger_on_postgres_holds_a_budget_and_its_chain(database, tmp_path):
    def spend(_):
        with Ledger(database, tmp_path).writing("s") as chain:
            if len(chain.events()) < 20:
                chain.append(RunDisqualified(reason="σ <script>"), "run")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(spend, range(30)))
    events = Ledger(database, tmp_path).events("s", "run")
    assert [event.seq for event in events] == list(range(1, 21))
    assert all(later.previous == earlier.hash == earlier.expected_hash for earlier, later in pairwise(events))
    assert events[0].data["reason"] == "σ <script>"

    with Ledger(database, tmp_path).writing("t") as chain:
        for run, (task, entrant) in enumerate(
            [("H1", "ada"), ("E1", "100% ?"), ("E1", "Ada"), ("E1", "ADA")]
        ):
            chain.append(RunStarted(task=task, entrant=entrant, track="a", budget=1, window="test"), str(run))
        assert (chain.runs_of([]), chain.runs_of(["100% ?"]), chain.count_runs("E1")) == ([], ["1"], 3)
        assert chain.entries(None, None, 1, None) == [("E1", "a", "ada"), ("H1", "a", "ada")]
        assert chain.entries("E1", "a", 0, 1) == [("E1", "a", "100% ?")]
        assert [event.seq for event in chain.newest(3, after=2)] == [3, 4]


def test_a_lease_on_postgres_ends_with_its_holder(database, tmp_path):
    ledger = Ledger(database, tmp_path)

    def free():
        with ledger.lease("work", wait=False) as got:
            return got

    hold = (
        "import sys; from sigmabench.records.ledger import Ledger\n"
        "with Ledger(sys.argv[1], None).lease('work'): print('held', flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", hold, database], **pipes) as holder:
        assert holder.stdout.readline() == "held\n" and not free()
        holder.kill()
    wait_until(free, 10)
    # A lease that was let go is free at once: the sensor and the submitters probe it in quick turns.
    assert all(free() for _ in range(50))
