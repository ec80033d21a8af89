"""Daily series: from Bloomberg's tickers and the market's conventions to US dollars and fractions."""

import datetime as dt
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import polars as pl

from sigmabench.markets.faults import BadFile, blaming
from sigmabench.markets.fx.readers.columns import ColumnRoles
from sigmabench.markets.fx.series import DAILY
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.sources import Source
from sigmabench.markets.fx.vendor import VendorFile
from sigmabench.remembered import remembered
from sigmabench.tables import Table

# The market quotes these in dollars, and every other currency per dollar.
_IN_DOLLARS = (
    *("EUR", "GBP", "AUD", "NZD"),
    *("XAU", "XAG", "XPT", "XPD", "XBT", "XET", "BTC", "ETH"),
    "DXY",  # An index, which stays as it is.
)
_DEPOSITS = {"US": "USD", "EU": "EUR", "JY": "JPY", "BP": "GBP", "SF": "CHF", "AD": "AUD", "CD": "CAD",
             "ND": "NZD", "MP": "MXN"}  # fmt: skip
_SERIES = {"": "spot", "1M": "points", "V1M": "volatility", "25R1M": "risk_reversal", "RATE1M": "rate"}
_TICKER = re.compile(
    r"(?P<first>[A-Z]{3})/?(?P<second>[A-Z]{3})??(?P<series>|1M|V1M|25R1M|RATE1M)|(?P<deposit>[A-Z]{2})DRA"
)
_FIELD, _ANY_FIELD = "PX_LAST", "PX_[A-Z]+"
_NEW_YORK, _CLOSE = "America/New_York", dt.time(17)
_IN_PERCENT = ("volatility", "risk_reversal", "rate")
_LARGEST_PREMIUM = 0.1
_ROWS = pl.Schema([*DAILY.items(), ("per_dollar", pl.Boolean())])


class Ticker(NamedTuple):
    currency: str
    series: str
    per_dollar: bool


def parse_ticker(text: str) -> Ticker | None:
    """None for a cross, another tenor, or anything else that the season has no use for."""
    code, *rest = re.split(r"[\s_]+", text.strip().upper())
    if not (match := _TICKER.fullmatch(code)) or (rest and rest[-1] not in ("CURNCY", "INDEX")):
        return None
    if match["deposit"]:
        return Ticker(_DEPOSITS[match["deposit"]], "rate", False) if match["deposit"] in _DEPOSITS else None
    first, second, series = match["first"], match["second"], _SERIES[match["series"]]
    if series == "rate":
        return Ticker(first, series, False)
    if second is None:
        is_currency = first != "USD" and (rest[-1:] == ["CURNCY"] or bool(match["series"]))
        return Ticker(first, series, first not in _IN_DOLLARS) if is_currency else None
    if (first == "USD") == (second == "USD"):
        return None
    return Ticker(second if first == "USD" else first, series, first == "USD")


def _ticker_columns(columns: ColumnRoles, field: str = _FIELD) -> dict[str, str]:
    """Each column's ticker. A header of two rows gives names such as `('EURUSD Curncy', 'PX_LAST')`."""
    tickers = {name: re.sub(rf"{field}|[_(),'|:]", " ", name.upper()) for name in columns.names}
    return {name: ticker for name, ticker in tickers.items() if parse_ticker(ticker)}


def is_daily(columns: ColumnRoles) -> bool:
    wide = bool(_ticker_columns(columns))
    return (columns.has("date") or columns.has("time")) and (columns.has("ticker", "value") or wide)


class DailyFile(NamedTuple):
    values: pl.DataFrame
    """As the market quotes them, but for percentages, which become fractions."""
    undated_rows: int
    unread_tickers: set[Ticker]
    """Known tickers that the file names without giving a single PX_LAST value."""


def read_daily_file(path: Path, source: Source) -> DailyFile:
    columns = ColumnRoles(path, source)
    wide = {} if columns.has("ticker", "value") else _ticker_columns(columns)
    frames = [_ROWS.to_frame()]
    named = set(_ticker_columns(columns, _ANY_FIELD).values()) if wide else set()

    def closing_rows(table: Table) -> Table:
        if wide:
            return table
        tickers = columns.symbols(table, "ticker")
        named.update(known := [ticker for ticker in tickers.unique() if parse_ticker(ticker)])
        keep = tickers.is_in(known)
        if columns.has("field"):
            keep &= table.text(columns.roles["field"]).str.to_uppercase() == _FIELD
        return table.filter(keep)

    for table in columns.tables(tuple(wide), dated=True, select=closing_rows):
        with blaming(path):
            for name, ticker in wide.items():
                frames.append(_values(columns, table, name, [ticker] * len(table)))
            if not wide:
                tickers = table.text(columns.roles["ticker"])
                frames.append(_values(columns, table, columns.roles["value"], tickers))
    if not len(values := pl.concat(frames)):
        raise BadFile(path, f"has no {_FIELD} value of a known ticker, such as EURUSD Curncy")
    read = set(values.select("currency", "series").unique().iter_rows())
    unread = {t for t in map(parse_ticker, named) if t and (t.currency, t.series) not in read}
    return DailyFile(values, len(columns.untimed_lines), unread)


def _values(columns: ColumnRoles, table: Table, column: str, tickers: Iterable[str]) -> pl.DataFrame:
    if not len(table):
        return _ROWS.to_frame()
    source = columns.source
    frame = pl.DataFrame(
        {
            "ticker": tickers,
            "date": table.dates(columns.roles.get("date") or columns.roles["time"]),
            "value": table.numbers(column, missing=True),
            "marked": table.frame[column].cast(pl.String).str.ends_with("%"),
        }
    )
    parsed = [(text, *ticker) for text in frame["ticker"].unique() if (ticker := parse_ticker(text))]
    known = pl.DataFrame(parsed, ["ticker", *Ticker._fields], orient="row")
    frame = frame.join(known, on="ticker", maintain_order="left")
    ts = _publication(columns, table, frame["date"])
    series, value = frame["series"], frame["value"]
    table.refuse(series.is_in(["spot", "volatility"]) & (value <= 0), column, "must be above zero")
    sizes = {"JPY": 1e-2} | {name.upper(): size for name, size in source.point_sizes.items()}
    unit = (
        pl.when(pl.col("series") == "points")
        .then(pl.col("currency").replace_strict(sizes, default=1e-4, return_dtype=pl.Float64))
        .when(pl.col("series").is_in(_IN_PERCENT) & ~pl.col("marked"))
        .then(0.01)
        .otherwise(1.0)
    )
    return frame.with_columns(ts=ts, value=pl.col("value") * unit).drop_nulls("value").select(_ROWS.names())


def _publication(columns: ColumnRoles, table: Table, dates: pl.Series) -> pl.Series:
    """When each value became known. Where a file leaves room for doubt, the later time counts."""
    source = columns.source
    zone = source.timezone or _NEW_YORK

    def usual(days: pl.Series) -> pl.Series:
        clock, where = (_CLOSE, _NEW_YORK) if source.published is None else (source.published, zone)
        return days.dt.combine(clock).dt.replace_time_zone(where, ambiguous="latest").dt.epoch("ns")

    def has_clock(role: str) -> pl.Series:
        cells = table.frame[columns.roles[role]]
        return cells.cast(pl.String).str.contains(r":|\d{10}|\d[T ]\d{4}").fill_null(False)

    if not columns.has("published"):
        ts = usual(dates + dt.timedelta(days=source.published_days_later))
        if any(has_clock(role).any() for role in ("time", "date") if columns.has(role)):
            ts = ts.clip(pl.Series(columns.times(table, zone=zone)))
        return ts
    if has_clock("published").any():
        ts = pl.Series(columns.times(table, "published"))
        local = ts.cast(pl.Datetime("ns", "UTC")).dt.convert_time_zone(zone)
        # Spreadsheets write a bare date as its midnight.
        days, ts = local.dt.date(), ts.zip_with(local.dt.time() != dt.time(), usual(local.dt.date()))
    else:
        ts = usual(days := table.dates(columns.roles["published"]))
    table.refuse(days < dates, columns.roles["published"], "is before the value's own date")
    return ts


@remembered
def daily_file(file: VendorFile) -> DailyFile:
    """It is read once for its values and its checks."""
    return read_daily_file(file.path, file.source)


def read_daily(season: FxSeason, files: Iterable[VendorFile]) -> pl.DataFrame:
    """All history of the season's currencies and of the dollar, in order of publication."""
    chosen = [file for file in files if file.kind == "daily"]
    if not chosen:
        return DAILY.to_frame()
    key = ("currency", "series", "date")
    tables = [daily_file(f).values.with_columns(file=i) for i, f in enumerate(chosen)]
    currencies = ["USD", *(contract.name for contract in season.contracts)]
    quoted = pl.concat(tables).filter(pl.col("currency").is_in(currencies)).sort(*key, "ts", "file")
    repeats = quoted.with_columns(
        first=pl.first("file").over(key), agreed=pl.col("value").is_close(pl.first("value").over(key))
    )
    for row in repeats.filter(~pl.col("agreed")).iter_rows(named=True):
        cause = f"gives another value than {chosen[row['first']].name} for the same series and date"
        raise BadFile(chosen[row["file"]].path, cause, f"{row['currency']} {row['series']}, {row['date']}")
    quoted = quoted.unique(key, keep="first", maintain_order=True)
    series, value = pl.col("series"), pl.col("value")
    converted = (
        pl.when(pl.col("per_dollar") & series.is_in(["spot", "forward"]))
        .then(1 / value)
        .when(pl.col("per_dollar") & (series == "risk_reversal"))
        .then(-value)
        .otherwise(value)
    )
    outright = pl.concat([quoted.filter(series != "points"), _forwards(quoted, chosen)])
    return outright.with_columns(value=converted).select(DAILY.names()).sort("ts", *key)


def _forwards(quoted: pl.DataFrame, files: list[VendorFile]) -> pl.DataFrame:
    """Outrights, known once both their points and that day's spot are."""
    points, spots = (quoted.filter(series=name) for name in ("points", "spot"))
    pairs = points.join(spots, on=("currency", "date"), suffix="_spot", maintain_order="left")
    same_way = pl.col("per_dollar") == pl.col("per_dollar_spot")
    pairs = pairs.with_columns(spot=pl.when(same_way).then("value_spot").otherwise(1 / pl.col("value_spot")))
    for row in pairs.filter(pl.col("value").abs() > _LARGEST_PREMIUM * pl.col("spot")).iter_rows(named=True):
        cause = "has forward points too large for their spot; check its source's `point_sizes`"
        raise BadFile(files[row["file"]].path, cause, f"{row['currency']}, {row['date']}")
    known, outright = pl.max_horizontal("ts", "ts_spot"), pl.col("spot") + pl.col("value")
    return pairs.with_columns(series=pl.lit("forward"), ts=known, value=outright).select(quoted.columns)
