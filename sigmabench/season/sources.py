"""Where a season's vendor files are, and what cannot be read off them."""

from typing import Literal

from sigmabench.season.fields import Zone
from sigmabench.settings import Settings


class Source(Settings):
    """A file, a folder or a pattern, relative to the season file."""

    path: str
    timezone: Zone | None = None
    contract: str | None = None
    stamped: Literal["start", "end"] | None = None


class Sources(Settings):
    ticks: tuple[Source, ...] = ()
    minute_bars: tuple[Source, ...] = ()
    daily: tuple[Source, ...] = ()
    secret: str | None = None
    """A file with the season's secret in hex. Without one, the home makes its own."""
