"""Daily bars as BaoStock, Tushare, AkShare, JoinQuant and Yahoo save them, and tables of closes."""

from dataclasses import replace

import polars as pl

from sigmabench.errors import BadTable
from sigmabench.markets.stocks.daily import BARS, PRICES
from sigmabench.markets.stocks.readers import symbols
from sigmabench.markets.stocks.readers.table import YES_OR_NO, VendorTable
from sigmabench.markets.stocks.rules import Rules

ALL_PRICES = (*PRICES, "preclose", "limit_up", "limit_down")
# BaoStock's flag: adjusted backward, adjusted forward, or as quoted.
_ADJUSTED = {"1": True, "2": True, "3": False}
# Files that have passed through float32 hold 16.870001.
_NOISE = 5e-7


def _rounded(price: pl.Expr, rules: Rules) -> pl.Expr:
    if rules.tick is None:
        return price
    return (price / float(rules.tick)).round() * float(rules.tick)


def finished(bars: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """With all the columns of `BARS`, and without noise in the prices. A price of 0 is none."""
    bars = bars.match_to_schema(BARS, missing_columns="insert", extra_columns="ignore")
    price = pl.col(ALL_PRICES)
    exact = pl.when((_rounded(price, rules) / price - 1).abs() < _NOISE).then(_rounded(price, rules))
    return bars.lazy().with_columns(pl.when(price != 0).then(exact.otherwise(price).round(8))).collect()


def as_quoted(bars: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Undo the adjustment of Qlib and JoinQuant, whose prices have been multiplied by their `factor`."""
    factor = pl.col("factor").fill_null(1)
    prices = [name for name in ALL_PRICES if name in bars.columns]
    return bars.with_columns(_rounded(pl.col(prices) / factor, rules))


def read_bars(file: VendorTable) -> pl.DataFrame:
    file = _without_ticker_rows(file)
    source, rules = file.source, file.rules
    suspended = file.coded("suspended", YES_OR_NO, pl.Boolean)
    bars = pl.DataFrame(
        {
            "symbol": file.symbols(),
            "session": file.table.dates(file.column("session")),
            **{name: file.numbers(name) for name in (*ALL_PRICES, "factor")},
            "volume": file.numbers("volume", source.volume_unit),
            "amount": file.numbers("amount", source.amount_unit),
            "turnover": file.percentages("turnover"),
            "suspended": ~file.coded("trading", YES_OR_NO, pl.Boolean) if "trading" in file else suspended,
            "st": file.coded("st", YES_OR_NO, pl.Boolean),
            "adjusted": file.coded("adjustflag", _ADJUSTED, pl.Boolean),
        }
    )
    # A new listing can change hands more than once in a day, but no stock does so on most days.
    if bars.select(pl.col("turnover").median() > 1).item():
        cause = "is no fraction. Call the column amount if it is money, or turnover_rate if per cent"
        file.table.refuse(bars["turnover"] > 1, file.column("turnover"), cause)
    close = pl.col("close")
    if "preclose" not in file and "price_change" in file:
        bars = bars.with_columns(preclose=close - file.numbers("price_change"))
    elif "preclose" not in file and "percent_change" in file:
        bars = bars.with_columns(preclose=_rounded(close / (1 + file.percentages("percent_change")), rules))
    if "factor" in file:
        file.table.refuse(bars["factor"] <= 0, file.column("factor"), "is not above 0")
        if file.columns.vendor.applies_factor and file.column("factor") == "factor":
            # Their volumes have been divided by the factor.
            volume = (pl.col("volume") * pl.col("factor").fill_null(1)).round()
            bars = as_quoted(bars, rules).with_columns(volume)
    elif "adj_close" in file:
        bars = bars.with_columns(factor=pl.when(close > 0).then(file.numbers("adj_close") / close))
    # A table of many stocks is often filled out with empty rows for the days before a listing.
    return finished(bars, rules).filter(close.is_not_null() | pl.col("preclose").is_not_null())


def _without_ticker_rows(file: VendorTable) -> VendorTable:
    """yfinance puts two more rows below its header, one with the ticker and one with the word Date."""
    first = file.table.frame[file.column("session")]
    if first.dtype != pl.String or first.head(2).to_list() != ["Ticker", "Date"]:
        return file
    source = file.source.model_copy(update={"symbol": file.table.frame[file.column("close")][0]})
    return replace(file, table=file.table.filter(pl.int_range(len(first), eager=True) >= 2), source=source)


def read_closes(file: VendorTable) -> pl.DataFrame:
    """A column of dates, and one column of closes for each stock."""
    days, parts = file.table.dates(date := file.column("session")), []
    for column in file.table.columns:
        if column not in (date, "index"):
            if not (symbol := symbols.spelt(column, file.rules)):
                raise BadTable(file.table.path, "a column is not named after a stock", detail=column)
            closes = pl.DataFrame({"session": days, "close": file.table.numbers(column, missing=True)})
            parts.append(closes.with_columns(symbol=pl.lit(symbol)).drop_nulls())
    return finished(pl.concat(parts), file.rules)


def read_spells(file: VendorTable) -> pl.DataFrame:
    ends = {
        end: file.table.dates(file.column(end), missing=True) if end in file else file.repeated(None, pl.Date)
        for end in ("first", "last")
    }
    file.column("symbol")
    file.table.refuse(ends["first"] > ends["last"], file.column("first"), "is later than the spell's end")
    return pl.DataFrame({"symbol": file.symbols(), **ends})
