"""Errors that say who is at fault. A submission's own failure is a result, so it is not among them."""


class SigmabenchError(Exception):
    """An error whose message is written for the user."""

    exit_code = 3


class BadInput(SigmabenchError, ValueError):
    """The user's file, argument or request cannot be used. Repeating it will not help."""

    exit_code = 2


class NotFound(BadInput):
    """The season, run or trial that the user named does not exist."""


class Refused(BadInput):
    """The request is well formed, but the rules or the season's state forbid it."""


class PlatformFault(SigmabenchError):
    """The platform failed. Nothing is charged, and the work can be repeated."""


class Damaged(PlatformFault):
    """A stored file is not as it was written."""
