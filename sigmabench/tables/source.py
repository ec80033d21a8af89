"""A file's bytes, unpacked and as UTF-8, in pieces that end where a row ends."""

import codecs
import gzip
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import chardet
import zstandard

from sigmabench.errors import BadTable

MAX_ROW_BYTES = 16 << 20
_READ_BYTES = 1 << 20
# GB 18030 includes GBK.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030")


def first_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(4)
    except OSError as error:
        raise BadTable(path, f"cannot be read: {error.strerror}") from None


def pieces(path: Path, size: int) -> Iterator[bytes]:
    """The unpacked content, about `size` bytes at a time, never cut inside a row or a quoted cell."""
    held: list[bytes] = []
    n_held = 0
    for block in _as_utf8(_blocks(path), path):
        held.append(block)
        n_held += len(block)
        if n_held < size:
            continue
        data = b"".join(held)
        end = _last_row_end(data)
        if len(data) - end > MAX_ROW_BYTES:
            raise BadTable(path, f"a row is longer than {MAX_ROW_BYTES >> 20} MB, or a quote is never closed")
        held, n_held = [data[end:]], len(data) - end
        if end:
            yield data[:end]
    if n_held:
        yield b"".join(held)


def _as_utf8(blocks: Iterator[bytes], path: Path) -> Iterator[bytes]:
    head = b""
    while len(head) < _READ_BYTES and (block := next(blocks, None)) is not None:
        head += block
    encoding = chardet.detect(head, max_bytes=_READ_BYTES, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise BadTable(path, "is not text in UTF-8, UTF-16, Windows-1252 or GBK. Save it as CSV UTF-8")
    return map(str.encode, codecs.iterdecode(chain([head], blocks), encoding, "replace"))


def _last_row_end(data: bytes) -> int:
    # A carriage return in the last place may be the first half of a Windows line end.
    end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
    quotes = data.count(b'"', 0, end) if b'"' in data else 0
    while quotes % 2:
        earlier = data.rfind(b"\n", 0, data.rfind(b'"', 0, end)) + 1
        quotes -= data.count(b'"', earlier, end)
        end = earlier
    return end


def _blocks(path: Path) -> Iterator[bytes]:
    magic = first_bytes(path)
    try:
        if magic == b"\x28\xb5\x2f\xfd" or magic[1:] == b"\x2a\x4d\x18":  # a frame, or a skippable one
            yield from _zstandard_blocks(path)
        elif magic == b"PK\x03\x04":
            with zipfile.ZipFile(path) as archive, archive.open(_only_member(archive, path)) as member:
                yield from iter(lambda: member.read(_READ_BYTES), b"")
        else:
            with gzip.open(path) if magic[:2] == b"\x1f\x8b" else path.open("rb") as file:
                yield from iter(lambda: file.read(_READ_BYTES), b"")
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile, zstandard.ZstdError) as error:
        cause = "cannot be unpacked, and may be damaged or cut short"
        raise BadTable(path, cause, detail=str(error)) from None


def _zstandard_blocks(path: Path) -> Iterator[bytes]:
    """Frame by frame, because the library's stream reader takes a file that was cut short for a whole one."""
    decompressor = zstandard.ZstdDecompressor()
    frame = decompressor.decompressobj()
    with path.open("rb") as file:
        # Small reads bound what one call can unpack: 4 kB of zstandard holds at most 128 MB.
        while packed := frame.unused_data or file.read(4096):
            if frame.eof:
                frame = decompressor.decompressobj()
            yield frame.decompress(packed)
    if not frame.eof:
        raise EOFError("the last zstandard frame does not end")


def members(archive: zipfile.ZipFile) -> list[str]:
    """The archive's files, less what macOS adds."""
    files = [name for name in archive.namelist() if not name.endswith(("/", ".DS_Store"))]
    return [name for name in files if not name.startswith("__MACOSX/")]


def _only_member(archive: zipfile.ZipFile, path: Path) -> str:
    if "[Content_Types].xml" in (names := members(archive)):
        raise BadTable(path, "is a spreadsheet workbook. Save the sheet as CSV")
    if len(names) != 1:
        raise BadTable(path, "is an archive of several files, or of none. Unpack it first")
    return names[0]
