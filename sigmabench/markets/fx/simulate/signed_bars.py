"""Null worlds made of real minute bars: real days in random order, with a random sign on every move.

They have the market's own jumps, gaps and spells of volatility, and no edge.
"""

import datetime as dt
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sigmabench.errors import BadInput
from sigmabench.keys import derive, generator
from sigmabench.markets.fx.bars import solve_thresholds
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.readers.merging import joined
from sigmabench.markets.fx.readers.routing import cut
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.simulate.placebo import Level, placebo_session
from sigmabench.markets.fx.simulate.real_bars import read_bars, ticks_from_bars
from sigmabench.markets.fx.simulate.seasons import changed
from sigmabench.markets.fx.tape import NO_TICKS, ContractTape, SessionTape
from sigmabench.markets.fx.window import FxWindow
from sigmabench.season.sessions import DAY, Segment, Session


class RealDay(NamedTuple):
    open: int
    tape: SessionTape
    closes_before: dict[str, int]
    """Each contract's bid plus ask before the break that this day follows."""


def _quote_sum(ticks: ContractTape, row: int) -> int:
    return int(ticks.quotes.bid[row] + ticks.quotes.ask[row])


@cache
def real_days(paths: tuple[Path, ...]) -> list[RealDay]:
    """The sessions without a holiday in which every contract of the files traded."""
    season, bars = read_bars(paths, timezone=None, stamped=None, sessions=None)
    calendar, holidays = Calendar(season), {holiday.date for holiday in season.calendar.holidays}
    tapes: dict[dt.date, SessionTape] = {}
    for day in calendar.owners:
        ticks = ticks_from_bars(generator(b"real bars", day), season.contracts, bars.filter(session=day), 0.0)
        if day not in holidays and len(ticks) == len(season.contracts):
            tapes[day] = {contract.name: own for contract, own in ticks.items()}
    days = []
    for day, tape in tapes.items():
        # Nobody holds a position over a weekend or a roll, so their gaps are left out.
        follows = day - DAY in tapes and all(
            calendar.front(c, day) == calendar.front(c, day - DAY) for c in season.contracts
        )
        before, row = (tapes[day - DAY], -1) if follows else (tape, 0)
        closes = {name: _quote_sum(ticks, row) for name, ticks in before.items()}
        days.append(RealDay(calendar.session(day).segments[-1].open, tape, closes))
    return days


def _moved(ticks: ContractTape, by: int, close: int) -> ContractTape:
    trades = ticks.trades._replace(ts=ticks.trades.ts + by, exchange_ts=ticks.trades.exchange_ts + by)
    quotes = ticks.quotes._replace(ts=ticks.quotes.ts + by)
    return ContractTape(*(cut(table, slice(table.ts.searchsorted(close))) for table in (trades, quotes)))


def _joined(parts: Sequence[ContractTape]) -> ContractTape:
    return parts[0] if len(parts) == 1 else ContractTape(*map(joined, zip(*parts, strict=True)))


class SignedBars:
    """A season's windows. Train draws on half of the real days and later windows on the rest.

    Nothing that is fitted on train has therefore seen the jumps that are to come.
    """

    def __init__(self, paths: tuple[Path, ...], season: FxSeason, secret: bytes) -> None:
        self._season, self._secret = changed(season, simulation={"world": "placebo"}), secret
        self._calendar, days = Calendar(season), real_days(paths)
        if len(days) < 2:
            raise BadInput(f"{paths[0]}: the minute bars share fewer than two whole sessions")
        if missing := [c.root for c in season.scored if c.name not in days[0].tape]:
            raise BadInput(f"{paths[0].parent}: there are no minute bars of {', '.join(missing)}")
        shuffled = [days[row] for row in generator(secret, "halves").permutation(len(days))]
        self._later_days = shuffled[1::2]
        tape = self._tape("train", shuffled[::2], derive(secret, "train"))
        self._thresholds = solve_thresholds(self._season, tape.__getitem__)
        self.train = FxWindow.from_tape(self._season, "train", tape.__getitem__, self._thresholds)

    def draw(self, window: str, draw: int) -> FxWindow:
        tape = self._tape(window, self._later_days, derive(self._secret, window, draw))
        return FxWindow.from_tape(self._season, window, tape.__getitem__, self._thresholds)

    def _tape(self, window: str, days: Sequence[RealDay], key: bytes) -> dict[dt.date, SessionTape]:
        rng, closes = generator(key, "days"), dict(days[0].closes_before)
        tapes: dict[dt.date, SessionTape] = {}
        for session in self._season.replayed_sessions(window):
            parts = [
                self._segment(session, segment, days[int(rng.integers(len(days)))], key, closes)
                for segment in session.segments
            ]
            tapes[session.date] = {name: _joined([part[name] for part in parts]) for name in parts[0]}
        return tapes

    def _segment(
        self, session: Session, segment: Segment, day: RealDay, key: bytes, closes: dict[str, int]
    ) -> SessionTape:
        """A real day in a segment's place, going on from `closes`, which it moves to its own end."""
        tape, levels = {}, {}
        for contract in self._season.contracts:
            name, (year, month) = contract.name, self._calendar.front(contract, session.date)
            tape[name] = _moved(day.tape.get(name, NO_TICKS), segment.open - day.open, segment.close)
            if name in day.tape:
                real = day.closes_before[name]
                levels[name] = Level(year * 100 + month, real, (closes[name] - real) // 2)
        alone = Session(session.date, (segment,))
        signed, after = placebo_session(self._season, alone, tape, derive(key, segment.open), levels)
        closes.update({name: level.real_sum + 2 * level.shift for name, level in after.items()})
        return signed
