"""A job's calls: replayed if they are on record, else reserved, forwarded and settled."""

import hashlib
import json
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile
from typing import Any

import httpx

from sandbox.gateway import provider
from sandbox.gateway.errors import Rejected
from sandbox.gateway.journal import Call, Journal
from sandbox.gateway.protocols import PROTOCOLS, Endpoint, Request, Tally
from sandbox.gateway.reply import Reply

LONGEST_KEY = 200
MOST_IN_FLIGHT = 64
# Failed calls are free, so something else has to end them.
MOST_FAULTS_IN_A_ROW = 200
_FEWEST_OUTPUT_TOKENS = 16
# A local server's key may be a word such as "none", which must survive in replies.
_SHORTEST_SECRET = 8
_REQUESTS_OWN_FAULTS = (400, 413, 422)


class Gateway:
    def __init__(
        self, endpoint: Endpoint, journal: Journal, *, calls: int, tokens: int, local: Collection[str] = ()
    ) -> None:
        self._endpoint, self._journal, self._local = endpoint, journal, local
        self._calls, self._tokens = calls, tokens
        self._changed = threading.Condition()
        self._in_flight: dict[int, Reply] = {}
        self._listeners: dict[int, Callable[[], bool]] = {}
        """For each call that this attempt has asked for, whether a client has its reply or awaits it."""
        self._faults: list[str | None] = []
        self._closed = False
        self.crash: Exception | None = None
        """An error of the platform's own, such as a full disk."""

    @property
    def fault(self) -> str | None:
        """What went wrong at the provider, if it did in the latest call."""
        return self._faults[-1] if self._faults else None

    @property
    def given_up(self) -> bool:
        return len(list(takewhile(bool, reversed(self._faults)))) >= MOST_FAULTS_IN_A_ROW

    def budget(self) -> dict[str, Any]:
        with self._changed:
            used = self._journal.totals()
        return {
            "model": self._endpoint.model,
            "protocol": self._endpoint.protocol,
            "max_output_tokens": self._endpoint.max_output_tokens,
            "calls_left": max(self._calls - used["calls"], 0),
            "tokens_left": max(self._tokens - used["tokens"], 0),
        }

    def close(self, seconds: float) -> None:
        """Take no more calls, and give those in flight this long to be recorded. The rest stay unknown."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._in_flight, seconds)
            self._in_flight.clear()

    @contextmanager
    def call(
        self, path: str, body: bytes, headers: Mapping[str, str], listening: Callable[[], bool]
    ) -> Iterator[Reply]:
        """Yields the reply. If the block fails to deliver it, the next identical request gets it for free."""
        if path != (route := PROTOCOLS[self._endpoint.protocol].route):
            raise Rejected(404, "wrong_protocol", f"this job's model is called with POST {route} alone")
        if (key := headers.get("idempotency-key")) is not None and not 0 < len(key) <= LONGEST_KEY:
            raise Rejected(400, "invalid_request", f"an idempotency key has 1 to {LONGEST_KEY} characters")
        request = Request(body, self._endpoint)
        digest = hashlib.sha256(request.encoded).hexdigest()
        with self._changed:
            while not (call := self._recorded(key, digest) or self._send(request, key, digest, headers)):
                self._changed.wait()
                if not listening():
                    raise ConnectionAbortedError
            self._listeners[call.number] = listening
            reply = self._in_flight.get(call.number)
        delivered = False
        try:
            yield reply or self._replay(call)
            delivered = True
        finally:
            with self._changed:
                if self._listeners[call.number] is listening:
                    self._listeners[call.number] = lambda: delivered

    def _recorded(self, key: str | None, digest: str) -> Call | None:
        for call in self._journal.calls:
            if call.key != key:
                continue
            if key and call.request != digest:
                raise Rejected(422, "key_reused", "this idempotency key stands for another request")
            if call.request == digest and (call.state == "answered" or call.number in self._in_flight):
                # Without a key, asking again means a new sample, unless the first never reached its client.
                listener = self._listeners.get(call.number)
                if key or not (listener and listener()):
                    return call
        return None

    def _replay(self, call: Call) -> Reply:
        reply = Reply()
        reply.begin(200, streamed=call.streamed, headers={"idempotent-replayed": "true"})
        reply.end(self._journal.path(call, "reply").read_bytes())
        return reply

    def _send(
        self, request: Request, key: str | None, digest: str, headers: Mapping[str, str]
    ) -> Call | None:
        """Reserve the most that the call can cost, and start it. None means wait for others to settle."""
        if self._closed:
            raise Rejected(403, "job_ended", "the job has ended")
        left = self.budget()
        room = (left["tokens_left"] - request.input_bound) // request.choices
        output = request.output_limit or self._endpoint.max_output_tokens
        if not left["calls_left"] or room < output or len(self._in_flight) >= MOST_IN_FLIGHT:
            if self._in_flight:
                return None
            if not left["calls_left"]:
                raise Rejected(429, "budget_spent", f"all {self._calls} model calls are spent")
            if request.output_limit or room < _FEWEST_OUTPUT_TOKENS:
                needs = f"up to {request.input_bound} for its input and {output * request.choices} for output"
                raise Rejected(
                    429, "budget_spent", f"{left['tokens_left']} tokens are left; this needs {needs}"
                )
            output = room
        reserved = request.input_bound + output * request.choices
        call = Call(len(self._journal.calls) + 1, time.time_ns(), key, digest, reserved, reserved)
        body = request.forwarded(output)
        call.sent = self._journal.keep(call, "request", body)
        self._journal.save(call)
        self._journal.calls.append(call)
        reply = self._in_flight[call.number] = Reply()
        threading.Thread(
            target=self._forward, args=(call, request, body, headers, reply), daemon=True
        ).start()
        return call

    def _forward(
        self, call: Call, request: Request, body: bytes, headers: Mapping[str, str], reply: Reply
    ) -> None:
        # A copy, so that the budget counts the whole reservation until the outcome is on disk.
        outcome, cut, last = replace(call), False, b""
        try:
            with provider.post(self._endpoint, self._local, body, headers) as response:
                outcome.status = response.status_code
                if response.is_success:
                    last = self._read_answer(outcome, request, response, reply)
                else:
                    last = self._read_error(outcome, response, reply)
        except provider.Unreachable as error:
            outcome.state, outcome.tokens, outcome.fault = (
                "failed",
                0,
                f"the provider is out of reach: {error}",
            )
        except Exception as error:
            # The message may quote a header.
            outcome.fault, cut = f"the provider's reply broke off ({type(error).__name__})", reply.begun
        if not reply.begun:
            last = json.dumps(Rejected(502, "provider_fault", str(outcome.fault)).body).encode()
            reply.begin(502)
        # The last piece waits for this, so that whoever has a reply finds it recorded and settled.
        self._settle(outcome, reply.content + last)
        reply.end(last, whole=not cut)

    def _read_answer(self, call: Call, request: Request, response: httpx.Response, reply: Reply) -> bytes:
        tally = Tally(self._endpoint.protocol)
        call.streamed = "text/event-stream" in response.headers.get("content-type", "")
        if call.streamed:
            reply.begin(200, streamed=True)
            for last in provider.events(response):
                usage_alone = tally.read_event(last)
                if tally.whole:
                    break
                # A client that did not ask for the usage chunk would trip over its empty choices.
                if request.wants_usage or not usage_alone:
                    reply.add(self._without_key(last))
        else:
            tally.read_body(last := b"".join(provider.pieces(response)))
            if tally.whole:
                reply.begin(200)
        if not tally.whole:
            raise httpx.RemoteProtocolError("the reply is not whole")
        call.state = "answered"
        if usage := tally.usage:
            call.usage, call.tokens = usage._asdict(), usage.input + usage.output
        return self._without_key(last)

    def _read_error(self, call: Call, response: httpx.Response, reply: Reply) -> bytes:
        status = response.status_code
        call.state, call.tokens = "refused" if status in _REQUESTS_OWN_FAULTS else "failed", 0
        if call.state == "failed":
            causes = {401: ": it refuses the key", 403: ": it refuses the key", 404: ": check URL and model"}
            cause = ": redirects are not followed" if status < 400 else causes.get(status, "")
            call.fault = f"the provider answered {status}{cause}"
        # A refusal of the key often quotes part of it.
        if status < 400 or status in (401, 403):
            return b""
        content, wait = b"".join(provider.pieces(response)), response.headers.get("retry-after", "")
        reply.begin(status, headers={"retry-after": wait} if wait.isascii() and wait.isdigit() else {})
        return self._without_key(content)

    def _without_key(self, content: bytes) -> bytes:
        if len(key := self._endpoint.key) >= _SHORTEST_SECRET:
            for spelling in (key, key.replace("/", r"\/")):
                content = content.replace(spelling.encode(), b"[key]")
        return content

    def _settle(self, call: Call, content: bytes) -> None:
        with self._changed:
            if self._in_flight.pop(call.number, None) is None:
                return
            try:
                call.reply = self._journal.keep(call, "reply", content)
                self._journal.save(call)
                self._journal.calls[call.number - 1] = call
            except OSError as error:
                self.crash = error
            self._faults.append(call.fault)
            self._changed.notify_all()
