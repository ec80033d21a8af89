"""Which entrants on a board cannot be told from the best: the Model Confidence Set of their finals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from sigmabench import stats
from sigmabench.errors import BadInput
from sigmabench.market.calendar import Session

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
) -> Ties:
    """Hours are summed by session, as in the verdicts. Days are compared at equal volatility."""
    if len(gains) < 2:
        return Ties({})
    if len(gains) > MOST_ENTRANTS:
        return Ties({}, f"it is computed for at most {MOST_ENTRANTS} entrants")
    keys = [
        session_of(table["ts"], sessions) if period in ("hour", "session") else table["ts"].to_numpy()
        for table in gains.values()
    ]
    periods = np.unique(np.concatenate(keys))
    # A period in which an entrant has no row is one in which it gained nothing.
    table = np.column_stack(
        [
            np.bincount(np.searchsorted(periods, key), frame["gain"].to_numpy(), len(periods))
            for key, frame in zip(keys, gains.values(), strict=True)
        ]
    )
    if period == "day":
        table /= np.where((spread := table.std(axis=0)) > 0, spread, 1)
    try:
        found = stats.model_confidence_set(-table, rng=rng, size=level, block=None if period == "day" else 1)
    except BadInput as error:
        return Ties({}, str(error))
    return Ties(dict(zip(gains, found.p_values, strict=True)))
