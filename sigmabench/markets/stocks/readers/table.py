"""A vendor's table, read by our fields and in our units."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath

import polars as pl

from sigmabench.errors import BadTable
from sigmabench.markets.stocks.readers import symbols
from sigmabench.markets.stocks.readers.columns import FieldColumns, known_names, number_names
from sigmabench.markets.stocks.rules import Rules
from sigmabench.markets.stocks.sources import StockSource
from sigmabench.tables import Table, read_batches
from sigmabench.tables.layout import normal_name
from sigmabench.tables.numbers import MISSING

YES_OR_NO = {
    **dict.fromkeys(("1", "true", "yes", "y", "是"), True),
    **dict.fromkeys(("0", "false", "no", "n", "否"), False),
}
_KNOWN_NAMES = known_names()
_NUMBERS = dict.fromkeys(number_names(), pl.Float64)
# Floats that vendors have calculated with come out as 9.769999999999999.
_DECIMALS = 8


def given_columns(source: StockSource) -> dict[str, str]:
    return {field: normal_name(column) for field, column in source.columns.items()}


def tables(path: Path, source: StockSource) -> Iterator[Table]:
    expected = _KNOWN_NAMES | set(source.columns.values())
    # The season's own `columns` may give a known name another meaning.
    dtypes = None if source.columns else _NUMBERS
    return read_batches(
        path, names=source.header, expect=expected, dtypes=dtypes, date_order=source.date_order
    )


def _translated(texts: pl.Series, meanings: Mapping[str, object], dtype: type[pl.DataType]) -> pl.Series:
    """Several times as quick as `replace_strict`."""
    places = texts.cast(pl.Enum(list(meanings))).to_physical()
    return pl.Series(texts.name, list(meanings.values()), dtype).gather(places)


@dataclass(frozen=True)
class VendorTable:
    """A field that the file lacks comes as nulls."""

    table: Table
    columns: FieldColumns
    source: StockSource
    rules: Rules
    name: PurePath
    """The file's path, or its path inside an archive."""

    def __contains__(self, field: str) -> bool:
        return field in self.columns.of

    def column(self, field: str) -> str:
        if field not in self:
            cause = f"has no column for {field}. Name it in the source's `columns`"
            raise BadTable(self.table.path, cause, detail=f"it has {', '.join(self.table.columns[:30])}")
        return self.table.require(self.columns.of[field])

    def repeated(self, value: object, dtype: type[pl.DataType]) -> pl.Series:
        return pl.Series([value], dtype=dtype).new_from_index(0, len(self.table))

    def numbers(self, field: str, unit: float | None = None) -> pl.Series:
        """`unit` stands in for the one that the vendor is known to use."""
        if field not in self:
            return self.repeated(None, pl.Float64)
        values = self.table.numbers(self.column(field), missing=True)
        unit = unit or self.columns.unit(field)
        return (values * unit).round(_DECIMALS if unit <= 1 else 2)

    def percentages(self, field: str) -> pl.Series:
        """As fractions, whether they are written as 1.5 or as 1.5%."""
        written = self.table.frame[self.column(field)] if field in self else None
        if written is not None and written.dtype == pl.String and written.str.ends_with("%").any():
            return self.numbers(field, 1)
        return self.numbers(field)

    def coded(self, field: str, meanings: Mapping[str, object], dtype: type[pl.DataType]) -> pl.Series:
        if field not in self:
            return self.repeated(None, dtype)
        codes = self.table.text(column := self.column(field), missing=True)
        # A column of flags that has passed through floats holds 1.0.
        words = {code: re.sub(r"[.,]0+$", "", code.lower()) for code in codes.drop_nulls().unique()}
        unknown = codes.is_in([code for code, word in words.items() if word not in (*meanings, *MISSING)])
        self.table.refuse(unknown, column, f"is none of {', '.join(meanings)}")
        return _translated(codes, {code: meanings.get(word) for code, word in words.items()}, dtype)

    def symbols(self) -> pl.Series:
        if "symbol" not in self:
            if not (symbol := symbols.spelt(self.source.symbol or symbols.in_name(self.name), self.rules)):
                cause = "has no column of symbols and is not named after a stock. Give the source's `symbol`"
                raise BadTable(self.table.path, cause)
            return self.repeated(symbol, pl.String)
        written = self.table.text(column := self.column("symbol"))
        spellings = {text: symbols.spelt(text, self.rules) for text in written.unique()}
        spelt = _translated(written, spellings, pl.String)
        self.table.refuse(spelt.is_null(), column, "is not a stock's symbol")
        return spelt
