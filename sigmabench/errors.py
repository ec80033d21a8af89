"""Errors that say who is at fault. A submission's own failure is a result, so it is not among them."""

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


class NotFound(BadInput):
    """The season, run or trial that the user named does not exist."""


class Refused(BadInput):
    """The request is well formed, but the rules or the season's state forbid it."""


class PlatformFault(SigmabenchError):
    """The platform failed. Nothing is charged, and the work can be repeated."""


class Damaged(PlatformFault):
    """A stored file is not as it was written."""
