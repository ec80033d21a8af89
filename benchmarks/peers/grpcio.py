"""A gateway in the manner of Kaggle's: polars frames as Arrow streams, in unary gRPC calls over loopback.

It leaves out the protobuf envelope, which would only add a copy.
"""

import multiprocessing
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from multiprocessing.connection import Connection
from typing import Any

import grpc
import numpy as np
import polars as pl

from benchmarks.timing import Timing, median_round, once

NUMBER = struct.Struct("d")


def _latest_mid(request: bytes, _: object) -> bytes:
    quotes = pl.read_ipc_stream(request)
    return NUMBER.pack((quotes["bid"][-1] + quotes["ask"][-1]) / 2e9)


def _serve(parent: Connection) -> None:
    methods = {"mid": _latest_mid, "cpu": lambda *_: NUMBER.pack(time.process_time())}
    handlers = {name: grpc.unary_unary_rpc_method_handler(method) for name, method in methods.items()}
    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("strategy", handlers)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    parent.send(port)
    parent.poll(None)  # Returns when the parent closes its end, or dies.
    server.stop(0)


def call(quotes: dict[str, np.ndarray], ends: list[int], compression: Any) -> Timing:
    frame, context = pl.DataFrame(quotes), multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    context.Process(target=_serve, args=(theirs,), daemon=True).start()
    theirs.close()
    with ours, grpc.insecure_channel(f"127.0.0.1:{ours.recv()}", [("grpc.enable_http_proxy", 0)]) as channel:
        mid, cpu = (channel.unary_unary(f"/strategy/{name}") for name in ("mid", "cpu"))

        def ask(start: int, end: int) -> float:
            stream = frame[start:end].write_ipc_stream(None, compression=compression)
            return NUMBER.unpack(mid(stream.getvalue()))[0]

        def calls() -> list[float]:
            return [ask(*rows) for rows in pairwise([0, *ends])]

        return median_round(lambda: once(calls, lambda: NUMBER.unpack(cpu(b""))[0]))
