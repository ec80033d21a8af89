"""What every request passes before its body is read: key, scope and rate. And what every reply leaves by."""

import secrets
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pipelines.api.problems import STATUSES, Problem, log, problem_of
from pipelines.service.accounts.api_keys import Key
from pipelines.service.hosting.server import Server, caller_of

SPEC = "/v1/openapi.json"
OWN_KEY = "/v1/key"
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class Gate:
    """A route added later is closed by default: GET needs the scope `read`, and all else `submit`."""

    def __init__(self, app: ASGIApp, server: Server) -> None:
        self._app, self._server = app, server

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        reply = _Reply(send)
        try:
            key = scope.setdefault("state", {})["key"] = await self._key_of(scope)
            with self._server.admitted(caller_of(scope, key.owner if key else None)):
                _refuse_unless_allowed(scope, key)
                await self._app(scope, partial(self._receive, scope, receive), reply.from_app)
            problem = reply.held
        except Exception as error:
            problem = reply.held or problem_of(error, self._server.home, reply.request_id)
        if problem and not reply.status:
            await problem.response(reply.request_id)(scope, receive, reply.send)
        caller = scope["state"].get("key")
        who = caller.id if caller else "-"
        log.info("%s %s %s %r %s", reply.request_id, who, scope["method"], scope["path"], reply.status)

    async def _receive(self, scope: Scope, receive: Receive) -> Message:
        """A sender can hold a body back for as long as they like, so the key is checked again at its end."""
        message = await receive()
        if scope["method"] == "POST" and message["type"] == "http.request" and not message.get("more_body"):
            scope["state"]["key"] = await self._key_of(scope)
            _refuse_unless_allowed(scope, scope["state"]["key"])
        return message

    async def _key_of(self, scope: Scope) -> Key | None:
        scheme, _, text = Headers(scope=scope).get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        return await run_in_threadpool(self._server.keys.find, text.strip())


def _refuse_unless_allowed(scope: Scope, key: Key | None) -> None:
    if scope["path"] == SPEC:
        return
    if key is None:
        raise Problem(401, headers={"WWW-Authenticate": "Bearer"})
    needed = "read" if scope["method"] in ("GET", "HEAD") else "submit"
    if needed not in key.scopes and scope["path"] != OWN_KEY:
        raise Problem(403, f"this key lacks the scope {needed}")


class _Reply:
    """Stamps a reply's headers, and holds back the framework's own errors, which are not problem+json."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self.request_id = secrets.token_hex(8)
        self.status: int | None = None
        self.held: Problem | None = None

    async def from_app(self, message: Message) -> None:
        if message["type"] == "http.response.start" and (status := message["status"]) >= 400:
            headers = Headers(raw=message["headers"])
            kept = {name: headers[name] for name in ("allow", "content-range") if name in headers}
            self.held = Problem(status if status in STATUSES else 500, headers=kept)
        if not self.held:
            await self.send(message)

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            MutableHeaders(scope=message).update({"X-Request-Id": self.request_id} | _HEADERS)
        await self._send(message)
