"""The session test: is a mean above zero, when only whole sessions are independent?"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sigmabench.errors import BadInput
from sigmabench.lazy import special
from sigmabench.stats.inputs import ROUNDING, Floats, check_count, check_level, floats
from sigmabench.stats.intervals import student_half_width
from sigmabench.stats.kernels import count_studentised_at_least
from sigmabench.stats.resampling import batch_sizes

MIN_SESSIONS = 5


@dataclass(frozen=True)
class SessionTest:
    """`mean` is per row. The other figures are None when the evidence is missing."""

    p_value: float | None
    statistic: float | None
    mean: float | None
    standard_error: float | None
    n_sessions: int

    def interval(self, confidence: float = 0.95) -> tuple[float, float] | None:
        """The two-sided Student interval of the mean, on n_sessions − 1 degrees of freedom."""
        check_level(confidence, "confidence")
        if self.mean is None or self.standard_error is None:
            return None
        half = student_half_width(self.standard_error, self.n_sessions, confidence)
        return self.mean - half, self.mean + half


def session_test(
    differences: ArrayLike, sessions: ArrayLike, *, rng: np.random.Generator, resamples: int = 9999
) -> SessionTest:
    """Test, one-sided, whether the mean of `differences` is above 0. `sessions` labels each row.

    With G sessions, where session g has n_g rows that sum to S_g:

        mean = ΣS_g / Σn_g        standard error = √(G/(G−1) · Σ(S_g − n_g·mean)²) / Σn_g

    The p-value is the larger of two: Student's on G − 1 degrees of freedom, and that of a bootstrap which
    redraws whole sessions and studentises each resample, (1 + resamples at least as large) / (1 + resamples).
    It is None for a NaN, for fewer than five sessions, and when all sessions have the same mean.
    """
    check_count(resamples, "resamples")
    values = floats(differences, "differences")
    index, n_sessions = _number_sessions(sessions, len(values))
    if n_sessions == 0 or not np.isfinite(values).all():
        return SessionTest(None, None, None, None, n_sessions)

    unit = float(np.abs(values).max()) or 1.0  # keeps squares clear of overflow and underflow
    values = values / unit
    rows = np.bincount(index).astype(np.float64)
    sums = np.bincount(index, values)
    mean = float(sums.sum()) / len(values)
    residuals = sums - rows * mean
    spread = float(np.linalg.norm(residuals))
    noise = ROUNDING * float(np.linalg.norm(np.bincount(index, np.abs(values))))
    if n_sessions < MIN_SESSIONS or spread <= noise * max(1.0, rows.max() / 1000):
        return SessionTest(None, None, mean * unit, None, n_sessions)

    standard_error = spread * math.sqrt(n_sessions / (n_sessions - 1)) / len(values)
    statistic = mean / standard_error
    student = float(special.stdtr(n_sessions - 1, -statistic))
    bootstrap = _bootstrap_p_value(residuals / spread, rows, statistic, rng, int(resamples))
    return SessionTest(max(student, bootstrap), statistic, mean * unit, standard_error * unit, n_sessions)


def p_value_with_spells(test: SessionTest, sums: Floats, rows: Floats) -> float | None:
    """The session test's p-value if sessions follow a first-order autoregression with correlation ρ ≥ 0.

    `sums` and `rows` are each session's sum and number of rows, in order of time.
    Such a mean has (1 + ρ) / (1 − ρ) times the variance. The estimate of ρ is about 1/n too low.
    """
    if test.p_value is None or test.mean is None:
        return None
    residuals, count = sums - rows * test.mean, len(sums)
    rho = np.clip((residuals[1:] * residuals[:-1]).sum() / (residuals**2).sum() + 1 / count, 0, 0.9)
    statistic = special.stdtrit(count - 1, min(test.p_value, 1 - 1e-12))
    return float(special.stdtr(count - 1, statistic * np.sqrt((1 - rho) / (1 + rho))))


def _number_sessions(sessions: ArrayLike, n_rows: int) -> tuple[NDArray[np.intp], int]:
    labels = np.asarray(sessions)
    if labels.shape != (n_rows,):
        raise BadInput(
            f"sessions must hold one label for each of {n_rows} rows, but its shape is {labels.shape}"
        )
    if n_rows == 0:
        return np.empty(0, np.intp), 0
    if (labels != labels).any() or (labels.dtype == object and np.equal(labels, np.array(None)).any()):
        raise BadInput("sessions holds a missing label")
    # Rows come in long runs of one session, so sorting the runs is far cheaper than sorting the rows.
    starts = np.flatnonzero(np.concatenate(([True], labels[1:] != labels[:-1])))
    distinct, of_run = np.unique(labels[starts], return_inverse=True)
    return np.repeat(of_run, np.diff(starts, append=n_rows)), len(distinct)


def _bootstrap_p_value(
    residuals: Floats, rows: Floats, statistic: float, rng: np.random.Generator, resamples: int
) -> float:
    words = (len(rows) + 1) // 2  # numpy draws one 64-bit word much faster than two of 32 bits
    count = 0
    for size in batch_sizes(resamples, len(rows)):
        draws = rng.integers(0, 2**64, (size, words), dtype=np.uint64)
        count += count_studentised_at_least(residuals, rows, draws.view(np.uint32), statistic)
    return (1 + count) / (1 + resamples)
