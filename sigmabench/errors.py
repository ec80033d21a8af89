"""Errors that say who is at fault. A submission's own failure is a result, so it is not among them."""

import errno
from pathlib import Path


class SigmabenchError(Exception):
    """An error whose message is written for the user."""

    exit_code = 3


class BadInput(SigmabenchError, ValueError):
    """The user's file, argument or request cannot be used. Repeating it will not help."""

    exit_code = 2


class BadTable(BadInput):
    """A fault in a CSV or Parquet file, in parts, so that a caller can leave out what comes from the file.

    `cause` holds no value, line or count from the file. Those belong in `place` and `detail`.
    """

    def __init__(self, path: Path, cause: str, place: str = "", detail: str = "") -> None:
        super().__init__(path, cause, place, detail)
        self.path, self.cause, self.place, self.detail = path, cause, place, detail

    def __str__(self) -> str:
        where = f"{self.path}, {self.place}" if self.place else self.path
        return f"{where}: {self.cause} ({self.detail})" if self.detail else f"{where}: {self.cause}"


class BadHomeFile(BadInput):
    """A file that σ-Bench keeps cannot be used. To a server's callers that is a fault of the platform."""


class NotFound(BadInput):
    """The season, run or trial that the user named does not exist."""


class Refused(BadInput):
    """The request is well formed, but the rules or the season's state forbid it."""


class PlatformFault(SigmabenchError):
    """The platform failed. Nothing is charged, and the work can be repeated."""


class TimedOut(SigmabenchError):
    """The user would wait no longer. The work stays in the queue."""

    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"there is no result after {seconds:g} s. The work stays in the queue. "
            "Repeat the command to wait on; nothing is charged twice."
        )


class Damaged(PlatformFault):
    """A stored file is not as it was written."""


_DISK_FAULTS = {
    errno.ENOSPC: "the disk is full",
    errno.EDQUOT: "the disk quota is used up",
    errno.EROFS: "the disk is read-only",
    errno.EACCES: "permission denied",
    errno.EIO: "the disk reports an error",
}
_SQLITE_FAULTS = {
    "SQLITE_FULL": _DISK_FAULTS[errno.ENOSPC],
    "SQLITE_IOERR": "a database cannot be written; the disk may be full",
    "SQLITE_CANTOPEN": "a database in the home cannot be opened; the disk may be full or read-only",
    "SQLITE_READONLY": "a database in the home is read-only",
    "SQLITE_NOTADB": "a database in the home is damaged; restore it from a backup",
    "SQLITE_CORRUPT": "a database in the home is damaged; restore it from a backup",
}


def machine_fault(error: BaseException | None) -> str | None:
    """What to tell the user if the disk is behind an error, however deep. It quotes no data."""
    while error is not None:
        if isinstance(error, OSError) and error.errno in _DISK_FAULTS:
            cause = _DISK_FAULTS[error.errno]
        else:
            cause = _SQLITE_FAULTS.get("_".join(getattr(error, "sqlite_errorname", "").split("_")[:2]), "")
        if cause:
            # A file's own name can tell whether a sealed final failed.
            name = getattr(error, "filename", None)
            where = f"{Path(name).parent}: " if isinstance(name, str) else ""
            return f"{where}{cause}. Mend that and repeat the command; nothing that was stored is lost."
        error = error.__cause__ or error.__context__
    return None
