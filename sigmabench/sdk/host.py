"""What every market's runner shares: the socket to the host, loading main.py, and reporting a failure.

A runner shares a process with the submission, so it is a convenience and no defence. The host checks
everything.
"""

import errno
import importlib
import json
import math
import os
import pickle
import random
import socket
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sigmabench.sdk import wire

# One read takes in most messages whole.
_FIRST_BYTES = 2**14
_NO_DATA = np.empty(0, np.uint8)


class Unusable(Exception):
    """The bundle does not keep to the SDK. Its arguments are a failure code and a message."""


def _plain(value: Any) -> Any:
    if hasattr(value, "__array__") and (array := np.asarray(value)).dtype.kind in "biufUO":
        return (array.astype(float) if array.dtype.kind == "f" else array).tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent to the host")


_encode = json.JSONEncoder(default=_plain, separators=(",", ":")).encode


class Host:
    def __init__(self) -> None:
        self._socket = socket.socket(fileno=wire.CHANNEL_FD)
        self._socket.set_inheritable(False)
        self._received = 0
        self._first = memoryview(bytearray(_FIRST_BYTES))

    def receive(self) -> tuple[Any, NDArray[np.uint8]]:
        first, start = self._first, wire.INWARD.size
        if (filled := self._socket.recv_into(first)) < start:
            self._fill(first[:start], filled)
            filled = start
        head, size = wire.INWARD.unpack_from(first)
        if not size and filled == start + head:
            self._received += 1
            return pickle.loads(first[start:filled]), _NO_DATA
        # A new buffer for every message keeps earlier arrays valid. The raw bytes start aligned.
        skipped = -head % 8
        frame = np.empty(skipped + head + size, np.uint8)
        view = frame.data[skipped:]
        view[: filled - start] = first[start:filled]
        self._fill(view, filled - start)
        self._received += 1
        return pickle.loads(view[:head]), frame[skipped + head :]

    def _fill(self, buffer: memoryview, filled: int) -> None:
        while filled < len(buffer):
            if not (more := self._socket.recv_into(buffer[filled:], 0, socket.MSG_WAITALL)):
                os._exit(0)
            filled += more

    def reply(self, value: Any, kind: int = wire.ANSWER, unfit: str = "invalid_answer") -> None:
        try:
            # For the usual answers, setting up the encoder takes longer than writing them.
            if isinstance(value, float) and math.isfinite(value):
                body = float.__repr__(value).encode()
            else:
                body = b"null" if value is None else _encode(value).encode()
        except (TypeError, ValueError, RecursionError) as error:
            raise Unusable(unfit, str(error)) from None
        if len(body) > wire.LONGEST_ANSWER:
            raise Unusable(unfit, f"a reply takes at most {wire.LONGEST_ANSWER} bytes as JSON")
        self._socket.sendall(wire.OUTWARD.pack(kind, self._received, len(body)) + body)

    def reply_bytes(self, body: bytes | memoryview) -> None:
        self._socket.sendall(wire.OUTWARD.pack(wire.BYTES, self._received, len(body)))
        self._socket.sendall(body)


def import_main() -> ModuleType:
    if not Path(wire.BUNDLE, "main.py").is_file():
        raise Unusable("invalid_strategy", "the bundle has no main.py")
    sys.path.insert(0, wire.BUNDLE)
    # Code that forgets to seed still repeats.
    random.seed(0)
    np.random.seed(0)
    return importlib.import_module("main")


def describe(error: BaseException) -> dict[str, Any]:
    if isinstance(error, Unusable):
        return {"code": error.args[0], "message": error.args[1]}
    report = traceback.TracebackException.from_exception(error)
    places = [(frame.filename, frame.lineno) for frame in report.stack]
    if isinstance(error, SyntaxError):
        places.append((str(error.filename), error.lineno))
    ours = (__file__, sys.argv[0], importlib.__file__)
    report.stack[:] = [f for f in report.stack if f.filename not in ours and "<frozen " not in f.filename]
    code = "exception"
    if isinstance(error, SystemExit):
        code = "exited"
    elif isinstance(error, MemoryError):
        code = "memory_limit"
    elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG):
        code = "scratch_limit"
    return {
        "code": code,
        "exception": next(kind.__name__ for kind in type(error).__mro__ if kind.__module__ == "builtins"),
        "places": places[-200:],
        "message": "".join(report.format_exception_only()).strip()[:10_000],
        "traceback": "".join(report.format())[-50_000:],
    }


def versions(packages: Iterable[str]) -> dict[str, Any]:
    # Folder names are enough, and importlib.metadata would slow every start.
    found = (
        path.stem.split("-", 1)
        for folder in reversed(sys.path)
        for path in Path(folder).glob("*-*.dist-info")
    )
    installed = {name.lower().replace("_", "-"): version for name, version in found}
    return {"python": sys.version.split()[0], "packages": {name: installed.get(name) for name in packages}}


def serve(converse: Callable[[Host], None]) -> None:
    host = Host()
    # Sent before any of the submission runs. It is the last thing that the host believes.
    host.reply(versions(sys.argv[1:]))
    try:
        converse(host)
    except BaseException as error:
        host.reply(describe(error), wire.FAILURE)
        # The host now looks at what is still running, to tell whether a limit was the cause.
        host.receive()
