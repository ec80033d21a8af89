"""What a sandbox is using, read by the host from the sandbox's own /proc and scratch folders."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import NamedTuple

_FIELD = re.compile(rb"^(Threads|RssAnon|VmSwap|VmPTE|Pss_Anon|SwapPss):\s+(\d+)", re.MULTILINE)
# The kernel's memory behind a file, and behind a socket with a full buffer of the default size.
_FILE_BYTES = 1024
_SOCKET_BYTES = 256 * 1024
_BLOCK_BYTES = 4096
_DEEPEST = 100


class Reading(NamedTuple):
    memory: int
    """Bytes: private memory, swap, page tables, sockets and scratch. Mapped read-only files are free."""
    processes: int
    """Threads count as processes, as they do for the kernel."""
    scratch: int


class ProcessorTimes(NamedTuple):
    threads: dict[str, tuple[float, float]]
    """For each living thread, the seconds that it has run, and that it has waited for a processor."""
    total: float
    """The seconds that all have run, those that have ended included."""


class Meter:
    """It is read forty times a second, beside a replay that needs the GIL, so it does without pathlib."""

    def __init__(self, proc: int, scratch: Sequence[int]) -> None:
        self._proc = f"/proc/self/fd/{proc}"
        self._scratch = scratch

    def pids(self) -> list[str]:
        return [name for name in os.listdir(self._proc) if name.isdigit()]  # noqa: PTH208

    def any_running(self) -> bool:
        """Whether any thread but process 1's runs or may wake. One deep in the kernel stops on return."""
        threads = (
            f"{pid}/task/{thread}" for pid in self.pids() if pid != "1" for thread in self._threads(pid)
        )
        return any(re.search(rb"^State:\s+[RS]", self._text(f"{t}/status"), re.MULTILINE) for t in threads)

    def processor_times(self) -> ProcessorTimes:
        threads, ticks = {}, 0
        for pid in self.pids():
            # utime, stime, cutime and cstime are fields 14 to 17. The name before them can hold anything.
            ticks += sum(map(int, self._text(f"{pid}/stat").rpartition(b")")[2].split()[11:15]))
            for thread in self._threads(pid):
                if fields := self._text(f"{pid}/task/{thread}/schedstat").split():
                    threads[thread] = int(fields[0]) / 1e9, int(fields[1]) / 1e9
        return ProcessorTimes(threads, ticks / os.sysconf("SC_CLK_TCK"))

    def _threads(self, pid: str) -> list[str]:
        try:
            return os.listdir(f"{self._proc}/{pid}/task")  # noqa: PTH208
        except OSError:
            return []

    def read(self, *, share_pages: bool = False) -> Reading:
        """Pages that forked processes share count once for each, unless `share_pages`, which is slower."""
        memory = processes = 0
        for pid in self.pids():
            if pid == "1":
                continue
            process, status = pid, self._fields(f"{pid}/status")
            processes += status.get(b"Threads", 0)
            if b"RssAnon" not in status:
                process, status = self._living_thread(pid)
            own = status.get(b"RssAnon", 0) + status.get(b"VmSwap", 0)
            if share_pages and b"Pss_Anon" in (shares := self._fields(f"{process}/smaps_rollup")):
                own = shares[b"Pss_Anon"] + shares[b"SwapPss"]
            memory += (own + status.get(b"VmPTE", 0)) * 1024
        scratch = sum(
            (disk.f_blocks - disk.f_bfree) * disk.f_frsize + (disk.f_files - disk.f_ffree) * _FILE_BYTES
            for disk in map(os.fstatvfs, self._scratch)
        )
        sockets = re.match(rb"sockets: used (\d+)", self._text("1/net/sockstat"))
        return Reading(
            memory + scratch + (int(sockets[1]) if sockets else 0) * _SOCKET_BYTES, processes, scratch
        )

    def _living_thread(self, pid: str) -> tuple[str, dict[bytes, int]]:
        """A process whose first thread has ended shows its memory only through the others."""
        threads = (f"{pid}/task/{thread}" for thread in self._threads(pid))
        statuses = ((thread, self._fields(f"{thread}/status")) for thread in threads)
        return next((found for found in statuses if b"RssAnon" in found[1]), (pid, {}))

    def _fields(self, path: str) -> dict[bytes, int]:
        return {name: int(value) for name, value in _FIELD.findall(self._text(path))}

    def _text(self, path: str) -> bytes:
        try:
            with FileIO(f"{self._proc}/{path}") as file:
                return file.readall()
        except OSError:
            # The process has just ended, or has closed this file to others.
            return b""


def outgrows(folder: Path, limit: int) -> bool:
    """Whether a folder holds more bytes than `limit`. One that is too deep or closed to be measured does."""
    size, unread = 0, [(folder, 0)]
    while unread:
        parent, depth = unread.pop()
        try:
            with os.scandir(parent) as entries:
                for entry in entries:
                    with suppress(FileNotFoundError):
                        size += max(entry.stat(follow_symlinks=False).st_blocks * 512, _BLOCK_BYTES)
                    if size > limit or depth > _DEEPEST:
                        return True
                    if entry.is_dir(follow_symlinks=False):
                        unread.append((Path(entry), depth + 1))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return True
    return False
