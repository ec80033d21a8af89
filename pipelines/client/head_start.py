"""A command's trial is checked in a fork, while the command itself loads what the evaluation will need."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module

from pipelines.orchestration.instance import kept_instance
from pipelines.queue.dispatcher import LEASE
from pipelines.workers import start_worker
from sandbox.isolation import choose_backend
from sigmabench.home import Home
from sigmabench.views.runs import Trial

_NEEDED = ("pipelines.orchestration.launch", "polars", "pyarrow.compute", "numba", "scipy.special")


def charge_with_head_start(home: Home, charge: Callable[[], Trial]) -> Trial:
    """`charge` is safe to repeat. If the fork fails, it is repeated here, and so raises its own error."""
    # A fork would lack polars' threads. And where another process dispatches, that one evaluates.
    if "polars" in sys.modules or home.ledger.is_leased(LEASE):
        return charge()
    ours, theirs = multiprocessing.Pipe(duplex=False)

    def check() -> None:
        start_worker(dict(os.environ))
        with suppress(BaseException):
            theirs.send((charge(), choose_backend()))

    with theirs:
        (fork := multiprocessing.get_context("fork").Process(target=check, daemon=True)).start()
    loads: list[Callable[[], object]] = [partial(import_module, name) for name in _NEEDED]
    loads.append(partial(kept_instance, home))
    # A fault in loading is left for the evaluation to meet, so that it is counted and reported.
    with suppress(Exception):
        for load in loads:
            if ours.poll():
                break
            load()
    trial: Trial
    try:
        # The fork has found a sandbox that works, so the evaluation need not try one again.
        trial, os.environ["SIGMABENCH_SANDBOX"] = ours.recv()
    except EOFError:
        trial = charge()
    fork.join()
    return trial
