"""How many sandboxes a machine runs at once. A sandbox needs a slot, and waits until one is free."""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from sandbox.locks import LockFile
from sigmabench.errors import BadInput

# Each sandbox may use its whole memory limit, so a large machine is not filled by default.
_MOST_WORKERS = 4
_AGENTS = 8
FREE_CHECKS = 4
_LARGEST_COUNT = 1024
_ASK_SECONDS = 0.02
# The slots are the locks after this one.
_DOOR = 0


def worker_count() -> int:
    """The most replays at once."""
    return _count("SIGMABENCH_WORKERS", min(len(os.sched_getaffinity(0)), _MOST_WORKERS))


def agent_count() -> int:
    """The most agent jobs at once."""
    return _count("SIGMABENCH_AGENTS", _AGENTS)


def replay_slot() -> AbstractContextManager[None]:
    return _slot("replays", worker_count())


def free_check_slot() -> AbstractContextManager[None]:
    return _slot("free-checks", FREE_CHECKS)


def agent_slot() -> AbstractContextManager[None]:
    return _slot("agents", agent_count())


def _count(variable: str, default: int) -> int:
    text = os.environ.get(variable, "").strip() or str(default)
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= _LARGEST_COUNT):
        raise BadInput(f"{variable} must be a whole number from 1 to {_LARGEST_COUNT}, not {text!r}")
    return int(text)


@contextmanager
def _slot(name: str, count: int) -> Iterator[None]:
    with closing(LockFile(name)) as locks:
        # Whoever waits holds the door, so that a batch cannot take back each slot that it frees.
        with locks.alone(_DOOR):
            while not any(locks.try_alone(_DOOR + 1 + number) for number in range(count)):
                time.sleep(_ASK_SECONDS)
        yield
