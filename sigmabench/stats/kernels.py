"""Compiled inner loops. Imported on first use, because numba takes a while to load."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sigmabench.stats.inputs import Floats


@njit(cache=True, nogil=True)
def count_studentised_at_least(
    residuals: Floats, rows: Floats, draws: NDArray[np.uint32], statistic: float
) -> int:
    """How many session resamples have a clustered t of at least `statistic`.

    Each row of `draws` is one resample: a uniform 32-bit word for every session to be picked.
    """
    n_sessions = len(residuals)
    count = 0
    for resample in range(len(draws)):
        e = n = ee = en = nn = 0.0
        for k in range(n_sessions):
            pick = (np.uint64(draws[resample, k]) * np.uint64(n_sessions)) >> np.uint64(32)
            residual, size = residuals[pick], rows[pick]
            e += residual
            n += size
            ee += residual * residual
            en += residual * size
            nn += size * size
        mean = e / n
        squares = max(ee - 2 * mean * en + mean * mean * nn, 0.0)
        # Multiplied out, so a resample without variance needs no division. The slack makes ties count.
        count += e >= statistic * np.sqrt(squares * n_sessions / (n_sessions - 1)) - 1e-9
    return count


@njit(cache=True, nogil=True, error_model="numpy")
def _score(sums: Floats, squares: Floats, early: int, late: int, out: Floats) -> int:
    """Fill `out` with Σr·|Σr| / Σr², which orders strategies as their Sharpe ratios do. Return the best."""
    sums_a, sums_b, squares_a, squares_b = sums[0, early], sums[1, late], squares[0, early], squares[1, late]
    for j in range(len(out)):
        total = sums_a[j] + sums_b[j]
        out[j] = total * abs(total) / (squares_a[j] + squares_b[j] + 1e-300)  # no trades scores 0
    best, highest = 0, out[0]
    for j in range(len(out)):
        if out[j] > highest:
            best, highest = j, out[j]
    return best


@njit(cache=True, nogil=True)
def _falls_below_median(scores: Floats, chosen: int) -> bool:
    slack = 1e-12 * (1 + abs(scores[chosen]))
    low, high = scores[chosen] - slack, scores[chosen] + slack
    below = above = 0
    for j in range(len(scores)):
        below += scores[j] < low
        above += scores[j] > high
    return below < above or below + above == 0


@njit(cache=True, nogil=True)
def count_overfit_splits(sums: Floats, squares: Floats, splits: NDArray[np.int64]) -> int:
    """Each split is judged both ways round.

    `sums[h, m]` holds every strategy's sum over the blocks of half h whose bits are set in m, and a split
    is one such mask for each half. So any choice of blocks costs one addition a strategy.
    """
    every_block = sums.shape[1] - 1
    inside, outside = np.empty(sums.shape[2]), np.empty(sums.shape[2])
    count = 0
    for early, late in splits:
        best_inside = _score(sums, squares, early, late, inside)
        best_outside = _score(sums, squares, every_block - early, every_block - late, outside)
        count += int(_falls_below_median(outside, best_inside)) + int(
            _falls_below_median(inside, best_outside)
        )
    return count
