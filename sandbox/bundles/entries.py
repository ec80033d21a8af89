"""The files of a folder, .zip or .tar.gz as one kind of entry. Nothing here writes."""

from __future__ import annotations

import gzip
import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from sigmabench.errors import BadInput
from sigmabench.records.files import MB

if TYPE_CHECKING:
    from sigmabench.limits import Limits

# What the standard library raises for a damaged, encrypted or exotic archive.
DAMAGED = (
    *(OSError, EOFError, RuntimeError, ValueError, OverflowError),
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
)
# Left by tools, so that one bundle would otherwise have many digests. Bytecode could also belie its source.
_LITTER = {
    *("__pycache__", "__MACOSX", ".DS_Store", "Thumbs.db", ".git", ".venv", ".ipynb_checkpoints"),
    *(".mypy_cache", ".pytest_cache", ".ruff_cache"),
}
_NOT_PLAIN = "only plain files are allowed, and this is a link or a special file"
# An archive may hold this many entries for each file allowed, to leave room for folders and litter.
_ENTRIES_PER_FILE = 10


class Entry(NamedTuple):
    name: str
    open: Callable[[], Any]
    problem: str | None = None


def entries(path: Path, limits: Limits, store: Path) -> Iterator[Entry]:
    """Every file but litter. An entry can be opened only until the next is taken."""
    most = _ENTRIES_PER_FILE * limits.bundle_files
    try:
        found = _folder(path, path, store.resolve()) if path.is_dir() else _archive(path, limits, most)
        for count, entry in enumerate(found, 1):
            if count > most:
                raise BadInput(f"{path}: it has more than {limits.bundle_files} files or folders")
            if entry and not any(map(_is_litter, entry.name.split("/"))):
                yield entry
    except BadInput:
        raise
    except DAMAGED as error:
        raise BadInput(f"{path}: it cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _is_litter(name: str) -> bool:
    return name in _LITTER or name.startswith("._")


def _folder(top: Path, folder: Path, store: Path) -> Iterator[Entry | None]:
    for path in sorted(folder.iterdir()):
        mode, name = path.lstat().st_mode, str(path.relative_to(top))
        if not stat.S_ISDIR(mode):
            yield Entry(name, partial(_open_plain, path), None if stat.S_ISREG(mode) else _NOT_PLAIN)
        elif not _is_litter(path.name) and not store.is_relative_to(path.resolve()):
            # A home folder inside the bundle is left out: it holds hidden data, and this very copy.
            yield None
            yield from _folder(top, path, store)


def _open_plain(path: Path) -> IO[bytes]:
    """An agent may still be writing the folder, so a file could have become a link since it was listed."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    return os.fdopen(descriptor, "rb")


def _archive(path: Path, limits: Limits, most: int) -> Iterator[Entry | None]:
    status = path.stat()
    if status.st_size > limits.bundle_mb * MB:
        raise BadInput(f"{path}: it is larger than {limits.bundle_mb} MB")
    signature = b""
    if stat.S_ISREG(status.st_mode):
        with path.open("rb") as file:
            signature = file.read(2)
    if signature == b"PK":
        yield from _zip(path, most)
    elif signature == b"\x1f\x8b":
        yield from _tar(path, limits)
    else:
        raise BadInput(f"{path}: a bundle is a folder, .zip or .tar.gz with main.py at its top")


class _Rationed:
    """A file that refuses any one large read. zipfile and tarfile read a header whole, whatever its size."""

    def __init__(self, file: Any, largest: int, total: float, path: Path) -> None:
        self._file, self._largest, self._total, self._path = file, largest, total, path

    def read(self, size: int = -1) -> bytes:
        if size > self._largest:
            raise BadInput(f"{self._path}: its list of files is too large")
        self._check(self._file.tell())
        return self._file.read(size)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._check(offset)
        return self._file.seek(offset, whence)

    def _check(self, position: int) -> None:
        if position > self._total:
            raise BadInput(f"{self._path}: it unpacks to more than the limit, unpacked_mb")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def _zip(path: Path, most: int) -> Iterator[Entry | None]:
    with path.open("rb") as file:
        rationed: Any = _Rationed(file, 2 * MB + 200 * most, float("inf"), path)
        with zipfile.ZipFile(rationed) as archive:
            for member in archive.infolist():
                # Some Windows tools write backslashes.
                name, problem = member.filename.replace("\\", "/"), None
                if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG):
                    problem = _NOT_PLAIN
                elif member.flag_bits & 1:
                    problem = "it is encrypted"
                elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    # zipfile unpacks the other methods with no bound on memory.
                    problem = "it must be stored or deflated, as zip tools do by default"
                yield None if name.endswith("/") else Entry(name, partial(archive.open, member), problem)


def _tar(path: Path, limits: Limits) -> Iterator[Entry | None]:
    with gzip.open(path) as file:
        headers = 2 * MB + 4096 * limits.bundle_files
        rationed: Any = _Rationed(file, 2 * MB, limits.unpacked_mb * MB + headers, path)
        with tarfile.open(fileobj=rationed, mode="r:", encoding="utf-8") as archive:
            for member in archive:
                headers -= member.offset_data - member.offset
                if headers < 0:
                    raise BadInput(f"{path}: its list of files is too large")
                problem = None if member.isreg() else _NOT_PLAIN
                opener = partial(archive.extractfile, member)
                yield None if member.isdir() else Entry(member.name, opener, problem)
        # The checksum comes last, after the end of the archive.
        while rationed.read(MB):
            pass
