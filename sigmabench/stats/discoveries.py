"""Control of the false discovery rate over many tests."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sigmabench.errors import BadInput
from sigmabench.stats.inputs import check_level, floats


def benjamini_hochberg(p_values: ArrayLike, *, rate: float) -> NDArray[np.bool_]:
    """Which tests are discoveries: the k smallest p-values, for the largest k with p(k) ≤ rate · k/m.

    It holds `rate` for independent or positively dependent tests. A missing p-value counts among the
    m tests and is never a discovery.
    """
    check_level(rate, "rate")
    values = floats(p_values, "p_values")
    if ((values < 0) | (values > 1)).any():
        raise BadInput("p_values must lie between 0 and 1")
    ordered = np.sort(values)
    under = ordered[ordered <= rate * (np.arange(1, len(values) + 1) / max(len(values), 1))]
    return values <= under.max(initial=-1.0)


def benjamini_yekutieli(p_values: ArrayLike, *, rate: float) -> NDArray[np.bool_]:
    """Benjamini–Hochberg at rate / (1 + 1/2 + … + 1/m), which holds `rate` under any dependence."""
    check_level(rate, "rate")
    values = floats(p_values, "p_values")
    return benjamini_hochberg(values, rate=rate / max(float((1 / np.arange(1, len(values) + 1)).sum()), 1.0))
