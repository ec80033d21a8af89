"""Intervals, and the score of a stated interval."""

import math

from scipy import special

from sigmabench.errors import BadInput
from sigmabench.stats.inputs import check_count, check_level, number_or_none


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
