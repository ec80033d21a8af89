"""A reply while it arrives. The provider is read at its own pace, whoever is listening."""

import threading
from collections.abc import Iterator, Mapping


class BrokenReply(Exception):
    """The provider's stream stopped short."""


class Reply:
    def __init__(self) -> None:
        self._head: tuple[int, Mapping[str, str]] | None = None
        self._pieces: list[bytes] = []
        self._whole: bool | None = None
        self._changed = threading.Condition()

    @property
    def begun(self) -> bool:
        return self._head is not None

    @property
    def content(self) -> bytes:
        return b"".join(self._pieces)

    def begin(self, status: int, *, streamed: bool = False, headers: Mapping[str, str] | None = None) -> None:
        kind = "text/event-stream" if streamed else "application/json"
        with self._changed:
            self._head = status, {"content-type": kind, **(headers or {})}
            self._changed.notify_all()

    def add(self, piece: bytes) -> None:
        with self._changed:
            self._pieces.append(piece)
            self._changed.notify_all()

    def end(self, last: bytes = b"", *, whole: bool = True) -> None:
        with self._changed:
            self._pieces.append(last)
            self._whole = whole
            self._changed.notify_all()

    def head(self) -> tuple[int, Mapping[str, str]]:
        with self._changed:
            while self._head is None:
                self._changed.wait()
            return self._head

    def __iter__(self) -> Iterator[tuple[bytes, bool]]:
        """Yields each piece, and whether it completes the reply."""
        sent = 0
        while True:
            with self._changed:
                while sent == len(self._pieces) and self._whole is None:
                    self._changed.wait()
                new, whole = self._pieces[sent:], self._whole
            sent += len(new)
            if joined := b"".join(new):
                yield joined, bool(whole)
            if whole:
                return
            if whole is not None:
                raise BrokenReply
