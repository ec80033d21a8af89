"""Read a CSV or Parquet file into tables, whole or in batches of bounded size."""

import re
from collections import Counter
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sigmabench.errors import BadTable
from sigmabench.tables.layout import Layout, find_layout, normal_name, split_rows
from sigmabench.tables.source import first_bytes, pieces
from sigmabench.tables.table import Table, no_such_column
from sigmabench.tables.times import DateOrder

BATCH_BYTES = 16 << 20
MAX_WHOLE_BYTES = 2 << 30
_HEAD_BYTES = 1 << 18
_LINE_END = re.compile(rb"\r\n|\r|\n")
_TOTAL_ROW = re.compile(r'(?im)^"?(?:total|sum|合计)"?[,;|\t](?P<empty>(?:"")?[,;|\t])?.*\s*\Z'.encode())
_SURPLUS = "Surplus Field"  # no normal name has a capital or a space
_TOO_FEW = "a row has fewer fields than the header, as if the file were cut short"
_TOO_MANY = "a row has more fields than the header, as if a value held a separator"

Dtypes = Mapping[str, type[pl.DataType]]


def column_names(
    path: Path | str, *, names: Sequence[str] | None = None, expect: Collection[str] = ()
) -> list[str]:
    """The file's normalised column names, from its first rows alone."""
    with closing(read_batches(path, names=names, expect=expect, batch_bytes=_HEAD_BYTES)) as batches:
        return next(batches).columns


def read_table(path: Path | str, **options: Any) -> Table:
    """The whole file, up to 2 GB in memory. The options are those of `read_batches`."""
    batches, size = [], 0.0
    for batch in read_batches(path, **options):
        batches.append(batch)
        size += batch.frame.estimated_size()
        if size > MAX_WHOLE_BYTES:
            raise BadTable(batch.path, f"the table is larger than {MAX_WHOLE_BYTES >> 30} GB")
    frame = pl.concat([batch.frame for batch in batches], how="vertical_relaxed")
    return replace(batches[0], frame=frame, lines=pl.concat([batch.lines for batch in batches]))


def read_batches(
    path: Path | str,
    *,
    names: Sequence[str] | None = None,
    expect: Collection[str] = (),
    columns: Collection[str] | None = None,
    dtypes: Dtypes | None = None,
    date_order: str | None = None,
    batch_bytes: int = BATCH_BYTES,
) -> Generator[Table, None, None]:
    """The file's rows in order, in at least one table. Its format is told from its content.

    names: the columns of a CSV file without a header. A header, if there is one, wins.
    expect: some names that the header should hold, which settle the row that is the header.
    columns: read only those of these columns that the file has.
    dtypes: pl.Int64 or pl.Float64 for columns that should hold plain numbers. Only a hint for speed: a
        batch that does not fit arrives as text, and `Table`'s methods give the same values either way.
    date_order: "dmy", "mdy" or "ymd", for dates such as 01/02/2026.
    """
    path = Path(path)
    wanted = None if columns is None else {normal_name(name) for name in columns}
    order = DateOrder(date_order)
    if first_bytes(path) == b"PAR1":
        for frame, lines in _parquet_batches(path, wanted, batch_bytes):
            yield Table(path, frame, lines, "row", ".", order)
        return

    content = pieces(path, max(batch_bytes, _HEAD_BYTES))
    first = next(content, b"")
    head = first[: first.find(b"\n", _HEAD_BYTES) + 1 or None]
    layout = find_layout(head.decode(), path, names, expect)
    chosen = _choose(layout.names, wanted, path)
    hints = {normal_name(name): kind for name, kind in (dtypes or {}).items()}
    if layout.decimal_mark != ".":
        hints = {name: kind for name, kind in hints.items() if kind.is_integer()}
    line = layout.skip_lines + 1
    first = _without_lines(first, layout.skip_lines)
    for piece in chain([first], content):
        total = _TOTAL_ROW.search(piece, max(len(piece) - _HEAD_BYTES, 0))
        if total and (layout.opens_with_value or total["empty"]):
            piece = piece[: total.start()] + b"\n" * total[0].count(b"\n")
        parsed = _parse_regular(piece, line, layout, chosen, hints)
        if parsed is None and hints:
            parsed = _parse_regular(piece, line, layout, chosen, {})
        frame, lines, n_lines = parsed or _parse_row_by_row(piece, line, layout, chosen, path)
        yield Table(path, frame, lines, "line", layout.decimal_mark, order)
        line += n_lines


def _choose(names: list[str], wanted: set[str] | None, path: Path) -> dict[str, int]:
    """The position of each column to be read. A nameless first column is the index that pandas writes."""
    names = [name or ("index" if i == 0 and "index" not in names else "") for i, name in enumerate(names)]
    chosen = [(name, i) for i, name in enumerate(names) if name and (wanted is None or name in wanted)]
    if not chosen:
        raise no_such_column(path, sorted(wanted or ()), names)
    name, count = Counter(name for name, _ in chosen).most_common(1)[0]
    if count > 1:
        raise BadTable(path, "several columns have the same name", detail=name)
    return dict(chosen)


def _without_lines(piece: bytes, count: int) -> bytes:
    start = 0
    for _ in range(count):
        match = _LINE_END.search(piece, start)
        start = match.end() if match else len(piece)
    return piece[start:]


def _nameless(layout: Layout) -> list[int]:
    return [i for i, name in enumerate(layout.names) if i and not name]


def _parse_regular(
    piece: bytes, line: int, layout: Layout, chosen: dict[str, int], hints: Dtypes
) -> tuple[pl.DataFrame, pl.Series, int] | None:
    """Parse with polars, if every line is one row with the right number of fields. Otherwise None."""
    octets = np.frombuffer(piece, np.uint8)
    n_lines = int(np.count_nonzero(octets == ord("\n"))) + (not piece.endswith(b"\n"))
    if np.count_nonzero(octets == ord(layout.separator)) != n_lines * (len(layout.names) - 1):
        return None
    has_comment = (b"#" in piece and b"# " in piece) or b"`" in piece
    if not piece or has_comment or (b"\r" in piece and re.search(rb"\r[^\n]", piece)):
        return None
    at = {i: name for name, i in chosen.items()}
    fields = [at.get(i, f"Field {i}") for i in range(len(layout.names))] + [_SURPLUS]
    must_be_empty = [fields[i] for i in _nameless(layout)] + [_SURPLUS]
    try:
        frame = (
            pl.scan_csv(
                piece,
                has_header=False,
                separator=layout.separator,
                schema={name: hints.get(name, pl.String) for name in fields},
                missing_columns="insert",
            )
            .select(pl.selectors.by_name(*chosen, *must_be_empty))
            .collect()
        )
    except pl.exceptions.PolarsError:
        return None
    if frame.height != n_lines or any(frame[name].count() for name in must_be_empty):
        return None
    frame = frame.drop(must_be_empty)
    if any(mark in piece for mark in (b" ", b"\t", b'"')) or not piece.isascii():
        stripped = pl.col(pl.String).str.strip_chars()
        frame = frame.with_columns(pl.when(stripped != "").then(stripped))
        if b' "' in piece:  # polars does not see a quote that follows a space
            return None
    is_empty_row = pl.all_horizontal(pl.all().is_null())
    if all(column.has_nulls() for column in frame) and frame.select(is_empty_row.any()).item():
        return None
    return frame, pl.int_range(line, line + n_lines, eager=True), n_lines


def _parse_row_by_row(
    piece: bytes, line: int, layout: Layout, chosen: dict[str, int], path: Path
) -> tuple[pl.DataFrame, pl.Series, int]:
    """The slow way, for a piece with empty rows, comments, separators inside quotes, or a fault to name."""
    nameless = _nameless(layout)
    needed = max(i for i, name in enumerate(layout.names) if name or not i) + 1
    odd_quotes = piece.count(b'"') % 2  # the csv module would take all later rows for one cell
    lines, rows = [], []
    for row in split_rows(piece.decode(), layout.separator, line, path):
        cells = row.cells
        if odd_quotes and row.last_line > row.line:
            raise BadTable(path, "a quote is never closed, here or further down", f"line {row.line}")
        if len(cells) < needed or any(cells[needed:]):
            cause = _TOO_FEW if len(cells) < needed else _TOO_MANY
            raise BadTable(path, cause, f"line {row.line}", f"{len(cells)} for {needed}")
        if stray := [i for i in nameless if i < needed and cells[i]]:
            raise BadTable(path, f"column {stray[0] + 1} has a value but no name", f"line {row.line}")
        lines.append(row.line)
        rows.append(cells)
    columns = [pl.Series(name, [cells[i] or None for cells in rows], pl.String) for name, i in chosen.items()]
    n_lines = piece.count(b"\n") + piece.count(b"\r") - piece.count(b"\r\n")
    return pl.DataFrame(columns), pl.Series(lines, dtype=pl.Int64), n_lines


@contextmanager
def _parquet_errors(path: Path) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except (OSError, pa.ArrowException, pl.exceptions.PolarsError) as error:
        raise BadTable(path, "not a readable Parquet file", detail=str(error)) from None


def _parquet_batches(
    path: Path, wanted: set[str] | None, batch_bytes: int
) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
    import pyarrow.parquet as pq

    with _parquet_errors(path), pq.ParquetFile(path) as file:
        stored = file.schema_arrow.names
        names = ["index" if name == "__index_level_0__" else normal_name(name) for name in stored]
        chosen = _choose(names, wanted, path)
        renames = {stored[i]: name for name, i in chosen.items()}
        batches = file.iter_batches(max(1, batch_bytes // (8 * len(chosen))), columns=list(renames))
        row = 1
        for batch in batches if file.metadata.num_rows else [file.read(list(renames))]:
            frame = pl.DataFrame(batch).rename(renames).with_columns(pl.col(pl.String).str.strip_chars())
            yield frame, pl.int_range(row, row + frame.height, eager=True)
            row += frame.height
