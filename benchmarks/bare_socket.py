"""The floor of a replay: its ticks over a bare socket to another process, which answers each message."""

import os
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from benchmarks.inputs import Inputs
from benchmarks.timing import Timing, median_round
from sigmabench.markets.fx.replay.stream import Feed
from sigmabench.protocol import Message, Question, Questions
from sigmabench.sdk import DataSpec

FLOOR = "Floor: the same bytes over a bare socket"


def _messages(inputs: Inputs, bars: Sequence[dict[str, Any]], data: dict[str, Any]) -> Iterator[Message]:
    def questions() -> Questions:
        for bar in bars:
            yield Question("on_bar", bar, bar["time"])

    declared = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(DataSpec(**data)).items()}
    return Feed(inputs.market, questions(), task="E1").messages(declared)


def _answer(connection: socket.socket, sizes: Sequence[int]) -> None:
    buffer = bytearray(max(sizes))
    connection.send(b"ready")
    began = time.process_time()
    for size in sizes:
        connection.recv_into(buffer, size, socket.MSG_WAITALL)
        connection.send(b"answer")
    connection.recv(1)
    connection.send(str(time.process_time() - began).encode())


@contextmanager
def _on_one_core() -> Iterator[None]:
    """As a replay's two sides are, since that is quicker."""
    os.sched_setaffinity(0, [min(cores := os.sched_getaffinity(0))])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def time_bare_calls(inputs: Inputs, bars: Sequence[dict[str, Any]], data: dict[str, Any]) -> Timing:
    """The CPU time of both processes. The messages are cut from the mapped tape before the clock starts."""

    def play() -> Timing:
        messages = [message for message in _messages(inputs, bars, data) if message.size]
        ours, theirs = socket.socketpair()
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**22)
        with ours, theirs, _on_one_core():
            if (child := os.fork()) == 0:
                try:
                    _answer(theirs, [message.size for message in messages])
                finally:
                    os._exit(0)
            ours.recv(8)
            wall, cpu = time.perf_counter(), time.process_time()
            for message in messages:
                ours.sendmsg(message.blocks)
                ours.recv(8)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            ours.send(b"?")
            cpu += float(ours.recv(64))
        os.waitpid(child, 0)
        return Timing(cpu, wall)

    return median_round(play)
