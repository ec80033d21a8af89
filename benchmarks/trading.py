"""Time the fill engine and the random traders on simulated data, in CPU time on one thread.

OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/trading.py
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from scoring.tasks import get_task
from scoring.trading.book import Book, book_parts
from scoring.trading.closes import closes_by_contract
from scoring.trading.engine import Orders, follow, settle
from scoring.trading.family import FamilySettings, backtest
from scoring.trading.rivals import random_traders
from sigmabench.market.window import Market
from sigmabench.season import TEMPLATE, load_season
from sigmabench.simulate import NULL, simulated_markets

BARS, BETS, TRADERS = 5_000, 500, 10_000
# A hundredth of what vectorbt takes for as many strategies or traders.
FAMILY_MS, TRADERS_MS = 34, 108
JUDGE_MS = 2_000


def milliseconds(work: Callable[[], object]) -> float:
    """The median of nine calls. One before them loads the compiled code."""
    seconds = []
    for _ in range(10):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return 1e3 * statistics.median(seconds[1:])


def flips(market: Market, bars: int) -> np.ndarray:
    step = pl.int_range(pl.len()).over("contract") // bars
    return market.calls.select(1.0 - 2 * (step % 2)).to_series().to_numpy()


def main() -> int:
    season = load_season(TEMPLATE)
    # Train has 49 sessions.
    season = season.model_copy(
        update={"bars": season.bars.model_copy(update={"per_session": BARS // 49 + 1})}
    )
    markets = simulated_markets(NULL, seed=0, size="sparse", season=season)
    train, test, rules = markets["train"], markets["test"], FamilySettings().rules()
    parts = book_parts(train)
    book = Book.read(parts, season)

    def family() -> None:
        for contract, closes in enumerate(closes_by_contract(train.calls, season)):
            backtest(book, contract, closes, rules)

    account = settle(book, follow(book, flips(train, 25)))
    orders = Orders(*(column[: account.last[BETS - 1] + 1] for column in account.orders))

    def traders() -> None:
        random_traders(settle(book, orders), parts["sessions"], 100, TRADERS, np.random.default_rng(0))

    h1 = get_task("H1")
    worst = partial(h1.judge, h1.case(test, h1.settings(), {}), pl.DataFrame({"target": flips(test, 1)}))
    jobs = [
        (f"{8 * len(rules):,} strategies × {len(train.calls) // 8:,} bars", family, FAMILY_MS),
        (f"{TRADERS:,} random traders × {BETS} bets", traders, TRADERS_MS),
        ("H1's verdict on a flip at every close", worst, JUDGE_MS),
    ]
    missed = False
    for name, work, target in jobs:
        taken = milliseconds(work)
        missed |= taken > target
        print(f"{name:<42}{taken:8.1f} ms   target {target:,} ms")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
