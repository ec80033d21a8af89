"""The time that a sandbox was not given: while it was held still, and while it waited for a processor."""

import threading
import time

from sandbox.isolation.meter import Meter

_READ_SECONDS = 0.1
# The backstop. However busy the machine, a limit ends within twenty times its length.
_MOST_EXCUSED = 0.95
# The kernel counts a wait only once it is over, so some of it may belong to the next reading.
_MOST_CARRIED = 1.0


class Clock:
    """Sleep counts as time given. So does any time in which the job had a whole core, in any threads."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._began = self._read_at = time.monotonic()
        self._last = meter.processor_times()
        self._starved = self._carried = self._held = 0.0
        self._held_since: float | None = None
        self._changing = threading.Lock()

    def unheld_seconds(self) -> float:
        with self._changing:
            now = time.monotonic() if self._held_since is None else self._held_since
            return now - self._began - self._held

    @property
    def starved_seconds(self) -> float:
        return self._starved

    def hold(self) -> None:
        self._read()
        with self._changing:
            self._held_since = time.monotonic()

    def release(self) -> None:
        with self._changing:
            self._read_at = time.monotonic()
            self._held += self._read_at - (self._held_since or self._read_at)
            self._held_since = None

    def look(self) -> None:
        if self._held_since is None and time.monotonic() - self._read_at >= _READ_SECONDS:
            self._read()

    def _read(self) -> None:
        times, now = self._meter.processor_times(), time.monotonic()
        ran = waited = 0.0
        for thread, (running, waiting) in times.threads.items():
            ran_before, waited_before = self._last.threads.get(thread, (0, 0))
            ran += max(running - ran_before, 0)
            waited += max(waiting - waited_before, 0)
        ran, passed = max(ran, times.total - self._last.total), now - self._read_at
        excused = max(min(self._carried + waited, passed - ran, passed * _MOST_EXCUSED), 0)
        self._carried = min(self._carried + waited - excused, _MOST_CARRIED)
        self._starved += excused
        self._last, self._read_at = times, now
