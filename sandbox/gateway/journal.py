"""A job's model calls on disk. Each is written before it is sent, so no crash can forget a charge."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sigmabench.records.files import replacing, write_text
from sigmabench.records.formats import Format

FORMAT = Format(1)


@dataclass
class Call:
    number: int
    ts: int
    key: str | None
    request: str
    """The hash of what the agent sent."""
    reserved: int
    tokens: int
    """What is charged: the reservation, until the provider has reported."""
    state: str = "unknown"
    """answered; refused, as a bad request; failed, at the provider; or unknown, with no whole reply."""
    status: int | None = None
    streamed: bool = False
    usage: dict[str, int] | None = None
    sent: str | None = None
    """The hash of what the provider got."""
    reply: str | None = None
    """The hash of what the agent got."""
    fault: str | None = None


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.calls = [Call(**FORMAT.read(path)) for path in sorted(folder.glob("*.call.json"))]

    def save(self, call: Call) -> None:
        write_text(self.path(call, "call.json"), json.dumps(FORMAT.stamped(asdict(call))), durable=True)

    def keep(self, call: Call, part: str, content: bytes) -> str:
        """Returns the content's hash."""
        with replacing(self.path(call, part), durable=True) as draft:
            draft.write_bytes(content)
        return hashlib.sha256(content).hexdigest()

    def path(self, call: Call, part: str) -> Path:
        return self._folder / f"{call.number:08}.{part}"

    def totals(self) -> dict[str, Any]:
        usages = [call.usage for call in self.calls if call.usage]
        return {
            "calls": sum(call.state != "failed" for call in self.calls),
            "tokens": sum(call.tokens for call in self.calls),
            **{f"{kind}_tokens": sum(usage[kind] for usage in usages) for kind in ("input", "output")},
        }
