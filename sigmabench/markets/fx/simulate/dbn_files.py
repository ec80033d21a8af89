"""Ticks and minute bars as Databento delivers them: zstd DBN, split at UTC midnight, with symbol mappings."""

import datetime as dt
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import databento_dbn as dbn
import numpy as np
import zstandard
from numpy.typing import NDArray

from sigmabench.compiled import kernel
from sigmabench.markets.fx.readers.dbn_records import LAST, MBP1, OHLCV, RTYPE_MBP1, RTYPE_OHLCV_1M
from sigmabench.markets.fx.readers.symbols import MONTH_CODES
from sigmabench.markets.fx.settings import Contract
from sigmabench.markets.fx.simulate.facts import DOLLAR_INDEX, FACTS
from sigmabench.markets.fx.tape import ContractTape, Int64, MinuteBars, Quotes, Trades
from sigmabench.records.files import replacing
from sigmabench.season.sessions import DAY, HOUR, MINUTE, utc_day, utc_midnight

TRADED, MODIFIED, BID_SIDE, ASK_SIDE, NO_SIDE = b"TMBAN"
TRANSIT = 150_000
MBP1_WORDS = MBP1.itemsize // 4


class Venue(NamedTuple):
    dataset: str
    publisher: int

    def file_name(self, days: str, schema: str) -> str:
        return f"{self.dataset.lower().replace('.', '-')}-{days}.{schema}.dbn.zst"


CME, ICE = Venue("GLBX.MDP3", 1), Venue("IFUS.IMPACT", 97)


class Instrument(NamedTuple):
    """One delivery month of a contract."""

    contract: Contract
    year: int
    month: int

    @property
    def venue(self) -> Venue:
        return ICE if self.contract.name == DOLLAR_INDEX else CME

    @property
    def symbol(self) -> str:
        root, code = self.contract.root, MONTH_CODES[self.month - 1]
        return (
            f"{root:<4}FM{code}{self.year % 100:04}!"
            if self.venue == ICE
            else f"{root}{code}{self.year % 10}"
        )

    @property
    def id(self) -> int:
        return (list(FACTS).index(self.contract.name) + 1) * 10_000 + self.year % 100 * 100 + self.month


Listing: TypeAlias = list[tuple[Instrument, ContractTape]]
ListedBars: TypeAlias = list[tuple[Instrument, MinuteBars]]


def _write(
    path: Path,
    schema: str,
    instruments: Iterable[Instrument],
    days: tuple[dt.date, dt.date],
    batches: Iterable[NDArray[Any]],
) -> None:
    listed = sorted(set(instruments), key=lambda instrument: instrument.id)
    first, after = days[0], days[1] + DAY
    mappings: list[Any] = [
        SimpleNamespace(
            raw_symbol=one.symbol,
            intervals=[SimpleNamespace(start_date=first, end_date=after, symbol=str(one.id))],
        )
        for one in listed
    ]
    metadata = dbn.Metadata(
        dataset=listed[0].venue.dataset,
        start=utc_midnight(first),
        end=utc_midnight(after),
        stype_in=dbn.SType.from_str("parent"),
        stype_out=dbn.SType.from_str("instrument_id"),
        schema=dbn.Schema.from_str(schema),
        symbols=sorted({f"{one.contract.root}.FUT" for one in listed}),
        mappings=mappings,
    )
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    with replacing(path) as draft, compressor.stream_writer(draft.open("wb")) as stream:
        stream.write(bytes(metadata))
        for batch in batches:
            stream.write(batch.view(np.uint8).data)


@kernel()
def _encode(
    records: NDArray[Any],
    places: Int64,
    publisher: int,
    instrument: int,
    trades: Trades,
    quotes: Quotes,
    first: int,
) -> None:
    """Fill the records at `places`: one for each trade, then one for each quote from row `first` on."""
    book = max(first - 1, 0)
    for row in range(len(places)):
        record = records[places[row]]
        record.length, record.rtype = MBP1_WORDS, RTYPE_MBP1
        record.publisher_id, record.instrument_id = publisher, instrument
        if row < len(trades.ts):
            # A trade carries the book that it met.
            while book + 1 < len(quotes.ts) and quotes.ts[book + 1] < trades.ts[row]:
                book += 1
            record.ts_recv, record.ts_event = trades.ts[row], trades.exchange_ts[row]
            record.price, record.size, record.action = trades.price[row], trades.size[row], TRADED
            record.side = BID_SIDE if trades.side[row] > 0 else ASK_SIDE if trades.side[row] else NO_SIDE
        else:
            book = first + row - len(trades.ts)
            record.ts_recv, record.ts_event = quotes.ts[book], quotes.ts[book] - TRANSIT
            record.price, record.size, record.action = quotes.bid[book], quotes.bid_size[book], MODIFIED
            record.side, record.flags = BID_SIDE, LAST
        record.bid_px_00, record.ask_px_00 = quotes.bid[book], quotes.ask[book]
        record.bid_sz_00, record.ask_sz_00 = quotes.bid_size[book], quotes.ask_size[book]
        record.bid_ct_00, record.ask_ct_00 = 1 + quotes.bid_size[book] // 4, 1 + quotes.ask_size[book] // 4


def _records(listed: Listing, start: int, stop: int) -> NDArray[Any]:
    parts, times = [], []
    for instrument, (trades, quotes) in listed:
        rows = slice(*np.searchsorted(trades.ts, (start, stop)))
        first, last = np.searchsorted(quotes.ts, (start, stop))
        parts.append((instrument, Trades._make(column[rows] for column in trades), quotes, first))
        times.append(np.concatenate([trades.ts[rows], quotes.ts[first:last]]))
    order = np.argsort(np.concatenate(times), kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    records = np.zeros(len(order), MBP1)
    edges = np.cumsum([len(part) for part in times])[:-1]
    for (instrument, trades, quotes, first), part in zip(parts, np.split(places, edges), strict=True):
        _encode(records, part, instrument.venue.publisher, instrument.id, trades, quotes, first)
    return records


def _batches(listed: Listing, day: dt.date) -> Iterator[NDArray[Any]]:
    # Short stretches keep the records in the processor's cache, and memory small.
    stretches = 1 + sum(len(ticks.quotes.ts) for _, ticks in listed) // 100_000
    edges = utc_midnight(day) + np.arange(stretches + 1) * (24 * HOUR) // stretches
    count = 0
    for start, stop in pairwise(edges.tolist()):
        records = _records(listed, start, stop)
        records["sequence"] = np.arange(count, count := count + len(records))
        yield records


def write_ticks(folder: Path, day: dt.date, listed: Listing) -> None:
    """Write the part of the ticks that falls on one UTC day, in one file for each exchange."""
    bounds = utc_midnight(day), utc_midnight(day + DAY)
    for venue in (CME, ICE):
        here = [
            (instrument, ticks)
            for instrument, ticks in listed
            if instrument.venue == venue and np.ptp(np.searchsorted(ticks.quotes.ts, bounds))
        ]
        if here:
            path = folder / venue.file_name(f"{day:%Y%m%d}", "mbp-1")
            _write(path, "mbp-1", (one for one, _ in here), (day, day), _batches(here, day))


def write_minute_bars(folder: Path, listed: ListedBars) -> None:
    for venue in (CME, ICE):
        here = [(one, bars) for one, bars in listed if one.venue == venue and len(bars.ts)]
        if not here:
            continue
        # Databento stamps a bar at its start.
        starts = np.concatenate([bars.ts for _, bars in here]) - MINUTE
        order = np.argsort(starts, kind="stable")
        records = np.empty(len(order), OHLCV)
        records["length"], records["rtype"] = OHLCV.itemsize // 4, RTYPE_OHLCV_1M
        records["publisher_id"], records["ts_event"] = venue.publisher, starts[order]
        ids = np.repeat([one.id for one, _ in here], [len(bars.ts) for _, bars in here])
        records["instrument_id"] = ids[order]
        for name in MinuteBars._fields[1:]:
            records[name] = np.concatenate([getattr(bars, name) for _, bars in here])[order]
        days = utc_day(starts.min()), utc_day(starts.max())
        path = folder / venue.file_name("-".join(f"{day:%Y%m%d}" for day in days), "ohlcv-1m")
        _write(path, "ohlcv-1m", (one for one, _ in here), days, [records])
