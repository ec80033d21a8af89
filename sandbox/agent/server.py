"""The platform's end of a job's socket: HTTP, for the agent SDK and for the model clients."""

import json
import secrets
import select
import socketserver
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote

from sandbox.gateway.errors import Rejected
from sandbox.gateway.gateway import Gateway
from sandbox.gateway.reply import BrokenReply, Reply
from sandbox.isolation import Running
from sigmabench.errors import BadInput, NotFound, Refused
from sigmabench.limits import MB

LARGEST_REQUEST_MB = 20
# Further connections queue in the kernel.
MOST_CONNECTIONS = 96
_LAST_CHUNK = b"0\r\n\r\n"

Action = Callable[[dict[str, Any], Path | None], Any]
"""Takes the agent's arguments, and the archive of a candidate if it sent one. Returns a JSON value."""


@dataclass
class Platform:
    """All that a job can reach."""

    gateway: Gateway | None
    archive_mb: int
    actions: Mapping[str, Action] = field(default_factory=dict)
    running: Future[Running] = field(default_factory=Future)
    credential: str = field(default_factory=lambda: f"sigmabench-job-{secrets.token_hex(24)}", repr=False)
    crash: Exception | None = None
    """An error that is not the agent's. It is never shown to the agent: it could quote hidden data."""

    def held(self) -> AbstractContextManager[None]:
        """Hold the job still. Its first request can come before its start has been reported."""
        return self.running.result().held()

    def wait_until_awake(self) -> None:
        if self.running.done():
            self.running.result().wait_until_awake()

    def unheld_seconds(self) -> float:
        return self.running.result().clock.unheld_seconds() if self.running.done() else 0.0


@contextmanager
def serving(platform: Platform) -> Iterator[Path]:
    """Yields the socket's path. The credential is worth nothing once the block is left."""
    with tempfile.TemporaryDirectory(prefix="sigmabench-") as private:
        server = _Server(Path(private, "platform"), platform)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.path
        finally:
            server.closing = True
            server.shutdown()
            server.server_close()


class _Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, path: Path, platform: Platform) -> None:
        super().__init__(str(path), _Handler)
        self.path, self.platform, self.closing = path, platform, False
        self.slots = threading.Semaphore(MOST_CONNECTIONS)
        self.uploading = threading.Lock()

    def process_request(self, request: Any, client_address: Any) -> None:
        while not self.slots.acquire(timeout=0.1):
            if self.closing:
                return self.shutdown_request(request)
        return super().process_request(request, client_address)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self.slots.release()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: _Server

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        self._unread, self._complete = 0, False
        # A stream that ends without its last chunk tells the client that it broke.
        with suppress(ConnectionError, BrokenReply):
            self.handle_one_request()

    def do_POST(self) -> None:
        try:
            self._route()
        except (ConnectionError, BrokenReply):
            raise
        except Rejected as rejection:
            self._refuse(rejection)
        except BadInput as error:
            kinds = {NotFound: (404, "not_found"), Refused: (403, "refused")}
            self._refuse(Rejected(*kinds.get(type(error), (400, "bad_input")), str(error)))
        except Exception as error:
            self.server.platform.crash = error
            self._refuse(Rejected(503, "platform_fault", "the platform failed, and the run is being paused"))
        # Only now, so that the gateway knows of the delivery before the client can ask again.
        self.wfile.write(_LAST_CHUNK)

    do_GET = do_POST

    def _route(self) -> None:
        platform, (path, _, query) = self.server.platform, self.path.partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = headers.get("content-length", "0" if self.command == "GET" else "")
        if not (length.isascii() and length.isdigit() and len(length) < 20):
            raise Rejected(411, "length_required", "a request needs a Content-Length")
        self._unread = int(length)
        offered = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        if self.server.closing or not secrets.compare_digest(offered.encode(), platform.credential.encode()):
            raise Rejected(401, "bad_credential", "the key must be this job's, which is in the environment")
        if self.command == "POST" and (action := platform.actions.get(path.removeprefix("/agent/"))):
            # The SDK waits for as long as it takes, so this reply need not wait for the job to wake.
            self._send(_whole(200, self._act(action, query)), once_awake=False)
        elif not platform.gateway:
            raise Rejected(404, "no_model", "this job was started without a model")
        elif self.command == "GET":
            self._send(_whole(200, platform.gateway.listing(unquote(path))))
        else:
            body = b"".join(self._body(LARGEST_REQUEST_MB))
            with platform.gateway.call(path, body, headers, self._listening) as reply:
                self._send(reply)

    def _act(self, action: Action, query: str) -> Any:
        try:
            arguments = dict(json.loads(parse_qs(query).get("arguments", ["{}"])[0]))
        except (ValueError, TypeError, RecursionError):
            raise BadInput("the arguments must be one JSON object") from None
        if not self._unread:
            return action(arguments, None)
        # The candidate comes as bytes, so the host opens no path that the agent controls.
        with self.server.uploading, tempfile.NamedTemporaryFile(prefix="sigmabench-") as archive:
            archive.writelines(self._body(self.server.platform.archive_mb))
            archive.flush()
            try:
                return action(arguments, Path(archive.name))
            except BadInput as error:
                raise type(error)(str(error).replace(archive.name, "the candidate")) from None

    def _body(self, largest_mb: float) -> Iterator[bytes]:
        if self._unread > largest_mb * MB:
            raise Rejected(413, "too_large", f"the request is larger than {largest_mb} MB")
        while self._unread:
            if not (piece := self.rfile.read(min(self._unread, MB))):
                raise ConnectionAbortedError
            self._unread -= len(piece)
            yield piece

    def _listening(self) -> bool:
        """A client that hangs up on a stream's last event has had its reply."""
        events = select.poll()
        events.register(self.connection, select.POLLRDHUP)
        return self._complete or not events.poll(0)

    def _refuse(self, rejection: Rejected) -> None:
        # A client reads no reply until it has sent all that it meant to.
        for _ in self._body(float("inf")):
            pass
        self._send(_whole(rejection.status, rejection.body, {"x-should-retry": "false"}))

    def _send(self, reply: Reply, *, once_awake: bool = True) -> None:
        status, headers = reply.head()
        self.send_response_only(status)
        for name, value in {**headers, "transfer-encoding": "chunked", "connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece, complete in reply:
            # A held client may give up as it wakes. The reply then stays undelivered, and its retry is free.
            if once_awake:
                self.server.platform.wait_until_awake()
            if complete and not self._listening():
                raise ConnectionAbortedError
            self._complete = complete
            self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))


def _whole(status: int, value: Any, headers: Mapping[str, str] | None = None) -> Reply:
    reply = Reply()
    reply.begin(status, headers=headers)
    reply.end(json.dumps(value, default=str).encode())
    return reply
