"""Labels that span time, and how much they overlap."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sigmabench.errors import BadInput
from sigmabench.stats.inputs import Floats

Integers = NDArray[np.int64]


def label_spans(starts: ArrayLike, ends: ArrayLike) -> tuple[Integers, Integers]:
    """Bar numbers or integer times as they are, and datetime64 as nanoseconds. Ends are inclusive."""
    if (np.asarray(starts).dtype.kind == "M") != (np.asarray(ends).dtype.kind == "M"):
        raise BadInput("starts and ends must both be datetime64, or both whole numbers")
    first, last = _instants(starts, "starts"), _instants(ends, "ends")
    if len(first) != len(last):
        raise BadInput(f"there are {len(first)} starts and {len(last)} ends")
    if (last < first).any():
        raise BadInput(f"label {np.argmax(last < first)} ends before it starts")
    return first, last


def uniqueness(starts: ArrayLike, ends: ArrayLike) -> Floats:
    """For each label, the mean over its span of 1 / the number of labels alive (López de Prado, 2018).

    With bar numbers every bar weighs the same, and with times every nanosecond.
    """
    first, last = label_spans(starts, ends)
    edges, index = np.unique(np.concatenate([first, last + 1]), return_inverse=True)
    opens, closes = index[: len(first)], index[len(first) :]
    alive = np.cumsum(np.bincount(opens, minlength=len(edges)) - np.bincount(closes, minlength=len(edges)))[
        :-1
    ]
    # Whole parts add up exactly, so a short label stays accurate after years of nanoseconds.
    whole, rest = np.divmod(np.diff(edges), np.maximum(alive, 1))
    wholes, rests = np.cumsum(np.append(0, whole)), np.cumsum(np.append(0.0, rest / np.maximum(alive, 1)))
    return (wholes[closes] - wholes[opens] + (rests[closes] - rests[opens])) / (last + 1 - first)


def _instants(values: ArrayLike, name: str) -> Integers:
    array = np.asarray(values)
    kind = array.dtype.kind
    if array.ndim == 1 and kind == "M" and not np.isnat(array).any():
        return array.astype("datetime64[ns]").view(np.int64)
    if array.ndim == 1 and (
        kind in "iu" or (kind == "f" and np.isfinite(array).all() and not (array % 1).any())
    ):
        return array.astype(np.int64)
    raise BadInput(f"{name} must be a list of whole numbers or of datetime64, with none missing")
