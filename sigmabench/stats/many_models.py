"""Comparisons of many models at once, through `arch`'s stationary bootstrap. Lower losses are better."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from sigmabench.errors import BadInput
from sigmabench.stats import inputs
from sigmabench.stats.inputs import ROUNDING, Floats, paired_differences, varies
from sigmabench.stats.resampling import MIN_BLOCKS, block_length

# arch holds several arrays of resamples × models × models floats.
MAX_CONFIDENCE_SET_CELLS = 100_000_000


@dataclass(frozen=True)
class ConfidenceSet:
    """The columns that cannot be told from the best, and a p-value for every column."""

    included: tuple[int, ...]
    p_values: tuple[float, ...]


def reality_check(
    benchmark: ArrayLike,
    models: ArrayLike,
    *,
    rng: np.random.Generator,
    resamples: int = 999,
    block: int | None = None,
) -> float | None:
    """White's p-value (2000) for "no model has a lower expected loss than the benchmark".

    `models` is periods × models. Models that only differ from the benchmark by a constant have no sampling
    error and are left out; the result is None if none remain, or with fewer than five blocks of periods.
    """
    # arch's RealityCheck is its SPA under another name. White's test is the unstudentised upper p-value.
    return _best_of_many(benchmark, models, rng, resamples, block, "upper")


def superior_predictive_ability(
    benchmark: ArrayLike,
    models: ArrayLike,
    *,
    rng: np.random.Generator,
    resamples: int = 999,
    block: int | None = None,
) -> float | None:
    """Hansen's consistent p-value (2005): as `reality_check`, but poor or noisy models cost less power."""
    return _best_of_many(benchmark, models, rng, resamples, block, "consistent")


def model_confidence_set(
    losses: ArrayLike,
    *,
    rng: np.random.Generator,
    size: float = 0.1,
    resamples: int = 999,
    block: int | None = None,
) -> ConfidenceSet:
    """The models that hold the best with confidence 1 − size (Hansen, Lunde and Nason, 2011).

    `losses` is periods × models. Models with equal losses share one result. With fewer than five blocks of
    periods nothing can be excluded, and every p-value is 1.
    """
    inputs.check_level(size, "size")
    inputs.check_count(resamples, "resamples")
    values = _finite(losses, "losses", 2)
    n_periods, n_models = values.shape
    if resamples * n_models**2 > MAX_CONFIDENCE_SET_CELLS:
        raise BadInput(f"resamples × models² must not exceed {MAX_CONFIDENCE_SET_CELLS:,}")
    block = block_length(n_periods, block)
    p_values = np.ones(n_models)
    if n_periods // block >= MIN_BLOCKS and n_models > 1:
        original = _first_copies(values)
        distinct, position = np.unique(original, return_inverse=True)
        if len(distinct) > 1:
            of_distinct = _confidence_set_p_values(values[:, distinct], size, rng, int(resamples), block)
            p_values = of_distinct[position]
    return ConfidenceSet(tuple(np.flatnonzero(p_values > size).tolist()), tuple(p_values.tolist()))


def _finite(values: ArrayLike, name: str, ndim: int) -> Floats:
    array = inputs.floats(values, name, ndim)
    if not np.isfinite(array).all():
        raise BadInput(f"{name} holds NaN or an infinity at position {np.argwhere(~np.isfinite(array))[0]}")
    return array


def _first_copies(values: Floats) -> list[int]:
    """For each column, the first that equals it but for rounding. arch divides by zero on such pairs."""
    columns = np.ascontiguousarray(values.T)
    return [
        int(np.argmax((np.abs(columns[: i + 1] - column) <= ROUNDING * np.abs(column)).all(axis=1)))
        for i, column in enumerate(columns)
    ]


def _confidence_set_p_values(
    values: Floats, size: float, rng: np.random.Generator, resamples: int, block: int
) -> Floats:
    from arch.bootstrap import MCS

    if any(not varies(values[:, i] - values[:, j]) for i in range(values.shape[1]) for j in range(i)):
        raise BadInput(
            "two models' losses differ by a constant, which has no sampling error: drop the worse one"
        )
    test = MCS(values, size, reps=resamples, block_size=block, seed=rng)
    test.compute()
    return test.pvalues.sort_index().to_numpy(dtype=np.float64)[:, 0]


def _best_of_many(
    benchmark: ArrayLike, models: ArrayLike, rng: Generator, resamples: int, block: int | None, kind: str
) -> float | None:
    from arch.bootstrap import SPA

    inputs.check_count(resamples, "resamples")
    base, rivals = _finite(benchmark, "benchmark", 1), _finite(models, "models", 2)
    if len(base) != len(rivals):
        raise BadInput(f"the benchmark has {len(base)} periods and the models have {len(rivals)}")
    block = block_length(len(base), block)
    excess = [column for rival in rivals.T if varies(column := paired_differences(rival, base))]
    if not excess or len(base) // block < MIN_BLOCKS:
        return None
    losses = np.column_stack(excess)
    losses /= np.abs(losses).max()  # arch floors standard errors at a fixed size
    zeros, studentise = np.zeros(len(base)), kind == "consistent"
    test = SPA(zeros, losses, block_size=block, reps=int(resamples), studentize=studentise, seed=rng)
    test.compute()
    # The sample itself counts as one resample, so the p-value is never 0.
    return (1 + float(test.pvalues[kind]) * resamples) / (1 + resamples)
