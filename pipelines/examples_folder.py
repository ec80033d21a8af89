"""Where the example bundles and season files are: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
EXAMPLES = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent / "examples"
STARTERS = EXAMPLES / "starters"
SEASONS = EXAMPLES / "seasons"
