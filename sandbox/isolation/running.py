"""A job while it runs: the host's watch over its output, memory, processes, scratch and turns."""

import os
import select
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sandbox.isolation.clock import Clock
from sandbox.isolation.job import Box, Job
from sandbox.isolation.meter import Meter, outgrows
from sandbox.isolation.turns import Turn
from sigmabench.errors import PlatformFault
from sigmabench.limits import MB

_LOOK_SECONDS = 0.025
_WORK_SECONDS = 2
_STOP_SECONDS = 120
_WAKING_SECONDS = 0.1


class Running:
    """The job's state. All of it is final once `stop` has returned."""

    def __init__(
        self,
        job: Job,
        backend: str,
        box: Box,
        control: socket.socket,
        output: int,
        meter: Meter,
        turn: Turn | None,
    ) -> None:
        self.backend = backend
        self.exit_code: int | None = None
        """The command's, negative for a signal. None if it was stopped first."""
        self.breach: str | None = None
        """memory_limit, process_limit, scratch_limit, work_limit or output_limit. It ends the job."""
        self.killed = False
        """Whether it died by SIGKILL, which the kernel, an operator or the job itself may have sent."""
        self.peak_memory = 0
        self.clock = Clock(meter)
        self._turn = turn
        self._holds = 0
        self._is_still = self._stopping = self._over = False
        self._changed = threading.Condition()
        self._unanswered = 0
        self._job, self._box, self._control, self._output, self._meter = job, box, control, output, meter
        self._printed = bytearray()
        self._ended = threading.Event()
        self._fault: Exception | None = None
        threading.Thread(target=self._watch, name="sandbox watch", daemon=True).start()

    @property
    def output(self) -> str:
        """Standard output and error together, up to the limit."""
        return self._printed[: self._job.limits.output_kb * 1024].decode(errors="replace")

    def wait(self, seconds: float | None = None) -> bool:
        """Whether the job has ended, with all of its processes, within this time."""
        return self._ended.wait(seconds)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep every process of the job stopped, and give up its turns, until the block is left."""
        with self._changed:
            self._holds += 1
            self._changed.wait_for(lambda: self._is_still or self._ended.is_set())
        try:
            yield
        finally:
            with self._changed:
                self._holds -= 1

    def wait_until_awake(self) -> None:
        """Returns once the job is not held, and has had a moment to notice how long it was."""
        while self._is_still and not self.wait(_LOOK_SECONDS):
            if not self._is_still:
                self.wait(_WAKING_SECONDS)

    def keep_on_core(self, core: int | None) -> None:
        """Let the command's first thread run on this core alone or, with None, anywhere again."""
        with suppress(OSError):
            self._control.send(b"core" if core is None else b"core %d" % core)

    def stop(self) -> None:
        """End every process of the job, and wait until they are gone."""
        self._stopping = True
        with suppress(OSError):
            # Wakes the watch, which takes a last look first.
            self._control.shutdown(socket.SHUT_RD)
        self._ended.wait()
        if self._fault:
            raise PlatformFault(
                f"the sandbox could not be watched or stopped: {self._fault}"
            ) from self._fault

    def _watch(self) -> None:
        try:
            try:
                self._follow()
            finally:
                self._end()
        except Exception as error:
            self._fault = error
        finally:
            with self._changed:
                self._ended.set()
                self._changed.notify_all()

    def _follow(self) -> None:
        events = select.poll()
        events.register(self._control, select.POLLIN)
        events.register(self._output, select.POLLIN)
        due = work_due = 0.0
        while not self.breach:
            ready = dict(events.poll(max(due - time.monotonic(), 0) * 1000))
            if self._output in ready and not self._read_output():
                events.unregister(self._output)
            if self._control.fileno() in ready:
                self._hear()
            if time.monotonic() >= due and not self._over:
                self._take_turns()
            if self._over or time.monotonic() >= due:
                self._look()
                self.clock.look()
                due = time.monotonic() + _LOOK_SECONDS
            if self._job.work and (self._over or time.monotonic() >= work_due):
                if outgrows(self._job.work, self._job.limits.work_mb * MB):
                    self.breach = self.breach or "work_limit"
                work_due = time.monotonic() + _WORK_SECONDS
            if self._over:
                return

    def _hear(self) -> None:
        """Process 1 says that it has sent a signal, or how the command ended. Silence is its own end."""
        try:
            said = self._control.recv(64)
        except ConnectionError:
            said = b""
        if said == b"done":
            self._unanswered -= 1
            return
        self._over = True
        if not said:
            self.killed = not self._stopping
            return
        self.exit_code, largest_kb = map(int, said.split())
        self.killed = self.exit_code == -signal.SIGKILL
        if self.killed and largest_kb * 1024 > self._job.limits.memory_mb * MB:
            # The kernel got there before the watch did.
            self.breach = self.breach or "memory_limit"

    def _take_turns(self) -> None:
        turn = self._turn
        if not self._is_still:
            if self._holds or (turn and turn.is_over()):
                self._hold_still()
            return
        if self._meter.any_running():
            self._hold_still()
        with self._changed:
            if self._holds:
                if turn:
                    turn.leave()
            elif not turn or turn.try_take():
                self._is_still = False
                self.clock.release()
                self._signal(signal.SIGCONT)

    def _hold_still(self) -> None:
        deadline, replies = time.monotonic() + _STOP_SECONDS, select.poll()
        replies.register(self._control, select.POLLIN)
        self._signal(signal.SIGSTOP)
        while not self._over and (self._unanswered or self._meter.any_running()):
            if time.monotonic() > deadline:
                # Not a platform fault, which a job must be unable to cause.
                self.killed = self._over = True
            elif not self._unanswered:
                time.sleep(0.002)
                self._signal(signal.SIGSTOP)
            elif replies.poll(100):
                self._hear()
        if self._over or self._is_still:
            return
        self.clock.hold()
        if self._turn:
            self._turn.leave()
        with self._changed:
            self._is_still = True
            self._changed.notify_all()

    def _signal(self, number: int) -> None:
        self._unanswered += 1
        with suppress(OSError):
            self._control.send(b"signal %d" % number)

    def _read_output(self) -> bool:
        self._printed += (printed := os.read(self._output, 2**16))
        if len(self._printed) > self._job.limits.output_kb * 1024:
            self.breach = self.breach or "output_limit"
        return bool(printed)

    def _look(self) -> None:
        limits, used = self._job.limits, self._meter.read()
        if used.memory > limits.memory_mb * MB and 1 < used.processes <= limits.processes:
            used = self._meter.read(share_pages=True)
            if used.memory > limits.memory_mb * MB:
                # Between vfork and exec a child shows all of its parent's memory as its own.
                time.sleep(_LOOK_SECONDS)
                used = self._meter.read(share_pages=True)
        self.peak_memory = max(self.peak_memory, used.memory)
        if used.processes > limits.processes:
            self.breach = "process_limit"
        elif used.scratch > limits.scratch_mb * MB:
            self.breach = "scratch_limit"
        elif used.memory > limits.memory_mb * MB:
            self.breach = "memory_limit"

    def _end(self) -> None:
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        self._box.kill()
        deadline = time.monotonic() + _STOP_SECONDS
        # Process 1 may wait a while to be collected, but it outlasts the others and runs nothing more.
        while set(self._meter.pids()) - {"1"}:
            if time.monotonic() > deadline:
                raise TimeoutError("its processes do not end")
            time.sleep(0.002)
        if self._turn:
            self._turn.leave()
        os.set_blocking(self._output, False)
        with suppress(BlockingIOError):
            while self._read_output():
                pass
