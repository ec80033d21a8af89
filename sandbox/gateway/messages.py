"""Requests and replies of the three protocols, read as a transcript's messages.

Both come from outside, so whatever has another shape than its protocol's is passed over.
"""

import json
import operator
from collections.abc import Iterator
from itertools import chain, takewhile
from typing import Any, Literal

from sigmabench.transcripts.events import ModelMessage, ToolCall

Json = dict[str, Any]
_ROLES: dict[str, Literal["system", "assistant", "tool"]] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
_ATTACHMENTS = ("image", "image_url", "input_image", "input_audio", "document", "file", "input_file")


def json_object(data: bytes) -> Json:
    """Empty if the bytes hold none."""
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def event_data(event: bytes) -> bytes:
    """The payload of one server-sent event."""
    return b"\n".join(line[5:].strip() for line in event.splitlines() if line.startswith(b"data:"))


class PromptReader:
    """For one job's requests. Each repeats most of the one before, and that part is not read again."""

    def __init__(self, protocol: str) -> None:
        self._protocol = protocol
        self._read_entry = {"chat": _from_chat, "messages": _from_blocks, "responses": _from_item}[protocol]
        self._entries: list[Json] = []
        self._messages: list[list[ModelMessage]] = []

    def read(self, body: bytes) -> list[ModelMessage]:
        request = json_object(body)
        instructions = _text(request.get("system") or request.get("instructions"))
        opening = [ModelMessage(role="system", text=instructions)] if instructions else []
        if self._protocol != "responses":
            return opening + self._conversation(_objects(request.get("messages")))
        given = request.get("input")
        items = [{"content": given}] if isinstance(given, str) else _objects(given)
        return opening + _replies_joined(self._conversation(items))

    def _conversation(self, entries: list[Json]) -> list[ModelMessage]:
        repeated = sum(takewhile(bool, map(operator.eq, entries, self._entries)))
        self._messages[repeated:] = [list(self._read_entry(entry)) for entry in entries[repeated:]]
        self._entries = entries
        return list(chain.from_iterable(self._messages))


def read_reply(protocol: str, body: bytes, *, streamed: bool) -> ModelMessage | None:
    """All that the model said, even in a stream that broke off. Of several choices, the first."""
    values = [json_object(event_data(event)) for event in body.split(b"\n\n")] if streamed else []
    whole = {} if streamed else json_object(body)
    if protocol == "chat":
        said = _chat_stream(values) if streamed else _object(_first_choice(whole).get("message"))
        messages = list(_from_chat(said | {"role": "assistant"}))
    elif protocol == "responses":
        items = _responses_stream(values) if streamed else _objects(whole.get("output"))
        messages = [message for item in items for message in _from_item(item)]
    else:
        blocks = _messages_stream(values) if streamed else whole.get("content")
        messages = list(_from_blocks({"role": "assistant", "content": blocks}))
    reply = _joined([message for message in messages if message.role == "assistant"])
    return reply if reply.text or reply.reasoning or reply.tool_calls else None


def _from_chat(message: Json) -> Iterator[ModelMessage]:
    calls = [
        _tool_call(call.get("id"), _object(call.get("function") or call.get("custom")))
        for call in _objects(message.get("tool_calls"))
    ]
    if older_call := _object(message.get("function_call")):
        calls.append(_tool_call(older_call.get("name"), older_call))
    yield ModelMessage(
        role=_ROLES.get(_text(message.get("role")), "user"),
        text=_text(message.get("content") or message.get("refusal")),
        reasoning=_text(message.get("reasoning_content") or message.get("reasoning")),
        tool_calls=tuple(calls),
        tool_call_id=_text(message.get("tool_call_id")) or None,
    )


def _from_blocks(message: Json) -> Iterator[ModelMessage]:
    blocks = _objects(message.get("content"))
    results = [block for block in blocks if block.get("type") == "tool_result"]
    for result in results:
        yield ModelMessage(
            role="tool", text=_text(result.get("content")), tool_call_id=_text(result.get("tool_use_id"))
        )
    if (text := _text(message.get("content"))) or not results:
        yield ModelMessage(
            role=_ROLES.get(_text(message.get("role")), "user"),
            text=text,
            reasoning="".join(_text(block.get("thinking")) for block in blocks),
            tool_calls=tuple(_tool_call(b.get("id"), b) for b in blocks if b.get("type") == "tool_use"),
        )


def _replies_joined(messages: list[ModelMessage]) -> list[ModelMessage]:
    """In Responses, one reply is several items."""
    groups: list[list[ModelMessage]] = []
    for message in messages:
        if groups and message.role == groups[-1][0].role == "assistant":
            groups[-1].append(message)
        else:
            groups.append([message])
    return [group[0] if len(group) == 1 else _joined(group) for group in groups]


def _from_item(item: Json) -> Iterator[ModelMessage]:
    match item.get("type") or "message":
        case "message" | "agent_message":
            role = _ROLES.get(_text(item.get("role")), "user")
            yield ModelMessage(role=role, text=_text(item.get("content")))
        case "reasoning":
            yield ModelMessage(role="assistant", reasoning=_text(item.get("content") or item.get("summary")))
        case _ if "call_id" in item and "output" in item:
            yield ModelMessage(role="tool", text=_text(item["output"]), tool_call_id=_text(item["call_id"]))
        case _ if "call_id" in item:
            yield ModelMessage(role="assistant", tool_calls=(_tool_call(item["call_id"], item),))


def _joined(parts: list[ModelMessage]) -> ModelMessage:
    return ModelMessage(
        role="assistant",
        text="\n".join(part.text for part in parts if part.text),
        reasoning="\n".join(part.reasoning for part in parts if part.reasoning),
        tool_calls=tuple(call for part in parts for call in part.tool_calls),
    )


def _chat_stream(chunks: list[Json]) -> Json:
    deltas = [_object(_first_choice(chunk).get("delta")) for chunk in chunks]
    calls: dict[str, list[Json]] = {}
    for piece in (piece for delta in deltas for piece in _objects(delta.get("tool_calls"))):
        calls.setdefault(str(piece.get("index", piece.get("id"))), []).append(piece)
    said: Json = {
        name: _pieces(deltas, name) for name in ("content", "refusal", "reasoning_content", "reasoning")
    }
    said["tool_calls"] = []
    for pieces in calls.values():
        functions = [_object(piece.get("function") or piece.get("custom")) for piece in pieces]
        arguments = _pieces(functions, "arguments") or _pieces(functions, "input")
        function = {"name": functions[0].get("name"), "arguments": arguments}
        said["tool_calls"].append({"id": pieces[0].get("id"), "function": function})
    return said


def _responses_stream(events: list[Json]) -> list[Json]:
    items: list[Json] = []
    unfinished: list[Json] = []
    for event in events:
        if whole := _objects(_object(event.get("response")).get("output")):
            items, unfinished = whole, []
        elif event.get("type") == "response.output_item.done":
            items, unfinished = [*items, _object(event.get("item"))], []
        elif event.get("type") == "response.output_text.delta":
            unfinished.append(event)
    return [*items, {"role": "assistant", "content": _pieces(unfinished, "delta")}]


def _messages_stream(events: list[Json]) -> list[Json]:
    parts: dict[str, list[Json]] = {}
    for event in events:
        if "index" in event and (part := _object(event.get("content_block") or event.get("delta"))):
            parts.setdefault(str(event["index"]), []).append(part)
    blocks = []
    for pieces in parts.values():
        block = pieces[0] | {name: _pieces(pieces, name) for name in ("text", "thinking")}
        blocks.append(block | {"input": _pieces(pieces, "partial_json") or block.get("input")})
    return blocks


def _first_choice(value: Json) -> Json:
    return next((choice for choice in _objects(value.get("choices")) if not choice.get("index")), {})


def _pieces(holders: list[Json], name: str) -> str:
    return "".join(piece for holder in holders if isinstance(piece := holder.get(name), str))


def _tool_call(call_id: Any, call: Json) -> ToolCall:
    given = next((call[name] for name in ("arguments", "input", "action", "operation") if name in call), "")
    arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    return ToolCall(
        id=_text(call_id), name=_text(call.get("name") or call.get("type")), arguments=_text(arguments)
    )


def _text(content: Any) -> str:
    if isinstance(content, str):
        # A stream may split a character into the two halves that JSON writes it as.
        return content.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    texts = (
        f"[{part['type']}]" if part.get("type") in _ATTACHMENTS else part.get("text") or part.get("refusal")
        for part in _objects(content)
    )
    return "\n".join(_text(text) for text in texts if text and isinstance(text, str))


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
