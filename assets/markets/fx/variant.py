"""Which steps hold an FX window's data, and how it is loaded from them."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path

from assets.engine.step import Reader
from assets.markets.variant import Variant
from sigmabench.lazy import pl
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.tape import StoredTape
from sigmabench.markets.fx.vendor import VendorFile, survey
from sigmabench.markets.fx.window import FxWindow
from sigmabench.season.sessions import Session


class FxVariant(Variant[FxSeason, VendorFile]):
    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(self.season)

    def survey(self, base: Path, cache: Path) -> Sequence[VendorFile]:
        return survey(self.season, base, cache)

    @cached_property
    def tick_files(self) -> Callable[[Session], list[VendorFile]]:
        """Gives those that can hold data of a session."""
        return cache(lambda session: [f for f in self.files if f.kind == "ticks" and f.overlaps(session)])

    def owners(self, window: str) -> tuple[str, ...]:
        """The windows that hold a window's sessions and its warm-up."""
        sessions = self.calendar.warmup(window) + self.calendar.sessions(window)
        return tuple(dict.fromkeys(self.calendar.owners[session.date] for session in sessions))

    def tick_steps(self, window: str, kind: str) -> tuple[str, ...]:
        return tuple(self.name(owner, kind) for owner in self.owners(window))

    def daily_steps(self, window: str) -> tuple[str, ...]:
        windows = list(self.season.windows.spans)
        return tuple(self.name(earlier, "daily") for earlier in windows[: windows.index(window) + 1])

    def window_data(self, window: str, reader: Reader) -> FxWindow:
        owners = self.calendar.owners
        return FxWindow(
            self.season,
            window,
            # Few sessions stay mapped, so that memory does not grow with the window.
            tape=lru_cache(3)(lambda day: StoredTape(reader.get(self.name(owners[day], "tape"), day))),
            bars=lambda session: reader.get(self.name(owners[session.date], "bars"), session.date)["bars"],
            daily=lambda: pl.concat(reader.get(step)["values"] for step in self.daily_steps(window)),
            key=self.key("tasks", window),
        )
