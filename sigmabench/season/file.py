"""Reading and writing season files."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

import tomli_w

from sigmabench.errors import BadInput
from sigmabench.markets.registry import season_from
from sigmabench.season.model import Season

LARGEST_FILE = 2**20
# What comes along from a web page or a word processor and is hard to see, outside comments and strings.
_PASTED = re.compile(r"""(?m)^[^#"'\n]*?([\xa0“”‘’])""")


def load_season(path: Path) -> Season:
    return season_from(read_toml(path), str(path))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise BadInput(f"{path}: such a file has at most {LARGEST_FILE:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: not UTF-8 text, which TOML requires; save it as UTF-8") from None
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        pasted = _PASTED.search(text)
        hint = f". It holds a {unicodedata.name(pasted[1]).lower()}: type a plain one" if pasted else ""
        raise BadInput(f"{path}: not valid TOML: {error}{hint}") from None


def dump_season(season: Season) -> str:
    """The season as TOML, with every default written out."""
    return tomli_w.dumps(season.model_dump(exclude_none=True))
