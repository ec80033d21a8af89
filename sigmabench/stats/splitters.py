"""Cross-validation for overlapping labels, as scikit-learn splitters (López de Prado, 2018)."""

import math
from collections.abc import Iterator
from datetime import timedelta
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import BaseCrossValidator

from sigmabench.errors import BadInput
from sigmabench.stats.inputs import check_count
from sigmabench.stats.labels import Scale, label_spans

MAX_PATHS = 100

Rows = NDArray[np.intp]
Embargo = int | timedelta | np.timedelta64


class CombinatorialPurgedCV(BaseCrossValidator):
    """Cut time into N groups and hold out every choice of k: C(N, k) splits, C(N − 1, k − 1) paths.

    Row i's label covers starts[i] to ends[i], both included. Rows may come in any order, and rows that start
    together stay together. A row is left out of training if its label touches the span of a test group's
    labels or the `embargo` after it. That is a timedelta for datetimes, or else a number in their units.
    """

    def __init__(
        self,
        starts: ArrayLike,
        ends: ArrayLike,
        *,
        n_groups: int = 6,
        n_test_groups: int = 2,
        embargo: Embargo = 0,
        max_paths: int = MAX_PATHS,
    ) -> None:
        check_count(n_test_groups, "n_test_groups")
        check_count(n_groups, "n_groups", n_test_groups + 1)
        self.starts, self.ends, self.embargo, self.max_paths = starts, ends, embargo, max_paths
        self.n_groups, self.n_test_groups = int(n_groups), int(n_test_groups)
        if self.n_paths > max_paths:
            raise BadInput(
                f"{n_test_groups} of {n_groups} groups make {self.n_paths} paths, above the limit of "
                f"{max_paths}. Use fewer groups, or raise max_paths."
            )
        self._first, self._last, scale = label_spans(starts, ends)
        self._embargo = _embargo_length(embargo, scale != Scale.NUMBERS)
        self._group = _groups(self._first, self.n_groups)

    @property
    def n_paths(self) -> int:
        return math.comb(self.n_groups - 1, self.n_test_groups - 1)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return math.comb(self.n_groups, self.n_test_groups)

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Rows, Rows]]:
        if X is not None and np.shape(X)[0] != len(self._first):
            raise BadInput(f"X has {np.shape(X)[0]} rows, but there are {len(self._first)} labels")
        members = [self._group == group for group in range(self.n_groups)]
        spans = [(self._first[rows].min(), self._last[rows].max() + self._embargo) for rows in members]
        for held_out in self._choices():
            clear = [(self._last < spans[group][0]) | (self._first > spans[group][1]) for group in held_out]
            train = np.flatnonzero(np.logical_and.reduce(clear))
            if not len(train):
                raise BadInput(f"purging leaves nothing to train on when groups {held_out} are held out")
            yield train, np.flatnonzero(np.isin(self._group, held_out))

    def paths(self) -> Rows:
        """paths × rows: the number of the split whose prediction of that row belongs to that path."""
        choices = list(self._choices())
        testing = [
            [i for i, held_out in enumerate(choices) if group in held_out] for group in range(self.n_groups)
        ]
        return np.array(testing).T[:, self._group]

    def _choices(self) -> Iterator[tuple[int, ...]]:
        return combinations(range(self.n_groups), self.n_test_groups)


class PurgedKFold(CombinatorialPurgedCV):
    """Hold out one stretch of time after another, with the same purge and embargo."""

    def __init__(
        self, starts: ArrayLike, ends: ArrayLike, *, n_splits: int = 5, embargo: Embargo = 0
    ) -> None:
        check_count(n_splits, "n_splits", 2)
        self.n_splits = n_splits
        super().__init__(starts, ends, n_groups=n_splits, n_test_groups=1, embargo=embargo)


def _embargo_length(embargo: Embargo, datetimes: bool) -> int:
    if isinstance(embargo, timedelta | np.timedelta64):
        if not datetimes:
            raise BadInput("with whole-number labels the embargo is a whole number in the same units")
        embargo = int(np.timedelta64(embargo).astype("timedelta64[ns]").astype(np.int64))
    elif datetimes and embargo:
        raise BadInput("with datetime labels the embargo is a timedelta")
    check_count(embargo, "embargo", 0)
    return int(embargo)


def _groups(starts: NDArray[np.int64], n_groups: int) -> Rows:
    """Each group takes an equal share of the distinct starts."""
    distinct = np.unique(starts)
    if len(distinct) < n_groups:
        raise BadInput(f"{len(distinct)} distinct starts cannot fill {n_groups} groups")
    return np.searchsorted([part[0] for part in np.array_split(distinct, n_groups)], starts, side="right") - 1
