"""Writing pages into a folder that may hold other things too, such as a checkout's .git."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

from filelock import FileLock

from sigmabench.errors import BadInput
from sigmabench.records.files import write_text

FORMAT = 1
CONTENTS = ".sigmabench-site.json"
_LOCK = ".sigmabench-site.lock"


def publish(
    folder: Path,
    files: Mapping[str, str | Callable[[], str]],
    on_file: Callable[[str], object] = lambda _: None,
) -> None:
    """Write `files`, and remove those of an earlier site that are no longer among them.

    A file given as a function is named by its content, so it is made only where it is absent.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK):
            earlier = _earlier(folder)
            if foreign := [name for name in files if name not in earlier and (folder / name).exists()]:
                raise BadInput(
                    f"{folder / foreign[0]} exists, and is not from an earlier site; choose another folder"
                )
            # Listed first, so that a killed writer's files are known to the next.
            _list(folder, earlier | files.keys())
            for name, text in files.items():
                if isinstance(text, str):
                    write_text(folder / name, text)
                elif not (folder / name).exists():
                    write_text(folder / name, text())
                on_file(name)
            for name in earlier - files.keys():
                (folder / name).unlink(missing_ok=True)
            _list(folder, set(files))
    except OSError as error:
        raise BadInput(f"{folder}: the pages cannot be written: {error.strerror}") from None


def _earlier(folder: Path) -> set[str]:
    if not (path := folder / CONTENTS).exists():
        return set()
    try:
        listed = json.loads(path.read_bytes())["files"]
        return {name for name in listed if (folder / name).resolve().is_relative_to(folder.resolve())}
    except (ValueError, KeyError, TypeError):
        raise BadInput(f"{path} is damaged; empty the folder, or choose another") from None


def _list(folder: Path, names: set[str]) -> None:
    write_text(folder / CONTENTS, json.dumps({"format": FORMAT, "files": sorted(names)}, indent=0))
