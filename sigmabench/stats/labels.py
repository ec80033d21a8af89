"""Labels that span time, and how much they overlap."""

import datetime as dt
from enum import Enum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sigmabench.errors import BadInput
from sigmabench.stats.inputs import Floats

Integers = NDArray[np.int64]


class Scale(Enum):
    NUMBERS = "whole numbers"
    PLAIN_TIMES = "times without a zone"
    ZONED_TIMES = "times with a zone"


def label_spans(starts: ArrayLike, ends: ArrayLike) -> tuple[Integers, Integers, Scale]:
    """Bar numbers or integer times as they are, and dates or times as nanoseconds. Ends are inclusive."""
    (first, scale), (last, end_scale) = _instants(starts, "starts"), _instants(ends, "ends")
    if scale != end_scale:
        raise BadInput(f"starts and ends must both be of one kind, not {scale.value} and {end_scale.value}")
    if len(first) != len(last):
        raise BadInput(f"there are {len(first)} starts and {len(last)} ends")
    if (last < first).any():
        raise BadInput(f"label {np.argmax(last < first)} ends before it starts")
    return first, last, scale


def uniqueness(starts: ArrayLike, ends: ArrayLike) -> Floats:
    """For each label, the mean over its span of 1 / the number of labels alive (López de Prado, 2018).

    With bar numbers every bar weighs the same, and with times every nanosecond.
    """
    first, last, _ = label_spans(starts, ends)
    edges, index = np.unique(np.concatenate([first, last + 1]), return_inverse=True)
    opens, closes = index[: len(first)], index[len(first) :]
    changes = np.bincount(opens, minlength=len(edges)) - np.bincount(closes, minlength=len(edges))
    alive = np.cumsum(changes)[:-1]
    # Whole parts add up exactly, so a short label stays accurate after years of nanoseconds.
    whole, rest = np.divmod(np.diff(edges), np.maximum(alive, 1))
    wholes, rests = np.cumsum(np.append(0, whole)), np.cumsum(np.append(0.0, rest / np.maximum(alive, 1)))
    return (wholes[closes] - wholes[opens] + (rests[closes] - rests[opens])) / (last + 1 - first)


def _instants(values: ArrayLike, name: str) -> tuple[Integers, Scale]:
    array = np.asarray(values)
    # polars hands numpy its zoned times in UTC, and pandas hands it objects.
    zoned = {getattr(getattr(values, "dtype", None), "time_zone", None) is not None}
    if array.ndim == 1 and array.dtype == object and all(isinstance(value, dt.date) for value in array):
        import pandas as pd

        zoned = {getattr(value, "tzinfo", None) is not None for value in array if value is not pd.NaT}
        if len(zoned) > 1:
            raise BadInput(f"some of {name} have a time zone and some have none")
        array = pd.to_datetime(array, utc=True).tz_localize(None).to_numpy()
    kind = array.dtype.kind
    if array.ndim == 1 and kind == "M" and not np.isnat(array).any():
        scale = Scale.ZONED_TIMES if any(zoned) else Scale.PLAIN_TIMES
        return array.astype("datetime64[ns]").view(np.int64), scale
    whole = kind in "iu" or (kind == "f" and np.isfinite(array).all() and not (array % 1).any())
    if array.ndim == 1 and whole:
        return array.astype(np.int64), Scale.NUMBERS
    raise BadInput(f"{name} must be a list of whole numbers or of dates or times, with none missing")
