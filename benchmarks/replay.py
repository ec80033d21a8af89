"""Time the replay from a stored tape into a sandbox, on random ticks as dense as a full-size season's.

python benchmarks/replay.py [--sandbox docker] [--sessions 4] [--repeats 5]
"""

import argparse
import json
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from sandbox.replay import replay
from scoring.asking import number
from sigmabench.market.calendar import Calendar, Session
from sigmabench.market.feed import Feed
from sigmabench.market.tape import Quotes, StoredTape, Ticks, Trades, tape_tables
from sigmabench.market.window import Market
from sigmabench.protocol import Question, Questions
from sigmabench.records.store import Store
from sigmabench.season import TEMPLATE, load_season

# 540 million events in 98 sessions, and 100 bars for each of 8 contracts.
QUOTES, TRADES, CALLS = 650_000, 39_000, 800
ALL_FIELDS = f"trades={Trades._fields}, quotes={Quotes._fields}"
BUNDLE = """
import time
from sigmabench.sdk import DataSpec, Strategy

class Reader(Strategy):
    data = DataSpec({data})

    def clock(self, _):
        return time.process_time()

    def on_bar(self, bar, ticks):
        {body}
        return 1.0

STRATEGY = Reader
"""
READ_ONE = 'q = ticks["EUR"].quotes; q.bid, q.ask'
READ_ALL = "[dict(table) for contract in ticks.values() for table in (contract.trades, contract.quotes)]"


def random_ticks(rng: np.random.Generator, session: Session) -> Ticks:
    def column(rows: int, dtype: type) -> np.ndarray:
        return rng.integers(1, 100, rows, dtype)

    quoted, traded = (np.sort(rng.integers(session.open, session.close, n)) for n in (QUOTES, TRADES))
    return Ticks(
        Trades(traded, traded, *(column(TRADES, kind) for kind in (np.int64, np.int32, np.int8))),
        Quotes(quoted, *(column(QUOTES, kind) for kind in (np.int64, np.int64, np.int32, np.int32))),
    )


def seconds(market: Market, bundle: Path, times: Sequence[int], backend: str | None) -> tuple[float, float]:
    """Wall time, and CPU time of host and strategy together, from the first question to the last answer."""
    taken = []

    def questions() -> Questions:
        inside = yield Question("clock", {})
        wall, host = time.perf_counter(), time.process_time()
        for close in times:
            subject = {"contract": "EUR", "time": close, "session": market.sessions[0].date, "warmup": False}
            number((yield Question("on_bar", subject, close)))
        wall, host = time.perf_counter() - wall, time.process_time() - host
        taken.append((wall, host + (yield Question("clock", {})) - inside))
        return pl.DataFrame()

    feed = Feed(market, questions(), task="E1")
    result = replay(bundle, feed, limits=market.season.limits, backend=backend)
    assert result.failure is None, result.failure
    return taken[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandbox")
    parser.add_argument("--sessions", type=int, default=4)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    season, rng = load_season(TEMPLATE), np.random.default_rng(0)
    sessions = Calendar(season).sessions("train")[: options.sessions]
    with tempfile.TemporaryDirectory() as scratch:
        store, bundle = Store(Path(scratch, "store")), Path(scratch, "bundle")
        bundle.mkdir()
        for session in sessions:
            tape = {contract.name: random_ticks(rng, session) for contract in season.scored}
            store.put(str(session.date), tape_tables(tape), code="", inputs={})
        market = Market.from_tape(season, "train", lambda day: StoredTape(store.get(str(day))), {})
        market = market.head(len(sessions))
        closes = [
            t for s in sessions for t in np.linspace(s.open, s.close, CALLS + 1, dtype=int)[1:].tolist()
        ]
        blocks = [t for s in sessions for t in market.tape(s.date)["EUR"].quotes.ts[4999::5000].tolist()]
        events = len(sessions) * len(season.scored) * (QUOTES + TRADES)
        for name, data, body, times, count in (
            ("all fields declared, one contract's prices read", ALL_FIELDS, READ_ONE, closes, events),
            ("all fields declared, every column read", ALL_FIELDS, READ_ALL, closes, events),
            ("5,000 quotes a call", f"quotes={Quotes._fields}, contracts=['EUR']", READ_ONE, blocks, None),
            ("no data", "", "pass", closes, None),
        ):
            (bundle / "main.py").write_text(BUNDLE.format(data=data, body=body))
            taken = [seconds(market, bundle, times, options.sandbox) for _ in range(options.repeats)]
            for clock, value in zip(("wall", "cpu"), np.median(taken, axis=0), strict=True):
                row = {"case": name, "clock": clock, "microseconds_a_call": round(value / len(times) * 1e6)}
                rate = {"million_events_a_second": round(count / value / 1e6, 1)} if count else {}
                print(json.dumps(row | rate))


if __name__ == "__main__":
    main()
