"""Starting a job in a named backend. Whatever goes wrong here is the platform's fault."""

import json
import os
import shutil
import socket
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import sigmabench
from sandbox.isolation import job as inside
from sandbox.isolation.bubblewrap import Bubblewrap
from sandbox.isolation.job import Box, Job, Mount, process_cap, sandbox_user
from sandbox.isolation.meter import Meter
from sandbox.isolation.running import Running
from sandbox.isolation.turns import Turn
from sigmabench.errors import PlatformFault
from sigmabench.limits import MB

_START_SECONDS = 120
_THREAD_POOLS = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "POLARS_MAX")
_ENVIRONMENT = {
    "HOME": "/tmp",
    "USER": "entrant",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONUNBUFFERED": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONNOUSERSITE": "1",
    "NUMBA_CACHE_DIR": "/tmp/.numba",
    # With one hash seed and one thread, answers do not depend on the run or on the machine's cores.
    "PYTHONHASHSEED": "0",
    **{f"{pool}_THREADS": "1" for pool in _THREAD_POOLS},
    "LOKY_MAX_CPU_COUNT": "1",
    # Each call's buffer is reused from the heap, instead of being faulted in page by page.
    "MALLOC_MMAP_THRESHOLD_": str(16 * MB),
    "MALLOC_TRIM_THRESHOLD_": str(32 * MB),
}


@contextmanager
def launched(job: Job, backend: str) -> Iterator[Running]:
    with ExitStack() as stack:
        try:
            running = _start(job, backend, stack)
        except OSError as error:
            raise PlatformFault(f"{backend} did not start: {error}") from error
        try:
            yield running
        finally:
            running.stop()


def _start(job: Job, backend: str, stack: ExitStack) -> Running:
    turn = None if job.audience is None else stack.enter_context(closing(Turn(job.audience)))
    if turn:
        turn.take()
    with (
        tempfile.TemporaryDirectory(prefix="sigmabench-") as private,
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener,
    ):
        address = Path(private, "control")
        listener.bind(str(address))
        listener.listen(1)
        hidden = [*job.hidden, *_homes()]
        init = ["-E", "-S", "-B", inside.INIT, inside.CONTROL_SOCKET, "/proc", *inside.SCRATCH]
        mounts = _mounts(job, address, hidden, stack)
        box: Box
        if backend == "docker":
            from sandbox.isolation.docker import Docker

            box = Docker(init, mounts, hidden, job.limits)
        else:
            box = Bubblewrap(init, mounts, hidden, job.limits)
        stack.callback(box.kill)
        control = stack.enter_context(_accept(listener, box, backend))
    _, watched, _, _ = socket.recv_fds(control, 16, 1 + len(inside.SCRATCH))
    output, printing = os.pipe()
    for descriptor in (*watched, output):
        stack.callback(os.close, descriptor)
    try:
        if not watched:
            raise ConnectionError("its first process ended")
        given = [printing, job.channel.fileno()] if job.channel else [printing]
        socket.send_fds(control, [json.dumps(_order(job, box)).encode()], given)
        socket.send_fds(control, [b"turn"], [turn.descriptor] if turn else [])
    finally:
        os.close(printing)
    return Running(job, backend, box, control, output, Meter(watched[0], watched[1:]), turn)


def _homes() -> list[Path]:
    named = os.environ.get("SIGMABENCH_HOME") or "~"
    # Unlike Path.expanduser, this accepts a user whom the password file does not know.
    return [Path(os.path.expanduser(folder)) for folder in ("~", named)]  # noqa: PTH111


def _accept(listener: socket.socket, box: Box, backend: str) -> socket.socket:
    listener.settimeout(0.25)
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        try:
            return listener.accept()[0]
        except TimeoutError:
            if (trouble := box.trouble()) is not None:
                raise PlatformFault(f"{backend} did not start: {trouble}") from None
    raise PlatformFault(f"{backend} did not start within {_START_SECONDS} s")


def _mounts(job: Job, control: Path, hidden: list[Path], stack: ExitStack) -> list[Mount]:
    folders = {
        inside.INIT: Path(__file__).with_name("guest"),
        f"{inside.LIBRARY}/sigmabench": Path(sigmabench.__file__).parent,
        **job.mounts,
    }
    mounts = [Mount(_readable(path.resolve(strict=True), hidden, stack), at) for at, path in folders.items()]
    for address, at in ((control, inside.CONTROL_SOCKET), (job.socket, inside.HOST_SOCKET)):
        if address:
            os.chown(address, *sandbox_user())
            mounts.append(Mount(address.resolve(), at))
    if job.work:
        work = job.work.resolve(strict=True)
        if os.geteuid() == 0:
            for path in (work, *work.rglob("*")):
                os.chown(path, *sandbox_user(), follow_symlinks=False)
        mounts.append(Mount(work, inside.WORK, writable=True))
    return mounts


def _closed(path: str | Path) -> bool:
    try:
        mode = os.lstat(path).st_mode
    except FileNotFoundError:
        return False
    needed = stat.S_IROTH | (stat.S_IXOTH if stat.S_ISDIR(mode) else 0)
    return mode & needed != needed


def _holds_closed(source: Path) -> bool:
    for parent, folders, files in os.walk(source):
        folders[:] = [name for name in folders if name != "__pycache__"]
        if any(_closed(f"{parent}/{name}") for name in folders + files):
            return True
    return False


def _readable(source: Path, hidden: list[Path], stack: ExitStack) -> Path:
    """`source`, or a copy where root keeps it from the sandbox's user, as a umask of 077 does."""
    if os.geteuid() != 0 or not (_closed(source) or _holds_closed(source)):
        return source
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sigmabench-")), source.name)
    _copy_openly(source, copy, {folder.resolve() for folder in hidden})
    return copy


def _copy_openly(source: Path, copy: Path, hidden: set[Path]) -> None:
    if source.is_symlink():
        copy.symlink_to(source.readlink())
    elif source.is_dir():
        copy.mkdir()
        copy.chmod(0o755)
        for path in set(source.iterdir()) - hidden:
            _copy_openly(path, copy / path.name, hidden)
    elif not source.is_file():
        return
    elif _closed(source) or source.stat().st_dev != copy.parent.stat().st_dev:
        shutil.copyfile(source, copy)
        copy.chmod(0o755)
    else:
        copy.hardlink_to(source)


def _order(job: Job, box: Box) -> dict[str, Any]:
    path = os.pathsep.join(filter(None, (inside.LIBRARY, box.environment.get("PYTHONPATH"))))
    largest_file = max(job.limits.scratch_mb, job.limits.work_mb if job.work else 0) * MB
    resources = {"RLIMIT_CORE": 0, "RLIMIT_NOFILE": 1024, "RLIMIT_FSIZE": largest_file}
    if not box.counts_processes:
        resources["RLIMIT_NPROC"] = process_cap(job.limits)
    return {
        "command": list(job.command),
        "cwd": job.cwd,
        "environment": {**_ENVIRONMENT, **box.environment, "PYTHONPATH": path, **job.environment},
        "resources": resources,
    }
