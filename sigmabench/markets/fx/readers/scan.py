"""Open a vendor's file, and find what the survey must know of it: from its header, where that is enough."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sigmabench.markets.faults import AmbiguousTimes
from sigmabench.markets.fx.readers.dbn import DbnFile, is_dbn
from sigmabench.markets.fx.readers.events import FOREVER, Adapter, Kind, clock
from sigmabench.markets.fx.sources import Source

# A file this short is read to its end, checksum included, before any session of it is used.
SHORT_SPAN = 26 * 3600 * 10**9


@dataclass(frozen=True)
class Outline:
    kind: Kind
    start: int = 0
    end: int = FOREVER
    declared: bool = False
    """Whether the span is the header's. If not, it runs from the first row to the last."""
    order: str = "unchecked"
    """Or, after a full read: "ascending", "descending" or "mixed"."""
    symbols: Sequence[str] = ()
    holds: Sequence[str] = ()


def open_file(path: Path, source: Source) -> Adapter:
    """The adapter that suits the file's content."""
    if is_dbn(path):
        return DbnFile(path)
    # The table readers load polars, which a season of DBN files does not need for its survey.
    from sigmabench.markets.fx.readers.tabular import open_table

    return open_table(path, source)


def outline(path: Path, source: Source) -> Outline:
    file = open_file(path, source)
    if file.kind != "ticks":
        return Outline(file.kind, *(file.span or ()))
    order, span = "unchecked", file.span
    if span is None or span[1] - span[0] > SHORT_SPAN:
        low, high, rises, falls = FOREVER, -1, False, False
        last = np.empty(0, np.int64)
        with suppress(AmbiguousTimes):
            for batch in file.batches():
                times = np.concatenate([last, clock(batch.records)])
                steps, last = np.diff(times), times[-1:]
                low, high = int(times.min(initial=low)), int(times.max(initial=high))
                rises, falls = rises or bool((steps > 0).any()), falls or bool((steps < 0).any())
        order = "ascending" if not falls else "mixed" if rises else "descending"
        span = span or (min(low, high + 1), high + 1)
    symbols = sorted({listing.symbol for listing in file.listings})
    return Outline("ticks", *span, file.span is not None, order, symbols, file.holds)
