"""The circular block bootstrap, in bounded memory. A block of one period is the ordinary bootstrap."""

import math
from collections.abc import Iterator

import numpy as np

from sigmabench.stats.inputs import Floats, check_count

MIN_BLOCKS = 5
_DRAWS_AT_ONCE = 1 << 16


def batch_sizes(resamples: int, draws_each: int) -> Iterator[int]:
    step = max(1, _DRAWS_AT_ONCE // draws_each)
    for done in range(0, int(resamples), step):
        yield min(step, int(resamples) - done)


def block_length(n_periods: int, block: int | None) -> int:
    """The length asked for, or else the cube root of the sample's, the usual rate for a variance."""
    if block is None:
        return max(1, round(n_periods ** (1 / 3)))
    check_count(block, "block")
    return int(block)


def block_means(values: Floats, block: int) -> Floats:
    """The mean of the block that starts at each period of the last axis, wrapping round the end."""
    wrapped = np.concatenate([values, values[..., : block - 1]], axis=-1)
    return np.lib.stride_tricks.sliding_window_view(wrapped, block, axis=-1).mean(axis=-1)


def block_standard_error(values: Floats, block: int) -> float:
    """The standard error of the mean, allowing for dependence within a block."""
    return float(block_means(values, block).std()) / math.sqrt(len(values) / block - 1)


def resampled_blocks(
    values: Floats, rng: np.random.Generator, resamples: int, block: int
) -> Iterator[Floats]:
    """Batches of resamples. The last axis becomes two: the resample, and the mean of each of its blocks."""
    means = block_means(values, block)
    n_periods = values.shape[-1]
    for size in batch_sizes(resamples, n_periods // block):
        yield np.take(means, rng.integers(0, n_periods, (size, n_periods // block)), axis=-1)


def resampled_means(values: Floats, rng: np.random.Generator, resamples: int, block: int = 1) -> Floats:
    return np.concatenate([batch.mean(axis=-1) for batch in resampled_blocks(values, rng, resamples, block)])
