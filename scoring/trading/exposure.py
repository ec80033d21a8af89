"""The positions that the betting test stakes on: one for each slot of the book, held from its fill on.

Each follows from the answers that were given by its own slot's close.
"""

import numpy as np
from numba import njit

from scoring.trading.book import FORCED, Book
from scoring.trading.engine import Orders
from scoring.trading.signal import Events
from sigmabench.market.tape import Int64
from sigmabench.stats.inputs import Floats

# An entrant's habit is a fading mean over about this many tickets. What it holds beyond its habit then
# adds up to no more than so many tickets, so a signal that pays for all earns it little.
HABIT_TICKETS = 16


def of_orders(book: Book, orders: Orders) -> Floats:
    """From orders that are in the order of their slots, as `follow` gives them."""
    lengths = np.diff(orders.slot, prepend=0, append=len(book.call))
    return np.repeat(np.concatenate([[0.0], orders.position]), lengths)


def of_tickets(book: Book, events: Events, bars: Int64, weights: Floats) -> Floats:
    """The sum of the open tickets' weights, each on its event's side."""
    filled = book.quoted[events.slot] == events.slot
    stops = np.minimum(events.slot + bars, book.end[events.slot])
    return _added_up(len(book.call), events.slot[filled], stops[filled], (weights * events.side)[filled])


def choices(sizes: Floats) -> Floats:
    """For each event: 1 if its size is above the entrant's habit and 0 if not, less the habit in that.

    The test ignores scale. Were it to stake on sizes less their mean, the faintest steady rise would count
    as taking every event.
    """
    return _beyond_habit((_beyond_habit(sizes.copy()) > 0).astype(float))


def of_timing(book: Book, events: Events, bars: Int64, weights: Floats, max_bars: int) -> Floats:
    """As `of_tickets`, with each ticket less the habit of still holding one at its age."""
    closes = np.flatnonzero(book.call != FORCED)
    in_time = closes[np.argsort(book.call[closes], kind="stable")]
    by_slot = np.argsort(events.slot)
    entries = events.slot[by_slot]
    signed = (weights * events.side)[by_slot] * (book.quoted[entries] == entries)
    return _timing(in_time, book.end, entries, bars[by_slot], signed, max_bars)


@njit(cache=True, nogil=True)
def _added_up(slots: int, starts: Int64, stops: Int64, weights: Floats) -> Floats:
    # A running sum would leave rounding behind after the last exit, and the test would stake on that.
    positions = np.zeros(slots)
    for ticket in range(len(starts)):
        positions[starts[ticket] : stops[ticket]] += weights[ticket]
    return positions


@njit(cache=True, nogil=True)
def _beyond_habit(values: Floats) -> Floats:
    beyond, habit = np.zeros(len(values)), 0.0
    for seen, value in enumerate(values):
        if seen:
            beyond[seen] = value - habit
        habit += (value - habit) / min(seen + 1, HABIT_TICKETS)
    return beyond


@njit(cache=True, nogil=True)
def _timing(
    in_time: Int64, end: Int64, entries: Int64, bars: Int64, weights: Floats, max_bars: int
) -> Floats:
    positions, habit, seen = np.zeros(len(end)), np.zeros(max_bars), np.zeros(max_bars, np.int64)
    opened = np.zeros(len(end), np.int64)
    opened[entries] = 1
    opened = np.cumsum(opened)
    for slot in in_time:
        for ticket in range(opened[slot] - 1, -1, -1):
            age = slot - entries[ticket]
            if age >= max_bars or end[entries[ticket]] != end[slot]:
                break
            beyond = (age < bars[ticket]) - habit[age]
            if seen[age]:
                positions[slot] += weights[ticket] * beyond
            seen[age] += 1
            habit[age] += beyond / min(seen[age], HABIT_TICKETS)
    return positions
