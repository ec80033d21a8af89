"""Runs any command with no network, no privileges and no host files but those named, within limits.

    with start(Job(command=["python", "main.py"], mounts={"/bundle": folder}, limits=limits)) as running:
        finished = running.wait(seconds)
    running.exit_code, running.breach, running.output

Time is the caller's to limit, by `running.clock`. Leaving the block ends every process of the job.
"""

import os
import sys
from contextlib import AbstractContextManager
from functools import cache

from sandbox.isolation.job import HOST_SOCKET, WORK, Job
from sandbox.isolation.launch import launched
from sandbox.isolation.running import Running
from sandbox.isolation.turns import Audience
from sigmabench.errors import BadInput, PlatformFault
from sigmabench.limits import Limits

__all__ = [
    "BACKENDS",
    "HOST_SOCKET",
    "WORK",
    "Audience",
    "Job",
    "Running",
    "choose_backend",
    "problem",
    "start",
]

BACKENDS = ("bubblewrap", "docker")


def start(job: Job, backend: str | None = None) -> AbstractContextManager[Running]:
    """Start the job. Enter and leave the block in one thread, since the sandbox dies with that thread."""
    return launched(job, choose_backend(backend))


def choose_backend(backend: str | None = None) -> str:
    """The one named, else SIGMABENCH_SANDBOX, else the first that works. There is no unisolated one."""
    if not (named := backend or os.environ.get("SIGMABENCH_SANDBOX")):
        return _first_working()
    if (name := named.strip().lower()) not in BACKENDS:
        raise BadInput(f"no sandbox is called {named!r}: SIGMABENCH_SANDBOX takes {' or '.join(BACKENDS)}")
    return name


def problem(backend: str) -> str | None:
    """Why a backend cannot run a job, found by trying. None if it can."""
    if sys.platform != "linux":
        return f"{backend} needs Linux as the host"
    try:
        with launched(
            Job(command=["python", "-S", "-c", ""], limits=Limits(), audience=None), backend
        ) as running:
            running.wait(60)
    except PlatformFault as error:
        return str(error)
    return None if running.exit_code == 0 else f"{backend} cannot run Python: {running.output.strip()}"


@cache
def _first_working() -> str:
    problems = []
    for backend in BACKENDS:
        if not (found := problem(backend)):
            return backend
        problems.append(found)
    raise PlatformFault("\n".join(["no sandbox works here; see `sigmabench doctor`", *problems]))
