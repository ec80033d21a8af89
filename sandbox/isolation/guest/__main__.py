"""Process 1: applies the limits, starts the command, and lives exactly as long as the host listens.

When process 1 ends, the kernel kills every other process of the sandbox. They cannot signal or trace it.
"""

from __future__ import annotations

import ctypes
import json
import os
import resource
import signal
import socket
import sys
import threading
from contextlib import suppress

import syscalls

# Every sandbox waits for these imports, so they leave out typing and pathlib.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

PR_SET_DUMPABLE = 4


def become(order: dict[str, Any], output: int, *channel: int) -> None:
    os.dup2(output, 1)
    os.dup2(output, 2)
    for descriptor in channel:
        os.dup2(descriptor, 3)
    os.closerange(3 + len(channel), 256)
    for name, value in order["resources"].items():
        limit = getattr(resource, name)
        ceiling = resource.getrlimit(limit)[1]
        resource.setrlimit(limit, (value if ceiling == resource.RLIM_INFINITY else min(value, ceiling),) * 2)
    os.chdir(order["cwd"])
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # Only now, since process 1 must be able to send the signal that wakes a held job.
    syscalls.restrict(counts_cpu=bool(channel))
    os.execvpe(order["command"][0], order["command"], order["environment"])


def signal_all(number: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(-1, number)


def keep_on_core(command: int, *core: int) -> None:
    """Without a core, every thread may run anywhere again, those too that were started meanwhile."""
    if core:
        with suppress(OSError):
            os.sched_setaffinity(command, core)
        return
    for process in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError):
            for thread in os.listdir(f"/proc/{process}/task"):  # noqa: PTH208
                with suppress(OSError):
                    os.sched_setaffinity(int(thread), os.sched_getaffinity(0))


def leave() -> NoReturn:
    # The kernel would kill the others too, but only after it has freed this process's locks.
    signal_all(signal.SIGKILL)
    os._exit(0)


def main(address: str, *watched: str) -> None:
    # Process 1 receives only the signals that it handles, and Python handles this one.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # If the whole machine runs short of memory, the sandbox goes first.
    with open("/proc/self/oom_score_adj", "w") as score:  # noqa: PTH123
        score.write("1000")
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)

    host = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    host.connect(address)
    socket.send_fds(host, [b"hello"], [os.open(folder, os.O_RDONLY) for folder in watched])
    order, descriptors, _, _ = socket.recv_fds(host, 2**20, 2)
    # The locks of the job's turn. They stay held for as long as this process lives, even if the host dies.
    socket.recv_fds(host, 16, 1)
    if (command := os.fork()) == 0:
        try:
            become(json.loads(order), *descriptors)
        except OSError as error:
            print(error, file=sys.stderr, flush=True)
        os._exit(127)
    for descriptor in descriptors:
        os.close(descriptor)

    def outlive_nothing() -> None:
        try:
            while said := host.recv(32).split():
                if said[0] == b"core":
                    keep_on_core(command, *map(int, said[1:]))
                else:
                    signal_all(int(said[1]))
                    host.send(b"done")
        finally:
            leave()

    threading.Thread(target=outlive_nothing).start()
    try:
        while (ended := os.wait3(0))[0] != command:
            pass
        host.send(f"{os.waitstatus_to_exitcode(ended[1])} {ended[2].ru_maxrss}".encode())
    finally:
        leave()


if __name__ == "__main__":
    main(*sys.argv[1:])
