"""Artifacts on disk. Each is a folder of Arrow and JSON parts, published by its manifest."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl
import pyarrow as pa
from filelock import FileLock

from sigmabench.errors import BadInput, NotFound, PlatformFault
from sigmabench.records.files import UNFINISHED, flush, write_text
from sigmabench.records.hashing import hash_file, hash_value

FORMAT = 1
MANIFEST = "manifest.json"
EARLIER = "version-*.json"
LOCK = ".lock"

# Tables (polars or Arrow) and JSON values, by name.
Parts: TypeAlias = Mapping[str, Any]


class ContentDiffers(Exception):
    """An artifact that must not change would have come out differently."""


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
    format: int = FORMAT

    @cached_property
    def content(self) -> str:
        """The hash of the parts alone: equal for equal results, however they came about."""
        return hash_value({name: entry["sha256"] for name, entry in self.files.items()})

    def to_text(self) -> str:
        body = asdict(self) | {"content": self.content}
        return json.dumps(body | {"checksum": hash_value(body)}, sort_keys=True, indent=1) + "\n"


class Artifact(Mapping[str, Any]):
    """A stored artifact. A part is read when asked for: a table as a polars frame, else its JSON value."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        self._read: dict[str, Any] = {}

    def path(self, name: str) -> Path:
        return self.folder / str(self.manifest.files[name]["file"])

    def table(self, name: str) -> pa.Table:
        with pa.memory_map(str(self.path(name))) as file:
            return pa.ipc.open_file(file).read_all()

    def __getitem__(self, name: str) -> Any:
        if name not in self._read:
            path = self.path(name)
            is_table = path.suffix == ".arrow"
            self._read[name] = pl.from_arrow(self.table(name)) if is_table else json.loads(path.read_bytes())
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
        return all(
            (path := self.path(name)).is_file() and path.stat().st_size == entry["bytes"]
            for name, entry in self.manifest.files.items()
        )

    def altered(self) -> list[Path]:
        """The parts whose bytes differ from the manifest."""
        return [
            path
            for name, entry in self.manifest.files.items()
            if not (path := self.path(name)).is_file() or hash_file(path) != entry["sha256"]
        ]


class Store:
    """Artifacts under one folder, by keys such as `train/tape/2026-07-20`."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def find(self, key: str) -> Artifact | None:
        try:
            return _read_manifest(self.root / key / MANIFEST)
        except FileNotFoundError:
            return None

    def versions(self, key: str) -> list[Artifact]:
        """Every kept version, oldest first. The last is the current one."""
        earlier = sorted((self.root / key).glob(EARLIER), key=lambda path: (len(path.name), path.name))
        current = self.find(key)
        return [*map(_read_manifest, earlier), *([] if current is None else [current])]

    def get(self, key: str) -> Artifact:
        if (artifact := self.find(key)) is None:
            raise NotFound(f"{key} has not been built")
        return artifact

    def keys(self, prefix: str = "") -> list[str]:
        found = (self.root / prefix).rglob(MANIFEST)
        return sorted(path.parent.relative_to(self.root).as_posix() for path in found)

    def put(
        self,
        key: str,
        parts: Parts,
        *,
        code: str,
        inputs: Mapping[str, str],
        summary: Mapping[str, Any] | None = None,
        result: bool = False,
        only_as: str | None = None,
    ) -> Artifact:
        """Publish an artifact. A reader sees the old one or the new one, whenever the writer is killed.

        A `result` cannot be built again: it is flushed to disk, and its earlier versions are kept.
        With `only_as`, content with any other hash raises `ContentDiffers` and changes nothing.
        """
        folder = self.root / key
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / LOCK):
            try:
                files = {name: _write_part(folder, name, part, result) for name, part in parts.items()}
                manifest = Manifest(key, code, dict(inputs), files, dict(summary or {}))
                if only_as not in (None, manifest.content):
                    raise ContentDiffers(key)
                if (
                    result
                    and (older := self.versions(key))
                    and older[-1].manifest.content != manifest.content
                ):
                    write_text(
                        folder / f"version-{len(older)}.json", older[-1].manifest.to_text(), durable=True
                    )
                write_text(folder / MANIFEST, manifest.to_text(), durable=result)
            finally:
                self._sweep(key)
        return Artifact(folder, manifest)

    def _sweep(self, key: str) -> None:
        """Remove the parts that no version names, a killed writer's among them."""
        kept = {version.path(name).name for version in self.versions(key) for name in version}
        for path in (self.root / key).iterdir():
            if path.is_file() and path.name not in {MANIFEST, LOCK, *kept} and not path.match(EARLIER):
                path.unlink()


def _read_manifest(path: Path) -> Artifact:
    try:
        stored = json.loads(path.read_bytes())
        if (version := stored["format"]) <= FORMAT:
            del stored["content"], stored["checksum"]
            return Artifact(path.parent, Manifest(**stored))
    except (ValueError, KeyError, TypeError):
        raise PlatformFault(f"{path}: the manifest is damaged") from None
    raise BadInput(f"{path}: written by a newer σ-Bench (format {version}); upgrade to read it")


class _HashingWriter:
    """Hashes what Arrow writes on its way to the file, which saves reading it back."""

    closed = False

    def __init__(self, file: Any) -> None:
        self.file = file
        self.digest = hashlib.sha256()

    def write(self, data: Any) -> None:
        self.digest.update(data)
        self.file.write(data)


def _write_part(folder: Path, name: str, part: Any, durable: bool) -> dict[str, Any]:
    if isinstance(part, pl.DataFrame):
        # Equal frames must give equal bytes. String views and the spare bits of a slice would differ, so
        # the table takes the level without views, and `take` copies it into clean buffers.
        part = part.to_arrow(compat_level=pl.CompatLevel.oldest()).take(np.arange(len(part)))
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
