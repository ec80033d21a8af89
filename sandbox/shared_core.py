"""Keeps a replay's two sides on one core while the answers come quickly.

They take turns, so a second core adds nothing, and waking it for each call takes longer than a quick call.
"""

import ctypes
import os
import time
from collections.abc import Callable, Collection
from contextlib import suppress

_CALLS_BETWEEN_LOOKS = 64
_QUICK_CALL_SECONDS = 0.0005
# After so long the kernel chooses anew, and so parts two replays that have met on one core.
_STAY_SECONDS = 0.1

_present_core: Callable[[], int] = ctypes.CDLL(None).sched_getcpu


class SharedCore:
    """Use it in the replay's own thread. `move_sandbox` takes a core, or None for any."""

    def __init__(self, move_sandbox: Callable[[int | None], None]) -> None:
        self._move_sandbox = move_sandbox
        self._all_cores, self._threads_before = os.sched_getaffinity(0), _threads()
        self._looked_at = time.monotonic()
        self._shared_since: float | None = None
        self._calls_until_look = _CALLS_BETWEEN_LOOKS

    def before_call(self) -> None:
        self._calls_until_look -= 1
        if self._calls_until_look:
            return
        now = time.monotonic()
        are_quick = now - self._looked_at < _CALLS_BETWEEN_LOOKS * _QUICK_CALL_SECONDS
        self._looked_at, self._calls_until_look = now, _CALLS_BETWEEN_LOOKS
        if not are_quick:
            self.leave()
        elif self._shared_since is None:
            _allow(0, {core := _present_core()})
            self._move_sandbox(core)
            self._shared_since = now
        elif now - self._shared_since > _STAY_SECONDS:
            self.leave()

    def leave(self) -> None:
        if self._shared_since is not None:
            self._shared_since = None
            self._move_sandbox(None)
            # A thread that a library has started meanwhile would keep to that core for good.
            for thread in (0, *(_threads() - self._threads_before)):
                _allow(thread, self._all_cores)


def _threads() -> set[int]:
    return set(map(int, os.listdir("/proc/self/task")))  # noqa: PTH208


def _allow(thread: int, cores: Collection[int]) -> None:
    """The thread may have ended, or the core been taken away. Neither is a fault of the replay."""
    with suppress(OSError):
        os.sched_setaffinity(thread, cores)
