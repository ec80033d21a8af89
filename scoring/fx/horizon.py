"""Horizons that are counted in bars. They run through the daily break and stop at the end of a leg."""

from __future__ import annotations

import numpy as np

from sigmabench.errors import BadInput
from sigmabench.lazy import pl
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow
from sigmabench.remembered import remembered


@remembered
def rows_ahead(market: FxWindow, bars: int, within: str = "leg_end_ts") -> Int64:
    """For each call, the row of its contract `bars` bars on, or -1 where `within` changes first."""
    ahead = pl.int_range(pl.len()).alias("row")
    shifted = pl.col("row").shift(-bars).over("contract", within).fill_null(-1)
    return market.calls.select("contract", within, ahead).select(shifted).to_series().to_numpy()


def horizon_ends(market: FxWindow, bars: int) -> Int64:
    """The close `bars` bars on, or the weekend, roll or window end that comes first."""
    calls, ahead = market.calls, rows_ahead(market, bars)
    return np.where(ahead >= 0, calls["close_ts"].to_numpy()[ahead], calls["leg_end_ts"].to_numpy())


def barriers(train: FxWindow, bars: int = 20) -> dict[str, float]:
    """Each contract's standard deviation of log mid returns over `bars` bars, from every close of train."""
    calls = train.calls
    ahead, mids = rows_ahead(train, bars), calls["mid"].to_numpy()
    returns = np.where(ahead >= 0, np.log(mids[ahead] / mids), np.nan)
    found = {}
    for contract in train.season.scored:
        own = returns[(calls["contract"] == contract.name).to_numpy() & np.isfinite(returns)]
        if len(own) < 2 or not own.std() > 0:
            raise BadInput(
                f"{contract.name}: train has too few {bars}-bar price moves to measure their size; "
                "lengthen it or raise bars.per_session"
            )
        found[contract.name] = float(own.std(ddof=1))
    return found
