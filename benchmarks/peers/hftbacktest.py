from typing import Any

import hftbacktest as hft
import numpy as np
from hftbacktest.types import event_dtype
from numba import njit

from benchmarks.timing import Timing, median_round, once


def _events(kind: int, ts: np.ndarray, price: np.ndarray, size: Any) -> np.ndarray:
    events = np.zeros(len(ts), event_dtype)
    events["ev"] = kind | hft.EXCH_EVENT | hft.LOCAL_EVENT
    events["exch_ts"] = events["local_ts"] = ts
    events["px"], events["qty"] = price / 1e9, size
    return events


def _feed(trades: dict[str, np.ndarray], quotes: dict[str, np.ndarray]) -> np.ndarray:
    """Trades, and only the levels of the book that each quote changes."""
    parts, rows = [], []
    for name, side in (("bid", hft.BUY_EVENT), ("ask", hft.SELL_EVENT)):
        ts, price, size = quotes["ts"], quotes[name], quotes[f"{name}_size"]
        changed = np.flatnonzero(np.diff(price, prepend=0) | np.diff(size, prepend=0))
        # The new level comes first, or the search for the next best one would cross an empty book.
        parts.append(_events(hft.DEPTH_EVENT | side, ts[changed], price[changed], size[changed]))
        moved = np.flatnonzero(np.diff(price)) + 1
        parts.append(_events(hft.DEPTH_EVENT | side, ts[moved], price[moved - 1], 0))
        rows += [changed, moved]
    book = np.concatenate(parts)[np.argsort(np.concatenate(rows), kind="stable")]
    sides = np.where(trades["side"] > 0, hft.BUY_EVENT, hft.SELL_EVENT)
    events = np.concatenate([_events(0, trades["ts"], trades["price"], trades["size"]), book])
    events["ev"][: len(sides)] |= (sides | hft.TRADE_EVENT).astype(np.uint64)
    return events[np.argsort(events["local_ts"], kind="stable")]


@njit
def _mids(backtest: Any, asset: int, times: np.ndarray) -> np.ndarray:
    mids = np.zeros(len(times))
    backtest.elapse(0)  # Sets the clock to the first event.
    now = backtest.current_timestamp
    for call in range(len(times)):
        backtest.elapse(times[call] - now)
        now, depth = times[call], backtest.depth(asset)
        mids[call] = (depth.best_bid + depth.best_ask) / 2
    return mids


def replay(contracts: dict[str, dict[str, Any]], asked: str, times: np.ndarray) -> Timing:
    feeds = {name: _feed(own["trades"], own["quotes"]) for name, own in contracts.items()}

    def asset(name: str) -> hft.BacktestAsset:
        prices = feeds[name]["px"]
        return (
            hft.BacktestAsset()
            .data(feeds[name])
            .linear_asset(1.0)
            .constant_order_latency(0, 0)
            .risk_adverse_queue_model()
            .no_partial_fill_exchange()
            .tick_size(float(contracts[name]["tick"]))
            .lot_size(1.0)
            .roi_lb(prices.min() * 0.999)
            .roi_ub(prices.max() * 1.001)
        )

    def play() -> Timing:
        backtest = hft.ROIVectorMarketDepthBacktest([asset(name) for name in contracts])
        timing = once(lambda: _mids(backtest, list(contracts).index(asked), times))
        backtest.close()
        return timing

    return median_round(play)
