"""Which column of a table plays which role, and its values in the units of the tape."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sigmabench.markets.faults import AmbiguousTimes, BadFile, blaming
from sigmabench.markets.fx.readers.dbn_records import UNDEFINED_PRICE
from sigmabench.markets.fx.readers.symbols import day_in_name
from sigmabench.markets.fx.settings import PRICE_SCALE
from sigmabench.markets.fx.sources import Source
from sigmabench.tables import Table, column_names, read_batches
from sigmabench.tables.layout import normal_name
from sigmabench.tables.numbers import MISSING, without_missing

# The first name that a file has wins.
_USUAL = {
    "time": "ts_recv timestamp_utc datetime_utc time_utc utc_time gmt_time timestamp datetime date_time "
    "time_stamp ts time local_time ts_event date_and_time date/time date_&_time "
    "time_(utc) timestamp_(utc) datetime_(utc) date_time_(utc) date_and_time_(utc) exec_date",
    "date": "date day trade_date dates as_of_date",
    "ms_of_day": "ms_of_day",
    "exchange_time": "ts_event exchange_time exchange_timestamp exchange_ts",
    "symbol": "symbol raw_symbol ticker contract instrument sym",
    "price": "price trade_price last_price last px",
    "size": "size trade_size last_size quantity qty volume vol",
    "side": "side aggressor aggressor_side taker_side",
    "trade_id": "trade_id tradeid exec_id execution_id id",
    "bid": "bid_px_00 bid bid_price bidprice bid_px best_bid",
    "ask": "ask_px_00 ask ask_price askprice ask_px best_ask offer offer_price",
    "bid_size": "bid_sz_00 bid_size bidsize bid_sz bid_qty bid_quantity",
    "ask_size": "ask_sz_00 ask_size asksize ask_sz ask_qty ask_quantity offer_size",
    "open": "open open_price o",
    "high": "high high_price h",
    "low": "low low_price l",
    "close": "close close_price last c",
    "volume": "volume vol total_volume totalvolume v",
    "ticker": "ticker security symbol",
    "field": "field",
    "value": "value px_last last_price",
    "published": "published published_at publication_time",
}
_EXPECTED = {name for names in _USUAL.values() for name in names.split() if len(name) > 1}
# The roles that a source's `only` leaves unread.
_UNREAD = {"quotes": ("price", "size", "side", "trade_id"), "trades": ("bid", "ask", "bid_size", "ask_size")}
# Prices are stored in int64 nanounits, and a bid and an ask must be added with room to spare.
_LARGEST_PRICE = 2e9
_LARGEST_SIZE = 2**53
_GARBLED = r"[^ -~]|[<>*]"
_NO_TIMES = "has no column of times: name it in its source's `columns`"
LATEST = 7_258_118_400 * 10**9  # 2200
# What Databento writes for a time that it does not know.
_UNDEFINED_TIME = 2**64 - 1
# A file may have this many rows without a time, or this share of its rows if that is more.
FEW_ROWS, FEW_SHARE = 5, 0.05
_SAMPLE_ROWS = 10_000


def lacks_leading_zeros(times: pl.Series) -> bool:
    """Whether fractions of a second look like counts written as they come, with .7 for 7 ms.

    True decimals have one length, or drop their last zeros singly or in threes. One in ten starts with 0.
    """
    if times.dtype != pl.String:
        return False
    fractions = times.head(_SAMPLE_ROWS).str.extract(r":\d\d[.,](\d*[1-9]\d*)").drop_nulls()
    lengths = set(fractions.str.len_bytes())
    return (
        len(lengths) > 1
        and any(length % 3 for length in lengths)
        and fractions.str.ends_with("0").any()
        and not fractions.str.starts_with("0").any()
    )


def _unknown(times: pl.Series) -> pl.Series:
    if times.dtype == pl.UInt64:
        return (times == _UNDEFINED_TIME).fill_null(True)
    if times.dtype != pl.String:
        return times.is_null()
    # Most columns have no cell as short as "#N/A", and are spared the slower search.
    if (times.str.len_bytes() <= max(map(len, MISSING))).any():
        times = without_missing(times)
    return (times == str(_UNDEFINED_TIME)).fill_null(True)


class ColumnRoles:
    def __init__(self, path: Path, source: Source) -> None:
        self.path, self.source = path, source
        stated = {str(role): normal_name(name) for role, name in source.columns.items()}
        self._expected = _EXPECTED | set(stated.values())
        self.untimed_lines: list[int] = []
        """The rows that `tables` has left out so far, because they have no time."""
        with blaming(path):
            self.names = column_names(path, names=source.header, expect=self._expected)
        for role, name in stated.items():
            if name not in self.names:
                raise self.lacks(f"has no column {name}, which its source gives for `{role}`")
        free = set(self.names) - set(stated.values())
        usual = {role: [name for name in names.split() if name in free] for role, names in _USUAL.items()}
        self.roles = {role: names[0] for role, names in usual.items() if names} | stated
        for role in _UNREAD[source.only] if source.only else ():
            self.roles.pop(role, None)
        if "index" in free and not self.roles.keys() & {"time", "date", "ms_of_day"}:
            self.roles["time"] = "index"  # The nameless first column that pandas writes.

    def lacks(self, cause: str) -> BadFile:
        return BadFile(self.path, cause, f"its columns are: {', '.join(self.names[:30])}")

    def has(self, *roles: str) -> bool:
        return all(role in self.roles for role in roles)

    def tables(
        self,
        extra: tuple[str, ...] = (),
        *,
        dated: bool = False,
        select: Callable[[Table], Table] = lambda table: table,
        **options: Any,
    ) -> Iterator[Table]:
        """Of the rows that `select` keeps, those that have a time. With `dated`, a date is enough."""
        rows, self.untimed_lines, unpadded = 0, [], False
        with blaming(self.path):
            for batch in read_batches(
                self.path,
                names=self.source.header,
                expect=self._expected,
                columns={*self.roles.values(), *extra},
                date_order=self.source.date_order,
                **options,
            ):
                table = select(batch)
                if not rows and self.has("time"):
                    unpadded = lacks_leading_zeros(table.frame[self.roles["time"]])
                timed = self._timed(table, dated)
                rows += len(table)
                if len(timed) < len(table):
                    left_out = ~table.lines.is_in(timed.lines.implode())
                    self.untimed_lines += table.lines.filter(left_out).to_list()
                yield timed
        if (untimed := len(self.untimed_lines)) > max(FEW_ROWS, FEW_SHARE * rows) or 0 < untimed == rows:
            detail = f"{untimed:,} of {rows:,}, from line {self.untimed_lines[0]} on"
            raise BadFile(self.path, "has too many rows without a time or date", detail)
        if unpadded:
            raise AmbiguousTimes(
                self.path,
                f"has fractions of a second in column {self.roles['time']} that seem to lack their leading "
                "zeros, so .7 may mean 7 or 700 milliseconds. Write them all with the same number of digits",
            )

    def _timed(self, table: Table, dated: bool) -> Table:
        if dated and self.has("date"):
            needed = [self.roles["date"]]
        elif self.has("ms_of_day"):
            needed = [self.roles[role] for role in ("ms_of_day", "date") if self.has(role)]
        elif self.has("time") or self.has("date"):
            needed = [column for column in self._time_columns(table, "time") if column]
        else:
            return table
        for column in needed:
            if (unknown := _unknown(table.frame[column])).any():
                table = table.filter(~unknown)
        return table

    def times(self, table: Table, role: str = "time", *, zone: str | None = None) -> NDArray[np.int64]:
        """An exchange time is zero where a row has none. The capture time then stands in."""
        if role != "exchange_time":
            return self._times(table, role, zone)
        known = ~_unknown(table.frame[self.roles[role]])
        times = np.zeros(len(table), np.int64)
        if known.any():
            times[known.to_numpy()] = self._times(table.filter(known), role, zone)
        return times

    def _times(self, table: Table, role: str, zone: str | None) -> NDArray[np.int64]:
        if role == "time" and self.has("ms_of_day"):
            table = self._with_clock(table)
            column, clock = "clock", None
        else:
            column, clock = self._time_columns(table, role)
        if re.search(r"(?:^|[_(])(?:utc|gmt)(?:$|[_)])", f"{column}_{clock}"):
            zone = "UTC"
        with blaming(self.path):
            times = table.times(column, timezone=zone or self.source.timezone, clock_column=clock)
            table.refuse(~times.is_between(0, LATEST), column, "is not between 1970 and 2200")
        return times.to_numpy()

    def _time_columns(self, table: Table, role: str) -> tuple[str, str | None]:
        """The column with the date, and the one with the time of day if that is apart."""
        if not self.has(role):
            if not self.has("date"):
                raise self.lacks(_NO_TIMES)
            return self.roles["date"], None
        column = self.roles[role]
        first = table.frame[column].drop_nulls().head(1).cast(pl.String)
        if column == "index" and first.str.contains(r"^\d{1,7}$").any():
            raise self.lacks(_NO_TIMES)
        if self.has("date") and first.str.contains(r"^(?:\d{1,2}:\d\d|\d{4}$|\d{6}$)").any():
            return self.roles["date"], column
        return column, None

    def _with_clock(self, table: Table) -> Table:
        if self.has("date"):
            days = table.dates(self.roles["date"])
        elif day := day_in_name(self.path.name):
            days = pl.Series([day])
        else:
            raise BadFile(self.path, "has times of day, but no date in a column or in its name")
        elapsed = table.integers(self.roles["ms_of_day"])
        table.refuse(~elapsed.is_between(0, 86_399_999), self.roles["ms_of_day"], "is not within a day")
        clock = (elapsed + days.dt.epoch("ms")).cast(pl.Datetime("ms"))
        return replace(table, frame=table.frame.with_columns(clock=clock))

    def symbols(self, table: Table, role: str) -> pl.Series:
        """Unknown symbols are passed over, so a garbled one must not look like one of those."""
        symbols = table.text(column := self.roles[role])
        if symbols.unique().str.contains(_GARBLED).any():
            symbols = symbols.str.replace_all("\N{NO-BREAK SPACE}", " ", literal=True)
            table.refuse(symbols.str.contains(_GARBLED), column, "has characters that no symbol has")
        return symbols

    def _numbers(self, table: Table, role: str, *, missing: bool) -> pl.Series:
        column = self.roles[role]
        if table.frame[column].dtype == pl.Float32:
            # Its shortest spelling is the number that was meant: 1.17035, not 1.17034996.
            table = replace(table, frame=table.frame.cast({column: pl.String}))
        return table.numbers(column, missing=missing)

    def prices(self, table: Table, role: str, *, missing: bool = False, may_be_raw: bool = False) -> NDArray:
        """In units of 1e-9. `may_be_raw`: Databento's tables may hold those units already."""
        column, values = self.roles[role], self._numbers(table, role, missing=missing)
        if may_be_raw:
            values = values.set((values > 9e18).fill_null(False), None)
        raw = may_be_raw and (values.abs() >= 1e6).any() and (values == values.floor()).all()
        scaled = values if raw else values * PRICE_SCALE
        table.refuse(scaled.abs() > _LARGEST_PRICE * PRICE_SCALE, column, "is too large for a price")
        units = scaled.round().cast(pl.Int64)
        if not raw and (large := (values.abs() >= 1e6).fill_null(False)).any():
            # A float is right to 15 digits, which here are five decimals. The rest would be noise.
            units = ((values * 10**5).round().cast(pl.Int64) * (PRICE_SCALE // 10**5)).zip_with(large, units)
        return units.fill_null(UNDEFINED_PRICE).to_numpy()

    def sizes(self, table: Table, role: str) -> NDArray[np.float64]:
        """Zero where the cell is empty or there is no such column."""
        if not self.has(role):
            return np.zeros(len(table))
        column, sizes = self.roles[role], self._numbers(table, role, missing=True).fill_null(0)
        table.refuse(~sizes.is_between(0, _LARGEST_SIZE), column, "is negative or too large for a size")
        return sizes.to_numpy()
