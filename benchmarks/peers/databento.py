import tempfile
from pathlib import Path
from typing import Any

import databento
import numpy as np
import pyarrow.parquet as pq

from benchmarks.timing import Timing, timed


def ingest(file: str, warm_up: str, options: dict[str, Any]) -> Timing:
    """The result is the time, bid and ask of every record."""
    with tempfile.TemporaryDirectory() as folder:
        written = Path(folder, "records.parquet")

        def convert(file: str) -> None:
            databento.DBNStore.from_file(file).to_parquet(written, **options)

        timing = timed(lambda: convert(file), lambda: convert(warm_up))
        table = pq.read_table(written, columns=["ts_recv", "bid_px_00", "ask_px_00"])
    ts, *prices = (column.to_numpy() for column in table.columns)
    bid, ask = (np.rint(np.nan_to_num(p) * 1e9) if p.dtype.kind == "f" else p for p in prices)
    return timing._replace(result=[column.astype(np.int64) for column in (ts, bid, ask)])
