"""Which entrants on a board cannot be told from the best: the Model Confidence Set of their finals."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sigmabench import stats
from sigmabench.errors import BadInput
from sigmabench.season.sessions import Session

# The elimination takes time in the cube of this number.
MOST_ENTRANTS = 120


class Ties(NamedTuple):
    p_values: Mapping[str, float]
    """By run. A run is in the set where its p-value is above the level."""
    why_not: str = ""


def session_of(ts: pl.Series, sessions: Sequence[Session]) -> np.ndarray:
    """The row in `sessions` to which each time belongs."""
    return np.searchsorted([session.close for session in sessions[:-1]], ts.to_numpy())


def find_ties(
    gains: Mapping[str, pl.DataFrame],
    period: str,
    sessions: Sequence[Session],
    level: float,
    rng: np.random.Generator,
    *,
    at_equal_volatility: bool = False,
) -> Ties:
    """Hours are summed by session, as in the verdicts."""
    if len(gains) < 2:
        return Ties({})
    keys = [
        session_of(table["ts"], sessions) if period in ("hour", "session") else table["ts"].to_numpy()
        for table in gains.values()
    ]
    periods = np.unique(np.concatenate(keys))
    # A period in which an entrant has no row is one in which it gained nothing.
    columns = [
        np.bincount(np.searchsorted(periods, key), frame["gain"].to_numpy(), len(periods))
        for key, frame in zip(keys, gains.values(), strict=True)
    ]
    table: NDArray = np.column_stack(columns)
    if at_equal_volatility:
        table /= np.where((spread := table.std(axis=0)) > 0, spread, 1)
    try:
        found = stats.model_confidence_set(-table, rng=rng, size=level, block=None if period == "day" else 1)
    except BadInput as error:
        return Ties({}, str(error))
    return Ties({run: max(found.p_values[i], _bonferroni(table, i)) for i, run in enumerate(gains)})


def _bonferroni(gains: np.ndarray, own: int) -> float:
    """The t-test against the rival that beats a column most clearly, allowing for every pair.

    The bootstrap takes its standard errors as known. Alone, on 29 sessions of 40 equally good entrants,
    it drops one of them half the time. So the larger p-value counts, as in the session test.
    """
    lead = gains - gains[:, [own]]
    rival = np.argmax(lead.mean(axis=0) / np.where((spread := lead.std(axis=0)) > 0, spread, np.inf))
    p_value = stats.diebold_mariano(-gains[:, own], -gains[:, rival], alternative="two-sided").p_value
    return 1.0 if p_value is None else min(1.0, math.comb(gains.shape[1], 2) * p_value)
