"""Work that the ledger says is waiting, done in worker processes. Nothing is lost with the server."""

import os
import queue
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from pathlib import Path

from pipelines.api.problems import log
from pipelines.workers import worker_pool
from sigmabench.home import Home
from sigmabench.records.runs import Run

_SWEEP_SECONDS = 15


class Backlog:
    """Runs take turns, a step each. `step` runs in a worker, and returns whether it got anything done."""

    def __init__(
        self, home: Home, workers: int, waits: Callable[[Run], object], step: Callable[[Path, str], bool]
    ) -> None:
        self._home, self._workers, self._waits, self._step = home, workers, waits, step
        self._turns = queue.SimpleQueue[str | None]()
        self._lock = threading.Lock()
        self._again: dict[str, bool] = {}
        """The runs in line or in a worker, and whether each was woken meanwhile."""
        self._pids: set[int] = set()
        self._stopped = threading.Event()

    def wake(self, run_id: str) -> None:
        with self._lock:
            known = self._again[run_id] = run_id in self._again
        if not known:
            self._turns.put(run_id)

    @contextmanager
    def running(self) -> Iterator[None]:
        for target in (self._sweep, *[self._work] * self._workers):
            threading.Thread(target=target, daemon=True).start()
        try:
            yield
        finally:
            # A step can take hours. It stays unfinished in the ledger, and the next server takes it up.
            with self._lock:
                self._stopped.set()
                for pid in self._pids:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
            for _ in range(self._workers):
                self._turns.put(None)

    def _sweep(self) -> None:
        """Finds what an earlier server, a killed worker or a command on this machine left waiting."""
        while not self._stopped.is_set():
            for name in self._home.season_names():
                try:
                    for run in self._home.season(name).record().runs.values():
                        if self._waits(run) and run.id not in self._again:
                            self.wake(run.id)
                except Exception:
                    log.exception("season %s could not be read", name)
            self._stopped.wait(_SWEEP_SECONDS)

    def _work(self) -> None:
        """Each thread has a pool of one, since a killed process breaks its whole pool."""
        while (run_id := self._turns.get()) and not self._stopped.is_set():
            try:
                with self._worker() as pool:
                    while run_id and not self._stopped.is_set():
                        self._turn(pool, run_id)
                        run_id = self._turns.get()
                    return
            except (BrokenProcessPool, OSError) as error:
                if not self._stopped.is_set():
                    log.error("a worker was lost (%r); run %s is taken up again", error, run_id)
            with self._lock:
                self._again.pop(run_id or "", None)

    @contextmanager
    def _worker(self) -> Iterator[ProcessPoolExecutor]:
        with worker_pool(1) as pool:
            pid = pool.submit(os.getpid).result()
            with self._lock:
                self._pids.add(pid)
            try:
                yield pool
            finally:
                with self._lock:
                    self._pids.remove(pid)

    def _turn(self, pool: ProcessPoolExecutor, run_id: str) -> None:
        done = pool.submit(self._step, self._home.root, run_id)
        # Not only Exceptions come back: a panic in polars is none.
        if isinstance(fault := done.exception(), BrokenProcessPool):
            raise fault
        if fault:
            log.error("run %s met a platform fault", run_id, exc_info=fault)
        with self._lock:
            woken = self._again.pop(run_id)
        if woken or (not fault and done.result()):
            self.wake(run_id)
