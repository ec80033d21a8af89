"""Downloading a public pack. It goes on where it stopped, and the folder appears only when all is checked."""

import shutil
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from pipelines.client.http import LONG_PATIENCE, Connection, address, given
from pipelines.progress import Progress
from sigmabench.errors import BadInput, PlatformFault
from sigmabench.records.files import MB
from sigmabench.records.hashing import hash_file, hash_value


def fetch_pack(
    server: Connection, season: str, run: str | None, kept: Path, output: Path | None
) -> dict[str, Any]:
    """Fetch into `output`, or else under `kept`, where a pack is fetched only once."""
    source = f"{address('season', season)}/pack"
    listing = server.get(source, run=run)
    name = hash_value(listing["files"])[:16]
    target = output or kept / name
    kept.mkdir(parents=True, exist_ok=True)
    with FileLock(kept / f"{name}.lock"):
        if not target.exists():
            draft = target.with_name(f"{target.name}.unfinished-{name}")
            try:
                if (kept / name).exists():
                    shutil.copytree(kept / name, draft, dirs_exist_ok=True)
                _download(server, source, run, listing["files"], draft)
                draft.rename(target)
            except OSError as error:
                raise BadInput(f"{target}: {error.strerror or error}; repeat the command to go on") from None
    return {"season": listing["season"], "data": listing["data"], "pack": str(target)}


def _download(
    server: Connection, source: str, run: str | None, files: list[dict[str, Any]], draft: Path
) -> None:
    total, done, progress = sum(entry["bytes"] for entry in files) // MB + 1, 0, Progress()

    def fetch_rest(entry: dict[str, Any], path: Path) -> None:
        if (size := path.stat().st_size) >= entry["bytes"]:
            return
        options = {"params": given({"run": run}), "headers": {"Range": f"bytes={size}-"} if size else {}}
        with (
            server.stream("GET", f"{source}/{quote(entry['path'])}", **options) as response,
            # A proxy may ignore the range and send all of the file.
            path.open("ab" if response.status_code == 206 else "wb") as file,
        ):
            for block in response.iter_bytes():
                file.write(block)
                progress.update((done + file.tell()) // MB, total)
                if file.tell() > entry["bytes"]:
                    break

    def fetch(entry: dict[str, Any], path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        # What an earlier attempt left may be damaged, so one mismatch earns a fresh start.
        for _ in range(2):
            path.touch()
            server.persist(lambda: fetch_rest(entry, path), LONG_PATIENCE, lambda: path.stat().st_size)
            if hash_file(path) == entry["sha256"]:
                return
            path.unlink()
        raise PlatformFault(f"{server.url}: the pack's {entry['path']} does not match its hash")

    with progress.stage("pack, in MB", total):
        for entry in files:
            name = PurePosixPath(entry["path"])
            if name.is_absolute() or ".." in name.parts:
                raise PlatformFault(f"{server.url} lists a file outside the pack: {entry['path']!r}")
            fetch(entry, draft / name)
            done += entry["bytes"]
