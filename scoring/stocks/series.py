"""Returns and running figures of a panel. Row t of a result uses no session after t, unless it says so."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.stocks.factors import ratio
from sigmabench.markets.stocks.panel import Flags, Panel
from sigmabench.stats.inputs import Floats

# Equal returns, such as two limit moves, must tie although their quotients differ in the last bit.
RETURN_DECIMALS = 10


class Marks(NamedTuple):
    """The prices at which a holding is valued. On a day without trades, all are the last traded close."""

    preclose: Floats
    open: Floats
    """The close, where the vendor has no opening price."""
    close: Floats

    @classmethod
    def of(cls, panel: Panel) -> "Marks":
        close = carried(np.where(panel.traded, panel.close, np.nan))

        def where_traded(prices: Floats, otherwise: Floats) -> Floats:
            return np.where(panel.traded & (prices > 0), prices, otherwise)

        opening = where_traded(panel.open, close)
        last_close = lagged(close)
        preclose = where_traded(panel.preclose, np.where(np.isnan(last_close), opening, last_close))
        return cls(preclose, opening, close)

    def close_to_close(self) -> Floats:
        """The total return from the close of t − 1 to that of t."""
        return np.round(self.close / self.preclose - 1, RETURN_DECIMALS)

    def open_to_next_open(self) -> Floats:
        """The total return from the open of t to that of t + 1. It is known only then."""
        growth = self.close / self.open * lagged(self.open / self.preclose, -1)
        return np.round(growth - 1, RETURN_DECIMALS)


def lagged(values: NDArray, sessions: int = 1, fill: float = np.nan) -> NDArray:
    """Row t holds row t − sessions."""
    moved = np.roll(values, sessions, axis=0)
    moved[slice(sessions) if sessions >= 0 else slice(sessions, None)] = fill
    return moved


def carried(values: Floats) -> Floats:
    """Each NaN replaced by the last value before it."""
    values = values.copy()
    for before, row in pairwise(values):
        np.copyto(row, before, where=np.isnan(row))
    return values


def trailing_sum(values: NDArray, sessions: int) -> Floats:
    """Over the sessions up to and including t. NaN counts as 0."""
    totals = np.where(np.isnan(values), 0.0, values)
    # `cumsum` would go down each column in turn, which is slow in a wide panel.
    for row in range(1, len(totals)):
        totals[row] += totals[row - 1]
    return totals - lagged(totals, sessions, 0)


def trailing_mean(values: Floats, sessions: int, fewest: int = 1) -> Floats:
    """Of the known values, if there are at least `fewest`."""
    counts = trailing_sum(~np.isnan(values), sessions)
    return ratio(trailing_sum(values, sessions), counts * (counts >= fewest))


def equal_weight(returns: Floats, members: Flags) -> Floats:
    """Each day's mean over the members, and 0 on a day without any."""
    members = members & ~np.isnan(returns)
    return np.sum(returns, axis=1, where=members) / np.maximum(members.sum(axis=1), 1)
