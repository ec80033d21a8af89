"""What to run in a sandbox, and what both backends must give it."""

import os
import socket as sockets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from sandbox.isolation.turns import Audience
from sigmabench.limits import Limits

SCRATCH = ("/tmp", "/dev/shm")
WORK = "/workspace"
HOST_SOCKET = "/run/host.sock"
CONTROL_SOCKET = "/run/control.sock"
INIT = "/runtime/init"
LIBRARY = "/runtime/library"
# Stands in for root. Unlike `nobody` it is in use by no service, which could otherwise look inside.
_UNPRIVILEGED = 65533


@dataclass(frozen=True, kw_only=True)
class Job:
    command: Sequence[str]
    """`python` is the runtime's interpreter."""
    limits: Limits
    audience: Audience | None = Audience.ENTRANT
    """Which turns the job runs in. None is for the platform's own code, which needs no turn."""
    mounts: Mapping[str, Path] = field(default_factory=dict)
    """Read-only folders and files, by their path inside."""
    work: Path | None = None
    """A folder that outlives the job, writable at `WORK`. What the job leaves there is untrusted."""
    cwd: str = "/tmp"
    environment: Mapping[str, str] = field(default_factory=dict)
    socket: Path | None = None
    """A Unix socket on which the host listens, at `HOST_SOCKET`. Keep it in a private folder."""
    channel: sockets.socket | None = None
    """One end of a socket pair, which becomes the command's descriptor 3."""
    hidden: Sequence[Path] = ()
    """Folders to blank out wherever a mount would show them. The home folder always is."""


class Mount(NamedTuple):
    source: Path
    target: str
    writable: bool = False


class Box(Protocol):
    """A started backend, whose first process is the init."""

    environment: dict[str, str]
    """Where the backend keeps Python."""
    counts_processes: bool
    """Whether the backend caps processes itself. If not, the init sets a resource limit."""

    def trouble(self) -> str | None:
        """Why the box has stopped, or None while it runs."""

    def kill(self) -> None: ...


def sandbox_user() -> tuple[int, int]:
    """The user and group, as the host numbers them, that a job runs as."""
    return (os.geteuid(), os.getegid()) if os.geteuid() else (_UNPRIVILEGED, _UNPRIVILEGED)


def process_cap(limits: Limits) -> int:
    """Where the kernel refuses. It is past the limit and the sandbox's own, so the watch sees the breach."""
    return limits.processes + 4


def blanked(mounts: Iterable[Mount], hidden: Iterable[Path]) -> Iterator[str]:
    """The paths inside at which a mount would show a hidden folder."""
    folders = {folder.resolve() for folder in hidden if folder.is_dir()}
    for mount in mounts:
        source = mount.source.resolve()
        shown = {folder for folder in folders if source in folder.parents}
        for folder in sorted(shown):
            if shown.isdisjoint(folder.parents):
                yield str(mount.target / folder.relative_to(source))
