"""A job's model calls on disk. Each is written before it is sent, so no crash can forget a charge."""

import hashlib
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict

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
    state: Literal["answered", "refused", "failed", "unknown"] = "unknown"
    """answered; refused, as a bad request; failed, at the provider; or unknown, with no whole reply."""
    status: int | None = None
    streamed: bool = False
    usage: dict[str, int] | None = None
    sent: str | None = None
    """The hash of what the provider got."""
    reply: str | None = None
    """The hash of what the agent got."""
    fault: str | None = None
    cause: str | None = None
    """A `StopCause`, for a call that was not answered."""
    ended: int | None = None
    cost: float | None = None
    """In US dollars, at the endpoint's prices of the time."""
    counts_only: bool = False
    """True for a request to count tokens, which is free."""

    @property
    def reported_tokens(self) -> int:
        return self.usage["input"] + self.usage["output"] if self.usage else 0


class CallTotals(TypedDict):
    calls: int
    tokens: int
    """As the provider reported them."""
    input_tokens: int
    output_tokens: int
    charged_tokens: int
    """What counts against the budget: `tokens`, and the reservation of each call without a report."""
    cost: float | None
    """Of the reported tokens. None unless all of them had prices."""


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.calls = [Call(**values) for values in self.stored()]

    def stored(self) -> list[dict[str, Any]]:
        """Each call with the fields that it was written with, which is what the ledger's hash covers."""
        return [FORMAT.read(path) for path in sorted(self._folder.glob("*.call.json"))]

    def save(self, call: Call) -> None:
        write_text(self.path(call, "call.json"), json.dumps(FORMAT.stamped(vars(call))), durable=True)

    def keep(self, call: Call, part: str, content: bytes) -> str:
        """Returns the content's hash."""
        with replacing(self.path(call, part), durable=True) as draft:
            draft.write_bytes(content)
        return hashlib.sha256(content).hexdigest()

    def path(self, call: Call, part: str) -> Path:
        return self._folder / f"{call.number:08}.{part}"

    def read(self, call: Call, part: str) -> bytes | None:
        """A call that a kill cut off has no reply."""
        path = self.path(call, part)
        return path.read_bytes() if path.exists() else None

    @property
    def charged_calls(self) -> int:
        return sum(call.state != "failed" and not call.counts_only for call in self.calls)

    @property
    def charged_tokens(self) -> int:
        return sum(call.tokens for call in self.calls)

    def totals(self) -> CallTotals:
        usages = [call.usage for call in self.calls if call.usage]
        costs = [call.cost for call in self.calls if call.cost is not None]
        return CallTotals(
            calls=self.charged_calls,
            tokens=sum(call.reported_tokens for call in self.calls),
            input_tokens=sum(usage["input"] for usage in usages),
            output_tokens=sum(usage["output"] for usage in usages),
            charged_tokens=self.charged_tokens,
            cost=math.fsum(costs) if costs and len(costs) == len(usages) else None,
        )
