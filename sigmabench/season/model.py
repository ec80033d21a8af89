"""The tables of the season file. Every default here is part of the frozen digest."""

import datetime as dt
from decimal import Decimal
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from sigmabench.limits import Limits
from sigmabench.season.costs import USD, Costs, FuturesCosts
from sigmabench.season.fields import Date, Name, Time, Zone
from sigmabench.season.sources import Sources
from sigmabench.settings import Settings

WINDOWS = ("train", "validation", "test")
PRICE_SCALE = 10**9
LONGEST_WINDOW_YEARS = 50


def _refuse_repeats(key: str, values: list[Any]) -> None:
    if repeated := [value for value in set(values) if values.count(value) > 1]:
        raise ValueError(f"{key}: {min(repeated)} appears twice")


class Span(Settings):
    """First and last trade date, both included."""

    first: Date
    last: Date

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.last < self.first:
            raise ValueError(f"last ({self.last}) is before first ({self.first})")
        if self.last.year - self.first.year > LONGEST_WINDOW_YEARS:
            raise ValueError(f"a window spans at most {LONGEST_WINDOW_YEARS} years")
        return self


class Windows(Settings):
    train: Span
    validation: Span
    test: Span
    forward: Span | None = None
    """A later hidden window, for tasks that are scored on daily data over months."""
    warmup_sessions: Annotated[int, Field(ge=0, le=250)] = 5

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        for (earlier, before), (later, after) in pairwise(self.spans.items()):
            if after.first <= before.last:
                raise ValueError(f"{later}.first ({after.first}) must follow {earlier}.last ({before.last})")
        return self

    @property
    def spans(self) -> dict[str, Span]:
        return {name: span for name in (*WINDOWS, "forward") if (span := getattr(self, name))}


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
        _refuse_repeats("holidays", [holiday.date for holiday in self.holidays])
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


class Verdicts(Settings):
    level: Annotated[float, Field(gt=0, lt=0.5)] = 0.10
    resamples: Annotated[int, Field(ge=99, le=1_000_000)] = 9_999
    random_traders: Annotated[int, Field(ge=100, le=1_000_000)] = 10_000
    broadly: Annotated[float, Field(gt=0, le=1)] = 0.625
    """The share of contracts on which a forecast must beat the textbook."""
    guards: bool = True


class Track(Settings):
    trials: NonNegativeInt = 20
    runs: PositiveInt = 5
    """An entrant's runs on one task, counted over all tracks."""
    model_calls: NonNegativeInt = 500
    model_tokens: NonNegativeInt = 5_000_000
    agent_hours: PositiveFloat = 12


class Simulation(Settings):
    world: Literal["planted", "realistic", "null", "bars", "placebo", "undisclosed"]
    rehearsal: bool = False
    """True where the hidden data can be made again from public facts."""
    placebo_of: Name | None = None
    """The season whose vendor files a placebo shares, and whose seal it must therefore keep."""


class Twin(Settings):
    """A null world beside a simulated one. A share of the runs is assigned to it, in secret."""

    share: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """At any other share, an entrant with many runs can guess the twin from which pack is the rarer."""
    data: Sources


class Season(Settings):
    format: Literal[1] = 1
    name: Name
    windows: Windows
    contracts: Annotated[tuple[Contract, ...], Field(min_length=1, max_length=100)]
    calendar: Hours = Hours()
    rolls: Rolls = Rolls()
    bars: Bars = Bars()
    costs: Costs = FuturesCosts()
    verdicts: Verdicts = Verdicts()
    limits: Limits = Limits()
    tracks: Annotated[dict[Name, Track], Field(min_length=1)] = Field(
        default_factory=lambda: {"iterative": Track(), "one-shot": Track(trials=0), "own-harness": Track()}
    )
    tasks: Annotated[dict[str, dict[str, Any]], Field(min_length=1)]
    """One table for each task of the season. Each task checks its own settings."""
    data: Sources = Sources()
    simulation: Simulation | None = None
    twin: Twin | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _refuse_repeats("contracts: name", [contract.name for contract in self.contracts])
        _refuse_repeats("contracts: root", [contract.root for contract in self.contracts])
        if self.twin and not self.simulation:
            raise ValueError("twin: only a simulated season can have one; market data would be told apart")
        if not self.scored:
            raise ValueError("contracts: at least one must be scored")
        for key in ("thresholds_usd", "thresholds"):
            if unknown := set(getattr(self.bars, key)) - {contract.name for contract in self.scored}:
                raise ValueError(f"bars.{key}: {min(unknown)} is not a scored contract")
        if self.costs.currency != USD and not self.fractional:
            raise ValueError(
                "contracts: set fractional = true, as integers cannot hold a bar's value in every currency"
            )
        if self.bars.thresholds_usd and (self.bars.thresholds or self.costs.currency != USD):
            raise ValueError(
                f"bars.thresholds_usd: give them all as bars.thresholds, in {self.costs.currency}"
            )
        return self

    @property
    def fractional(self) -> bool:
        """Whether sizes and volumes are floats. One contract decides it for all, as they share tables."""
        return any(contract.fractional for contract in self.contracts)

    @property
    def scored(self) -> tuple[Contract, ...]:
        """The contracts that have bars, in the order in which equal closes are called."""
        return tuple(contract for contract in self.contracts if contract.scored)

    def contract(self, name: str) -> Contract:
        return {contract.name: contract for contract in self.contracts}[name]

    @property
    def label(self) -> str:
        """What the data is, to be shown beside every figure. It never tells planted from null."""
        if not self.simulation:
            return "market data"
        kind = "placebo data" if self.simulation.world == "placebo" else "simulated data"
        return f"{kind}, rehearsal" if self.simulation.rehearsal else kind
