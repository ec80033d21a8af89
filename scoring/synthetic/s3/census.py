"""S3's worlds: many correlated strategies, a few of them with an edge."""

import numpy as np
from numpy.typing import NDArray

from sigmabench.lazy import special
from sigmabench.stats.inputs import Floats

STRATEGIES_PER_FAMILY = 10
TAIL_DEGREES = 8


def draw_world(
    rng: np.random.Generator, periods: int, strategies: int, edges: int, edge_t: tuple[float, float]
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Returns (periods by strategies), and which strategies have a mean above 0. The others' is 0.

    Each strategy loads on one common factor and on its family's. No loading is negative, which is the kind
    of dependence that Benjamini–Hochberg tolerates. An edge's size is its expected t statistic.
    """

    def shocks(count: int) -> Floats:
        return rng.standard_t(TAIL_DEGREES, (periods, count)) * np.sqrt(1 - 2 / TAIL_DEGREES)

    families = max(strategies // STRATEGIES_PER_FAMILY, 1)
    common, shared = rng.uniform(0.3, 0.65, strategies), rng.uniform(0, 0.2, strategies)
    noise = (
        np.sqrt(common) * shocks(1)
        + np.sqrt(shared) * shocks(families)[:, rng.integers(families, size=strategies)]
        + np.sqrt(1 - common - shared) * shocks(strategies)
    )
    real = rng.permutation(strategies) < edges
    means = real * rng.uniform(*edge_t, strategies) / np.sqrt(periods)
    return ((noise + means) * rng.lognormal(0, 0.5, strategies)).astype(np.float32), real


def p_values(returns: NDArray[np.float32]) -> Floats:
    """Each column's one-sided t-test of a mean above 0."""
    values, periods = returns.astype(np.float64), len(returns)
    return special.stdtr(periods - 1, -values.mean(axis=0) / values.std(axis=0, ddof=1) * np.sqrt(periods))
