"""A user's own folders: the home, and private ones in places that all users share."""

import os
import stat
from pathlib import Path

from sigmabench.errors import PlatformFault


def default_home() -> Path:
    return Path(os.environ.get("SIGMABENCH_HOME") or "~/.sigmabench").expanduser().resolve()


def private_folder(parent: Path, name: str) -> Path:
    """The same folder for all of this user's processes. One that another user has planted is refused."""
    folder = parent / f"sigmabench-{name}-{os.geteuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o077:
        raise PlatformFault(f"{folder} is not this user's own private folder; remove it")
    return folder


def ensure_cache_folder() -> None:
    """numba will not import a cached function without a writable cache, which a service's user may lack."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")).absolute()  # noqa: PTH111
    nearest = next(folder for folder in (cache, *cache.parents) if os.path.exists(folder))  # noqa: PTH110
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)) and not os.access(
        Path(__file__).parent, os.W_OK
    ):
        import tempfile

        os.environ["XDG_CACHE_HOME"] = str(private_folder(Path(tempfile.gettempdir()), "cache"))
