"""Rows of a user's file that remember where they came from, so that every error can name the line."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from sigmabench.errors import BadTable
from sigmabench.tables.layout import normal_name
from sigmabench.tables.numbers import Fault, first_true, parse_floats, parse_integers, refuse, without_missing
from sigmabench.tables.times import DateOrder, parse_dates, parse_times


def no_such_column(path: Path, wanted: Sequence[str], found: Sequence[str]) -> BadTable:
    return BadTable(path, f"no column named {' or '.join(wanted)}", detail=f"it has {', '.join(found[:30])}")


@dataclass(frozen=True)
class Table:
    """Column names are lower case with underscores. Read values through the methods, which check them.

    Each method refuses an empty or "NA" cell, unless `missing=True`, which gives null.
    """

    path: Path
    frame: pl.DataFrame
    lines: pl.Series  # for each row, its line in a CSV file or its row in a Parquet file, from 1
    line_word: str = "line"
    decimal_mark: str | None = "."
    date_order: DateOrder = field(default_factory=DateOrder)

    def __len__(self) -> int:
        return self.frame.height

    @functools.cached_property
    def columns(self) -> list[str]:
        return self.frame.columns

    def find(self, *names: str) -> str | None:
        """The first of `names` that is a column."""
        return next((name for name in map(normal_name, names) if name in self.columns), None)

    def require(self, *names: str) -> str:
        if (found := self.find(*names)) is None:
            raise no_such_column(self.path, names, self.columns)
        return found

    def filter(self, keep: pl.Series) -> "Table":
        return replace(self, frame=self.frame.filter(keep), lines=self.lines.filter(keep))

    def error(self, row: int, cause: str, detail: str = "") -> BadTable:
        return BadTable(self.path, cause, f"{self.line_word} {self.lines[row]}", detail)

    def refuse(self, wrong: pl.Series, column: str, cause: str) -> None:
        """Raise for the first row where `wrong` holds: "FILE, line 7: a value in column size CAUSE"."""
        refuse(wrong, self._fault(self.frame[self.require(column)]), cause)

    def text(self, column: str, *, missing: bool = False) -> pl.Series:
        values = self._values(column, "text", True).cast(pl.String)
        return self._checked(values, values, missing)

    def numbers(self, column: str, *, missing: bool = False) -> pl.Series:
        """Finite Float64 values. "1.5%" is 0.015."""
        values = self._values(column, "numbers", False)
        return self._checked(parse_floats(values, self.decimal_mark, self._fault(values)), values, missing)

    def integers(self, column: str, *, missing: bool = False) -> pl.Series:
        values = self._values(column, "whole numbers", False)
        return self._checked(parse_integers(values, self.decimal_mark, self._fault(values)), values, missing)

    def times(
        self,
        column: str,
        *,
        timezone: str | None = None,
        clock_column: str | None = None,
        missing: bool = False,
    ) -> pl.Series:
        """Int64 nanoseconds since 1970 UTC. A time without a zone is in `timezone`, or refused.

        `clock_column` holds the time of day, where the file keeps it apart from the date.
        """
        values = self._values(column, "times", True)
        if clock_column is not None:
            clock = self.text(clock_column, missing=missing)
            values = without_missing(values.cast(pl.String)) + " " + clock
        times = parse_times(values, timezone, self.date_order, self._fault(values))
        return self._checked(times, values, missing)

    def dates(self, column: str, *, missing: bool = False) -> pl.Series:
        """The calendar dates as written."""
        values = self._values(column, "dates", True)
        return self._checked(parse_dates(values, self.date_order, self._fault(values)), values, missing)

    def _values(self, column: str, wanted: str, temporal: bool) -> pl.Series:
        values = self.frame[self.require(column)]
        kind = values.dtype
        if kind in (pl.Categorical, pl.Enum, pl.Null):
            return values.cast(pl.String)
        is_time = temporal and kind in (pl.Date, pl.Datetime, pl.Time)
        if kind == pl.String or kind.is_numeric() or is_time or (kind == pl.Boolean and wanted == "text"):
            return values
        raise BadTable(self.path, f"column {values.name} holds {kind}, not {wanted}")

    def _fault(self, cells: pl.Series) -> Fault:
        def fault(row: int, cause: str) -> BadTable:
            cell = cells.slice(row, 1).cast(pl.String)[0]
            return self.error(row, f"a value in column {cells.name} {cause}", repr(str(cell)[:60]))

        return fault

    def _checked(self, values: pl.Series, cells: pl.Series, missing: bool) -> pl.Series:
        if not missing and values.has_nulls():
            raise self.error(first_true(values.is_null()) or 0, f"column {cells.name} has no value")
        return values.alias(cells.name)
