import numpy as np
from finmlkit.bar.data_model import TradesData
from finmlkit.bar.kit import DollarBarKit
from finmlkit.label.tbm import triple_barrier

from benchmarks.timing import Timing, timed


def bars(trades: dict[str, np.ndarray], threshold: int) -> Timing:
    """The result is the bought and the sold volume of each bar."""
    price, size = trades["price"].astype(float), trades["size"].astype(float)
    data = TradesData(trades["ts"], price, size, side=trades["side"], timestamp_unit="ns")
    timing = timed(lambda: DollarBarKit(data, float(threshold)).build_directional_features())
    return timing._replace(result=timing.result[["volume_buy", "volume_sell"]].to_numpy())


def barriers(contracts: list[tuple[np.ndarray, ...]], seconds: float) -> Timing:
    """Each contract is its quotes' times and mids, and its events' rows and barriers. Gives log returns."""
    return timed(lambda: [triple_barrier(*own, (1.0, 1.0), seconds, 0.0, None, 0.0)[2] for own in contracts])
