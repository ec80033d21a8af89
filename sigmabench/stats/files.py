"""Read a user's file of returns: one column for each seed, or one row for each seed and period."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sigmabench.errors import BadInput
from sigmabench.stats.inputs import Floats
from sigmabench.stats.runs import Runs
from sigmabench.tables import Table, read_table
from sigmabench.tables.numbers import without_missing

MAX_CELLS = 100_000_000

_DATES = ("timestamp", "datetime", "date_time", "date_and_time", "date", "ts", "time", "session")
_PERIODS = (*_DATES, "period", "step", "t", "day", "week", "month", "year", "index", "unnamed:_0")
_SEEDS = ("seed", "run", "strategy", "trial")
_RETURNS = ("return", "returns", "ret", "pnl", "value")
_REGIME = "regime"
_LOOKS_DATED = r"^\d{1,4}[-/.](?:\d{1,2}|[A-Za-z]{3,9})[-/.]\d|^\d{4}-\d\d$"


def read_returns(
    path: Path, *, columns: Sequence[str] = (), compound: bool = True, date_order: str | None = None
) -> Runs:
    """`columns` picks the columns of returns. Otherwise they are all but those of period, seed and regime."""
    table = read_table(path, names=[], expect=(*_PERIODS, *_RETURNS, *columns), date_order=date_order)
    if not len(table):
        raise BadInput(f"{path}: there are no rows below the header")
    period_column = _period_column(table)
    may_name_seeds = len(table.columns) > 1 and (columns or table.find(*_RETURNS))
    seed_column = table.find(*_SEEDS) if may_name_seeds else None
    labels = (period_column, seed_column, _REGIME, *_PERIODS)
    names = list(dict.fromkeys(map(table.require, columns))) or [
        c for c in table.columns if c not in labels and not _is_remarks(table.frame[c])
    ]
    if seed_column and not columns:
        names = [table.require(*_RETURNS)]
    if not names or (seed_column and len(names) > 1):
        raise BadInput(f"{path}: expected one column of returns{'' if seed_column else ' or more'}")
    values = np.column_stack([_returns(table, name, compound, may_stop=not seed_column) for name in names])

    seed_of = np.zeros(len(table), np.int64)
    if seed_column:
        seeds = _label(table, seed_column)
        names = seeds.unique(maintain_order=True).to_list()
        seed_of = seeds.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
    if period_column:
        periods, period_of = np.unique(_period_labels(table, period_column), return_inverse=True)
        repeated = ~pl.Series(period_of * len(names) + seed_of).is_first_distinct()
        table.refuse(repeated, period_column, f"appears twice{' for one seed' if seed_column else ''}")
    else:
        periods, rows = None, pl.DataFrame({"seed": seed_of})
        period_of = rows.select(pl.int_range(pl.len()).over("seed")).to_numpy()[:, 0]

    shape = (int(period_of.max()) + 1, len(names))
    if shape[0] * shape[1] > MAX_CELLS:
        raise BadInput(
            f"{path}: {shape[0]:,} periods × {shape[1]:,} seeds is above the limit of {MAX_CELLS:,}"
        )
    returns = np.full(shape, np.nan)
    if seed_column:
        returns[period_of, seed_of] = values[:, 0]
    else:
        returns[period_of] = values
    return Runs(tuple(names), returns, ~np.isnan(returns), periods, _regimes(table, period_of, shape[0]))


def _label(table: Table, column: str) -> pl.Series:
    return table.text(column).str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")


def _is_remarks(column: pl.Series) -> bool:
    """Words alone. A seed that is all NaN, inf or #DIV/0! is not remarks, and must not vanish."""
    if column.dtype != pl.String or column.str.contains(r"(?i)\d|^#|^[-+]?inf").any():
        return False
    return without_missing(column).count() > 0


def _period_column(table: Table) -> str | None:
    if len(table.columns) == 1:
        return None
    if named := table.find(*_PERIODS):
        return named
    first = table.frame.to_series()
    dated = first.dtype.is_temporal() or (first.dtype == pl.String and first.str.contains(_LOOKS_DATED).any())
    return first.name if dated else None


def _period_labels(table: Table, column: str) -> NDArray[Any]:
    cells = table.frame[column]
    if cells.dtype != pl.Date and cells.cast(pl.String).str.contains(r"^-?\d{1,7}(\.0+)?$").all():
        return table.integers(column).to_numpy()
    clock = table.find("time") if column == "date" else None
    return table.times(column, timezone="UTC", clock_column=clock).to_numpy().astype("datetime64[ns]")


def _returns(table: Table, column: str, compound: bool, *, may_stop: bool) -> Floats:
    numbers = table.numbers(column, missing=True)
    values = numbers.to_numpy()
    # A run may start late or stop early, with empty cells. A gap or a NaN would hide what happened there.
    filled = table.frame[column].is_not_null().to_numpy()
    if not filled.any():
        raise BadInput(f"{table.path}: column {column} is empty")
    running = np.maximum.accumulate(filled) & np.maximum.accumulate(filled[::-1])[::-1] if may_stop else True
    if (gaps := np.flatnonzero(np.isnan(values) & running)).size:
        cause = f"column {column} has no value. Write 0 for a period without a position"
        raise table.error(int(gaps[0]), cause)
    if compound:
        advice = "Returns are fractions (0.01, or 1%); for log returns or profits, turn compounding off"
        table.refuse(numbers < -1, column, f"loses more than everything. {advice}")
        if np.nanmin(values) >= 0 and np.nanmedian(values) > 0.5:
            raise BadInput(f"{table.path}: column {column} looks like prices or a counter. {advice}")
    return values


def _regimes(table: Table, period_of: NDArray[np.intp], n_periods: int) -> NDArray[np.str_] | None:
    if not table.find(_REGIME):
        return None
    written = _label(table, _REGIME)
    table.refuse(written.str.len_chars() > 100, _REGIME, "is longer than 100 characters")
    labels = written.to_numpy().astype(str)
    regimes = np.empty(n_periods, labels.dtype)
    regimes[period_of] = labels
    differs = pl.Series(regimes[period_of] != labels)
    table.refuse(differs, _REGIME, "is not the regime that other seeds give that period")
    return regimes
