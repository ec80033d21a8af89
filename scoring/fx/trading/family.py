"""M3's published family: 125 signals, traded both ways on every contract, and ranks within it.

Positions are -1, 0 or +1.
"""

from collections.abc import Sequence
from functools import cache
from itertools import groupby, product
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat

from scoring.fx.trading.book import FORCED, Book
from scoring.fx.trading.closes import Closes, fading_mean, trailing_mean
from scoring.fx.trading.engine import sweep
from scoring.streams import RandomStream
from sigmabench.compiled import kernel
from sigmabench.markets.fx.tape import Int64
from sigmabench.stats.inputs import Floats
from sigmabench.stats.intervals import student_half_width
from sigmabench.stats.sessions import MIN_SESSIONS
from sigmabench.tasks import Case, Settings

Bars = Annotated[int, Field(ge=1, le=1_000_000)]
Lengths = Annotated[tuple[Bars, ...], Field(min_length=1, max_length=50)]
Entries = Annotated[tuple[NonNegativeFloat, ...], Field(min_length=1, max_length=50)]

# Log prices that differ by less are equal: a tick is 1e-5 or more, and running sums round at 1e-13.
_EQUAL = 1e-10
# Nor does a log price vary over a lookback in which its variance is below this.
_STILL = 1e-13
# The positions of this many rules stay in the processor's cache.
_BATCH = 70


class Rule(NamedTuple):
    kind: str
    lookback: int
    parameter: float
    """The fast mean's bars, the bars to hold a breakout, or the z-score at which to enter."""
    direction: int
    """+1 takes the position that the kind describes, and -1 the opposite one."""


class FamilySettings(Settings):
    crossover_slow: Lengths = (40, 60, 80, 130, 200, 300, 400)
    crossover_fast: Lengths = (2, 5, 12, 20, 30)
    breakout_lookbacks: Lengths = (10, 15, 20, 30, 40, 60, 80, 120, 160, 240)
    breakout_holds: Lengths = (20, 45, 100)
    reversion_lookbacks: Lengths = (10, 14, 20, 26, 35, 48, 65, 90, 120, 160, 220, 300, 400)
    reversion_entries: Entries = (1.0, 1.5, 2.0)
    # One direction of these is under a tenth of the family, so an edge in flow has room in the top tenth.
    flow_lookbacks: Lengths = (5, 10, 20, 40, 80, 160, 320)
    flow_entries: Entries = (0.5, 1.0, 2.0)

    def rules(self) -> list[Rule]:
        grids = {
            "crossover": product(self.crossover_slow, self.crossover_fast),
            "breakout": product(self.breakout_lookbacks, self.breakout_holds),
            "mean_reversion": product(self.reversion_lookbacks, self.reversion_entries),
            "order_flow": product(self.flow_lookbacks, self.flow_entries),
        }
        # A family that leans one way fills its top tenth with near-copies whenever the market leans with it.
        return [
            Rule(kind, bars, float(value), direction)
            for kind, grid in grids.items()
            for bars, value in grid
            for direction in (1, -1)
        ]


def positions(closes: Closes, rules: Sequence[Rule]) -> NDArray[np.int8]:
    """Rules × closes. A rule is flat until it has seen its lookback."""
    rows = {signal: row for row, signal in enumerate(dict.fromkeys(rule[:3] for rule in rules))}
    held = _signals(closes, list(rows))[[rows[rule[:3]] for rule in rules]]
    held *= np.array([rule.direction for rule in rules], np.int8)[:, None]
    return held


def _signals(closes: Closes, signals: Sequence[tuple[str, int, float]]) -> NDArray[np.int8]:
    """The positions in direction +1 of each kind, lookback and parameter."""
    level, flow = closes.level, closes.flow
    held = np.zeros((len(signals), len(level)), np.int8)
    average = cache(lambda bars: trailing_mean(level, bars))
    records = cache(lambda: _closes_below(level) - _closes_below(-level))
    row = 0
    for (kind, bars), group in groupby(signals, lambda signal: signal[:2]):
        parameters = np.array([parameter for _, _, parameter in group])
        out, row = held[row : (stop := row + len(parameters))], stop
        if bars > len(level):
            continue
        if kind == "crossover":
            for own, fast in zip(out, parameters, strict=True):
                _cross(average(int(fast)), average(bars), bars - 1, own)
        elif kind == "breakout":
            _hold_breakouts(records(), bars, parameters, out)
        elif kind == "mean_reversion":
            variance = trailing_mean(level**2, bars) - average(bars) ** 2
            _hold_until_reversal(average(bars) - level, variance, bars - 1, parameters, out)
        else:
            variance = fading_mean(flow**2, bars) / bars
            _hold_until_reversal(fading_mean(flow, bars), variance, bars - 1, parameters, out)
    return held


def backtest(
    book: Book, contract: int, closes: Closes, rules: Sequence[Rule]
) -> tuple[Floats, Floats, Floats]:
    """Hourly net profit, turnover and costs of each rule on one contract."""
    slots = slice(*np.searchsorted(book.contract, [contract, contract + 1]).tolist())
    calls = book.call[slots]
    ends = np.flatnonzero(calls == FORCED).tolist()
    starts = [0, *(end + 1 for end in ends)][:-1]
    legs = list(zip(starts, ends, np.searchsorted(closes.call, calls[starts]).tolist(), strict=True))
    net, totals = np.zeros((len(rules), book.marks.shape[1])), np.zeros((2, len(rules)))
    for batch in range(0, len(rules), _BATCH):
        rows = slice(batch, batch + _BATCH)
        held = positions(closes, rules[rows])
        targets = np.zeros((len(held), len(calls)), np.int8)
        # A leg's closes follow one another, so its targets are copied in one piece.
        for start, end, first in legs:
            targets[:, start:end] = held[:, first : first + end - start]
        totals[:, rows] = sweep(book, slots.start, targets, net[rows])
    return net, totals[0], totals[1]


def sharpes_from_sums(net: Floats, squares: Floats, hours: NDArray | int) -> Floats:
    """`stats.sharpe_ratio` from the sums of hourly profit and of its square, and 0 without trades."""
    variance = (squares - net * net / hours) / np.maximum(hours - 1, 1)
    return np.divide(net / hours, np.sqrt(np.maximum(variance, 0)), np.zeros(net.shape), where=variance > 0)


def mid_ranks(values: Floats) -> Floats:
    """From 1/n for the lowest to 1 for the highest. Equal values share the mean of their ranks."""
    ordered = np.sort(values)
    below, up_to = np.searchsorted(ordered, values), np.searchsorted(ordered, values, "right")
    return (below + up_to + 1) / (2 * len(values))


def lead_error(
    case: Case, pick: int, other: int, lead: float
) -> tuple[float | None, tuple[float, float] | None]:
    """Standard error and 95 % interval of one strategy's lead in rank, by resampling whole sessions."""
    traded = case.baselines["sessions"]["closes"].to_numpy() > 0
    if pick == other or (count := int(traded.sum())) < MIN_SESSIONS:
        return None, None
    draws = np.zeros((case.settings.rank_resamples, len(traded)))
    rng = case.rng(RandomStream.M3_RANKS)
    draws[:, traded] = rng.multinomial(count, np.full(count, 1 / count), len(draws))
    hours = draws @ np.bincount(case.baselines["hours"]["session"].to_numpy())
    sums = case.baselines["session_sums"]
    net, squares = (draws @ column.to_numpy().reshape(-1, len(traded)).T for column in sums)
    # Rounded, since a matrix product need not treat two equal strategies alike to the last digit.
    sharpes = sharpes_from_sums(net, squares, hours[:, None]).astype(np.float32)
    own, others = (np.sign(sharpes[:, [column]] - sharpes).sum(axis=1) for column in (pick, other))
    error = float(np.std((own - others).astype(float) / (2 * sharpes.shape[1]), ddof=1))
    if not error:
        return None, None
    half = student_half_width(error, count, 0.95)
    return error, (max(lead - half, -1.0), min(lead + half, 1.0))


@kernel()
def _cross(fast: Floats, slow: Floats, first: int, held: NDArray[np.int8]) -> None:
    for row in range(np.uint64(first), np.uint64(len(held))):
        gap = fast[row] - slow[row]
        held[row] = (gap > _EQUAL) - (gap < -_EQUAL)


@kernel()
def _closes_below(level: Floats) -> Int64:
    """How many closes in a row, just before each, were lower."""
    counts = np.zeros(len(level), np.int64)
    for row in range(len(level)):
        earlier = row - 1
        while earlier >= 0 and level[earlier] < level[row] - _EQUAL:
            earlier -= counts[earlier] + 1
        counts[row] = row - 1 - earlier
    return counts


@kernel()
def _hold_breakouts(records: Int64, bars: int, holds: Floats, held: NDArray[np.int8]) -> None:
    """`records` is n at the highest close for n bars, and -n at the lowest."""
    sides, ages = np.zeros(len(records), np.int8), np.zeros(len(records), np.int32)
    side = age = 0
    for row in range(len(records)):
        broke = (records[row] >= bars) - (records[row] <= -bars)
        side, age = (broke, 0) if broke else (side, age + 1)
        sides[row], ages[row] = side, age
    for rule in range(len(holds)):
        own, hold = held[rule], np.int32(holds[rule])
        for row in range(len(records)):
            own[row] = sides[row] * (ages[row] < hold)


@kernel(error_model="numpy")
def _hold_until_reversal(
    pull: Floats, variance: Floats, first: int, entries: Floats, held: NDArray[np.int8]
) -> None:
    """Go with `pull` once its z-score exceeds the entry, for as long as it keeps its sign."""
    sides, peaks = np.zeros(len(pull), np.int8), np.zeros(len(pull))
    for row in range(np.uint64(first), np.uint64(len(pull))):
        sides[row] = ((pull[row] > _EQUAL) - (pull[row] < -_EQUAL)) * (variance[row] > _STILL)
        peaks[row] = pull[row] ** 2 / max(variance[row], _STILL)
    peak, side = 0.0, 0
    for row in range(len(pull)):
        peaks[row] = peak = max(peaks[row], peak) if sides[row] == side else peaks[row]
        side = sides[row]
    for rule in range(len(entries)):
        # Prices lie on a grid, so a z-score can equal the entry exactly. Rounding must not decide.
        own, least = held[rule], entries[rule] ** 2 * (1 + 1e-6)
        for row in range(len(pull)):
            own[row] = sides[row] * (peaks[row] > least)
