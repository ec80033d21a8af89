"""A whole simulated world in memory. Nothing is drawn until it is asked for."""

import copy
import datetime as dt
from functools import cache
from typing import Self

import polars as pl

from sigmabench.errors import BadInput
from sigmabench.keys import derive, secret_of
from sigmabench.markets.fx.bars import session_bars, solve_thresholds
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.simulate import daily
from sigmabench.markets.fx.simulate.intraday import Setup, WindowDraw
from sigmabench.markets.fx.simulate.seasons import changed, template_season
from sigmabench.markets.fx.simulate.world import Size, World, size_named
from sigmabench.markets.fx.tape import NO_TICKS, SessionTape
from sigmabench.markets.fx.window import FxWindow
from sigmabench.season import WINDOWS
from sigmabench.season.sessions import Session


class Simulator:
    def __init__(
        self, world: World, *, seed: int | bytes, size: str | Size = "demo", season: FxSeason | None = None
    ) -> None:
        """`seed` is a number, which makes a rehearsal, or a secret."""
        scale = size if isinstance(size, Size) else size_named(size)
        self.secret = seed if isinstance(seed, bytes) else secret_of(seed)
        self.season = changed(
            season or template_season(scale.sessions),
            simulation={"world": world.name, "rehearsal": not isinstance(seed, bytes)},
        )
        self.setup = Setup(self.season, world, scale)
        self._secrets = dict.fromkeys(self.season.windows.spans, self.secret)
        self.window_draws: dict[str, WindowDraw] = {}
        self._tables: dict[str, pl.DataFrame] = {}
        self._thresholds: dict[str, float] = {}
        self._draw_windows()

    def redrawn(self, window: str, draw: int) -> Self:
        """The same world up to a window, and an independent one from there on.

        Earlier windows and the thresholds are shared, so they are made only once for all draws.
        """
        windows = list(self._secrets)
        kept = windows[: windows.index(window)]
        other = copy.copy(self)
        other._secrets = {
            name: secret if name in kept else derive(secret, "draw", draw)
            for name, secret in self._secrets.items()
        }
        other.window_draws = {name: drawn for name, drawn in self.window_draws.items() if name in kept}
        other._tables = {name: table for name, table in self._tables.items() if name in kept}
        other._thresholds = self._thresholds if kept else {}
        other._draw_windows()
        return other

    def markets(self) -> dict[str, FxWindow]:
        return {window: self.market(window) for window in self._secrets}

    def market(self, window: str) -> FxWindow:
        bars = cache(lambda s: session_bars(self.season, s, self.tape(s.date), self.thresholds))
        key = derive(self._secrets[window], "season", "tasks", window)
        return FxWindow(self.season, window, self.tape, bars, cache(lambda: self.daily(window)), key=key)

    @property
    def thresholds(self) -> dict[str, float]:
        if not self._thresholds:
            # Only trades are kept: at full size the quotes of train would take 7 GB.
            trades = cache(
                lambda day: {n: t._replace(quotes=NO_TICKS.quotes) for n, t in self.tape(day).items()}
            )
            self._thresholds.update(solve_thresholds(self.season, trades))
        return self._thresholds

    @property
    def sessions(self) -> list[Session]:
        """Every session with ticks."""
        return [session for window_draw in self.window_draws.values() for session in window_draw.sessions]

    def window_draw(self, day: dt.date) -> WindowDraw:
        for window_draw in self.window_draws.values():
            if day in window_draw.rows:
                return window_draw
        raise BadInput(f"the simulation has no ticks on {day}")

    def tape(self, day: dt.date) -> SessionTape:
        return self.window_draw(day).tape(day)

    def daily(self, window: str) -> pl.DataFrame:
        """Every daily value up to a window's end."""
        windows = list(self._secrets)
        return pl.concat([self._daily_of(name) for name in windows[: windows.index(window) + 1]])

    def _daily_of(self, window: str) -> pl.DataFrame:
        if window not in self._tables:
            if window in self.window_draws:
                window_draw = self.window_draws[window]
                parts = [] if window_draw.before else [daily.history(window_draw)]
                parts.append(daily.alongside(window_draw))
            else:
                last = self.season.windows.spans[window].last
                before = daily.alongside(self.window_draws["test"])
                parts = [daily.onward(self.setup, self._key(window), before, last)]
            self._tables[window] = pl.concat([daily.daily_table(self.setup, part) for part in parts])
        return self._tables[window]

    def _key(self, window: str) -> bytes:
        # Not the key that tasks get: train's is published, and would tell planted from null.
        return derive(self._secrets[window], "simulator", window)

    def _draw_windows(self) -> None:
        before = None
        for window in WINDOWS:
            if window not in self.window_draws:
                self.window_draws[window] = WindowDraw(self.setup, window, self._key(window), before)
            before = self.window_draws[window]


def simulated_markets(
    world: World, *, seed: int, size: str = "demo", season: FxSeason | None = None
) -> dict[str, FxWindow]:
    """Every window of a simulated season, with the ticks that its files would hold."""
    return Simulator(world, seed=seed, size=size, season=season).markets()
