"""Transcripts and model calls in the terminal."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import printable, show
from sandbox.gateway.messages import PromptReader, read_reply
from sandbox.gateway.provider_errors import error_message
from sigmabench.errors import BadInput
from sigmabench.records.files import write_text
from sigmabench.transcripts import Transcript
from sigmabench.transcripts.turns import Passage, TranscriptTurn, message_passages, overview, tool_passage

_COLOURS = {"assistant": "blue", "tool": "blue", "score": "green", "error": "red", "diff": "yellow"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_MOST_LINES = {"system": 3, "user": 8, "reasoning": 8, "result": 12, "output": 12}
_MOST_OTHER_LINES = 60
_LONGEST_LINE = 400


def show_turns(
    transcript: Transcript, turns: Sequence[TranscriptTurn], *, search: str | None, full: bool
) -> None:
    click.secho(printable(f"{transcript.run} · {transcript.task} · {transcript.data}"), bold=True)
    click.echo(printable(" · ".join(f"{label}: {figure}" for label, figure in overview(transcript).items())))
    for turn in turns:
        heading = click.style(f"Turn {turn.number}", bold=True, underline=True)
        click.echo(f"\n{heading}  {turn.summary}".rstrip())
        for passage in turn.passages:
            _show_passage(passage, search=search, full=full)
    if not turns:
        click.echo("\nNo turn holds that text." if search else "\nThe job has not started.")


def _show_passage(passage: Passage, *, search: str | None = None, full: bool) -> None:
    """What is cut short keeps its first lines, and each line that holds the text searched for."""
    click.secho(f"  {printable(passage.title)}", fg=_COLOURS.get(passage.kind), bold=True)
    lines, left_out = passage.text.splitlines(), 0
    most = len(lines) if full else _MOST_LINES.get(passage.kind, _MOST_OTHER_LINES)
    for number, line in enumerate(lines):
        is_found = bool(search and search.casefold() in line.casefold())
        if number >= most and not is_found:
            left_out += 1
            continue
        if len(line) > _LONGEST_LINE and not (full or is_found):
            line = f"{line[:_LONGEST_LINE]} […]"
        colour = _DIFF_COLOURS.get(line[:1]) if passage.kind == "diff" else None
        click.echo(f"    {click.style(printable(line), fg=colour, reverse=is_found or None)}")
    if left_out:
        click.secho(f"    [{left_out} more line{'s' * (left_out > 1)}]", dim=True)


def show_call(call: Mapping[str, Any], protocol: str) -> None:
    """Its figures, its prompt in short, and its reply in full."""
    figures = ("number", "state", "status", "usage", "charged_tokens", "cost", "fault")
    show({name: call[name] for name in figures})
    request, body = ((call[name] or "").encode() for name in ("request_body", "reply_body"))
    reply = read_reply(protocol, body, streamed=call["streamed"])
    for message in (*PromptReader(protocol).read(request), *([reply] if reply else [])):
        for passage in (*message_passages(message), *map(tool_passage, message.tool_calls)):
            _show_passage(passage, full=message is reply)
    if error := error_message(body, streamed=call["streamed"]):
        _show_passage(Passage("error", "Error", error), full=True)


def write_page(transcript: Transcript, path: Path) -> Path:
    from scoring.pages.transcript import transcript_file

    try:
        write_text(path, transcript_file(transcript))
    except OSError as error:
        raise BadInput(f"{path}: the page cannot be written: {error.strerror}") from None
    return path.resolve()
