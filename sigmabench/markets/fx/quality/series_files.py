"""What only the files of the daily series and minute bars can tell, and their stored values do not."""

import datetime as dt
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from sigmabench.markets.findings import Finding, Severity
from sigmabench.markets.fx.readers.columns import ColumnRoles
from sigmabench.markets.fx.readers.daily import daily_file
from sigmabench.markets.fx.readers.dbn import is_dbn
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.vendor import VendorFile

# The values of its series that a file's last number is held against.
_NEIGHBOURS = 20


def _stored_name(series: str) -> str:
    return "forward" if series == "points" else series


def _digits(number: str) -> str:
    """The significant ones, which are the same in percent, in points and as a fraction."""
    return re.sub(r"\D", "", number).strip("0")


def _unended_number(path: Path) -> str | None:
    """The number on which a text file stops without a line end."""
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 64, 0))
        # Without their zero bytes, the digits of UTF-16 are those of ASCII.
        found = re.search(rb'[,;\t|]"?-?(\d+[.,]?\d*)\Z', file.read().replace(b"\0", b""))
    return found[1].decode() if found else None


def _cut_short(file: VendorFile, values: pl.DataFrame) -> Iterator[tuple[int, Finding]]:
    """Many whole files lack the last line end too, so the number must also be shorter than its like."""
    last, number = values.row(-1, named=True), _unended_number(file.path)
    series = values.filter(currency=last["currency"], series=last["series"])["value"].tail(_NEIGHBOURS + 1)
    *others, own = (_digits(f"{value:.11e}".partition("e")[0]) for value in series)
    if number is None or not _digits(number).endswith(own) or len(others) < 2:
        return
    if len(own) < min(map(len, others)):
        *usual, move = np.abs(np.diff(series.to_numpy()))
        severity: Severity = "error" if move > max(usual) else "warning"
        message = f"{file.name} stops in a short number, without a line end; is it cut short?"
        name = _stored_name(last["series"])
        yield last["ts"], Finding("daily_files", last["date"], last["currency"], severity, message, name)


def daily_file_findings(season: FxSeason, files: Iterable[VendorFile]) -> list[tuple[int, Finding]]:
    """Each with the time that puts it in a window. What concerns a file as a whole is train's."""
    train, scored = season.sessions("train")[0], season.scored_names
    read = {file.name: (file, daily_file(file)) for file in files}
    known = {key for _, its in read.values() for key in its.values["currency", "series"].unique().rows()}
    found = []
    for name, (file, its) in read.items():
        found += [(ts, cut) for ts, cut in _cut_short(file, its.values) if cut.contract in ("USD", *scored)]
        if its.undated_rows:
            message = f"{its.undated_rows:,} rows of {name} have no date, and are left out"
            found.append((train.open, Finding("daily_files", train.date, "", "warning", message)))
        for currency, series, _ in sorted(its.unread_tickers):
            if currency in ("USD", *scored) and (currency, series) not in known:
                message = (
                    f"{name} names its ticker, and has no PX_LAST value of it; other fields are not read"
                )
                finding = Finding("daily_files", train.date, currency, "error", message, _stored_name(series))
                found.append((train.open, finding))
    return found


def _untimed_rows(file: VendorFile) -> int:
    if is_dbn(file.path):
        return 0
    columns = ColumnRoles(file.path, file.source)
    for _ in columns.tables():
        pass
    return len(columns.untimed_lines)


def minute_file_findings(season: FxSeason, files: Sequence[VendorFile]) -> list[Finding]:
    days: set[dt.date] = {day for file in files for day in file.degraded if day <= season.windows.train.last}
    messages = [(day, "the vendor marks the day as degraded") for day in sorted(days)]
    messages += [
        (season.windows.train.first, f"{count:,} rows of {file.name} have no time, and are left out")
        for file in files
        if (count := _untimed_rows(file))
    ]
    return [Finding("minute_files", day, "", "warning", message) for day, message in messages]
