"""Idempotency keys for a caller who gave none."""

import itertools
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sigmabench.lazy import filelock
from sigmabench.records.files import write_text
from sigmabench.records.hashing import hash_value


@contextmanager
def pending_key(folder: Path, request: Any, given: str | None = None) -> Iterator[str]:
    """`given`, or a key that is kept until the outcome is known, so that a killed command can be repeated."""
    if given is not None:
        yield given
        return
    for twin in itertools.count():
        kept = folder / "pending" / f"{hash_value(request)[:32]}-{twin}"
        with suppress(filelock.Timeout), filelock.FileLock(kept.with_suffix(".lock"), blocking=False):
            if not kept.exists():
                write_text(kept, secrets.token_hex(16))
            yield kept.read_text()
            kept.unlink()
            return
