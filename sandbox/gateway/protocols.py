"""The three wire protocols: where a request goes, what it can cost at most, and what a reply says it cost."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sandbox.gateway.errors import Rejected
from sandbox.gateway.screening import Json, screen_chat, screen_messages, screen_responses

# A token is at least one byte. On top come the provider's own framing and tool instructions, and parts
# such as images, which are billed by their size on screen.
FRAMING_TOKENS = 1024
ATTACHMENT_TOKENS = 8192


class Usage(NamedTuple):
    input: int
    """All of the prompt, cached or not."""
    output: int
    """Reasoning included."""
    cached: int = 0
    reasoning: int = 0


@dataclass(frozen=True)
class Protocol:
    path: str
    """After the endpoint's base URL, as the stock client would add it."""
    screen: Callable[[Json], int]
    output_fields: tuple[str, ...]
    usage: Callable[[Json], Usage | None]

    @property
    def route(self) -> str:
        return "/v1" + self.path.removeprefix("/v1")


def _count(usage: Json, *path: str) -> int | None:
    value: Any = usage
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if type(value) is int and 0 <= value < 2**40 else None


def _openai_usage(prompt: str, reply: str) -> Callable[[Json], Usage | None]:
    def read(usage: Json) -> Usage | None:
        given, made = _count(usage, prompt), _count(usage, reply)
        if not given or made is None:
            return None
        # Some compatible servers count reasoning in the total alone.
        made = max(made, (_count(usage, "total_tokens") or 0) - given)
        cached = _count(usage, f"{prompt}_details", "cached_tokens")
        return Usage(given, made, cached or 0, _count(usage, f"{reply}_details", "reasoning_tokens") or 0)

    return read


def _anthropic_usage(usage: Json) -> Usage | None:
    """Here `input_tokens` leaves out what was read from the cache or written to it."""
    names = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    fresh, written, cached = (_count(usage, name) or 0 for name in names)
    if not fresh + written + cached or (made := _count(usage, "output_tokens")) is None:
        return None
    thinking = _count(usage, "output_tokens_details", "thinking_tokens")
    return Usage(fresh + written + cached, made, cached, thinking or 0)


PROTOCOLS = {
    "chat": Protocol(
        "/chat/completions",
        screen_chat,
        ("max_completion_tokens", "max_tokens"),
        _openai_usage("prompt_tokens", "completion_tokens"),
    ),
    "responses": Protocol(
        "/responses", screen_responses, ("max_output_tokens",), _openai_usage("input_tokens", "output_tokens")
    ),
    "messages": Protocol("/v1/messages", screen_messages, ("max_tokens",), _anthropic_usage),
}


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    protocol: str
    url: str
    model: str
    key: str = field(repr=False)
    max_output_tokens: int
    """The limit given to a request that sets none."""
    legacy_max_tokens: bool = False
    """For a Chat Completions server that knows that limit only as `max_tokens`."""


class Request:
    """An agent's request, screened. The provider gets it encoded anew, so both read the same thing."""

    def __init__(self, body: bytes, endpoint: Endpoint) -> None:
        self._endpoint, self._protocol = endpoint, PROTOCOLS[endpoint.protocol]
        try:
            given = json.loads(body)
            self._values = {name: value for name, value in given.items() if value is not None}
            self.encoded = _encode(self._values)
            attachments = self._protocol.screen(self._values)
        except (ValueError, AttributeError, RecursionError):
            raise Rejected(400, "invalid_request", "the body must be one JSON object, in UTF-8") from None
        if self._values.get("model") != endpoint.model:
            raise Rejected(400, "wrong_model", f"this job's model is {endpoint.model!r}")
        self.streams = self._typed("stream", bool) is True
        self.wants_usage = bool((self._typed("stream_options", dict) or {}).get("include_usage"))
        self.choices = self._whole("n") or 1
        limits = [limit for name in self._protocol.output_fields if (limit := self._whole(name))]
        self.output_limit = max(limits, default=None)
        # A prediction is billed once more, as output, where it turns out wrong.
        predicted = len(_encode(self._values["prediction"])) if "prediction" in self._values else 0
        self.input_bound = len(self.encoded) + predicted + FRAMING_TOKENS + attachments * ATTACHMENT_TOKENS

    def forwarded(self, output_limit: int) -> bytes:
        values, fields = dict(self._values), self._protocol.output_fields
        if self._endpoint.legacy_max_tokens:
            values = {name: value for name, value in values.items() if name not in fields}
            values[fields[-1]] = output_limit
        elif self.output_limit is None:
            values[fields[0]] = output_limit
        if self._endpoint.protocol == "responses" or "store" in values:
            values["store"] = False
        if self._endpoint.protocol == "chat" and self.streams:
            values["stream_options"] = values.get("stream_options", {}) | {"include_usage": True}
        return _encode(values)

    def _typed(self, name: str, kind: type) -> Any:
        if (value := self._values.get(name)) is not None and type(value) is not kind:
            raise Rejected(400, "invalid_request", f"{name} must be of type {kind.__name__}")
        return value

    def _whole(self, name: str) -> int | None:
        # Some servers take 0 or -1 for no limit.
        if (value := self._typed(name, int)) is not None and not 0 < value < 2**40:
            raise Rejected(400, "invalid_request", f"{name} must be a positive whole number")
        return value


def _encode(value: Any) -> bytes:
    """Keys keep their order: a model fills in a schema's properties in it."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()


class Tally:
    """Reads the usage from a reply, or from the events of a streamed one, and sees whether it is whole."""

    def __init__(self, protocol: str) -> None:
        self._protocol, self._usage = PROTOCOLS[protocol], dict[str, Any]()
        self._failed = self._ended = False

    @property
    def whole(self) -> bool:
        return self._ended and not self._failed

    @property
    def usage(self) -> Usage | None:
        return self._protocol.usage(self._usage)

    def read_body(self, body: bytes) -> None:
        self._ended = bool(self._read(body))

    def read_event(self, event: bytes) -> bool:
        """Returns whether this is the extra chunk in which Chat Completions reports usage."""
        data = b"\n".join(line[5:].strip() for line in event.splitlines() if line.startswith(b"data:"))
        value = self._read(data)
        last = ("response.completed", "response.incomplete", "message_stop")
        self._ended |= data == b"[DONE]" or value.get("type") in last
        return bool(value.get("usage")) and value.get("choices") == []

    def _read(self, data: bytes) -> Json:
        try:
            value = json.loads(data)
        except (ValueError, RecursionError):
            return {}
        if not isinstance(value, dict):
            return {}
        self._failed |= bool(value.get("error")) or value.get("type") in ("error", "response.failed")
        for holder in (value, value.get("response"), value.get("message")):
            if isinstance(holder, dict) and isinstance(usage := holder.get("usage"), dict):
                # Counts in a stream are running totals, and a later event may leave some out.
                self._usage |= {name: count for name, count in usage.items() if count is not None}
        return value
