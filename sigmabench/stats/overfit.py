"""The probability of backtest overfitting (Bailey, Borwein, López de Prado and Zhu, 2015)."""

import numpy as np
from numpy.typing import ArrayLike

from sigmabench.errors import BadInput
from sigmabench.stats.inputs import ROUNDING, Floats, check_count, floats

MAX_BLOCKS = 20
MIN_PERIODS = 4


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

    from sigmabench.stats.kernels import count_overfit_splits

    parts = np.array_split(values, int(blocks))
    sums = _subset_sums(np.array([part.sum(axis=0) for part in parts]))
    squares = _subset_sums(np.array([np.square(part).sum(axis=0) for part in parts]))
    chosen = np.bitwise_count(np.arange(sums.shape[1]))
    # Leaving out the upper half of the early masks keeps one of each split and its mirror image.
    splits = np.argwhere(chosen[: len(chosen) // 2, None] + chosen == blocks // 2)
    splits = splits[np.argsort(chosen[splits[:, 0]], kind="stable")]  # neighbours then share cached rows
    return count_overfit_splits(sums, squares, splits) / (2 * len(splits))


def _subset_sums(per_block: Floats) -> Floats:
    """For the early and the late half of the blocks, the sum over every subset, indexed by its bit mask."""
    halves = per_block.reshape(2, len(per_block) // 2, -1)
    table = np.zeros((2, 1 << halves.shape[1], halves.shape[2]))
    for bit in range(halves.shape[1]):
        np.add(table[:, : 1 << bit], halves[:, bit, None], out=table[:, 1 << bit : 2 << bit])
    return table
