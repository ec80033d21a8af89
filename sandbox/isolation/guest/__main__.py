"""Process 1: applies the limits, starts the command, and lives exactly as long as the host listens.

When process 1 ends, the kernel kills every other process of the sandbox. They cannot signal or trace it.
"""

import ctypes
import json
import os
import resource
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import syscalls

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
    os.execvpe(order["command"][0], order["command"], order["environment"])


def main(address: str, *watched: str) -> None:
    # Process 1 receives only the signals that it handles, and Python handles this one.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # If the whole machine runs short of memory, the sandbox goes first.
    Path("/proc/self/oom_score_adj").write_text("1000")
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    syscalls.restrict()

    host = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    host.connect(address)
    socket.send_fds(host, [b"hello"], [os.open(folder, os.O_RDONLY) for folder in watched])
    order, descriptors, _, _ = socket.recv_fds(host, 2**20, 2)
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
            # The host sends SIGSTOP or SIGCONT, as one byte, for every other process.
            while number := host.recv(1):
                with suppress(ProcessLookupError):
                    os.kill(-1, number[0])
        finally:
            os._exit(1)

    threading.Thread(target=outlive_nothing).start()
    try:
        while (ended := os.wait())[0] != command:
            pass
        host.send(str(os.waitstatus_to_exitcode(ended[1])).encode())
    finally:
        os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
