"""Sharpe ratios and how far to believe them, by Bailey and López de Prado's formulas of 2012 and 2014.

Every ratio is per period, never annualised. Kurtosis is raw: 3 for a normal distribution.
"""

import math
import warnings
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigmabench.errors import BadInput
from sigmabench.lazy import special
from sigmabench.stats.inputs import ROUNDING, check_count, check_level, floats, number_or_none, varies

# Any two values have skew 0 and kurtosis 1, and any three kurtosis 1.5: a shape needs four.
MIN_PERIODS = 4
# Returns this steady are a fixed yield. What spread they have comes from rounding the prices or the returns.
LARGEST_RATIO = 10


@dataclass(frozen=True)
class SharpeEvidence:
    """What one series of returns says about its Sharpe ratio. A figure it cannot support is None."""

    n_obs: int
    n_trials: int
    sharpe: float | None = None
    skew: float | None = None
    kurtosis: float | None = None
    trial_variance: float | None = None
    deflation_threshold: float | None = None
    probabilistic_sharpe: float | None = None
    deflated_sharpe: float | None = None
    min_track_record: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def sharpe_ratio(returns: ArrayLike) -> float | None:
    """Mean over sample standard deviation (n − 1). None if too short, not finite or all but constant."""
    values = floats(returns, "returns")
    if not varies(values):
        return None
    ratio = float(values.mean() / values.std(ddof=1))
    return ratio if abs(ratio) <= LARGEST_RATIO else None


def probabilistic_sharpe(
    sharpe: float,
    *,
    n_obs: int,
    skew: float,
    kurtosis: float,
    benchmark: float = 0.0,
    periods_per_year: float | None = None,
) -> float:
    """Φ((SR − benchmark) · √(n − 1) / √(1 − skew·SR + (kurtosis − 1)/4 · SR²)).

    If your ratios are annualised, give `periods_per_year` and they are converted.
    """
    check_count(n_obs, "n_obs", 2)
    z = _z_per_period(sharpe, benchmark, skew, kurtosis, periods_per_year)
    return float(special.ndtr(z * math.sqrt(n_obs - 1)))


def expected_max_sharpe(*, n_trials: int, trial_variance: float) -> float:
    """The Sharpe ratio that the best of N trials without skill is expected to show; 0 for one trial.

    √variance · ((1 − γ) Φ⁻¹(1 − 1/N) + γ Φ⁻¹(1 − 1/(N·e))), where γ is Euler's constant.
    """
    if not 1 <= n_trials < math.inf:
        raise BadInput(f"n_trials must be at least 1, not {n_trials}")
    _check_variance(trial_variance)
    if n_trials == 1:
        return 0.0
    near, far = -special.ndtri(1 / n_trials), -special.ndtri(1 / (n_trials * math.e))
    return math.sqrt(trial_variance) * max(0.0, float((1 - np.euler_gamma) * near + np.euler_gamma * far))


def deflating_variance(trial_variance: float, *, n_obs: int, periods_per_year: float | None = None) -> float:
    """The variance by which every search is deflated: that of its trials' ratios, and at least 1/n_obs.

    1/n_obs is the variance of a per-period ratio without skill. Near-copies of one idea agree more closely
    than that, and would otherwise cancel the deflation.
    """
    check_count(n_obs, "n_obs", 2)
    _check_variance(trial_variance)
    return max(trial_variance, (periods_per_year or 1) / n_obs)


def _check_variance(trial_variance: float) -> None:
    if not 0 <= trial_variance < math.inf:
        raise BadInput(f"trial_variance must be a number of at least 0, not {trial_variance}")


def deflated_sharpe(
    sharpe: float,
    *,
    n_obs: int,
    n_trials: int,
    trial_variance: float,
    skew: float,
    kurtosis: float,
    periods_per_year: float | None = None,
) -> float:
    """The probabilistic Sharpe ratio against `expected_max_sharpe`.

    `trial_variance` is the variance of the trials' Sharpe ratios, on the same scale as `sharpe`.
    It is held to the floor of `deflating_variance`.
    """
    variance = deflating_variance(trial_variance, n_obs=n_obs, periods_per_year=periods_per_year)
    threshold = expected_max_sharpe(n_trials=n_trials, trial_variance=variance)
    z = _z_per_period(sharpe, threshold, skew, kurtosis, periods_per_year)
    return float(special.ndtr(z * math.sqrt(n_obs - 1)))


def deflated_sharpe_z(
    sharpe: float, *, n_obs: int, n_trials: int, trial_variance: float, skew: float, kurtosis: float
) -> float:
    """Φ⁻¹ of `deflated_sharpe`. Rank by this: the probability rounds to 0 or 1 in the tails."""
    variance = deflating_variance(trial_variance, n_obs=n_obs)
    threshold = expected_max_sharpe(n_trials=n_trials, trial_variance=variance)
    return _z_per_period(sharpe, threshold, skew, kurtosis, 1.0) * math.sqrt(n_obs - 1)


def min_track_record(
    sharpe: float,
    *,
    skew: float,
    kurtosis: float,
    benchmark: float = 0.0,
    confidence: float = 0.95,
    periods_per_year: float | None = None,
) -> float:
    """The number of periods at which `probabilistic_sharpe` reaches `confidence`.

    Infinite when the ratio is not above the benchmark, since no record would then be long enough.
    """
    if not 0.5 <= confidence < 1:
        raise BadInput(f"confidence must be at least 0.5 and below 1, not {confidence}")
    z = _z_per_period(sharpe, benchmark, skew, kurtosis, periods_per_year)
    if z <= 0:
        return math.inf
    root = float(special.ndtri(confidence)) / z
    return 1 + root * root


def sharpe_evidence(
    returns: ArrayLike,
    *,
    n_trials: int | None = None,
    trial_sharpes: ArrayLike = (),
    trial_variance: float | None = None,
    benchmark: float = 0.0,
    confidence: float = 0.95,
) -> SharpeEvidence:
    """Every figure of this module, from raw per-period returns.

    `trial_sharpes` are the per-period ratios of all that was tried, None or NaN where a trial has none.
    `n_trials` defaults to their number. Their sample variance deflates the ratio, unless `trial_variance`
    is given. Either is held to the floor of `deflating_variance`.
    """
    check_level(confidence, "confidence")
    values, trials = floats(returns, "returns"), floats(trial_sharpes, "trial_sharpes")
    n_obs = len(values)
    n_trials = max(len(trials), 1) if n_trials is None else n_trials
    check_count(n_trials, "n_trials", max(len(trials), 1))
    n_trials = int(n_trials)
    sharpe = sharpe_ratio(values)
    if sharpe is None or n_obs < MIN_PERIODS:
        return SharpeEvidence(n_obs, n_trials, sharpe)

    scores = (values - values.mean()) / values.std()
    scores -= scores.mean()  # a large mean leaves rounding behind in the first pass
    squares = scores * scores
    skew, kurtosis = float((squares * scores).mean()), float((squares * squares).mean())
    if _variance_factor(sharpe, skew, kurtosis) <= ROUNDING:
        return SharpeEvidence(n_obs, n_trials, sharpe, skew, kurtosis)

    if trial_variance is None:
        scored = trials[np.isfinite(trials)]
        trial_variance = float(scored.var(ddof=1)) if len(scored) >= 2 else 0.0
    trial_variance = deflating_variance(trial_variance, n_obs=n_obs)
    threshold = expected_max_sharpe(n_trials=n_trials, trial_variance=trial_variance)
    shape = {"skew": skew, "kurtosis": kurtosis, "periods_per_year": 1.0}
    above_benchmark = probabilistic_sharpe(sharpe, n_obs=n_obs, benchmark=benchmark, **shape)
    deflated = probabilistic_sharpe(sharpe, n_obs=n_obs, benchmark=threshold, **shape)
    record = number_or_none(min_track_record(sharpe, benchmark=benchmark, confidence=confidence, **shape))
    return SharpeEvidence(
        n_obs, n_trials, sharpe, skew, kurtosis, trial_variance, threshold, above_benchmark, deflated, record
    )


def _variance_factor(sharpe: float, skew: float, kurtosis: float) -> float:
    return 1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe * sharpe


def _z_per_period(
    sharpe: float, benchmark: float, skew: float, kurtosis: float, periods_per_year: float | None
) -> float:
    for name, value in {"sharpe": sharpe, "benchmark": benchmark, "skew": skew, "kurtosis": kurtosis}.items():
        if number_or_none(value) is None:
            raise BadInput(f"{name} must be a finite number, not {value}")
    if periods_per_year is None:
        periods_per_year = 1.0
        if abs(sharpe) > 1:
            warnings.warn(
                f"a Sharpe ratio of {sharpe:g} per period is rare, and looks annualised. "
                "Give periods_per_year to convert it, or periods_per_year=1 if it is per period.",
                stacklevel=3,
            )
    if not 0 < periods_per_year < math.inf:
        raise BadInput(f"periods_per_year must be above 0, not {periods_per_year}")
    # Pearson's inequality holds for every distribution and every sample.
    if kurtosis < (1 + skew * skew) * (1 - 1e-9):
        raise BadInput(
            f"kurtosis {kurtosis:g} is impossible with skew {skew:g}: raw kurtosis is at least 1 + skew². "
            "If this is excess kurtosis, the default of scipy, pandas and polars, add 3."
        )
    sharpe, benchmark = sharpe / math.sqrt(periods_per_year), benchmark / math.sqrt(periods_per_year)
    factor = _variance_factor(sharpe, skew, kurtosis)
    if factor <= ROUNDING:
        raise BadInput(f"a Sharpe ratio of {sharpe:g} has no sampling variance at this skew and kurtosis")
    return (sharpe - benchmark) / math.sqrt(factor)
