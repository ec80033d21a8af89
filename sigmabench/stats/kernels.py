"""The session bootstrap's inner loop. Imported on first use, because numba takes a while to load."""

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
