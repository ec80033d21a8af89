"""After a fresh install, a worker compiles the FX tasks' kernels while the demo is still making its data."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipelines.workers import worker_pool
from sandbox.slots import worker_count
from sigmabench.markets.fx.simulate import PLANTED, simulated_markets
from sigmabench.markets.fx.simulate.kernels import wander
from sigmabench.registry import get_task


@contextmanager
def compiling_meanwhile() -> Iterator[None]:
    """It does nothing without a second core, or where the simulator has been compiled before."""
    if worker_count() == 1 or any(Path(wander.stats.cache_path).glob("*.nbi")):
        yield
        return
    pool = worker_pool(1)
    compiled = pool.submit(run_each_task)
    # The worker ends as soon as it is done.
    pool.shutdown(wait=False)
    yield
    compiled.result()


def run_each_task() -> None:
    """In a tiny world. This leaves the kernels in numba's cache, where other processes find them."""
    windows = simulated_markets(PLANTED, seed=0, size="tiny")
    train, cases = windows["train"], []
    for task in map(get_task, train.season.tasks):
        if not task.is_side_task:
            settings = task.settings_in(train.season)
            cases.append((task, task.case(windows[task.final_window], settings, task.fit(train, settings))))
    # A season is judged long after it is fitted.
    for task, case in cases:
        for answers in task.lines(case).values():
            task.judge(case, answers)
