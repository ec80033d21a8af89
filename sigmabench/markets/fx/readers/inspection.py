"""Count what a file holds, before any contract or calendar filter."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sigmabench.markets.fx.readers.daily import read_daily_file
from sigmabench.markets.fx.readers.dbn_records import LAST, UNDEFINED_PRICE, UNTIMED
from sigmabench.markets.fx.readers.events import FOREVER, clock
from sigmabench.markets.fx.readers.minute_bars import of_one_minute
from sigmabench.markets.fx.readers.scan import open_file
from sigmabench.markets.fx.readers.tabular import TableFile
from sigmabench.markets.fx.sources import Source

COUNTS = (
    "records", "trades", "quotes", "minute_bars", "daily_values", "volume", "buy_volume", "sell_volume",
    "valid_quotes", "crossed_quotes", "locked_quotes", "one_sided_quotes", "untimed_rows",
)  # fmt: skip


def inspect_file(path: Path, source: Source) -> dict[str, Any]:
    """`crossed_quotes` are those whose bid is at or above the ask, so they include `locked_quotes`."""
    file = open_file(path, source)
    counts: Counter[str] = Counter()
    first, last = FOREVER, -FOREVER
    if file.kind == "daily":
        values, undated, _ = read_daily_file(path, source)
        counts.update(records=len(values), daily_values=len(values), untimed_rows=undated)
        first, last = (int(end(values["ts"].to_numpy())) for end in (np.min, np.max))
        symbols = set(values["currency"] + " " + values["series"])
    else:
        batches = file.batches() if file.kind == "ticks" else of_one_minute(path, file.batches())
        for batch in batches:
            records = batch.records
            if isinstance(file, TableFile) and file.kind == "ticks":
                records = records[records["action"] != UNTIMED]
            counts.update(_ticks(records) if file.kind == "ticks" else _bars(records), records=len(records))
            times = clock(records)
            first, last = int(times.min(initial=first)), int(times.max(initial=last))
        symbols = {listing.symbol for listing in file.listings if listing.symbol}
    if isinstance(file, TableFile):
        counts.update(untimed_rows=len(file.columns.untimed_lines))
    return {
        "file": str(path),
        "format": file.format,
        "kind": file.kind,
        **{name: plain_count(counts[name]) for name in COUNTS},
        "first": _written(first) if counts["records"] else None,
        "last": _written(last) if counts["records"] else None,
        "symbols": sorted(symbols),
    }


def plain_count(count: float) -> float:
    """A whole number as an int, and a sum of fractional sizes without the noise in its last digits."""
    return int(count) if count == int(count) else float(f"{count:.14g}")


def _written(ts: int) -> str:
    return f"{np.datetime64(ts, 'ns')}Z"


def _bars(records: NDArray) -> dict[str, int]:
    return {"minute_bars": len(records), "volume": records["volume"].sum().item()}


def _ticks(records: NDArray) -> dict[str, int]:
    traded, finished = records["action"] == ord("T"), records["flags"] & LAST > 0
    sizes, sides = records["size"][traded], records["side"][traded]
    bid, ask = records["bid_px_00"][finished], records["ask_px_00"][finished]
    two_sided = (bid != UNDEFINED_PRICE) & (ask != UNDEFINED_PRICE)
    counted = {
        "trades": traded,
        "quotes": finished | ~traded,
        "volume": sizes,
        "buy_volume": sizes[sides == ord("B")],
        "sell_volume": sizes[sides == ord("A")],
        "valid_quotes": two_sided & (bid < ask),
        "crossed_quotes": two_sided & (bid >= ask),
        "locked_quotes": two_sided & (bid == ask),
        "one_sided_quotes": ~two_sided,
    }
    return {name: values.sum().item() for name, values in counted.items()}
