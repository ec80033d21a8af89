from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
from nautilus_trader.adapters.databento.loaders import DatabentoDataLoader
from nautilus_trader.backtest.engine import BacktestEngine, BacktestEngineConfig
from nautilus_trader.common.actor import Actor
from nautilus_trader.config import LoggingConfig
from nautilus_trader.model.currencies import USD
from nautilus_trader.model.data import QuoteTick, TradeTick
from nautilus_trader.model.enums import AccountType, AssetClass, OmsType
from nautilus_trader.model.identifiers import InstrumentId, Symbol, Venue
from nautilus_trader.model.instruments import FuturesContract
from nautilus_trader.model.objects import Money, Price, Quantity

from benchmarks.timing import Timing, median_round, once, timed

VENUE = Venue("SIM")


def ingest(file: str, warm_up: str) -> Timing:
    """The result is the time, bid and ask of every quote."""
    # Naming an instrument skips the symbols, and Rust objects skip a conversion.
    load = partial(
        DatabentoDataLoader().from_dbn_file,
        instrument_id=InstrumentId(Symbol("ANY"), VENUE),
        price_precision=9,
        as_legacy_cython=False,
    )
    timing = timed(lambda: load(file), lambda: load(warm_up))
    quotes = timing.result
    ts = np.fromiter((quote.ts_init for quote in quotes), np.int64)
    prices = np.fromiter(((q.bid_price.as_double(), q.ask_price.as_double()) for q in quotes), (float, 2))
    return timing._replace(result=[ts, *np.rint(prices.T * 1e9).astype(np.int64)])


class LatestMid(Actor):
    """It wakes at each close and reads the cache, which is faster than a handler for every tick."""

    def __init__(self, instrument: InstrumentId, times: np.ndarray) -> None:
        super().__init__()
        self.instrument, self.times, self.mids = instrument, times.tolist(), []

    def on_start(self) -> None:
        self.wait()

    def wait(self) -> None:
        if (call := len(self.mids)) < len(self.times):
            self.clock.set_time_alert_ns(str(call), self.times[call], self.on_close)

    def on_close(self, _: object) -> None:
        quote = self.cache.quote_tick(self.instrument)
        self.mids.append((float(quote.bid_price) + float(quote.ask_price)) / 2 if quote else 0.0)
        self.wait()


def _future(name: str, tick: Decimal) -> FuturesContract:
    step, one = Price.from_str(f"{tick:f}"), Quantity.from_int(1)
    return FuturesContract(
        instrument_id=InstrumentId(Symbol(name), VENUE),
        raw_symbol=Symbol(name),
        asset_class=AssetClass.FX,
        currency=USD,
        price_precision=step.precision,
        price_increment=step,
        multiplier=one,
        lot_size=one,
        underlying=name,
        activation_ns=0,
        expiration_ns=2**62,
        ts_event=0,
        ts_init=0,
    )


def _ticks(
    future: FuturesContract, trades: dict[str, np.ndarray], quotes: dict[str, np.ndarray]
) -> list[Any]:
    terms = future.id, future.price_precision, 0
    quoted, traded = quotes["ts"].astype(np.uint64), trades["ts"].astype(np.uint64)
    book = quotes["bid"] / 1e9, quotes["ask"] / 1e9, quotes["bid_size"] * 1.0, quotes["ask_size"] * 1.0
    sides, ids = (trades["side"] % 3).astype(np.uint8), list(map(str, range(len(traded))))
    deals = trades["price"] / 1e9, trades["size"] * 1.0, sides, ids
    return [
        *TradeTick.from_raw_arrays_to_list(*terms, *deals, traded, traded),
        *QuoteTick.from_raw_arrays_to_list(*terms, *book, quoted, quoted),
    ]


def replay(contracts: dict[str, dict[str, Any]], asked: str, times: np.ndarray) -> Timing:
    futures = {name: _future(name, own["tick"]) for name, own in contracts.items()}
    ticks = [
        t for name, own in contracts.items() for t in _ticks(futures[name], own["trades"], own["quotes"])
    ]

    def play(ticks: list[Any]) -> Timing:
        engine = BacktestEngine(
            BacktestEngineConfig(logging=LoggingConfig(bypass_logging=True), run_analysis=False)
        )
        engine.add_venue(VENUE, OmsType.NETTING, AccountType.MARGIN, [Money(1e6, USD)])
        for future in futures.values():
            engine.add_instrument(future)
        engine.add_data(ticks)
        engine.add_actor(actor := LatestMid(futures[asked].id, times))
        timing = once(engine.run)
        engine.dispose()
        return timing._replace(result=np.array(actor.mids))

    return median_round(lambda: play(ticks), lambda: play(ticks[:100]))
