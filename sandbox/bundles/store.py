"""Bundles: checked, unpacked and stored by the hash of their content."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING

from sandbox.bundles.entries import DAMAGED, Entry, entries
from sigmabench.errors import BadInput, PlatformFault
from sigmabench.records.files import MB, UNFINISHED, flush
from sigmabench.records.hashing import hash_file, hash_value

if TYPE_CHECKING:
    from sigmabench.limits import Limits

FORMAT = 1
_LONGEST_NAME, _LONGEST_PATH, _DEEPEST = 255, 1024, 32
_PROBLEMS_SHOWN = 100


def store_bundle(path: Path, folder: Path, limits: Limits) -> str:
    """Unpack a folder, .zip or .tar.gz at `folder`/digest, and return the digest.

    The digest covers paths and bytes alone. `BadInput` lists every problem, and then nothing is stored.
    """
    try:
        with _draft(folder) as draft:
            hashes = _Unpacker(path, draft / "files", limits, folder).unpack()
            top = _top(path, hashes)
            digest = _digest({str(name.relative_to(top)): hashed for name, hashed in hashes.items()})
            _publish(draft / "files" / top, folder / digest, draft)
    except OSError as error:
        raise PlatformFault(f"the bundle could not be stored in {folder}: {error}") from error
    return digest


def bundle_digest(folder: Path) -> str:
    """The digest of what a stored bundle holds now. Any file that was added since changes it."""
    hashes = {}
    for path in folder.rglob("*"):
        if path.is_symlink() or not path.is_dir():
            is_plain = path.is_file() and not path.is_symlink()
            hashes[str(path.relative_to(folder))] = hash_file(path) if is_plain else "not a plain file"
    return _digest(hashes)


def _digest(hashes: dict[str, str]) -> str:
    return hash_value({"format": FORMAT, "files": hashes})


class _Unpacker:
    def __init__(self, source: Path, target: Path, limits: Limits, store: Path) -> None:
        self._source, self._target, self._limits, self._store = source, target, limits, store
        self._hashes: dict[PurePosixPath, str] = {}
        self._folders: set[PurePosixPath] = set()
        self._problems: list[str] = []
        self._bytes = 0

    def unpack(self) -> dict[PurePosixPath, str]:
        try:
            for entry in entries(self._source, self._limits, self._store):
                name = PurePosixPath(entry.name)
                if problem := entry.problem or self._path_problem(name):
                    self._problems.append(f"{self._source}: {entry.name[:200]!r}: {problem}")
                else:
                    self._copy(entry, name)
        except BadInput as error:
            self._problems.append(str(error))
        else:
            if self._problems and not any(name.name == "main.py" for name in self._hashes):
                self._problems.append(_no_main(self._source))
        if self._problems:
            shown, others = self._problems[-_PROBLEMS_SHOWN:], len(self._problems) - _PROBLEMS_SHOWN
            raise BadInput("\n".join(shown + ([f"and {others} more problems"] if others > 0 else [])))
        return self._hashes

    def _path_problem(self, name: PurePosixPath) -> str | None:
        if name.is_absolute() or ".." in name.parts or not name.parts or name.parts[0].endswith(":"):
            return "the path must be relative and stay inside the bundle"
        if not str(name).replace(" ", "").isprintable():
            return "the name must be printable UTF-8"
        if len(name.parts) > _DEEPEST:
            return f"the path is more than {_DEEPEST} folders deep"
        if len(bytes(name)) > _LONGEST_PATH or max(len(p.encode()) for p in name.parts) > _LONGEST_NAME:
            return f"a name takes at most {_LONGEST_NAME} bytes, and a path {_LONGEST_PATH}"
        if name in self._hashes:
            return "the path appears twice"
        if name in self._folders or any(parent in self._hashes for parent in name.parents):
            return "one path is both a file and a folder"
        return None

    def _copy(self, entry: Entry, name: PurePosixPath) -> None:
        self._folders.update(name.parents)
        if max(len(self._hashes) + 1, len(self._folders)) > self._limits.bundle_files:
            raise BadInput(f"{self._source}: it has more than {self._limits.bundle_files} files or folders")
        (self._target / name).parent.mkdir(parents=True, exist_ok=True)
        hashed = hashlib.sha256()
        with (self._target / name).open("xb") as copy:
            for block in self._blocks(entry):
                hashed.update(block)
                copy.write(block)
        self._hashes[name] = hashed.hexdigest()

    def _blocks(self, entry: Entry) -> Iterator[bytes]:
        """Sizes are counted as read, since an archive can lie about them."""
        source: IO[bytes]
        try:
            with entry.open() as source:
                while self._bytes <= self._limits.unpacked_mb * MB and (block := source.read(MB)):
                    self._bytes += len(block)
                    yield block
        except DAMAGED as error:
            self._problems.append(f"{self._source}: {entry.name!r}: it cannot be read: {error}")
        if self._bytes > self._limits.unpacked_mb * MB:
            raise BadInput(f"{self._source}: it unpacks to more than {self._limits.unpacked_mb} MB")


def _no_main(source: Path) -> str:
    return f"{source}: there is no main.py at its top"


def _top(source: Path, hashes: dict[PurePosixPath, str]) -> PurePosixPath:
    """Where main.py is. An archive made of a folder wraps everything in that folder."""
    shared = PurePosixPath(os.path.commonpath([name.parent for name in hashes]) if hashes else "")
    top = PurePosixPath() if source.is_dir() else shared
    if top / "main.py" in hashes:
        return top
    near = sorted(str(name) for name in hashes if name.name.lower().startswith("main.py"))
    raise BadInput(_no_main(source) + (f" (found {near[0]!r})" if near else ""))


@contextmanager
def _draft(folder: Path) -> Iterator[Path]:
    """A folder to unpack in. Those of killed writers are swept away whenever nobody else is writing."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for abandoned in folder.glob(f"{UNFINISHED}*"):
                shutil.rmtree(abandoned, ignore_errors=True)
        fcntl.flock(lock, fcntl.LOCK_SH)
        with tempfile.TemporaryDirectory(prefix=UNFINISHED, dir=folder) as draft:
            yield Path(draft)
    finally:
        os.close(lock)


def _publish(files: Path, stored: Path, draft: Path) -> None:
    if stored.exists() and bundle_digest(stored) != stored.name:
        stored.rename(draft / "damaged")
    if not stored.exists():
        for path in (*files.rglob("*"), files):
            path.chmod(0o755 if path.is_dir() else 0o644)
            flush(path)
        try:
            files.rename(stored)
        except OSError:
            # Another process may have stored the same content meanwhile.
            if not stored.is_dir():
                raise
    flush(stored.parent)
