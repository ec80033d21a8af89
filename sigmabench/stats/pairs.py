"""Tests of one series against another over the same periods."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from sigmabench.errors import BadInput
from sigmabench.lazy import special
from sigmabench.stats.inputs import ROUNDING, Floats, check_count, paired, paired_differences, varies
from sigmabench.stats.resampling import MIN_BLOCKS, block_length, block_standard_error, resampled_blocks
from sigmabench.stats.sharpe import sharpe_ratio

# The influence of a period is of order 1, and has been through more arithmetic than raw data.
_SAME_INFLUENCE = 1e-9


@dataclass(frozen=True)
class DieboldMariano:
    statistic: float | None
    p_value: float | None


@dataclass(frozen=True)
class SharpeTest:
    """`difference` is a's per-period Sharpe ratio minus b's."""

    p_value: float | None
    statistic: float | None
    difference: float | None
    standard_error: float | None


def diebold_mariano(
    loss_a: ArrayLike,
    loss_b: ArrayLike,
    horizon: int = 1,
    alternative: Literal["two-sided", "less", "greater"] = "two-sided",
) -> DieboldMariano:
    """Diebold and Mariano's test (1995) on d = loss_a − loss_b. Negative, or "less", means a is better.

    The variance of mean(d) sums the autocovariances up to lag horizon − 1. The statistic is scaled by
    √((n + 1 − 2h + h(h − 1)/n) / n) and read against Student's t (Harvey, Leybourne and Newbold, 1997).
    Both figures are None for a NaN, for n ≤ horizon, or when that variance is not positive.
    """
    check_count(horizon, "horizon")
    if alternative not in ("two-sided", "less", "greater"):
        raise BadInput(f'alternative must be "two-sided", "less" or "greater", not {alternative!r}')
    a, b = paired(loss_a, loss_b, ("loss_a", "loss_b"))
    differences, n = paired_differences(a, b), len(a)
    if n <= horizon or not varies(differences):
        return DieboldMariano(None, None)
    centred = differences - differences.mean()
    lagged = sum(centred[lag:] @ centred[:-lag] for lag in range(1, int(horizon)))
    variance = (centred @ centred + 2 * lagged) / n
    if variance <= max(ROUNDING * centred.var(), ROUNDING**2 * np.mean(a * a)):
        return DieboldMariano(None, None)
    correction = (n + 1 - 2 * horizon + horizon * (horizon - 1) / n) / n
    statistic = float(differences.mean()) * math.sqrt(n * correction / variance)
    below, above = (float(special.stdtr(n - 1, t)) for t in (statistic, -statistic))
    p_values = {"less": below, "greater": above, "two-sided": 2 * min(below, above)}
    return DieboldMariano(statistic, p_values[alternative])


def paired_sharpe_test(
    returns_a: ArrayLike,
    returns_b: ArrayLike,
    *,
    rng: np.random.Generator,
    resamples: int = 9999,
    block: int | None = None,
) -> SharpeTest:
    """Test, one-sided, whether a's Sharpe ratio is above b's.

    A studentised circular block bootstrap redraws the same periods of both series, with the delta method's
    standard error (after Ledoit and Wolf, 2008). As in the session test, the p-value is the larger of the
    bootstrap's and Student's. It is None for a constant series, a NaN, fewer than five blocks, and when
    one series is a multiple of the other.
    """
    check_count(resamples, "resamples")
    a, b = paired(returns_a, returns_b, ("returns_a", "returns_b"))
    block = block_length(len(a), block)
    sharpe_a, sharpe_b = sharpe_ratio(a), sharpe_ratio(b)
    if sharpe_a is None or sharpe_b is None:
        return SharpeTest(None, None, None, None)
    difference, n_blocks = sharpe_a - sharpe_b, len(a) // block
    if n_blocks < MIN_BLOCKS:
        return SharpeTest(None, None, difference, None)

    a, b = a / a.std(), b / b.std()
    moments = np.stack([a, a * a, b, b * b])
    estimate, influence = _sharpe_difference(moments)
    error = block_standard_error(influence, block)
    if not error > _SAME_INFLUENCE:
        return SharpeTest(None, None, difference, None)
    statistic = float(estimate) / error

    count = 0
    for blocks in resampled_blocks(moments, rng, resamples, block):
        estimates, influences = _sharpe_difference(blocks)
        errors = influences.std(axis=-1) / math.sqrt(n_blocks - 1)
        # Negated, so that a resample without variance, which gives NaN, counts against a.
        count += int(np.count_nonzero(~(estimates - estimate < statistic * errors)))
    p_value = max((1 + count) / (1 + resamples), float(special.stdtr(n_blocks - 1, -statistic)))
    return SharpeTest(p_value, statistic, difference, error * math.sqrt((len(a) - 1) / len(a)))


def _sharpe_difference(moments: Floats) -> tuple[Floats, Floats]:
    """From (a, a², b, b²) along the last axis: the difference of ratios, and each entry's influence on it."""
    first, second = moments[0::2], moments[1::2]
    mean, square = first.mean(axis=-1, keepdims=True), second.mean(axis=-1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        deviation = np.sqrt(square - mean * mean)
        ratios = mean / deviation
        influence = (square * first - mean / 2 * second) / deviation**3
        return (ratios[0] - ratios[1])[..., 0], influence[0] - influence[1]
