"""Trades, quotes and minute bars in CSV or Parquet files with ordinary headers."""

from collections.abc import Generator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sigmabench.markets.faults import BadFile, blaming
from sigmabench.markets.fx.readers.columns import ColumnRoles
from sigmabench.markets.fx.readers.daily import is_daily
from sigmabench.markets.fx.readers.dbn_records import LAST, MBP1, OHLCV, UNDEFINED_PRICE, UNTIMED, for_tables
from sigmabench.markets.fx.readers.events import Adapter, Batch, Kind, SymbolSpan
from sigmabench.markets.fx.readers.merging import numbered
from sigmabench.markets.fx.readers.symbols import UNNAMED
from sigmabench.markets.fx.series import BAR_PRICES
from sigmabench.markets.fx.sources import Sides, Source
from sigmabench.tables import Table

_NUMBERS = ("price", "bid", "ask", *BAR_PRICES, "size", "bid_size", "ask_size", "volume")
_MARKED_BY = {"trades": "price", "quotes": "bid"}
_NAME_IT = "name its column in its source's `columns`"
_PLAIN_WORDS = Sides(buy=("buy", "buyer", "bought"), sell=("sell", "seller", "sold"), unknown=("unknown",))


def open_table(path: Path, source: Source) -> Adapter:
    from sigmabench.markets.fx.readers.databento_tables import DatabentoTable

    columns = ColumnRoles(path, source)
    if {"ts_event", "instrument_id"} <= set(columns.names) or {"ts_event", "rtype"} <= set(columns.names):
        return DatabentoTable(columns)
    return TableFile(columns)


class TableFile:
    format = "table"
    span: tuple[int, int] | None = None
    may_be_raw = False
    extra_columns: tuple[str, ...] = ()

    def __init__(self, columns: ColumnRoles) -> None:
        self.columns, self.path = columns, columns.path
        self.stamped: str | None = columns.source.stamped
        self.listings: list[SymbolSpan] = []
        self._ids: dict[str, int] = {}
        self.kind = self._kind()
        self.holds = tuple(part for part, role in _MARKED_BY.items() if columns.has(role))

    def _kind(self) -> Kind:
        columns = self.columns
        if columns.has(*BAR_PRICES):
            if not columns.has("volume"):
                raise columns.lacks(f"has bars without a volume: {_NAME_IT}")
            return "minute_bars"
        if columns.has("price", "size") or columns.has("bid", "ask"):
            for role, other in (("price", "size"), ("bid", "ask"), ("ask", "bid")):
                if columns.has(role) and not columns.has(other):
                    raise columns.lacks(f"has a {role} but no {other}: {_NAME_IT}")
            return "ticks"
        if is_daily(columns):
            return "daily"
        raise columns.lacks(
            "has no columns that mark it as trades (price, size), quotes (bid, ask), minute bars "
            "(open, high, low, close, volume) or daily values (ticker, date, value): "
            "give its `columns` or its `header`"
        )

    def batches(self) -> Generator[Batch, None, None]:
        roles = self.columns.roles
        hints: dict[str, type[pl.DataType]] = dict.fromkeys(self.extra_columns, pl.Int64)
        hints.pop("action", None)
        hints |= {roles[role]: pl.Float64 for role in _NUMBERS if role in roles}
        records, marked = np.empty(0), 0
        for table in self.columns.tables(self.extra_columns, dtypes=hints):
            if len(table):
                with blaming(self.path, "has a value that cannot be read"):
                    records = self.ticks(table) if self.kind == "ticks" else self.bars(table)
                    self.identify(table, records)
                untimed, marked = self.columns.untimed_lines[marked:], len(self.columns.untimed_lines)
                places = np.searchsorted(table.lines.to_numpy(), untimed).tolist()
                yield Batch(self._with_stand_ins(records, places), self.listings)
        if (left := len(self.columns.untimed_lines) - marked) and len(records):
            yield Batch(self._with_stand_ins(records[-1:], [1] * left)[1:], self.listings)

    def _with_stand_ins(self, records: NDArray, places: Sequence[int]) -> NDArray:
        """A tick without a time is counted with the row before it, so a marked copy of that row stands in."""
        if self.kind != "ticks" or not len(places):
            return records
        stand_ins = records[np.maximum(np.array(places) - 1, 0)]
        stand_ins["action"], stand_ins["flags"] = UNTIMED, 0
        return np.insert(records, places, stand_ins)

    def identify(self, table: Table, records: NDArray) -> None:
        """Number the symbols in the order in which they first appear."""
        named = self.columns.has("symbol")
        symbols = self.columns.symbols(table, "symbol") if named else pl.Series([UNNAMED])
        for symbol in symbols.unique(maintain_order=True):
            if symbol not in self._ids:
                self._ids[symbol] = len(self._ids)
                self.listings.append(SymbolSpan(self._ids[symbol], symbol))
        records["instrument_id"] = symbols.replace_strict(self._ids, return_dtype=pl.UInt32).to_numpy()

    def times(self, table: Table, role: str = "time") -> NDArray[np.int64]:
        return self.columns.times(table, role)

    def bars(self, table: Table) -> NDArray:
        records = np.zeros(len(table), for_tables(OHLCV))
        records["ts_event"] = self.times(table)
        for role in BAR_PRICES:
            records[role] = self.columns.prices(table, role, may_be_raw=self.may_be_raw)
        table.numbers(self.columns.roles["volume"])  # Refuses an empty cell.
        records["volume"] = self.columns.sizes(table, "volume")
        return records

    def ticks(self, table: Table) -> NDArray:
        columns = self.columns
        stated = "size" in columns.source.columns
        if columns.has("bid", "price") and columns.roles.get("size") in ("volume", "vol") and not stated:
            raise columns.lacks(
                "has quotes and a volume, which in snapshots is the day's running total; "
                "if it is each trade's size, name it as `size` in its source's `columns`, "
                'and if not, set `only = "quotes"` on its source'
            )
        has_ids = columns.has("trade_id", "price")
        records = np.zeros(len(table), for_tables(MBP1, trade_ids=has_ids))
        if has_ids:
            records["trade_id"] = numbered(table.frame[columns.roles["trade_id"]])
        records["ts_recv"] = records["ts_event"] = self.times(table)
        if columns.has("exchange_time") and columns.roles["exchange_time"] != columns.roles.get("time"):
            records["ts_event"] = self.times(table, "exchange_time")
        for field, role in (("price", "price"), ("bid_px_00", "bid"), ("ask_px_00", "ask")):
            records[field] = UNDEFINED_PRICE
            if columns.has(role):
                records[field] = columns.prices(table, role, missing=True, may_be_raw=self.may_be_raw)
        for field, role in (("size", "size"), ("bid_sz_00", "bid_size"), ("ask_sz_00", "ask_size")):
            if role != "size" or columns.has("price"):
                records[field] = columns.sizes(table, role)
        self.mark(table, records)
        return records

    def mark(self, table: Table, records: NDArray) -> None:
        """Set action, flags and side. A row with a size is a trade, and one with a bid or an ask a quote."""
        columns = self.columns
        priced, sized = records["price"] != UNDEFINED_PRICE, records["size"] > 0
        quoted = (records["bid_px_00"] != UNDEFINED_PRICE) | (records["ask_px_00"] != UNDEFINED_PRICE)
        traded = sized | (priced & ~quoted) | (not columns.has("bid"))
        if columns.has("price"):
            table.refuse(pl.Series(traded & ~priced), columns.roles["price"], "is not a trade's price")
            empty = table.numbers(columns.roles["size"], missing=True).is_null()
            table.refuse(pl.Series(traded) & empty, columns.roles["size"], "is not a trade's size")
        records["action"] = np.where(traded, ord("T"), ord("M"))
        records["flags"] = np.where(quoted | ~traded, LAST, 0)
        records["side"] = ord("N")
        if columns.has("side") and traded.any():
            records["side"][traded] = self._sides(table.filter(pl.Series(traded)))

    def _sides(self, table: Table) -> NDArray[np.uint8]:
        sides, column = self.columns.source.sides or _PLAIN_WORDS, self.columns.roles["side"]
        meanings = {"B": sides.buy, "A": sides.sell, "N": ("", *sides.unknown)}
        letters = {code: ord(letter) for letter, codes in meanings.items() for code in codes}
        codes = table.frame[column].cast(pl.String).fill_null("").str.to_lowercase().str.replace(r"\.0+$", "")
        if unexplained := sorted(set(codes.unique()) - set(letters)):
            raise BadFile(
                self.path,
                "has side codes whose meaning is not stated: give its `sides`, "
                "the codes for a buying aggressor, a selling one and neither",
                f"column {column} has {', '.join(code[:20] for code in unexplained[:8])}",
            )
        return codes.replace_strict(letters, return_dtype=pl.UInt8).to_numpy()
