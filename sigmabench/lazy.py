"""Large libraries, each imported when it is first used. A command that only reads records needs none of them.

A module that takes one from here postpones its annotations, and uses the library only inside functions.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["filelock", "np", "pa", "pl", "sa", "special"]


class _Library:
    """Not importlib's LazyLoader, which is unsafe under threads in early releases of Python 3.11."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        # Tools that inspect a module's globals ask each of them for names such as `__wrapped__`.
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        value = vars(self)[attribute] = getattr(import_module(self._name), attribute)
        return value


if TYPE_CHECKING:
    import filelock
    import numpy as np
    import polars as pl
    import pyarrow as pa
    import sqlalchemy as sa
    from scipy import special
else:
    filelock = _Library("filelock")  # It imports asyncio.
    np = _Library("numpy")
    pa = _Library("pyarrow")
    pl = _Library("polars")
    sa = _Library("sqlalchemy")
    special = _Library("scipy.special")
