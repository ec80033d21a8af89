"""The two kinds of sandbox take turns on a machine, so that neither can signal to the other by its load."""

import os
import struct
import time
from enum import IntEnum

from sandbox.locks import LockFile

TURN_SECONDS = 2.0
_ASK_SECONDS = 0.01
# Whose turn it is, and since when by the machine's monotonic clock.
_STATE = struct.Struct("qd")
_MUTEX, _RUNNING, _WAITING = 0, 1, 3


class Audience(IntEnum):
    ENTRANT = 0
    """The entrant sees what the sandbox prints, and it sees only public data."""
    NOBODY = 1
    """The sandbox sees hidden data, and nobody sees what it prints."""


class Turn:
    """One sandbox's share in its kind's turns. A turn ends only when the other kind is waiting."""

    def __init__(self, audience: Audience) -> None:
        self._own, self._other = int(audience), 1 - audience
        self._locks = LockFile("turns")
        self.descriptor = self._locks.descriptor

    def close(self) -> None:
        self._locks.close()

    def take(self) -> None:
        while not self.try_take():
            time.sleep(_ASK_SECONDS)

    def try_take(self) -> bool:
        """Whether the sandbox may run now. If not, it counts as waiting until it takes a turn or leaves."""
        locks = self._locks
        with locks.alone(_MUTEX):
            if not self._is_own_turn():
                locks.share(_WAITING + self._own)
                return False
            locks.share(_RUNNING + self._own)
            locks.free(_WAITING + self._own)
            return True

    def leave(self) -> None:
        """Call it only once the sandbox stands still."""
        self._locks.free(_RUNNING + self._own)
        self._locks.free(_WAITING + self._own)

    def is_over(self) -> bool:
        if not self._locks.held_by_another(_WAITING + self._other):
            return False
        with self._locks.alone(_MUTEX):
            return self._state()[1] > TURN_SECONDS

    def _is_own_turn(self) -> bool:
        if self._locks.held_by_another(_RUNNING + self._other):
            return False
        kind, age = self._state()
        if not self._locks.held_by_another(_WAITING + self._other):
            due = self._own
        elif age <= TURN_SECONDS:
            due = kind
        elif self._locks.held_by_another(_RUNNING + self._own):
            return False
        else:
            # Handed over by whoever asks, so that a waiter that has been suspended holds up nobody for long.
            due = 1 - kind
        if due != kind:
            os.pwrite(self._locks.descriptor, _STATE.pack(due, time.monotonic()), 0)
        return due == self._own

    def _state(self) -> tuple[int, float]:
        """Whose turn it is, and its age. A time in the future is from before the machine last started."""
        kind, since = _STATE.unpack(
            os.pread(self._locks.descriptor, _STATE.size, 0).ljust(_STATE.size, b"\0")
        )
        return kind, abs(time.monotonic() - since)
