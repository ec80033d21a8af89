"""Reading the three protocols into one transcript, and showing it."""

import copy
import json
import random

import pytest

from pipelines.service.agents.novelty import SeenFiles, SeenMessages
from sandbox.gateway.messages import PromptReader, read_reply
from sandbox.gateway.reading import ReplyReader
from scoring.pages.transcript import transcript_file, transcript_html
from sigmabench.errors import Damaged
from sigmabench.transcripts import Transcript
from sigmabench.transcripts.atif import to_atif
from sigmabench.transcripts.events import ModelCallEvent, ModelMessage, OutputEvent, ToolCall
from sigmabench.transcripts.file import TranscriptFile
from sigmabench.transcripts.turns import turns_of
from tests.pipelines.agents.provider import PROTOCOLS, REPLIES, Said

SAID = Said("A σ of 🙂.", "Hm, well.", (("a", "run", {"code": "x = 1\n"}), ("b", "ls", {})))
WRITERS = dict(zip(PROTOCOLS, REPLIES.values(), strict=True))


def stream(events):
    return "".join(f"event: any\ndata: {json.dumps(event)}\n\n" for event in events).encode()


def conversation(protocol):
    """A request that sends the reply SAID back, with its tools' results, as each protocol has it."""
    whole, asked = WRITERS[protocol](SAID)[0], {"role": "user", "content": "Go."}
    if protocol == "chat":
        results = [{"role": "tool", "tool_call_id": name, "content": name.upper()} for name in "ab"]
        return {
            "messages": [
                {"role": "developer", "content": "Be."},
                asked,
                whole["choices"][0]["message"],
                *results,
            ]
        }
    if protocol == "responses":
        results = [{"type": "function_call_output", "call_id": name, "output": name.upper()} for name in "ab"]
        return {"instructions": "Be.", "input": [asked, *whole["output"], *results]}
    results = [
        {"type": "tool_result", "tool_use_id": n, "content": [{"type": "text", "text": n.upper()}]}
        for n in "ab"
    ]
    sent_back = [{"role": "assistant", "content": whole["content"]}, {"role": "user", "content": results}]
    return {"system": [{"type": "text", "text": "Be."}], "messages": [asked, *sent_back]}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_protocol_reads_as_the_same_messages(protocol):
    calls = tuple(
        ToolCall(id=call_id, name=name, arguments=json.dumps(given)) for call_id, name, given in SAID.tools
    )
    reply = ModelMessage(role="assistant", text=SAID.text, reasoning=SAID.reasoning, tool_calls=calls)
    whole, events = WRITERS[protocol](SAID)
    assert read_reply(protocol, json.dumps(whole).encode(), streamed=False) == reply
    assert read_reply(protocol, stream(events), streamed=True) == reply
    results = [ModelMessage(role="tool", text=name.upper(), tool_call_id=name) for name in "ab"]
    opening = [ModelMessage(role="system", text="Be."), ModelMessage(role="user", text="Go.")]
    assert PromptReader(protocol).read(json.dumps(conversation(protocol)).encode()) == [
        *opening,
        reply,
        *results,
    ]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_no_shape_of_request_or_reply_stops_the_recording(protocol):
    """An agent that could crash the recorder would turn its own failure into a pause."""
    rng = random.Random(5)
    odd = [None, 1, "", "\ud83d", [], {}, [[]], [{"type": []}], {"text": {}}, [{"text": "\ud83d"}], True]

    def spoiled(value):
        if isinstance(value, dict | list) and value and rng.random() < 0.9:
            key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
            value[key] = spoiled(value[key])
            return value
        return copy.deepcopy(rng.choice(odd))

    reader = PromptReader(protocol)
    for _ in range(500):
        whole, events = copy.deepcopy(WRITERS[protocol](SAID))
        body, spoiled_events = (
            json.dumps(spoiled(whole)).encode(),
            [spoiled(e) if rng.random() < 0.3 else e for e in events],
        )
        request = json.dumps(spoiled(conversation(protocol))).encode()
        # What a reader remembers of earlier requests changes nothing.
        messages = reader.read(request)
        assert messages == PromptReader(protocol).read(request)
        messages += [
            read_reply(protocol, body, streamed=False),
            read_reply(protocol, stream(spoiled_events), streamed=True),
        ]
        assert all(
            ModelMessage.model_validate_json(each.model_dump_json()) == each for each in messages if each
        )
        ReplyReader(protocol).read_body(body)
        for event in spoiled_events:
            ReplyReader(protocol).read_event(stream([event]))


def test_a_transcript_holds_what_each_request_adds():
    def said(*texts):
        roles = {"s": "system", "u": "user", "a": "assistant"}
        return [ModelMessage(role=roles[text[0]], text=text) for text in texts]

    seen = SeenMessages()

    def new(*texts):
        seen.add(added := seen.new_in(said(*texts)))
        return [message.text for message in added]

    assert new("s", "u1 and news") == ["s", "u1 and news"]
    seen.add(said("a1"))
    assert new("s", "u1", "a1", "u2") == ["u2"]
    seen.add(said("a2"))
    assert new("s changed", "u1", "a1", "u2", "a2", "u2") == ["s changed", "u2"]
    assert new("s", "u example", "a example", "u2") == ["u example", "a example", "u2"]


def test_a_transcript_holds_the_files_that_changed(tmp_path):
    seen = SeenFiles()

    def changes():
        seen.add(found := seen.changes_in(tmp_path, with_texts=True))
        return {change.path: change.text if change.sha256 else "removed" for change in found}

    for name, content in {"main.py": b"a", "weights": b"\xff", "table.csv": b"1" * 200_000}.items():
        (tmp_path / name).write_bytes(content)
    assert changes() == {"main.py": "a", "weights": None, "table.csv": None}
    (tmp_path / "weights").unlink()
    assert (changes(), changes()) == ({"weights": "removed"}, {})


@pytest.mark.parametrize("spoilt", [b'{"ts": 2, "ki', b'\0\0\0"}\n'])
def test_what_a_crash_spoilt_is_dropped_unless_the_ledger_has_its_hash(tmp_path, spoilt):
    file, event = TranscriptFile(tmp_path / "transcript.jsonl"), OutputEvent(ts=1, text="a\u2028\r\nb")
    size = file.append([event])
    file.path.write_bytes(file.path.read_bytes() + spoilt)
    with pytest.raises(Damaged, match="line 2"):
        TranscriptFile(file.path, size + len(spoilt)).prepare()
    assert (file.read(), file.prepare()) == ([event], size)
    file.append([event])
    assert file.read() == [event, event]


def two_turns(text):
    """Both calls ask for a tool under the same id, as some servers do."""

    def call(number, *prompt):
        reply = ModelMessage(
            role="assistant", text=text, tool_calls=[ToolCall(id="t", name=text, arguments=text)]
        )
        figures = {"seconds": 1, "usage": {"input": 9, "output": 1}, "charged_tokens": 10, "cost": 0.5}
        return ModelCallEvent(
            ts=number, number=number, state="answered", prompt=prompt, reply=reply, **figures
        )

    events = [
        call(1, ModelMessage(role="user", text="Go.")),
        call(2, ModelMessage(role="tool", text="needle", tool_call_id="t")),
    ]
    names = dict.fromkeys(("run", "task", "data", "state", "harness", "harness_version", "model"), text)
    totals = {"calls": 2, "tokens": 20, "charged_tokens": 20, "cost": 1, "trials": 0, "seconds": 2}
    return Transcript(**names, **totals, cause=None, events=events)


def test_a_tools_result_stands_at_its_call():
    transcript = two_turns("free text")
    assert [turn.holds("NEEDLE") for turn in turns_of(transcript)] == [True, False]
    user, first, second = to_atif(transcript)["steps"]
    assert (user["source"], first["tool_calls"][0]["arguments"]) == ("user", {"input": "free text"})
    assert first["observation"] == {"results": [{"source_call_id": "t", "content": "needle"}]}
    assert "observation" not in second


def test_what_a_model_wrote_stays_text_on_the_page():
    transcript = two_turns('"></pre><img src=x>')
    assert "<img" not in transcript_file(transcript)
    assert "needle" not in transcript_html(transcript, last=1)
