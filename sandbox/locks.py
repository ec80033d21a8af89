"""Locks that all of a machine's processes share. The kernel frees those of a process that dies."""

import fcntl
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sigmabench.private import private_folder

# struct flock: kind, whence, start, length and a process id, which these locks leave at 0.
_FLOCK = struct.Struct("hhqqi4x")


class LockFile:
    """Each byte of the file is one lock. Two of these exclude each other even within a process."""

    def __init__(self, name: str) -> None:
        if named := os.environ.get("SIGMABENCH_LOCKS"):
            (folder := Path(named)).mkdir(mode=0o700, parents=True, exist_ok=True)
        else:
            folder = private_folder(Path("/dev/shm"), "locks")
        self.descriptor = os.open(folder / name, os.O_RDWR | os.O_CREAT, 0o600)

    def close(self) -> None:
        os.close(self.descriptor)

    def _ask(self, command: int, kind: int, number: int) -> int:
        answer = fcntl.fcntl(self.descriptor, command, _FLOCK.pack(kind, os.SEEK_SET, number, 1, 0))
        return int(_FLOCK.unpack(answer)[0])

    def try_alone(self, number: int) -> bool:
        try:
            self._ask(fcntl.F_OFD_SETLK, fcntl.F_WRLCK, number)
        except (BlockingIOError, PermissionError):
            return False
        return True

    @contextmanager
    def alone(self, number: int) -> Iterator[None]:
        self._ask(fcntl.F_OFD_SETLKW, fcntl.F_WRLCK, number)
        try:
            yield
        finally:
            self.free(number)

    def share(self, number: int) -> None:
        self._ask(fcntl.F_OFD_SETLKW, fcntl.F_RDLCK, number)

    def free(self, number: int) -> None:
        self._ask(fcntl.F_OFD_SETLK, fcntl.F_UNLCK, number)

    def held_by_another(self, number: int) -> bool:
        return self._ask(fcntl.F_OFD_GETLK, fcntl.F_WRLCK, number) != fcntl.F_UNLCK
