"""An artifact: a folder of Arrow and JSON parts, and the manifest that names them."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from sigmabench.errors import Damaged
from sigmabench.lazy import pa, pl
from sigmabench.records.files import UNFINISHED, flush
from sigmabench.records.formats import Format
from sigmabench.records.hashing import hash_file, hash_value
from sigmabench.records.ids import ArtifactKey

FORMAT = Format(1)
# Up to here, reading a part costs no more than mapping it, and needs no Arrow.
_LARGEST_READ_WHOLE = 2**16

# Tables (polars or Arrow) and JSON values, by name.
Parts: TypeAlias = Mapping[str, Any]


def damage(folder: Path) -> Damaged:
    """It names no part, since a part's name can tell whether a sealed final failed."""
    repair = "sigmabench backfill SEASON --fault damaged"
    return Damaged(f"{folder}: a stored file is missing or damaged. `{repair}` mends it.")


@dataclass(frozen=True)
class Manifest:
    key: str
    code: str
    """The version of the code that made the artifact."""
    inputs: dict[str, str]
    """The content hash of everything that was read, by key."""
    files: dict[str, dict[str, Any]]
    """By part: `file`, `sha256` and `bytes`, and for a table `rows` and `columns`."""
    summary: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def content(self) -> str:
        """The hash of the parts alone: equal for equal results, however they came about."""
        return hash_value({name: entry["sha256"] for name, entry in self.files.items()})

    @cached_property
    def artifacts_read(self) -> dict[ArtifactKey, str]:
        """The inputs that are artifacts. The names of all others hold a colon."""
        return {ArtifactKey(name): content for name, content in self.inputs.items() if ":" not in name}

    def to_text(self) -> str:
        body = FORMAT.stamped(asdict(self) | {"content": self.content})
        return json.dumps(body | {"checksum": hash_value(body)}, sort_keys=True, indent=1) + "\n"

    @classmethod
    def read(cls, path: Path) -> Manifest:
        return _checked_manifest(path, path.read_bytes())


@lru_cache(maxsize=1024)
def _checked_manifest(path: Path, stored: bytes) -> Manifest:
    """Every step reads the manifests behind it again. The same bytes need parsing and hashing only once."""
    values = FORMAT.parse(path, stored)
    with suppress(ValueError):
        if values.pop("checksum", None) == hash_value(FORMAT.stamped(values)):
            del values["content"]
            return Manifest(**values)
    raise damage(path.parent)


class Artifact(Mapping[str, Any]):
    """A stored artifact. A part is read when asked for: a table as a polars frame, else its JSON value."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        self._mapped: dict[str, bytes | pa.Buffer] = {}
        self._read: dict[str, Any] = {}

    def path(self, name: str) -> Path:
        return self.folder / str(self.manifest.files[name]["file"])

    def map_parts(self) -> None:
        """Map every part into memory, where it stays readable even if the artifact is replaced."""
        for name in self:
            self._bytes(name)

    def _bytes(self, name: str) -> bytes | pa.Buffer:
        if name not in self._mapped:
            path, size = self.path(name), self.manifest.files[name]["bytes"]
            try:
                if path.stat().st_size <= _LARGEST_READ_WHOLE:
                    held = path.read_bytes()
                else:
                    with pa.memory_map(str(path)) as file:
                        held = file.read_buffer()
            except FileNotFoundError:
                raise damage(self.folder) from None
            if len(held) != size:
                raise damage(self.folder)
            self._mapped[name] = held
        return self._mapped[name]

    def _checked_bytes(self, name: str) -> bytes | pa.Buffer:
        if hashlib.sha256(data := self._bytes(name)).hexdigest() != self.manifest.files[name]["sha256"]:
            raise damage(self.folder)
        return data

    def table(self, name: str) -> pa.Table:
        """A table without its hash checked. It is for the tape, where hashing costs more than reading."""
        return pa.ipc.open_file(self._bytes(name)).read_all()

    def __getitem__(self, name: str) -> Any:
        if name not in self._read:
            data = self._checked_bytes(name)
            is_table = self.path(name).suffix == ".arrow"
            self._read[name] = pl.from_arrow(self.table(name)) if is_table else json.loads(bytes(data))
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self.manifest.files

    def __iter__(self) -> Iterator[str]:
        return iter(self.manifest.files)

    def __len__(self) -> int:
        return len(self.manifest.files)

    @property
    def whole(self) -> bool:
        """Whether every part is there at its full size. It reads none of them."""
        try:
            return all(
                os.path.getsize(f"{self.folder}/{entry['file']}") == entry["bytes"]  # noqa: PTH202
                for entry in self.manifest.files.values()
            )
        except OSError:
            return False

    def altered(self, hash_of: Callable[[Path], str] = hash_file) -> list[Path]:
        """The parts whose bytes differ from the manifest."""
        return [
            path
            for name, entry in self.manifest.files.items()
            if not (path := self.path(name)).is_file() or hash_of(path) != entry["sha256"]
        ]


class _HashingWriter:
    """Hashes what Arrow writes on its way to the file, which saves reading it back."""

    closed = False

    def __init__(self, file: Any) -> None:
        self.file = file
        self.digest = hashlib.sha256()

    def write(self, data: Any) -> None:
        self.digest.update(data)
        self.file.write(data)


def _in_clean_buffers(frame: pl.DataFrame) -> pa.Table:
    """Equal frames must give equal bytes, whatever lies in string views, nulls or spare bits."""
    table = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
    every_row = pl.int_range(len(frame), eager=True).to_arrow()
    for place, column in enumerate(frame):
        if column.has_nulls() or not column.dtype.is_numeric():
            table = table.set_column(place, table.field(place), table[place].take(every_row))
    return table


def write_part(folder: Path, name: str, part: Any, durable: bool) -> dict[str, Any]:
    if isinstance(part, pl.DataFrame):
        part = _in_clean_buffers(part)
    entry: dict[str, Any] = {}
    draft = folder / f"{UNFINISHED}{name}"
    with draft.open("wb") as file:
        sink = _HashingWriter(file)
        if isinstance(part, pa.Table):
            with pa.ipc.new_file(sink, part.schema) as writer:
                writer.write_table(part.combine_chunks())
            entry = {"rows": part.num_rows, "columns": [[f.name, str(f.type)] for f in part.schema]}
        else:
            sink.write(json.dumps(part, allow_nan=False).encode())
    digest = sink.digest.hexdigest()
    if durable:
        flush(draft)
    # The hash in the name keeps the old manifest's parts whole until the new manifest is in place.
    path = draft.replace(folder / f"{name}-{digest[:16]}.{'arrow' if entry else 'json'}")
    return entry | {"file": path.name, "sha256": digest, "bytes": path.stat().st_size}
