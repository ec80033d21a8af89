"""Plain figures of one series of returns. Each is None for an empty series or one with a NaN."""

import math

import numpy as np
from numpy.typing import ArrayLike

from sigmabench.errors import BadInput
from sigmabench.stats.inputs import ROUNDING, Floats, check_level, floats, number_or_none, varies


def mean_return(returns: ArrayLike) -> float | None:
    values = _usable(returns)
    return None if values is None else float(values.mean())


def volatility(returns: ArrayLike) -> float | None:
    """The sample standard deviation per period."""
    values = _usable(returns)
    if values is None or len(values) < 2:
        return None
    with np.errstate(over="ignore"):
        deviation = number_or_none(values.std(ddof=1))
    return deviation if deviation is None or varies(values) else 0.0


def sortino_ratio(returns: ArrayLike) -> float | None:
    """Mean / √(mean of min(r, 0)²), per period. None for a series that is constant or never loses."""
    values = floats(returns, "returns")
    if not varies(values):
        return None
    downside = math.sqrt(np.square(np.minimum(values, 0)).mean())
    return float(values.mean()) / downside if downside > ROUNDING * np.abs(values).max() else None


def total_return(returns: ArrayLike, *, compound: bool = True) -> float | None:
    """Π(1 + r) − 1. With `compound=False`, the sum: for log returns, or profits in money."""
    values = _usable(returns)
    if values is None:
        return None
    with np.errstate(over="ignore"):
        return number_or_none(np.expm1(_log_growth(values).sum()) if compound else values.sum())


def max_drawdown(returns: ArrayLike, *, compound: bool = True) -> float | None:
    """The deepest fall from a peak, the start included, as a positive share of that peak.

    With `compound=False` it is the deepest fall of the running sum, in the returns' own units.
    """
    values = _usable(returns)
    if values is None:
        return None
    path = np.cumsum(np.append(0.0, _log_growth(values) if compound else values))
    fall = float((np.maximum.accumulate(path) - path).max())
    return -math.expm1(-fall) if compound else fall


def expected_shortfall(returns: ArrayLike, *, share: float = 0.01) -> float | None:
    """The mean of the worst ⌈share · n⌉ returns. A loss is negative."""
    check_level(share, "share")
    values = _usable(returns)
    if values is None:
        return None
    count = math.ceil(share * len(values) * (1 - ROUNDING))  # 0.07 × 100 is a hair above 7
    return float(np.partition(values, count - 1)[:count].mean())


def _usable(returns: ArrayLike) -> Floats | None:
    values = floats(returns, "returns")
    return values if len(values) and np.isfinite(values).all() else None


def _log_growth(values: Floats) -> Floats:
    if values.min() < -1:
        raise BadInput(
            f"a return of {values.min():g} loses more than everything, so it cannot be compounded. "
            "Give fractions (0.01 for 1 %), or turn compounding off for log returns and profits."
        )
    with np.errstate(divide="ignore"):
        return np.log1p(values)
