"""SHA-256 of files and of JSON values, in the one form that every record uses."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path
from typing import Any


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)


def hash_value(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_file_once(path: Path) -> str:
    """For large files that are checked again and again. It is read anew only once it has been written to."""
    status = path.stat()
    return _hash_as_of(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=2**14)
def _hash_as_of(path: Path, *stamp: int) -> str:
    return hash_file(path)
