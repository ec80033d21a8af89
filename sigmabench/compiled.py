"""Inner loops, compiled by numba. It is imported at a loop's first call, which most commands never reach."""

import threading
from collections.abc import Callable
from functools import update_wrapper
from typing import Any

_FIRST_CALL = threading.Lock()


class Kernel:
    """Stands for numba's compiled function, in Python and within other kernels."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self._function, self._options = function, options
        self._dispatcher: Any = None

    def _load(self) -> Any:
        with _FIRST_CALL:
            if self._dispatcher is None:
                import numba

                # No kernel is called from C, and an entry point for that takes time to compile.
                usual: dict[str, Any] = {"cache": True, "nogil": True, "no_cfunc_wrapper": True}
                self._dispatcher = numba.njit(**usual | self._options)(self._function)
        return self._dispatcher

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return (self._dispatcher or self._load())(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        """numba asks a function that a kernel calls for its type and its options."""
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._load(), name)


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Kernel]:
    """`numba.njit` with these options. The code is cached on disk, and runs without the GIL."""
    return lambda function: Kernel(function, options)
