"""One window's ticks, bars and daily series."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sigmabench.lazy import pl
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.settings import PRICE_SCALE, FxSeason
from sigmabench.markets.fx.tape import Int64, SessionTape
from sigmabench.markets.window import WindowData
from sigmabench.season.sessions import Session


def _no_daily_values() -> pl.DataFrame:
    from sigmabench.markets.fx.series import DAILY

    return DAILY.to_frame()


@dataclass(frozen=True)
class FxWindow(WindowData):
    """A window with its warm-up."""

    season: FxSeason
    tape: Callable[[dt.date], SessionTape]
    bars: Callable[[Session], pl.DataFrame]
    daily: Callable[[], pl.DataFrame] = _no_daily_values
    """Every daily value published by the window's end, with all of its history."""
    left_out: frozenset[dt.date] = frozenset()

    @classmethod
    def from_tape(
        cls,
        season: FxSeason,
        window: str,
        tape: Callable[[dt.date], SessionTape],
        thresholds: Mapping[str, float],
    ) -> Self:
        """A window whose official bars are built from its ticks when needed."""
        from sigmabench.markets.fx.bars import session_bars

        return cls(season, window, tape, cache(lambda s: session_bars(season, s, tape(s.date), thresholds)))

    def without(self, sessions: Iterable[dt.date]) -> Self:
        """For a fit that must not see these sessions. The others close up, as they do over a holiday."""
        return replace(self, left_out=frozenset(sessions))

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(self.season)

    @cached_property
    def release_times(self) -> Int64:
        return np.array([time for time, _ in self.calendar.releases], np.int64)

    @cached_property
    def scored_sessions(self) -> tuple[Session, ...]:
        chosen = self.calendar.sessions(self.window)[self.skip : self.limit]
        return tuple(session for session in chosen if session.date not in self.left_out)

    @cached_property
    def sessions(self) -> tuple[Session, ...]:
        """Warm-up, then the scored sessions."""
        skipped = self.calendar.sessions(self.window)[: self.skip]
        return self.calendar.warmup(self.window) + skipped + self.scored_sessions

    def mids(self, contract: str, session: dt.date, times: Int64) -> NDArray[np.float64]:
        """The mid at times within one session. NaN before the first quote of the replay or after a roll."""
        quotes = self.tape(session)[contract].quotes
        rows = quotes.prevailing(times)
        mids = np.empty(len(rows))
        mids[rows >= 0] = quotes.mids(rows[rows >= 0])
        if (rows < 0).any():
            mids[rows < 0] = self._mid_before(contract, session)
        return mids

    def _mid_before(self, contract: str, session: dt.date) -> float:
        terms = self.season.contract(contract)
        front = self.calendar.front(terms, session)
        for earlier in reversed([s.date for s in self.sessions if s.date < session]):
            if self.calendar.front(terms, earlier) != front:
                break
            if len((quotes := self.tape(earlier)[contract].quotes).ts):
                return float(quotes.mids(slice(-1, None))[0])
        return np.nan

    @cached_property
    def calls(self) -> pl.DataFrame:
        """The complete bars, in the order in which a strategy is called. `call` is the row number.

        Beside the bar's own columns: `warmup`; `mid` at the close, as quoted (NaN as in `mids`);
        `break_ts`, the next break; `leg_end_ts`, the last close before a weekend, roll or the window's
        end; and `expiry`, the front contract as year × 100 + month.
        """
        bars = (
            pl.concat([self.bars(session) for session in self.sessions])
            .filter("complete")
            .drop("complete")
            .sort("close_ts", pl.col("contract").cast(pl.Enum(self.season.scored_names)))
        )
        contracts = contract_numbers(self.season, bars)
        closes = bars["close_ts"].to_numpy()
        segments = [(session, segment) for session in self.sessions for segment in session.segments]
        breaks = np.array([segment.close for _, segment in segments])
        segment = np.searchsorted(breaks, closes, side="right")
        calendar, scored = self.calendar, self.season.scored
        leg_ends = np.array([list(calendar.leg_ends(c, self.sessions).values()) for c in scored])
        fronts = np.array([[calendar.front(c, s.date) for s, _ in segments] for c in scored])
        mids = (bars["bid"] + bars["ask"]).to_numpy() / (2 * PRICE_SCALE)
        for row in np.flatnonzero(mids == 0).tolist():
            mids[row] = self._mid_before(bars["contract"][row], bars["session"][row])
        return bars.with_columns(
            call=np.arange(len(bars)),
            warmup=closes < self.scored_sessions[0].open,
            mid=mids,
            break_ts=breaks[segment],
            leg_end_ts=leg_ends[contracts, segment],
            expiry=(fronts @ (100, 1))[contracts, segment],
        )

    @cached_property
    def call_contracts(self) -> Int64:
        """Each call's place in `season.scored`."""
        return contract_numbers(self.season, self.calls)


def contract_numbers(season: FxSeason, rows: pl.DataFrame) -> Int64:
    """Each row's place in `season.scored`."""
    return rows["contract"].cast(pl.Enum(season.scored_names)).to_physical().to_numpy().astype(np.int64)
