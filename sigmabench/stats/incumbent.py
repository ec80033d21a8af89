"""Does a candidate earn more per period than the incumbent, beyond the luck of periods and of seeds?"""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from sigmabench.stats.inputs import ROUNDING, Floats, check_count, check_level, paired_differences
from sigmabench.stats.intervals import bootstrap_interval
from sigmabench.stats.resampling import MIN_BLOCKS, block_length, block_standard_error, resampled_means
from sigmabench.stats.runs import Runs


@dataclass(frozen=True)
class Comparison:
    """The candidate's mean return per period minus the incumbent's. `separated` means `lo` is above 0."""

    difference: float | None
    lo: float | None
    hi: float | None
    paired: bool
    n_periods: int
    separated: bool = False

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def compare_to_incumbent(
    candidate: Runs,
    incumbent: Runs,
    *,
    rng: np.random.Generator,
    resamples: int = 1000,
    alpha: float = 0.05,
    block: int | None = None,
) -> Comparison:
    """The interval covers two bootstraps' intervals: one redraws blocks of periods, the other seeds.

    The comparison is paired, on the common periods, where those are at least half of the shorter record.
    Records without period labels are paired when they are equally long.
    """
    check_level(alpha, "alpha")
    check_count(resamples, "resamples", 2)
    ours, theirs, paired = _align(candidate, incumbent)
    n_periods = min(len(ours), len(theirs))
    if not n_periods or not (np.isfinite(ours).all() and np.isfinite(theirs).all()):
        return Comparison(None, None, None, paired, n_periods)
    by_period = [ours.mean(axis=1), -theirs.mean(axis=1)]
    if paired:
        by_period = [paired_differences(by_period[0], -by_period[1])]
    difference = float(sum(values.mean() for values in by_period))
    no_interval = Comparison(difference, None, None, paired, n_periods)

    def interval(samples: list[Floats], length: int) -> tuple[float, float] | None:
        """For the sum of the means of independent samples."""
        error = math.hypot(*(block_standard_error(values, length) for values in samples))
        if not ROUNDING * (np.abs(ours).mean() + np.abs(theirs).mean()) < error < math.inf:
            return None
        draws = np.sum([resampled_means(v - v.mean(), rng, resamples, length) for v in samples], axis=0)
        n_units = min(map(len, samples)) // length
        return bootstrap_interval(difference, difference + draws, error, n_units, alpha)

    block = block_length(n_periods, block)
    if n_periods // block < MIN_BLOCKS or (over_periods := interval(by_period, block)) is None:
        return no_interval
    by_seed = [np.sort(values) for values in (ours.mean(axis=0), -theirs.mean(axis=0)) if len(values) > 1]
    over_seeds = interval(by_seed, 1) or over_periods
    lo, hi = min(over_periods[0], over_seeds[0]), max(over_periods[1], over_seeds[1])
    return Comparison(difference, lo, hi, paired, n_periods, lo > 0)


def _align(candidate: Runs, incumbent: Runs) -> tuple[Floats, Floats, bool]:
    ours, theirs = candidate.returns[candidate.shared()], incumbent.returns[incumbent.shared()]
    if candidate.periods is None or incumbent.periods is None:
        if len(candidate.returns) != len(incumbent.returns):
            return ours, theirs, False
        labels = np.flatnonzero(candidate.shared()), np.flatnonzero(incumbent.shared())
    elif (candidate.periods.dtype.kind == "M") != (incumbent.periods.dtype.kind == "M"):
        return ours, theirs, False
    else:
        labels = candidate.periods[candidate.shared()], incumbent.periods[incumbent.shared()]
    common, in_ours, in_theirs = np.intersect1d(*labels, return_indices=True)
    if not len(common) or 2 * len(common) < min(len(ours), len(theirs)):
        return ours, theirs, False
    return ours[in_ours], theirs[in_theirs], True
