"""Tables in order of time, handed out up to a time and no further, without being copied."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sigmabench.markets.fx.settings import PRICE_SCALE
from sigmabench.sdk.ticks import Field

PRICES = {"price", "bid", "ask", "open", "high", "low", "close"}
_NEAR_ROWS = 16
_NEVER: float = math.inf

# One session: its times, and each column's bytes with the width of a row.
_Chunk = tuple[memoryview, list[tuple[memoryview, int]]]


class Stream:
    """One table of a replay. Sessions are added as the clock reaches them, and dropped once sent."""

    def __init__(self, dtypes: Mapping[str, DTypeLike]) -> None:
        self._dtypes = dict(
            sorted(((n, np.dtype(t)) for n, t in dtypes.items()), key=lambda c: -c[1].alignment)
        )
        self._widths = [dtype.itemsize for dtype in self._dtypes.values()]
        self._row_bytes = sum(self._widths)
        self.fields = {
            name: Field(dtype, sum(self._widths[:index]), float(PRICE_SCALE) if name in PRICES else 0)
            for index, (name, dtype) in enumerate(self._dtypes.items())
        }
        self._chunks: deque[_Chunk] = deque()
        self._sent = 0
        self.due = _NEVER
        """The time of the first unsent row."""

    def add(self, columns: Mapping[str, NDArray[Any]]) -> None:
        if len(columns["ts"]):
            arrays = {
                name: np.ascontiguousarray(columns[name], dtype) for name, dtype in self._dtypes.items()
            }
            raw = [(array.view(np.uint8).data, array.itemsize) for array in arrays.values()]
            self._chunks.append((arrays["ts"].data, raw))
            self.due = self._chunks[0][0][self._sent]

    def take(self, time: int, blocks: list[Any]) -> tuple[int, int]:
        """Append the unsent rows stamped up to and including `time`. Return their count and their bytes."""
        if time < self.due:
            return 0, 0
        stamps, columns = self._chunks[0]
        if time < stamps[-1]:
            first = self._sent
            end = self._sent = _rows_until(stamps, time, first)
            rows, self.due = end - first, stamps[end]
            for raw, width in columns:
                blocks.append(raw[first * width : end * width])
        else:
            rows = self._take_across_sessions(time, blocks)
            self.due = self._chunks[0][0][self._sent] if self._chunks else _NEVER
        size = rows * self._row_bytes
        if padding := -size % 8:
            blocks.append(bytes(padding))
        return rows, size + padding

    def _take_across_sessions(self, time: int, blocks: list[Any]) -> int:
        rows, pieces = 0, []
        while self._chunks:
            stamps, columns = self._chunks[0]
            first = self._sent
            end = self._sent = _rows_until(stamps, time, first)
            pieces.append([raw[first * width : end * width] for raw, width in columns])
            rows += end - first
            if end < len(stamps):
                break
            self._chunks.popleft()
            self._sent = 0
        blocks += [piece for column in zip(*pieces, strict=True) for piece in column if piece]
        return rows


def _rows_until(stamps: memoryview, time: int, first: int) -> int:
    """Searching near by touches only pages that are about to be sent anyway."""
    near, end = first + _NEAR_ROWS, len(stamps)
    while near < end and stamps[near] <= time:
        first, near = near, near + 8 * (near - first)
    return bisect_right(stamps, time, first, near if near < end else end)
