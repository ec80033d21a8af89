"""The published, pinned set of packages that a bundle may import."""

from pathlib import Path
from typing import TypedDict

from sigmabench.records.hashing import hash_file, hash_value

PINS = Path(__file__).with_name("runtime.txt")
DOCKERFILE = Path(__file__).with_name("Dockerfile")


class Runtime(TypedDict):
    """What really ran, as found inside the sandbox before the submission started."""

    backend: str
    python: str
    packages: dict[str, str | None]


def pinned() -> dict[str, str]:
    """Package → version, with all that the packages need in turn."""
    lines = (line.strip() for line in PINS.read_text().splitlines())
    return dict(line.split("==") for line in lines if line and not line.startswith("#"))


def image_name() -> str:
    """Tagged by its recipe, so that an image of other pins is never used by mistake."""
    return f"sigmabench-runtime:{hash_value([hash_file(PINS), hash_file(DOCKERFILE)])[:12]}"
