"""What a request may hold. These are allow-lists: providers keep adding ways to fetch, search and recall.

Each `screen_*` raises `Rejected`, or returns the number of parts whose tokens their bytes do not bound.
`extra` names the fields that the operator allows besides.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from sandbox.gateway.errors import Rejected

Json = dict[str, Any]

_SHARED = "model stream temperature top_p top_k tools tool_choice metadata service_tier chat_template_kwargs"
_OPENAI = (
    f"{_SHARED} parallel_tool_calls prompt_cache_key prompt_cache_retention prompt_cache_options "
    "safety_identifier store stream_options top_logprobs user"
)
_CHAT_FIELDS = (
    f"{_OPENAI} messages frequency_penalty function_call functions logit_bias logprobs max_completion_tokens "
    "max_tokens min_p n prediction presence_penalty reasoning_effort repetition_penalty response_format seed "
    "stop verbosity reasoning thinking enable_thinking thinking_budget"
).split()
_RESPONSES_FIELDS = (
    f"{_OPENAI} input client_metadata include instructions max_output_tokens reasoning text truncation"
).split()
_MESSAGES_FIELDS = (
    f"{_SHARED} messages cache_control inference_geo max_tokens output_config speed stop_sequences system "
    "thinking context_management"
).split()

# Agents send a reply's message back as it came, with the fields in which servers keep its reasoning.
_CHAT_MESSAGE_FIELDS = (
    *("role", "content", "name", "tool_calls", "tool_call_id", "function_call", "refusal", "annotations"),
    *("parsed", "cache_control", "prefix", "partial", "extra_content", "provider_specific_fields"),
    *("reasoning", "reasoning_content", "reasoning_details", "thinking_blocks"),
)

# A type is not enough: some servers go by the fields beside it, as vLLM does once a part has a `uuid`.
_CHAT_TOOL_FIELDS = ("type", "function", "custom", "strict", "cache_control")
_PART_FIELDS = (
    *("type", "id", "index", "cache_control", "prompt_cache_breakpoint"),
    *("text", "refusal", "annotations", "logprobs", "parsed", "encrypted_content"),
    *("image_url", "detail", "file", "file_data", "filename", "input_audio"),
)

_OWN_TOOLS = ("function", "custom")
# The provider supplies these tools' definitions, and the agent runs them.
_RESPONSES_LOCAL_TOOLS = ("local_shell", "apply_patch")
_MESSAGES_LOCAL_TOOLS = ("bash_", "text_editor_", "memory_")
_RESPONSES_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "apply_patch_call")
# Compaction is not among these: its tokens are billed outside the usage that a reply reports.
_CONTEXT_EDITS = ("clear_thinking_20251015", "clear_tool_uses_20250919")
# By name, without the date. None of these has the provider fetch, run or store anything, or change the model.
_BETAS = {
    "advanced-tool-use",
    "claude-code",
    "context-1m",
    "context-management",
    "effort",
    "extended-cache-ttl",
    "fast-mode",
    "fine-grained-tool-streaming",
    "interleaved-thinking",
    "mid-conversation-output-config",
    "mid-conversation-tool-changes",
    "model-context-window-exceeded",
    "output-128k",
    "structured-outputs",
    "task-budgets",
    "thinking-display-updates",
    "thinking-token-count",
    "token-counting",
    "token-efficient-tools",
}
_DATED_BETA = re.compile(r"([a-z0-9-]{1,60})-[0-9]{4}-?[0-9]{2}-?[0-9]{2}")


def screen_betas(header: str, extra: Collection[str]) -> list[str]:
    """The names in `anthropic-beta` that are passed on. Clients send many that their request does not use."""
    names = dict.fromkeys(name.strip() for name in header.split(","))
    dated = {name: match[1] for name in names if (match := _DATED_BETA.fullmatch(name))}
    return [name for name in names if name in extra or dated.get(name) in _BETAS]


def screen_chat(request: Json, extra: Collection[str]) -> int:
    _fields(request, [*_CHAT_FIELDS, *extra])
    for tool in _objects(request, "tools"):
        _kind(tool, _OWN_TOOLS, "a tool")
        _only(tool, _CHAT_TOOL_FIELDS)
    _tool_choice(request, _OWN_TOOLS)
    # A message's `audio` names a stored reply, even where the operator allows that field of a request.
    allowed = {*_CHAT_MESSAGE_FIELDS, *extra} - {"audio"}
    for message in _objects(request, "messages"):
        _only(message, allowed)
    return sum(_openai_parts(message, "content") for message in _objects(request, "messages"))


def screen_responses(request: Json, extra: Collection[str]) -> int:
    switched_off = ["background"] if request.get("background") is False else []
    _fields(request, [*_RESPONSES_FIELDS, *switched_off, *extra])
    if not isinstance(request.get("instructions", ""), str):
        raise _malformed("instructions must be text")
    _tool_choice(request, (*_OWN_TOOLS, *_RESPONSES_LOCAL_TOOLS))
    return _responses_tools(request) + sum(map(_responses_item, _objects(request, "input", text=True)))


def screen_messages(request: Json, extra: Collection[str]) -> int:
    _fields(request, [*_MESSAGES_FIELDS, *extra])
    if not isinstance(management := request.get("context_management", {}), dict):
        raise _malformed("context_management must be an object")
    _only(management, ["edits"])
    for edit in _objects(management, "edits"):
        _kind(edit, _CONTEXT_EDITS, "a context edit")
    count = _blocks(request, "system")
    for tool in _objects(request, "tools"):
        if str(tool.get("type")).startswith(_MESSAGES_LOCAL_TOOLS):
            count += 1
        else:
            _kind(tool, ("custom", None), "a tool")
    return count + sum(_blocks(message, "content") for message in _objects(request, "messages"))


def _responses_tools(holder: Json) -> int:
    count = 0
    for tool in _objects(holder, "tools"):
        kind = _kind(tool, (*_OWN_TOOLS, *_RESPONSES_LOCAL_TOOLS, "namespace", "tool_search"), "a tool")
        if kind == "tool_search" and tool.get("execution") != "client":
            raise _not_allowed("a tool search that the provider runs")
        count += (kind in _RESPONSES_LOCAL_TOOLS) + _responses_tools(tool)
    return count


def _responses_item(item: Json) -> int:
    # An item with neither type nor role is a reference to a stored one.
    typed = {"type": item.get("type") or ("message" if item.get("role") else "item_reference")}
    outputs = (f"{call}_output" for call in _RESPONSES_CALLS)
    tools = ("additional_tools", "tool_search_call", "tool_search_output")
    kind = _kind(
        typed, ("message", "agent_message", "reasoning", *tools, *_RESPONSES_CALLS, *outputs), "an input item"
    )
    has_content = item.get("encrypted_content") or item.get("content") is not None
    if kind in ("message", "agent_message", "reasoning") and not has_content:
        raise _not_allowed(f"a {kind} item without its content")
    return _responses_tools(item) + _openai_parts(item, "content") + _openai_parts(item, "output")


def _openai_parts(holder: Json, name: str) -> int:
    texts = ("text", "input_text", "output_text", "reasoning_text", "refusal", "encrypted_content")
    media = ("image_url", "input_image", "file", "input_file", "input_audio")
    count = 0
    for part in _objects(holder, name, text=True):
        count += _kind(part, texts + media, "a content part") in media
        _only(part, _PART_FIELDS)
        _inline(part)
    return count


def _inline(fields: Json) -> None:
    """Chat Completions nests a part's fields under its type, and Responses does not."""
    _absent(fields, "file_id", "file_url")
    for name in ("image_url", "url", "file", "file_data", "input_audio", "data"):
        value = fields.get(name)
        if isinstance(value, dict):
            _inline(value)
        elif value is not None and not _is_data(value, bare=name.endswith("data")):
            raise _not_allowed(f"{name} other than inline data")


def _is_data(value: Any, *, bare: bool) -> bool:
    """A data URL, or where the field takes it bare base64, which has no colon as every URL does."""
    return isinstance(value, str) and (value.startswith("data:") or (bare and ":" not in value))


def _blocks(holder: Json, name: str) -> int:
    texts = ("text", "thinking", "redacted_thinking", "tool_use", "tool_result", "search_result")
    tools = ("tool_reference", "tool_addition", "tool_removal")
    count = 0
    for block in _objects(holder, name, text=True):
        kind = _kind(block, (*texts, *tools, "image", "document"), "a content block")
        if kind in texts:
            count += _blocks(block, "content")
        elif kind in tools:
            # Each names a tool of the request's own, whose definition the provider writes in.
            named = block if kind == "tool_reference" else block.get("tool")
            _kind(named if isinstance(named, dict) else {}, ("tool_reference",), "a change of tools")
            count += 1
        elif isinstance(source := block.get("source"), dict):
            sources = ("base64",) if kind == "image" else ("base64", "text", "content")
            if _kind(source, sources, "a source") == "base64":
                count += 1
                _inline(source)
            count += _blocks(source, "content")
        else:
            raise _malformed("an image or a document needs its source")
    return count


def _tool_choice(request: Json, kinds: Collection[str]) -> None:
    if isinstance(choice := request.get("tool_choice"), dict):
        _kind(choice, (*kinds, "allowed_tools"), "a tool choice")
        _responses_tools(choice)


def _fields(request: Json, allowed: Collection[str]) -> None:
    _only(request, allowed)
    if isinstance(options := request.get("prompt_cache_options"), dict):
        _absent(options, "comparison_response_id")
    # Some servers let these replace the template, which is a program, or its handling.
    if isinstance(variables := request.get("chat_template_kwargs"), dict):
        _absent(variables, "chat_template", "tokenize")


def _only(holder: Json, allowed: Collection[str]) -> None:
    for name in holder:
        if name not in allowed:
            _absent(holder, name)


def _absent(holder: Json, *names: str) -> None:
    for name in names:
        # Only null says nothing: an empty object can switch a search on, and so can `disable_search: false`.
        if holder.get(name) is not None:
            raise _not_allowed(f"the field {name[:60]!r}")


def _kind(holder: Json, allowed: tuple[str | None, ...], what: str) -> Any:
    if (kind := holder.get("type")) not in allowed:
        raise _not_allowed(f"{what} of type {str(kind)[:60]!r}")
    return kind


def _objects(holder: Json, name: str, *, text: bool = False) -> Iterator[Json]:
    value = holder.get(name)
    if value is None or (text and isinstance(value, str)):
        return iter(())
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise _malformed(f"{name} must be {'text or ' if text else ''}a list of objects")
    return iter(value)


def _malformed(cause: str) -> Rejected:
    return Rejected(400, "invalid_request", cause)


def _not_allowed(what: str) -> Rejected:
    rule = (
        "tools run in your agent, images and files go inline, and each request holds its whole conversation"
    )
    return Rejected(400, "not_allowed", f"the gateway does not pass on {what}: {rule}")
