"""H1's random traders, matched to the bets of a strategy that turns round every few bars on one contract."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.environments import named, run_peer
from benchmarks.inputs import Inputs
from benchmarks.table import Comparison, Figure
from benchmarks.timing import timed
from scoring.fx.trading.book import FORCED, Book, book_parts
from scoring.fx.trading.engine import Account, Orders, follow, settle
from scoring.fx.trading.rivals import random_traders

BARS_HELD = 9
STANDARD_ERRORS = 4


def _trips(account: Account) -> tuple[np.ndarray, np.ndarray]:
    """Every entry and exit that a bet could have had in its session, and each bet's range of them."""
    book, slots, trips = account.book, account.orders.slot, []
    for entry, leave in zip(slots[account.first], slots[account.last], strict=True):
        moved = np.flatnonzero(
            (book.contract == 0) & (book.session == book.session[entry]) & (book.call != FORCED)
        )
        moved = moved[moved + leave - entry <= book.end[moved]]
        trips.append(book.live[np.column_stack([moved, moved + leave - entry])])
    edges = np.cumsum([0, *map(len, trips)])
    return np.concatenate(trips), np.column_stack([edges[:-1], edges[1:]])


def _same_distribution(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """The sides draw their own numbers, so only the mean and the standard deviation can agree."""
    error = np.sqrt(ours.var() / len(ours) + theirs.var() / len(theirs))
    gaps = ours.mean() - theirs.mean(), np.sqrt(2) * (ours.std() - theirs.std())
    return bool(np.abs(gaps).max() < STANDARD_ERRORS * error)


def compare(inputs: Inputs) -> Iterator[Comparison]:
    market, (count, bets) = inputs.long_market, (10_000, 500) if inputs.large else (1_000, 100)
    parts = book_parts(market)
    book = Book.read(parts, market.season)
    turns = pl.int_range(pl.len()).over("contract") // BARS_HELD
    whole = settle(book, follow(book, market.calls.select(1.0 - 2 * (turns % 2)).to_series().to_numpy()))
    orders = Orders._make(column[: whole.last[bets - 1] + 1] for column in whole.orders)

    def rivals() -> np.ndarray:
        return random_traders(settle(book, orders), len(market.sessions), count, np.random.default_rng(0))

    ours, (trips, choices) = timed(rivals), _trips(settle(book, orders))
    used = book.live[: trips.max() + 1]
    prices = {"mid": book.mid[used], "cost": (book.half_spread + book.fee)[used]}
    theirs = run_peer(
        "vectorbt",
        "traders",
        **prices,
        trips=trips,
        choices=choices,
        count=count,
        position_usd=book.position_value,
    )
    stage, agree = f"{count:,} random traders × {bets} bets", _same_distribution(ours.result, theirs.result)
    yield Comparison(stage, Figure(ours), named("vectorbt"), Figure(theirs), 100, agree)
