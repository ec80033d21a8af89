"""Each contract's closes as series: all that the signal, the family and the forest know of the market."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sigmabench.compiled import kernel
from sigmabench.lazy import pl
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow, contract_numbers
from sigmabench.remembered import remembered
from sigmabench.stats.inputs import Floats

# What `closes_by_contract` reads.
CLOSE_COLUMNS = ("contract", "mid", "expiry", "volume", "buy_volume", "sell_volume")


class Closes(NamedTuple):
    call: Int64
    level: Floats
    """The log mid, from 0 at the first close. It stands still over a roll, and where there is no mid."""
    flow: Floats
    """(bought − sold) / volume of each bar."""


def closes_by_contract(calls: pl.DataFrame, season: FxSeason) -> list[Closes]:
    contract = contract_numbers(season, calls)
    mid, expiry, volume, bought, sold = (calls[name].to_numpy() for name in CLOSE_COLUMNS[1:])
    flow = (bought - sold) / np.where(volume > 0, volume, 1)
    rows = (np.flatnonzero(contract == number) for number in range(len(season.scored)))
    return [Closes(own, _levels(mid[own], expiry[own]), flow[own]) for own in rows]


@remembered
def market_closes(market: FxWindow) -> list[Closes]:
    return closes_by_contract(market.calls, market.season)


def _levels(mids: Floats, expiries: Int64) -> Floats:
    known = np.isfinite(mids)
    logs = np.log(mids[known])
    # Taking the jumps away, in place of summing returns, leaves equal mids at exactly equal levels.
    jumps = np.where(np.diff(expiries[known], prepend=0) != 0, np.diff(logs, prepend=0), 0)
    return np.concatenate([[0], logs - np.cumsum(jumps)])[np.cumsum(known)]


@kernel()
def trailing_sum(values: Floats, bars: int) -> Floats:
    """The sum of the last `bars` values, this one included, or of as many as there are."""
    sums, total = np.empty(len(values)), 0.0
    for row in range(len(values)):
        sums[row] = total = total + (values[row] - (values[row - bars] if row >= bars else 0.0))
    return sums


@kernel(error_model="numpy")
def trailing_mean(values: Floats, bars: int) -> Floats:
    means = trailing_sum(values, bars)
    for row in range(len(means)):
        means[row] /= min(row + 1, bars)
    return means


@kernel()
def fading_mean(values: Floats, bars: int) -> Floats:
    """The exponential mean from 0 that is as noisy as a plain mean of `bars` values."""
    means, mean, weight = np.empty(len(values)), 0.0, 2 / (bars + 1)
    for row in range(len(values)):
        means[row] = mean = (1 - weight) * mean + weight * values[row]
    return means
