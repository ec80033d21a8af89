"""Writing a file so that a reader sees all of it or none."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MB = 2**20
UNFINISHED = ".unfinished-"


@contextmanager
def replacing(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yield a path to write to, and move it over `path` once the block has ended well.

    `durable` also waits for the disk. It is for what cannot be built again.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{UNFINISHED}{secrets.token_hex(8)}")
    try:
        yield draft
        if durable:
            flush(draft)
        draft.replace(path)
        if durable:
            flush(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str, *, durable: bool = False) -> None:
    with replacing(path, durable=durable) as draft:
        draft.write_text(text, encoding="utf-8")


def write_secret(path: Path, text: str) -> None:
    """Write a file that only its owner can ever read."""
    with replacing(path, durable=True) as draft:
        draft.touch(mode=0o600)
        draft.write_text(text, encoding="utf-8")


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
