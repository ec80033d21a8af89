"""The returns of several seeds or repeated runs, on one calendar."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sigmabench.errors import BadInput
from sigmabench.stats.inputs import Floats, floats


@dataclass(frozen=True)
class Runs:
    """`returns` and `present` are periods × seeds. A NaN where a seed is present is missing evidence."""

    names: tuple[str, ...]
    returns: Floats
    present: NDArray[np.bool_]
    periods: NDArray[Any] | None = None
    regimes: NDArray[np.str_] | None = None

    def __post_init__(self) -> None:
        if not self.names:
            raise BadInput("there must be at least one series of returns")
        for name, labels in ("periods", self.periods), ("regimes", self.regimes):
            if labels is not None and labels.shape != (len(self.returns),):
                raise BadInput(f"{name} must hold one label for each of {len(self.returns)} periods")
        if self.periods is not None and not (self.periods[1:] > self.periods[:-1]).all():
            raise BadInput("periods must rise, with none repeated")

    @classmethod
    def of(
        cls,
        returns: Mapping[Any, ArrayLike] | ArrayLike,
        *,
        periods: ArrayLike | None = None,
        regimes: ArrayLike | None = None,
    ) -> "Runs":
        """From one series, a periods × seeds table, or {seed: series}, whose series start together."""
        if not isinstance(returns, Mapping):
            one_series = np.ndim(returns) == 1
            table = floats(returns, "returns")[:, None] if one_series else floats(returns, "returns", 2)
            returns = dict(zip(getattr(returns, "columns", range(table.shape[1])), table.T, strict=True))
        series = [floats(values, f"the returns of seed {name}") for name, values in returns.items()]
        lengths = np.array([len(values) for values in series], dtype=np.int64)
        present = np.arange(lengths.max(initial=0))[:, None] < lengths
        matrix = np.full(present.shape, np.nan)
        for column, values in enumerate(series):
            matrix[: len(values), column] = values
        periods = None if periods is None else np.asarray(periods)
        regimes = None if regimes is None else np.asarray(regimes, dtype=str)
        return cls(tuple(map(str, returns)), matrix, present, periods, regimes)

    def series(self, within: NDArray[np.bool_] | bool = True) -> list[Floats]:
        return [self.returns[self.present[:, seed] & within, seed] for seed in range(len(self.names))]

    def shared(self) -> NDArray[np.bool_]:
        """The periods in which every seed is present."""
        return np.asarray(self.present.all(axis=1))
