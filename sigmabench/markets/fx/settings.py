"""The tables that an FX season adds to the season file: contracts, hours, rolls, bars and costs."""

import datetime as dt
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.costs import Costs, FuturesCosts
from sigmabench.markets.fx.sources import FxSources
from sigmabench.season import Season
from sigmabench.season.fields import Date, Name, Time, Zone, refuse_repeats
from sigmabench.season.model import USD, Twin
from sigmabench.season.sessions import Session
from sigmabench.settings import Settings

PRICE_SCALE = 10**9
TEMPLATE = Path(__file__).with_name("season-1.toml")


class Holiday(Settings):
    date: Date
    trades_for: Literal["next", "itself", "nothing"]
    """The trade date that the day's trading belongs to. `nothing`: the market stays shut."""
    close: Time | None = None


class Release(Settings):
    """A scheduled economic release."""

    name: str
    time: Time
    timezone: Zone = "America/New_York"
    dates: tuple[Date, ...]


class Hours(Settings):
    timezone: Zone = "America/Chicago"
    open: Time = dt.time(17)
    """On the evening before the trade date."""
    close: Time = dt.time(16)
    always_open: bool = False
    """True for a market without weekends or breaks. Its sessions are the calendar days of `timezone`."""
    holidays: tuple[Holiday, ...] = ()
    releases: tuple[Release, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in ("open", "close", "holidays"):
            if self.always_open and getattr(self, key) != Hours.model_fields[key].default:
                raise ValueError(f"a market that is always open has no `{key}`")
        closes = [self.close, *(holiday.close for holiday in self.holidays if holiday.close)]
        if any(time.tzinfo for time in (self.open, *closes)):
            raise ValueError("times are local to `timezone` and take no offset")
        if max(closes) >= self.open:
            raise ValueError("every close must be earlier in the day than open, which is the evening before")
        refuse_repeats("holidays", [holiday.date for holiday in self.holidays])
        return self


class Rolls(Settings):
    months: tuple[Annotated[int, Field(ge=1, le=12)], ...] = (3, 6, 9, 12)
    """Empty for instruments that never expire."""
    dates: tuple[Date, ...] = ()
    """The new contract's first session, for a month in which it is not the Friday before expiry."""


class Contract(Settings):
    name: Name
    root: Annotated[str, Field(min_length=1)]
    size: PositiveInt
    tick: Annotated[Decimal, Field(gt=0, decimal_places=9)]
    fractional: bool = False
    """True where sizes need not be whole numbers, or where sizes or prices can be huge."""
    scored: bool = True
    """False for an input, such as the Dollar Index: it has ticks but no bars."""
    expiry_days: Annotated[int, Field(ge=0, le=10)] = 2
    """Business days between the last trading day and the month's third Wednesday."""

    @property
    def tick_units(self) -> int:
        """The tick as a stored price."""
        return int(self.tick * PRICE_SCALE)


class Bars(Settings):
    per_session: PositiveInt = 100
    thresholds_usd: dict[str, PositiveInt] = Field(default_factory=dict)
    """Thresholds given outright, by contract. The others are solved on train."""
    thresholds: dict[str, PositiveFloat] = Field(default_factory=dict)
    """The same in the season's currency, whichever that is."""


class FxTwin(Twin):
    data: FxSources


class FxSeason(Season):
    public_tables = (
        *("format", "name", "windows", "contracts", "calendar", "rolls"),
        *("bars", "costs", "verdicts", "limits", "tracks", "tasks"),
    )

    # It is not written out, so that digests and packs are the same as before there were other markets.
    market: Literal["fx"] = Field("fx", exclude=True)
    contracts: Annotated[tuple[Contract, ...], Field(min_length=1, max_length=100)]
    calendar: Hours = Hours()
    rolls: Rolls = Rolls()
    bars: Bars = Bars()
    costs: Costs = FuturesCosts()
    data: FxSources = FxSources()
    twin: FxTwin | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        refuse_repeats("contracts: name", [contract.name for contract in self.contracts])
        refuse_repeats("contracts: root", [contract.root for contract in self.contracts])
        if not self.scored:
            raise ValueError("contracts: at least one must be scored")
        for key in ("thresholds_usd", "thresholds"):
            if unknown := set(getattr(self.bars, key)) - set(self.scored_names):
                raise ValueError(f"bars.{key}: {min(unknown)} is not a scored contract")
        if self.costs.currency != USD and not self.fractional:
            raise ValueError(
                "contracts: set fractional = true, as integers cannot hold a bar's value in every currency"
            )
        if self.bars.thresholds_usd and (self.bars.thresholds or self.costs.currency != USD):
            raise ValueError(f"bars.thresholds_usd: give them all as bars.thresholds, in {self.currency}")
        return self

    @property
    def fractional(self) -> bool:
        """Whether sizes and volumes are floats. One contract decides it for all, as they share tables."""
        return any(contract.fractional for contract in self.contracts)

    @property
    def scored(self) -> tuple[Contract, ...]:
        """The contracts that have bars, in the order in which equal closes are called."""
        return tuple(contract for contract in self.contracts if contract.scored)

    @property
    def scored_names(self) -> list[str]:
        return [contract.name for contract in self.scored]

    def contract(self, name: str) -> Contract:
        return {contract.name: contract for contract in self.contracts}[name]

    def sessions(self, window: str) -> tuple[Session, ...]:
        return Calendar(self).sessions(window)

    def replayed_sessions(self, window: str) -> tuple[Session, ...]:
        return Calendar(self).warmup(window) + self.sessions(window)

    def outline(self) -> dict[str, Any]:
        return {"contracts": [contract.name for contract in self.contracts]}

    @property
    def sessions_a_year(self) -> int:
        return 365 if self.calendar.always_open else 260

    @property
    def currency(self) -> str:
        return self.costs.currency
