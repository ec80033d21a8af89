"""Daily series as arrays of dates by currencies, and what was known of them at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sigmabench.lazy import pl
from sigmabench.markets.fx.tape import Int64
from sigmabench.stats.inputs import Floats

NEVER = np.iinfo(np.int64).max
DAYS_PER_MONTH = 365 / 12


class SeriesGrid(NamedTuple):
    """One series. Where it has no value, `values` is NaN and `published` is NEVER."""

    dates: NDArray[np.datetime64]
    values: Floats
    published: Int64

    def filled(self) -> Floats:
        """Each date's value, or else the last earlier one."""
        rows = np.where(np.isnan(self.values), 0, np.arange(len(self.dates))[:, None])
        return np.take_along_axis(self.values, np.maximum.accumulate(rows), axis=0)

    def known_at(self, times: Int64) -> Floats:
        """For each time, the most recent value that had been published by then, or NaN."""
        known = np.empty((len(times), self.values.shape[1]))
        for column, (values, published) in enumerate(zip(self.values.T, self.published.T, strict=True)):
            order = np.argsort(published, kind="stable")
            newest = np.concatenate(([np.nan], values[np.maximum.accumulate(order)]))
            known[:, column] = newest[np.searchsorted(published[order], times, side="right")]
        return known


def panels(daily: pl.DataFrame, currencies: Sequence[str], series: Sequence[str]) -> list[SeriesGrid]:
    """The named series, all on the same dates."""
    rows = daily.select(
        pl.col("series").cast(pl.Enum(series), strict=False).to_physical(),
        pl.col("currency").cast(pl.Enum(currencies), strict=False).to_physical(),
        "date",
        "ts",
        "value",
    ).drop_nulls()
    dates, row = np.unique(rows["date"].to_physical().to_numpy(), return_inverse=True)
    shape = (len(series), len(dates), len(currencies))
    values, published = np.full(shape, np.nan), np.full(shape, NEVER)
    cells = (rows["series"].to_numpy(), row, rows["currency"].to_numpy())
    values[cells], published[cells] = rows["value"].to_numpy(), rows["ts"].to_numpy()
    return [SeriesGrid(dates.astype("datetime64[D]"), *pair) for pair in zip(values, published, strict=True)]


def forward_premium(spot: SeriesGrid, forward: SeriesGrid) -> SeriesGrid:
    """ln(spot / forward): what a long position earns in a month if the spot stands still."""
    published = np.maximum(spot.published, forward.published)
    return SeriesGrid(spot.dates, np.log(spot.values / forward.values), published)


class Fixings(NamedTuple):
    spot: SeriesGrid
    forward: SeriesGrid
    premium: SeriesGrid
    rows: Int64
    """The rows of the panels that are fixings."""

    @classmethod
    def of(cls, daily: pl.DataFrame, currencies: Sequence[str]) -> Fixings:
        spot, forward = panels(daily, currencies, ("spot", "forward"))
        premium = forward_premium(spot, forward)
        # A day with a missing spot is no fixing: its stale price could be traded knowing the others' moves.
        whole = np.isfinite(spot.values + premium.filled()).all(axis=1)
        return cls(spot, forward, premium, np.flatnonzero(whole & np.is_busday(spot.dates)))

    def returns(self, rows: Int64) -> tuple[Floats, Floats]:
        """What a weight of 1 earns from each of these fixings to the next, as spot move and as carry."""
        # Simple returns, which are what a position earns. In logs, every short would gain half the variance.
        prices, dates = self.spot.values[rows], self.spot.dates[rows]
        moves = np.diff(prices, axis=0, append=prices[-1:]) / prices
        months_held = np.diff(dates, append=dates[-1:]).astype(np.float64)[:, None] / DAYS_PER_MONTH
        return moves, (1 + moves) * np.expm1(self.premium.filled()[rows] * months_held)
