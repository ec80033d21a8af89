"""Intervals, and the score of a stated interval."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigmabench.errors import BadInput
from sigmabench.lazy import special
from sigmabench.stats.inputs import ROUNDING, Floats, check_count, check_level, floats, number_or_none, varies
from sigmabench.stats.resampling import resampled_means


def interval_score(low: float, high: float, realised: float, *, alpha: float = 0.05) -> float:
    """Width + 2/alpha × the distance by which a central 1 − alpha interval missed. Lower is better."""
    check_level(alpha, "alpha")
    if any(number_or_none(value) is None for value in (low, high, realised)):
        raise BadInput(f"an interval score needs finite numbers, not [{low}, {high}] and {realised}")
    if low > high:
        raise BadInput(f"the interval's low end {low} is above its high end {high}")
    return float(high - low + 2 / alpha * max(low - realised, realised - high, 0.0))


def proportion_interval(successes: int, n: int, *, confidence: float = 0.95) -> tuple[float, float] | None:
    """Wilson's score interval for a rate. None when n is 0."""
    check_level(confidence, "confidence")
    check_count(successes, "successes", 0)
    check_count(n, "n", successes)
    if n == 0:
        return None
    z = float(special.ndtri((1 + confidence) / 2))
    centre = (successes + z * z / 2) / (n + z * z)
    half = z * math.sqrt(successes * (n - successes) / n + z * z / 4) / (n + z * z)
    return (float(centre - half) if successes else 0.0, float(centre + half) if successes < n else 1.0)


@dataclass(frozen=True)
class Summary:
    """A metric over seeds: its mean, its interquartile mean, and an interval for the mean."""

    point: float | None
    iqm: float | None
    lo: float | None
    hi: float | None
    n: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def interquartile_mean(values: ArrayLike) -> float | None:
    """The mean without the lowest and the highest ⌊n/4⌋ values, so the plain mean below four."""
    ordered = np.sort(floats(values, "values"))
    if not len(ordered) or not np.isfinite(ordered).all():
        return None
    cut = len(ordered) // 4
    return float(ordered[cut : len(ordered) - cut].mean())


def summarise(
    values: ArrayLike, *, rng: np.random.Generator, resamples: int = 1000, alpha: float = 0.05
) -> Summary:
    """Summarise independent values. One value, or copies of one, gives no interval.

    One missing value makes every figure None: a mean over the runs that survived would flatter.
    """
    check_level(alpha, "alpha")
    check_count(resamples, "resamples", 2)
    sample = np.sort(floats(values, "values"))  # so that the order of seeds cannot move the interval
    iqm = interquartile_mean(sample)
    if iqm is None:
        return Summary(None, None, None, None, len(sample))
    mean = float(sample.mean())
    if not varies(sample):
        return Summary(mean, iqm, None, None, len(sample))
    means = resampled_means(sample, rng, resamples)
    error = float(sample.std(ddof=1)) / math.sqrt(len(sample))
    return Summary(mean, iqm, *bootstrap_interval(mean, means, error, len(sample), alpha), len(sample))


def bootstrap_interval(
    point: float, draws: Floats, error: float, n_units: int, alpha: float
) -> tuple[float, float]:
    """The percentile interval of `draws`, widened to Student's where that reaches further.

    Alone, the percentile interval is far too narrow for a few units: with two it just spans them.
    """
    low, high = np.quantile(draws, [alpha / 2, 1 - alpha / 2])
    half = student_half_width(error, n_units, 1 - alpha)
    return min(float(low), point - half), max(float(high), point + half)


def student_half_width(error: float, n_units: int, confidence: float) -> float:
    return float(special.stdtrit(n_units - 1, (1 + confidence) / 2)) * error


def difference_z(
    a: float | None, error_a: float | None, b: float | None, error_b: float | None
) -> float | None:
    """(a − b) / √(error_a² + error_b²), for two independent estimates and their standard errors."""
    if a is None or b is None or error_a is None or error_b is None:
        return None
    error = math.hypot(error_a, error_b)
    return number_or_none((a - b) / error) if ROUNDING * max(abs(a), abs(b)) < error < math.inf else None
