"""Work spread over processes. Dagster runs cannot share one: each sets up logging anew, and they deadlock."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from sandbox.slots import worker_count
from sigmabench.errors import PlatformFault

T = TypeVar("T")

# Starting a worker takes seconds, which a few jobs do not repay.
_FEWEST_JOBS = 4


def repays_workers(jobs: int) -> bool:
    return jobs >= _FEWEST_JOBS and worker_count() > 1


def worker_pool(workers: int) -> ProcessPoolExecutor:
    """A pool whose processes end when their parent does, even if it is killed."""
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), initializer=follow_parent)


def in_workers(function: Callable[..., T], jobs: Sequence[tuple[Any, ...]]) -> Iterator[T]:
    """Call a module-level function with each tuple of arguments, and yield results as they come."""
    if not repays_workers(len(jobs)):
        yield from (function(*job) for job in jobs)
        return
    pool = worker_pool(worker_count())
    try:
        yield from (future.result() for future in as_completed([pool.submit(function, *job) for job in jobs]))
    except BrokenProcessPool:
        raise PlatformFault("a worker process was killed; repeat the command to go on") from None
    finally:
        pool.shutdown(cancel_futures=True)


def follow_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
