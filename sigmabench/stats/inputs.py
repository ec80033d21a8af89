"""What every statistic checks first: shapes, ranges, and whether a spread is more than rounding."""

import math
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sigmabench.errors import BadInput

Floats = NDArray[np.float64]

# A spread below this share of the values' size is left over from arithmetic, and is not evidence.
ROUNDING = 1e-12


def floats(values: ArrayLike, name: str, ndim: int = 1) -> Floats:
    """`values` as a float array of `ndim` dimensions. None and masked entries become NaN."""
    try:
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise BadInput(f"{name} must be an array of numbers: {error}") from None
    if array.ndim != ndim:
        raise BadInput(f"{name} must have {ndim} dimension(s), but its shape is {array.shape}")
    return array


def paired(a: ArrayLike, b: ArrayLike, names: tuple[str, str]) -> tuple[Floats, Floats]:
    first, second = floats(a, names[0]), floats(b, names[1])
    if len(first) != len(second):
        raise BadInput(
            f"{names[0]} has {len(first)} values and {names[1]} has {len(second)}: they must pair up"
        )
    return first, second


def paired_differences(a: ArrayLike, b: ArrayLike) -> Floats:
    """a − b, or all zeros if the two series agree but for rounding.

    Once subtracted, 1e-17 of rounding looks like any small effect. Only here is the scale still known.
    It is all rows or none: which rows fall under a limit depends on their outcomes, and would bias the rest.
    """
    first, second = paired(a, b, ("a", "b"))
    with np.errstate(invalid="ignore"):
        differences = first - second
    same = np.abs(differences).max(initial=0) < ROUNDING * np.abs(first).max(initial=0)
    return np.zeros_like(differences) if same else differences


def varies(values: Floats) -> bool:
    """Whether there are at least two values, all finite, that differ by more than rounding."""
    if len(values) < 2 or not np.isfinite(values).all():
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(ROUNDING * np.abs(values).max() < values.std() < math.inf)


def number_or_none(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def mean(values: Floats) -> float | None:
    return float(values.mean()) if len(values) else None


def check_level(value: float, name: str) -> None:
    if not 0 < value < 1:
        raise BadInput(f"{name} must lie strictly between 0 and 1, not {value}")


def check_count(value: float, name: str, at_least: int = 1) -> None:
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not whole or value < at_least:
        raise BadInput(f"{name} must be a whole number of at least {at_least}, not {value}")
