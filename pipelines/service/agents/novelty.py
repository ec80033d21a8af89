"""What is new in a request or a candidate. Each repeats most of the one before, and a transcript does not."""

from collections.abc import Iterable
from pathlib import Path

from sigmabench.records.hashing import hash_file
from sigmabench.transcripts.events import FileChange, ModelMessage

LONGEST_TEXT = 100_000
MOST_FILES = 200
_MOST_TEXT_A_CANDIDATE = 1_000_000


class SeenMessages:
    def __init__(self) -> None:
        self._seen: set[int] = set()

    def add(self, messages: Iterable[ModelMessage]) -> None:
        self._seen.update(map(_identity, messages))

    def new_in(self, prompt: list[ModelMessage]) -> tuple[ModelMessage, ...]:
        """What follows the model's latest reply, any instructions that changed, and a history never seen."""
        prompt = list(map(shortened, prompt))
        replies = [place for place, message in enumerate(prompt) if message.role == "assistant"]
        last_reply = replies[-1] if replies else -1
        goes_on = bool(replies) and _identity(prompt[last_reply]) in self._seen

        def is_new(place: int, message: ModelMessage) -> bool:
            if message.role == "system":
                return _identity(message) not in self._seen
            return place > last_reply or (not goes_on and _identity(message) not in self._seen)

        return tuple(message for place, message in enumerate(prompt) if is_new(place, message))


def _identity(message: ModelMessage) -> int:
    """Clients send a reply back without its reasoning, and with its arguments written anew."""
    return hash(
        (message.role, message.text.strip(), message.tool_call_id, *(c.id for c in message.tool_calls))
    )


def shortened(message: ModelMessage) -> ModelMessage:
    """The job's calls keep the whole of it."""
    if len(message.text) <= LONGEST_TEXT and len(message.reasoning) <= LONGEST_TEXT:
        return message
    texts = {"text": message.text, "reasoning": message.reasoning}
    cut = {
        name: f"{text[:LONGEST_TEXT]} [{len(text) - LONGEST_TEXT:,} more characters]"
        for name, text in texts.items()
        if len(text) > LONGEST_TEXT
    }
    return message.model_copy(update=cut)


class SeenFiles:
    """The files of the latest candidate."""

    def __init__(self) -> None:
        self._hashes: dict[str, str | None] = {}

    def add(self, changes: Iterable[FileChange]) -> None:
        self._hashes |= {change.path: change.sha256 for change in changes}

    def changes_in(self, candidate: Path, *, with_texts: bool) -> tuple[FileChange, ...]:
        """`candidate` is a stored bundle, so it holds plain files alone. Those nearest its top count."""
        files = sorted(
            (path for path in candidate.rglob("*") if path.is_file()), key=lambda p: (len(p.parts), p)
        )
        named = {str(path.relative_to(candidate)): path for path in files[:MOST_FILES]}
        changes = [
            FileChange(path=name, sha256=None)
            for name, held in self._hashes.items()
            if held and name not in named
        ]
        room = _MOST_TEXT_A_CANDIDATE if with_texts else 0
        for name, path in named.items():
            if (sha256 := hash_file(path)) != self._hashes.get(name):
                size = path.stat().st_size
                text = _text(path) if size <= min(LONGEST_TEXT, room) else None
                room -= len(text or "")
                changes.append(FileChange(path=name, sha256=sha256, size=size, text=text))
        return tuple(changes)


def _text(path: Path) -> str | None:
    try:
        text = path.read_text(encoding="utf-8")
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text
