"""The host's end of the socket to the runner. Every wait has a deadline, and every reply a size limit."""

import hashlib
import json
import os
import pickle
import select
import socket
from collections.abc import Callable
from typing import Any

from sigmabench.protocol import Message
from sigmabench.sdk import wire

_MOST_BLOCKS = os.sysconf("SC_IOV_MAX")
_READ_BYTES = 2**16
# Up to this size, copying the blocks into one is quicker than handing them over one by one.
_JOINED_BYTES = 2**14
_SHORTEST_POLL_MS, _LONGEST_POLL_MS = 10, 1000
_decode = json.JSONDecoder().raw_decode

TimeLeft = Callable[[], float]
"""The seconds until a deadline. They can pass more slowly than those of the wall clock."""


class Garbled(Exception):
    """The bytes from the sandbox are not the reply that was due."""


class Failed(Exception):
    """The runner says that the submission failed. Its one argument is the report, which is untrusted."""


class Channel:
    """Raises TimeoutError at a deadline, and ConnectionError once the other end is gone."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        # Most messages then go in one system call. The kernel may grant less.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**22)
        self._socket = connection
        self._readable, self._writable = select.poll(), select.poll()
        self._readable.register(connection, select.POLLIN)
        self._writable.register(connection, select.POLLOUT | select.POLLIN)
        self._sent = self._longest_bytes = 0
        self.digest = hashlib.sha256()
        """Over every answer so far."""

    def send(self, message: Message, left: TimeLeft) -> None:
        value, data, size, _, self._longest_bytes = message
        head = pickle.dumps(value, 5)
        blocks = [wire.INWARD.pack(len(head), size), head, *data]
        if size < _JOINED_BYTES:
            blocks = [b"".join(blocks)]
        unsent, first = wire.INWARD.size + len(head) + size, 0
        self._sent += 1
        while True:
            try:
                sent = self._socket.sendmsg(blocks[first : first + _MOST_BLOCKS], (), socket.MSG_NOSIGNAL)
            except BlockingIOError:
                if _wait(self._writable, left) & select.POLLIN:
                    # The runner has given up on this message, having no memory for it, say.
                    self.receive(left)
                    raise Garbled("an answer came before its question") from None
                continue
            if not (unsent := unsent - sent):
                return
            while sent >= len(blocks[first]):
                sent -= len(blocks[first])
                first += 1
            blocks[first] = memoryview(blocks[first])[sent:]

    def receive(self, left: TimeLeft) -> Any:
        start = wire.OUTWARD.size
        frame: bytes | bytearray = self._read(left)
        if len(frame) < start:
            frame = self._read_on(frame, start, left)
        kind, number, size = wire.OUTWARD.unpack_from(frame)
        raw = kind == wire.BYTES and self._longest_bytes > 0
        due = kind == wire.FAILURE or ((raw or kind == wire.ANSWER) and number == self._sent)
        if not due or size > (self._longest_bytes if raw else wire.LONGEST_ANSWER):
            raise Garbled("the bytes on the channel are not the answer that was due")
        if len(frame) < start + size:
            frame = self._read_on(frame, start + size, left)
        if len(frame) > start + size:
            raise Garbled("more than one answer came")
        value = frame[start:] if raw else _json(frame[start:])
        if kind == wire.FAILURE:
            raise Failed(value)
        if self._sent:
            self.digest.update(frame)
        return value

    def _read_on(self, begun: bytes | bytearray, least: int, left: TimeLeft) -> bytearray:
        frame = bytearray(begun)
        while len(frame) < least:
            frame += self._read(left)
            if left() <= 0:
                raise TimeoutError
        return frame

    def _read(self, left: TimeLeft) -> bytes:
        while True:
            # Most answers come before it is worth looking at the clocks.
            if not self._readable.poll(_SHORTEST_POLL_MS):
                _wait(self._readable, left)
            try:
                received = self._socket.recv(_READ_BYTES)
            except BlockingIOError:
                # Out-of-band data wakes a reader and gives it nothing.
                _wait(self._readable, left)
                continue
            if not received:
                raise ConnectionError
            return received


def _json(body: bytes | bytearray) -> Any:
    try:
        value, end = _decode(text := body.decode())
    except (ValueError, RecursionError):
        raise Garbled("the answer is not JSON") from None
    if end < len(text):
        raise Garbled("the answer is not JSON")
    return value


def _wait(events: "select.poll", left: TimeLeft) -> int:
    while (seconds := left()) > 0:
        if ready := events.poll(min(max(seconds * 1000, _SHORTEST_POLL_MS), _LONGEST_POLL_MS)):
            return ready[0][1]
    raise TimeoutError
