"""Artifacts on disk, by key. Each is published by its manifest."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sigmabench.errors import Damaged, NotFound
from sigmabench.lazy import filelock
from sigmabench.records.artifact import Artifact, Manifest, Parts, damage, write_part
from sigmabench.records.files import UNFINISHED, flush, replacing, write_text

__all__ = ["Artifact", "ContentDiffers", "Manifest", "Parts", "Store"]

MANIFEST = "manifest.json"
EARLIER = "version-*.json"
LOCK = ".lock"


class ContentDiffers(Exception):
    """An artifact that must not change would have come out differently."""


class Store:
    """Artifacts under one folder, by keys such as `train_tape/2026-07-20`."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def find(self, key: str) -> Artifact | None:
        """None where it has not been built, or where its manifest is damaged."""
        return _found(self.root / key / MANIFEST)

    def has_damaged_manifest(self, key: str) -> bool:
        return (self.root / key / MANIFEST).exists() and self.find(key) is None

    def get(self, key: str) -> Artifact:
        """An artifact to read. It stays readable, whatever is put in its place."""
        artifact = self.find(key)
        while artifact is not None:
            try:
                artifact.map_parts()
                return artifact
            except Damaged:
                # A writer may have replaced it since its manifest was read.
                earlier, artifact = artifact, self.find(key)
                if artifact is not None and artifact.manifest == earlier.manifest:
                    raise
        if self.has_damaged_manifest(key):
            raise damage(self.root / key)
        raise NotFound(f"{key} has not been built")

    def versions(self, key: str) -> list[Artifact]:
        """Every kept version that can be read, oldest first. The last is the current one."""
        return [version for version in map(_found, self._manifests(key)) if version is not None]

    def _manifests(self, key: str) -> list[Path]:
        earlier = sorted((self.root / key).glob(EARLIER), key=lambda path: (len(path.name), path.name))
        return [*earlier, self.root / key / MANIFEST]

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
        durable: bool = False,
        keep_earlier: bool = False,
        only_if: Callable[[str], bool] | None = None,
    ) -> Artifact:
        """Publish an artifact. A reader sees the old one or the new one, whenever the writer is killed.

        What cannot be built again is `durable`: it is flushed to disk. Where `only_if` rejects the content's
        hash, `ContentDiffers` is raised and nothing changes.
        """
        with self._writing(key) as folder:
            files = {name: write_part(folder, name, part, durable) for name, part in parts.items()}
            manifest = Manifest(key, code, dict(inputs), files, dict(summary or {}))
            if only_if and not only_if(manifest.content):
                raise ContentDiffers(key)
            return self._publish(manifest, durable, keep_earlier)

    def adopt(self, artifact: Artifact) -> Artifact:
        """Publish another store's artifact here, durably, and keep the one that it replaces."""
        with self._writing(artifact.manifest.key) as folder:
            for name in artifact:
                with replacing(folder / artifact.path(name).name) as draft:
                    os.link(artifact.path(name), draft)
                    flush(draft)
            return self._publish(artifact.manifest, durable=True, keep_earlier=True)

    @contextmanager
    def _writing(self, key: str) -> Iterator[Path]:
        folder = self.root / key
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / LOCK):
            # What is there stays if the write fails: beside a damaged manifest it may be the only copy.
            before = {path for path in folder.iterdir() if not path.name.startswith(UNFINISHED)}
            try:
                yield folder
            except BaseException:
                self._sweep(key, spared=before)
                raise
            self._sweep(key, spared=set())

    def _publish(self, manifest: Manifest, durable: bool, keep_earlier: bool) -> Artifact:
        *earlier, current = self._manifests(manifest.key)
        old = _found(current)
        if (
            keep_earlier
            and old is not None
            and old.manifest.content != manifest.content
            and not old.altered()
        ):
            kept = current.with_name(EARLIER.replace("*", str(len(earlier) + 1)))
            write_text(kept, old.manifest.to_text(), durable=True)
        write_text(current, manifest.to_text(), durable=durable)
        return Artifact(current.parent, manifest)

    def _sweep(self, key: str, spared: set[Path]) -> None:
        """Remove the parts that no version names, a killed writer's among them."""
        *earlier, current = self._manifests(key)
        if any(_found(path) is None for path in earlier):
            return
        named = {version.path(name) for version in self.versions(key) for name in version}
        kept = {current, current.with_name(LOCK), *earlier} | named | spared
        for path in set(current.parent.iterdir()) - kept:
            if path.is_file():
                path.unlink()


def _found(path: Path) -> Artifact | None:
    with suppress(FileNotFoundError, Damaged):
        return Artifact(path.parent, Manifest.read(path))
    return None
