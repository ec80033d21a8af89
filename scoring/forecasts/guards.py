"""Guards of E1 to E3, against the ways in which the session test passes a forecast without skill."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat
from scipy import special

from sigmabench import stats
from sigmabench.settings import Settings
from sigmabench.stats.inputs import Floats


class GuardSettings(Settings):
    least_gain: NonNegativeFloat = 0.002
    """The smallest mean gain over the textbook that counts, in the unit of the loss."""
    spells_level: Annotated[float, Field(gt=0, le=1)] = 1 / 3
    """The level of the test that allows for spells, as a share of the season's."""


def p_value_with_spells(test: stats.SessionTest, sums: Floats, rows: Floats) -> float | None:
    """The session test's p-value if sessions follow a first-order autoregression with correlation ρ ≥ 0.

    Such a mean has (1 + ρ) / (1 − ρ) times the variance. The estimate of ρ is about 1/n too low.
    """
    if test.p_value is None or test.mean is None:
        return None
    residuals, count = sums - rows * test.mean, len(sums)
    rho = np.clip((residuals[1:] * residuals[:-1]).sum() / (residuals**2).sum() + 1 / count, 0, 0.9)
    statistic = special.stdtrit(count - 1, min(test.p_value, 1 - 1e-12))
    return float(special.stdtr(count - 1, statistic * np.sqrt((1 - rho) / (1 + rho))))
