"""A window cut into steps in which no position can change, for the betting test to stake on.

A step starts at every fill of any contract, at every hour's end and just before every release. Each of these
moments is known when it comes, and so are the positions and limits of the step that it starts.
"""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from scoring.fx.trading.book import FORCED, book_parts
from sigmabench.compiled import kernel
from sigmabench.lazy import pl
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow
from sigmabench.records.store import Parts
from sigmabench.remembered import remembered
from sigmabench.season.sessions import MINUTE
from sigmabench.stats.inputs import Floats

BEFORE_RELEASE, AFTER_RELEASE, AFTER_BREAK = 1 * MINUTE, 2 * MINUTE, 5 * MINUTE
# Train holds too few releases and breaks to show their rare jumps, and an entrant can choose to meet them.
# They are so short that a wide limit costs next to no power.
JUMP_MARGIN = 10
CLOSED = -1
"""The `slot` of a contract that nobody can hold: before a leg's first fill, and after its forced close."""


class Kind(IntEnum):
    """Told by a step's start alone, since its end is not known in advance."""

    ORDINARY = 0
    RELEASE = 1
    BREAK = 2


class Steps(NamedTuple):
    ts: Int64
    """Each step's start."""
    remaining: Floats
    """The trading hours from then to the window's end."""
    slot: Int64
    """Steps × contracts, like the next two: the book's latest slot to have filled."""
    move: Floats
    """The mid's simple return, and 0 where the contract is closed."""
    limit: Floats
    """The largest move of train and of the window so far. At a release or break, `JUMP_MARGIN` times that."""

    @classmethod
    def read(cls, parts: Parts) -> Steps:
        ts, remaining = (column.to_numpy() for column in parts["steps"])
        return cls(ts, remaining, *(column.to_numpy().reshape(len(ts), -1) for column in parts["step_moves"]))

    def gains(self, positions: Floats) -> tuple[Floats, Floats]:
        """Each step's gross gain and its limit, given the position that is held from each slot's fill on."""
        return _gains(positions, self.slot, self.move, self.limit)


def largest_moves(train: FxWindow) -> pl.DataFrame:
    """Each contract's largest move in one step: a column for each contract, and a row for each `Kind`."""
    starts, _, moves = _cut(train)
    kinds = _kinds(train, starts)
    largest = [np.abs(moves[kinds == kind]).max(axis=0, initial=0) for kind in Kind]
    return pl.DataFrame(np.array(largest), train.season.scored_names, orient="row")


def step_parts(market: FxWindow, train_moves: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The baselines that `Steps.read` takes. `train_moves` is what `largest_moves` gave."""
    starts, slots, moves = _cut(market)
    kinds = _kinds(market, starts)
    limits = _largest_so_far(np.array(train_moves.to_numpy(), order="C"), kinds, moves)
    limits[kinds != Kind.ORDINARY] *= JUMP_MARGIN
    opens, closes = _segments(market)
    lengths, segment = closes - opens, np.searchsorted(opens, starts, side="right") - 1
    left = lengths.sum() - np.cumsum(lengths)[segment] + np.maximum(closes[segment] - starts, 0)
    return {
        "steps": pl.DataFrame({"ts": starts, "remaining": left / (60 * MINUTE)}),
        "step_moves": pl.DataFrame({"slot": slots.ravel(), "move": moves.ravel(), "limit": limits.ravel()}),
    }


def trading_parts(market: FxWindow, fitted: Parts) -> dict[str, pl.DataFrame]:
    """The baselines that `TradeJudge` reads."""
    return book_parts(market) | step_parts(market, fitted["largest_moves"])


def _segments(market: FxWindow) -> tuple[Int64, Int64]:
    segments = [segment for session in market.scored_sessions for segment in session.segments]
    return np.array([segment.open for segment in segments]), np.array([segment.close for segment in segments])


def _kinds(market: FxWindow, starts: Int64) -> Int64:
    def within(begins: Int64, ends: Int64) -> np.ndarray:
        return np.searchsorted(begins, starts, side="right") > np.searchsorted(ends, starts, side="right")

    (opens, closes), releases = _segments(market), market.release_times
    at_release = within(releases - BEFORE_RELEASE, releases + AFTER_RELEASE)
    at_break = within(closes[:-1], opens[1:] + AFTER_BREAK)
    return np.select([at_break, at_release], [Kind.BREAK, Kind.RELEASE], Kind.ORDINARY)


@remembered
def _cut(market: FxWindow) -> tuple[Int64, Int64, Floats]:
    """The steps' starts, and `Steps.slot` and `Steps.move`."""
    parts = book_parts(market)
    contract, call, ts, quoted = (parts["slots"][n].to_numpy() for n in ("contract", "call", "ts", "quoted"))
    filled = np.flatnonzero(quoted == np.arange(len(quoted)))
    opens, closes = _segments(market)
    before_releases = market.release_times - BEFORE_RELEASE
    moments = np.sort(np.concatenate([opens, ts[filled], parts["hours"]["ts"], before_releases]))
    moments = moments[(np.diff(moments, prepend=0) > 0) & (moments >= opens[0]) & (moments <= closes[-1])]

    slots = np.empty((len(market.season.scored), len(moments) - 1), np.int64)
    for number, row in enumerate(slots):
        own = filled[contract[filled] == number]
        _carry_forward(ts[own], np.where(call[own] == FORCED, CLOSED, own), CLOSED, moments[:-1], row)
    mids = _doubled_mids(market, moments)
    moves = np.divide(np.diff(mids), mids[:, :-1], np.zeros(slots.shape), where=slots != CLOSED)
    return moments[:-1], slots.T.copy(), moves.T.copy()


def _doubled_mids(market: FxWindow, moments: Int64) -> Int64:
    """Contracts × moments: bid plus ask, or 0 before the window's first quote."""
    scored, sessions = market.season.scored, market.scored_sessions
    mids, last = np.empty((len(scored), len(moments)), np.int64), [0] * len(scored)
    starts = np.searchsorted(moments, [session.open for session in sessions]).tolist()
    for session, start, stop in zip(sessions, starts, [*starts[1:], None], strict=True):
        tape, times = market.tape(session.date), moments[start:stop]
        for number, terms in enumerate(scored):
            quotes, row = tape[terms.name].quotes, mids[number, start:stop]
            last[number] = _carry_forward(quotes.ts, quotes.bid + quotes.ask, last[number], times, row)
    return mids


@kernel()
def _carry_forward(ts: Int64, values: Int64, before: int, times: Int64, found: Int64) -> int:
    """Fill `found` with the latest value at or before each time. Returns the last value of all."""
    row, value = 0, before
    for at, time in enumerate(times):
        while row < len(ts) and ts[row] <= time:
            row, value = row + 1, values[row]
        found[at] = value
    return values[-1] if len(values) else before


@kernel()
def _largest_so_far(by_kind: Floats, kinds: Int64, moves: Floats) -> Floats:
    """Before each step, the largest move in steps of its own kind and in ordinary ones."""
    largest = np.empty_like(moves)
    for step, kind in enumerate(kinds):
        for contract in range(moves.shape[1]):
            largest[step, contract] = max(by_kind[kind, contract], by_kind[Kind.ORDINARY.value, contract])
            by_kind[kind, contract] = max(by_kind[kind, contract], abs(moves[step, contract]))
    return largest


@kernel()
def _gains(positions: Floats, slots: Int64, moves: Floats, move_limits: Floats) -> tuple[Floats, Floats]:
    gains, limits = np.empty(len(slots)), np.empty(len(slots))
    for step in range(len(slots)):
        gain = limit = 0.0
        for contract in range(slots.shape[1]):
            if slots[step, contract] != CLOSED:
                position = positions[slots[step, contract]]
                gain += position * moves[step, contract]
                limit += abs(position) * move_limits[step, contract]
        gains[step], limits[step] = gain, limit
    return gains, limits
