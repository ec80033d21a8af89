"""The fill engine: targets become orders, and orders become fills and profit by the hour."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.fx.trading.book import FORCED, Book
from sigmabench.compiled import kernel
from sigmabench.markets.fx.tape import Int64
from sigmabench.stats.inputs import Floats


class Orders(NamedTuple):
    """Filled orders, one bet after another. A bet ends with the order that takes its position to 0."""

    slot: Int64
    position: Floats
    """After the order, in units of `costs.position` at the mid of the bet's first fill."""


@dataclass(frozen=True)
class Account:
    """What some orders earned. Spread and fees are negative, so the three sum to net."""

    book: Book
    orders: Orders
    held: Floats
    """Units of the currency after each order."""
    hourly: Floats
    """Gross, spread and fees: 3 × hours."""

    @cached_property
    def last(self) -> Int64:
        """The last order of each bet."""
        return np.flatnonzero(self.orders.position == 0)

    @cached_property
    def first(self) -> Int64:
        return self.last + 1 - np.diff(self.last, prepend=-1)

    @cached_property
    def traded(self) -> Floats:
        return np.diff(self.held, prepend=0)

    @cached_property
    def by_order(self) -> Floats:
        """Gross since the bet's previous fill, spread and fees: 3 × orders."""
        book, slot, amount = self.book, self.orders.slot, np.abs(self.traded)
        gross = np.roll(self.held, 1) * np.diff(book.mid[slot], prepend=0)
        return np.array([gross, -amount * book.half_spread[slot], -amount * book.fee[slot]])

    @cached_property
    def by_bet(self) -> Floats:
        return np.add.reduceat(self.by_order, self.first, axis=1)

    @cached_property
    def hourly_net(self) -> Floats:
        return self.hourly.sum(axis=0)

    @property
    def net(self) -> float:
        return float(self.hourly.sum())


def settle(book: Book, orders: Orders) -> Account:
    held, hourly = np.empty(len(orders.slot)), np.zeros((3, book.marks.shape[1]))
    _post(book, orders.slot, orders.position, held, hourly[0], hourly[1], hourly[2])
    return Account(book, orders, held, hourly)


def follow(book: Book, targets: Floats) -> Orders:
    """The orders of a strategy that names a target position at every call."""
    wanted = np.where(book.call == FORCED, 0.0, targets[book.call])
    changes = _changes(wanted)
    slots, positions = np.empty(2 * len(changes), np.int64), np.empty(2 * len(changes))
    count = _follow(wanted, changes, book.live, 0, slots, positions)
    return Orders(slots[:count], positions[:count])


def sweep(book: Book, start: int, targets: NDArray[np.int8], net: Floats) -> Floats:
    """`follow` and `settle` for many strategies: adds to their hourly `net`, and returns turnover and costs.

    `targets` has a row for each strategy and a column for each slot from `start`, with 0 at forced closes.
    """
    totals = np.zeros((2, len(targets)))
    _sweep(book, start, targets, _changes(targets.ravel()), net, totals)
    return totals


def exit_slots(book: Book, entries: Int64, bars: Int64) -> Int64:
    """Where tickets that are held for `bars` closes leave. A cancelled exit is sent again at each close."""
    return book.quoted[np.minimum(entries + bars, book.end[entries])]


def tickets(book: Book, entries: Int64, bars: Int64, positions: Floats) -> Orders:
    """Round trips that are never netted against each other. One whose entry meets no quote never trades."""
    traded = (book.quoted[entries] == entries) & (positions != 0)
    slots = np.column_stack([entries, exit_slots(book, entries, bars)])[traded]
    return Orders(slots.ravel(), np.column_stack([positions, np.zeros(len(positions))])[traded].ravel())


def ticket_profits(book: Book, entries: Int64, bars: Int64, sides: Int64) -> Floats:
    """The net profit that `settle` gives each full-size ticket. The arguments broadcast."""
    entries_filled = book.quoted[entries] == entries
    units = np.divide(book.position_value, book.mid[entries], np.zeros(entries.shape), where=entries_filled)
    exits, cost = exit_slots(book, entries, bars), book.unit_cost
    return units * (sides * (book.mid[exits] - book.mid[entries]) - cost[entries] - cost[exits])


def _changes(targets: NDArray) -> Int64:
    changed = np.ones(len(targets), bool)
    np.not_equal(targets[1:], targets[:-1], changed[1:])
    return np.flatnonzero(changed)


@kernel()
def _follow(
    targets: NDArray, changes: Int64, live: Int64, start: int, slots: Int64, positions: Floats
) -> int:
    """`targets` begins at slot `start`. A change waits for the next live slot, whose target it takes."""
    count, held = 0, 0.0
    for change in changes:
        slot = live[start + change]
        target = targets[slot - start]
        if target != held:
            if min(target, held) < 0 < max(target, held):
                slots[count], positions[count] = slot, 0.0
                count += 1
            slots[count], positions[count] = slot, target
            count += 1
            held = target
    return count


@kernel()
def _post(
    book: Book, slots: Int64, positions: Floats, held: Floats, gross: Floats, spread: Floats, fees: Floats
) -> tuple[float, float]:
    """Mark every position to mid, hour by hour. Returns the turnover in positions, and the costs."""
    position = units = amount = marked = turnover = costs = 0.0
    since = np.uint64(0)  # Indices are unsigned, so that numba leaves out its check for negative ones.
    for order in range(len(slots)):
        slot = np.uint64(slots[order])
        mid, hour = book.mid[slot], np.uint64(book.hour[slot])
        if position == 0:
            units = book.position_value / mid
        else:
            contract = np.uint64(book.contract[slot])
            for passed in range(since, hour):
                mark = book.marks[contract, passed]
                gross[passed] += amount * (mark - marked)
                marked = mark
            gross[hour] += amount * (mid - marked)
        change = abs(positions[order] - position)
        crossed, charged = change * units * book.half_spread[slot], change * units * book.fee[slot]
        spread[hour] -= crossed
        fees[hour] -= charged
        turnover += change
        costs += crossed + charged
        position, marked, since = positions[order], mid, hour
        held[order] = amount = position * units
    return turnover, costs


@kernel()
def _sweep(
    book: Book, start: int, targets: NDArray[np.int8], changes: Int64, net: Floats, totals: Floats
) -> None:
    width, first = targets.shape[1], 0
    slots, positions, held = np.empty(2 * width, np.int64), np.empty(2 * width), np.empty(2 * width)
    for strategy in range(len(targets)):
        own = first
        while first < len(changes) and changes[first] < (strategy + 1) * width:
            changes[first] -= strategy * width
            first += 1
        count = _follow(targets[strategy], changes[own:first], book.live, start, slots, positions)
        row = net[strategy]
        totals[0, strategy], totals[1, strategy] = _post(book, slots[:count], positions, held, row, row, row)
