"""The probability of backtest overfitting (Bailey, Borwein, López de Prado and Zhu, 2015)."""

import math
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sigmabench.errors import BadInput
from sigmabench.stats.inputs import ROUNDING, Floats, check_count, floats

MAX_BLOCKS = 20
MIN_PERIODS = 4
_CELLS_AT_ONCE = 1 << 16  # small enough to stay in the processor's cache


def overfit_probability(returns: ArrayLike, blocks: int = 16) -> float | None:
    """How often the strategy with the best Sharpe ratio in one half ranks below the median in the other.

    `returns` is periods × strategies. The periods are cut into `blocks` runs, whose lengths differ by at most
    one, and every choice of half of them is tried. Ties take mid-ranks, and the exact median is not overfit
    unless all strategies tie. None for a NaN, for fewer periods than four or than blocks, and unless at
    least two strategies vary and differ by more than their size.
    """
    check_count(blocks, "blocks", 2)
    if blocks % 2 or blocks > MAX_BLOCKS:
        raise BadInput(f"blocks must be even and at most {MAX_BLOCKS}, not {blocks}")
    values = floats(returns, "returns", 2)
    n_periods, n_strategies = values.shape
    if n_periods < max(blocks, MIN_PERIODS) or n_strategies < 2:
        return None
    highest, lowest = values.max(axis=0), values.min(axis=0)
    size = np.maximum(highest, -lowest)
    if not np.isfinite(size).all() or not (highest - lowest > ROUNDING * size).any():
        return None
    values = values / np.where(size > 0, size, 1.0)
    if all(np.abs(column - values[:, 0]).max() <= ROUNDING for column in values.T):
        return None

    parts = np.array_split(values, int(blocks))
    moments = np.array([[part.sum(axis=0), np.square(part).sum(axis=0)] for part in parts])
    moments[:, 1] += 1e-300  # a strategy that never trades scores 0
    half = len(parts) // 2
    early, late = _subset_sums(moments[:half]), _subset_sums(moments[half:])
    step = max(1, _CELLS_AT_ONCE // n_strategies)
    overfit = 0
    # Each split is judged both ways round, so only one of it and its mirror image is visited.
    for taken in range(half // 2 + 1):
        ours, theirs = early[taken], early[half - taken][::-1]
        if 2 * taken == half:
            ours, theirs = ours[: len(ours) // 2], theirs[: len(ours) // 2]
        for start in range(0, len(late[taken]), step):
            our_late = late[half - taken][start : start + step]
            their_late = late[taken][::-1][start : start + step]
            for our_early, their_early in zip(ours, theirs, strict=True):
                inside, outside = _scores(our_early, our_late), _scores(their_early, their_late)
                overfit += _count_overfit(inside, outside) + _count_overfit(outside, inside)
    return overfit / math.comb(len(parts), half)


def _subset_sums(moments: Floats) -> list[Floats]:
    """For each k, the sums over all choices of k blocks. Read backwards, they are the others' complements."""
    n = len(moments)
    return [
        np.array([moments[list(chosen)].sum(axis=0) for chosen in combinations(range(n), k)])
        for k in range(n + 1)
    ]


def _scores(early: Floats, late: Floats) -> Floats:
    """Σr·|Σr| / Σr², which orders strategies as their Sharpe ratios do and needs no square root."""
    sums = late[:, 0] + early[0]
    scores = np.abs(sums)
    scores *= sums
    scores /= np.add(late[:, 1], early[1], out=sums)
    return scores


def _count_overfit(chosen_on: Floats, judged_on: Floats) -> int:
    winner = judged_on[np.arange(len(judged_on)), chosen_on.argmax(axis=1)][:, None]
    slack = ROUNDING * (1 + np.abs(winner))
    below, above = _count_by_row(judged_on < winner - slack), _count_by_row(judged_on > winner + slack)
    return int(np.count_nonzero((below < above) | (below + above == 0)))


def _count_by_row(mask: NDArray[np.bool_]) -> NDArray[np.uint32]:
    """Several times faster than numpy's own count along an axis."""
    return np.bitwise_count(np.packbits(mask, axis=1)).sum(axis=1, dtype=np.uint32)
