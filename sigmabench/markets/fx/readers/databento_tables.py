"""Databento's CSV and Parquet files, with raw or pretty prices and times."""

import datetime as dt
from collections.abc import Generator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sigmabench.markets.faults import BadFile, blaming
from sigmabench.markets.fx.readers import sidecars
from sigmabench.markets.fx.readers.columns import ColumnRoles
from sigmabench.markets.fx.readers.dbn import listing_bound, refuse_continuous, refuse_schema
from sigmabench.markets.fx.readers.dbn_records import LAST
from sigmabench.markets.fx.readers.events import Batch, Kind, SymbolSpan
from sigmabench.markets.fx.readers.tabular import BAR_PRICES, TableFile
from sigmabench.season.sessions import HOUR
from sigmabench.tables import Table, read_table

_SCHEMAS = {
    0: "trades", 1: "mbp-1", 10: "mbp-10", 18: "status", 19: "definition", 20: "imbalance", 24: "statistics",
    32: "ohlcv-1s", 33: "ohlcv-1m", 34: "ohlcv-1h", 35: "ohlcv-1d", 36: "ohlcv-eod", 160: "mbo",
    177: "cmbp-1", 192: "cbbo-1s", 193: "cbbo-1m", 194: "tcbbo", 195: "bbo-1s", 196: "bbo-1m",
}  # fmt: skip


class DatabentoTable(TableFile):
    may_be_raw = True
    extra_columns = ("rtype", "publisher_id", "instrument_id", "action", "flags")

    def __init__(self, columns: ColumnRoles) -> None:
        super().__init__(columns)
        self.stamped = "start"
        self._only_id: int | None = None
        if not columns.has("symbol"):
            self.listings = _symbology(self.path)

    def _kind(self) -> Kind:
        columns = self.columns
        schema = "ohlcv-1m" if columns.has(*BAR_PRICES) else "mbp-1" if columns.has("bid") else "trades"
        with blaming(self.path):
            table = next(columns.tables(self.extra_columns, batch_bytes=1))
            if len(table) and table.find("rtype"):
                schema = _SCHEMAS.get(table.integers("rtype")[0], "of this file")
        if schema not in ("mbp-1", "trades", "ohlcv-1m"):
            refuse_schema(self.path, schema)
        self.format, self._has_book = f"Databento table, {schema}", schema == "mbp-1"
        return super()._kind()

    def batches(self) -> Generator[Batch, None, None]:
        # tbbo has the columns and the rtype of mbp-1. It differs in that every row is a trade.
        rows = trades = 0
        for batch in super().batches():
            if self._has_book:
                rows += len(batch.records)
                trades += int((batch.records["action"] == ord("T")).sum())
            yield batch
        if rows and trades == rows:
            refuse_schema(self.path, "tbbo")

    def times(self, table: Table, role: str = "time") -> NDArray[np.int64]:
        return self.columns.times(table, role, zone="UTC")

    def identify(self, table: Table, records: NDArray) -> None:
        if table.find("publisher_id"):
            records["publisher_id"] = table.integers("publisher_id").to_numpy()
        if not self.columns.has("symbol") and self.listings and not self._ids:
            records["instrument_id"] = table.integers("instrument_id").to_numpy()
            return
        if not self.columns.has("symbol") and table.find("instrument_id"):
            # Without symbols, one instrument can still be named by the source or by the file's name.
            ids = table.integers("instrument_id")
            self._only_id = ids[0] if self._only_id is None else self._only_id
            if (ids != self._only_id).any():
                advice = "keep symbology.json beside it, or order it with map_symbols"
                raise BadFile(self.path, f"has several instruments but no symbols: {advice}")
        super().identify(table, records)
        if self.kind == "ticks":
            refuse_continuous(self.path, self._ids)

    def mark(self, table: Table, records: NDArray) -> None:
        records["action"] = _letters(table, "action", "ACMRTFN") if self._has_book else ord("T")
        records["side"] = _letters(table, "side", "ABN")
        records["flags"] = table.integers("flags").to_numpy() if table.find("flags") else LAST
        if not self._has_book:
            records["flags"] &= 0xFF ^ LAST


def _letters(table: Table, column: str, allowed: str) -> NDArray[np.uint8]:
    text = table.text(column).str.to_uppercase()
    codes = text.replace_strict({letter: ord(letter) for letter in allowed}, default=0, return_dtype=pl.UInt8)
    table.refuse(codes == 0, column, f"is none of Databento's codes {', '.join(allowed)}")
    return codes.to_numpy()


def _symbology(path: Path) -> list[SymbolSpan]:
    """From the sidecar that says, for each day, which symbol an instrument id stands for."""

    def bound(day: str) -> int:
        return listing_bound(dt.date.fromisoformat(day))

    def pick(symbology: Any) -> list[SymbolSpan]:
        return [
            SymbolSpan(int(entry["s"]), symbol, bound(entry["d0"]), bound(entry["d1"]))
            for symbol, entries in symbology["result"].items()
            for entry in entries
            if entry["s"]
        ]

    as_json, as_csv = map(path.with_name, sidecars.SYMBOLOGY)
    if (listings := sidecars.read_json(as_json, pick)) is not None or not as_csv.is_file():
        return listings or []
    with blaming(as_csv):
        table = read_table(as_csv)
        symbols = table.text(table.require("raw_symbol", "symbol"))
        rows = zip(table.integers("instrument_id"), symbols, table.dates("date").dt.epoch("ns"), strict=True)
    return [SymbolSpan(number, symbol, start, start + 24 * HOUR) for number, symbol, start in rows]
