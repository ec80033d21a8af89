"""Runs inside the sandbox: relays a loopback port to the platform's socket, then becomes `python main.py`.

Stock clients take a URL from the environment, and a URL cannot name a Unix socket.
"""

import asyncio
import os
import socket
import sys
from contextlib import closing, suppress


async def pour(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with closing(sink), suppress(OSError):
        while piece := await source.read(2**16):
            sink.write(piece)
            await sink.drain()


async def relay(listener: socket.socket, address: str) -> None:
    async def connect(from_agent: asyncio.StreamReader, to_agent: asyncio.StreamWriter) -> None:
        with closing(to_agent), suppress(OSError):
            from_host, to_host = await asyncio.open_unix_connection(address)
            await asyncio.gather(pour(from_agent, to_host), pour(from_host, to_agent))

    await (await asyncio.start_server(connect, sock=listener, backlog=1024)).serve_forever()


def main(address: str, program: str) -> None:
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    url = "http://{}:{}".format(*listener.getsockname())
    # Forked twice, so that the agent has no child that it did not start.
    if (child := os.fork()) == 0:
        if os.fork() == 0:
            asyncio.run(relay(listener, address))
        os._exit(0)
    os.waitpid(child, 0)
    os.environ.update(SIGMABENCH_AGENT_URL=url, OPENAI_BASE_URL=f"{url}/v1", ANTHROPIC_BASE_URL=url)
    os.execvp("python", ["python", program])


if __name__ == "__main__":
    main(*sys.argv[1:])
