"""Where a season's vendor files are, and what cannot be read off them."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from sigmabench.season.fields import Time, Zone
from sigmabench.season.model import Sources
from sigmabench.settings import Settings

Role: TypeAlias = Literal[
    "time", "date", "ms_of_day", "exchange_time", "symbol", "price", "size", "side", "trade_id",
    "bid", "ask", "bid_size", "ask_size", "open", "high", "low", "close", "volume",
    "ticker", "field", "value", "published",
]  # fmt: skip
DAILY_SERIES = ("spot", "forward", "volatility", "risk_reversal", "rate")


def _as_codes(value: Any) -> list[str]:
    return [str(code).strip().casefold() for code in (value if isinstance(value, list | tuple) else [value])]


Codes = Annotated[tuple[str, ...], BeforeValidator(_as_codes)]


class Sides(Settings):
    """The vendor's codes for a buying aggressor, a selling one, and neither."""

    buy: Codes
    sell: Codes
    unknown: Codes = ()

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        codes = (*self.buy, *self.sell, *self.unknown)
        if len(set(codes)) < len(codes):
            raise ValueError("a code may have one meaning only")
        return self


class Source(Settings):
    """A file, a folder or a pattern, relative to the season file."""

    path: Annotated[str, Field(min_length=1)]
    timezone: Zone | None = None
    """The zone of times that name none."""
    contract: str | None = None
    """For files without symbols: a contract's name, its root, or a symbol such as 6EU6."""
    roots: dict[str, str] = Field(default_factory=dict)
    """The season's root for each root that the vendor spells another way."""
    stamped: Literal["start", "end"] | None = None
    """The end of its minute at which a bar is stamped."""
    only: Literal["trades", "quotes"] | None = None
    """What to read of a table that has both, such as snapshots of the book that repeat the last price."""
    columns: dict[Role, str] = Field(default_factory=dict)
    header: tuple[str, ...] | None = None
    """The column names of a CSV file that has none."""
    sides: Sides | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    published: Time | None = None
    """When a daily value becomes known, in `timezone` or else New York. By default at 17:00 New York."""
    published_days_later: Annotated[int, Field(ge=0, le=31)] = 0
    point_sizes: dict[str, PositiveFloat] = Field(default_factory=dict)
    """By currency, the size of a forward point where it is not 1e-4 (JPY: 1e-2)."""


class FxSources(Sources):
    ticks: tuple[Source, ...] = ()
    minute_bars: tuple[Source, ...] = ()
    daily: tuple[Source, ...] = ()
