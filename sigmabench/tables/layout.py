"""Find a CSV file's separator, header and decimal mark from its first rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sigmabench.errors import BadTable
from sigmabench.tables.numbers import DECIMAL_COMMA, DECIMAL_POINT, MISSING

MAX_COLUMNS = 100_000
_SAMPLE_ROWS = 100
# The comma comes last, since "1,5;2,5" splits evenly at either mark.
_SEPARATORS = "\t;|,"
_VALUE = re.compile(
    r"[-+−(]?[$€£]?[.,]?\d[\d\s.,:/'’+\-−eETZ%)]*(?:[AP]M|UTC|GMT)?"
    r"|\d{1,2}[- ][A-Z][A-Za-z]{2,8}[- ]\d.*|[A-Z][A-Za-z]{2,8}\.? \d{1,2},? \d{4}.*"
)
_UNIT = re.compile(r"[-%$€£¥]?|[\[(][^\d\])]+[\])]")


class Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]  # one for each field of a row; empty where the header leaves it so
    skip_lines: int  # the lines above the first row of data
    decimal_mark: str | None
    opens_with_value: bool  # a date or number, so that "Total" in the first column can be no data


def normal_name(name: str) -> str:
    """`" Bid Size "`, `"bid-size"` and `"<BID_SIZE>"` are all `bid_size`."""
    return re.sub(r"[\s_-]+", "_", name.strip().strip("<>#\ufeff").strip().casefold())


def split_rows(text: str, separator: str, first_line: int, path: Path) -> Iterator[Row]:
    """The rows that hold anything, with their cells stripped. "# " and ``` start a comment."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells) and not raw[0].startswith(("# ", "```")):
                yield Row(line, first_line + reader.line_num - 1, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        cause = "not valid CSV, perhaps for a quote left open"
        raise BadTable(path, cause, f"line {line}", str(error)) from None


def find_layout(head: str, path: Path, names: Sequence[str] | None, expect: Collection[str]) -> Layout:
    """`names` stand in if there is no header; those beyond its end are column_1, column_2 and so on."""
    separator, rows = _choose_separator(head, path, headerless=bool(names))
    if not rows:
        raise BadTable(path, "the file is empty")
    if max(len(row.cells) for row in rows) > MAX_COLUMNS:
        raise BadTable(path, f"more than {MAX_COLUMNS:,} columns")
    units = {row.line: row.last_line for row in rows[1:] if _is_units(row)}
    rows = [row for row in rows if row.line not in units]
    first_data = _first_data_row(rows)
    header = _header_row(rows, first_data, {normal_name(name) for name in (*expect, *(names or ()))}, path)
    if header is not None:
        # pandas leaves the corner empty in all rows of a header but the last.
        while header + 1 < (first_data or 0) and not rows[header].cells[0] and _is_words(rows[header + 1]):
            header += 1
        found, skip_lines, data = _names(rows[: header + 1]), rows[header].last_line, rows[header + 1 :]
        skip_lines = units.get(skip_lines + 1, skip_lines)
    elif names is None or first_data is None:
        cause = "no header row names every column of the data. If there is none, give its `header`"
        raise BadTable(path, cause, f"line {rows[first_data or 0].line}")
    else:
        # A row as wide as the data is kept even if it looks wrong, so that its fault is reported.
        width = _usual_width(rows[first_data:])
        data = rows[next(i for i, row in enumerate(rows) if i == first_data or _filled_width(row) >= width) :]
        if len(names) > len(data[0].cells):
            cause = f"has fewer columns than its `header` names: {', '.join(names)}"
            raise BadTable(path, cause, f"line {data[0].line}")
        found = [*names, *(f"column_{i + 1}" for i in range(len(names), width))]
        skip_lines = data[0].line - 1
    found = [normal_name(name) for name in found]
    while found and not found[-1]:
        found.pop()
    fields = Counter(len(row.cells) for row in data).most_common(1)[0][0] if data else 0
    found += [""] * (fields - len(found))
    opens_with_value = bool(data and _VALUE.fullmatch(data[0].cells[0]))
    return Layout(separator, found, skip_lines, _decimal_mark(data, separator), opens_with_value)


def _choose_separator(head: str, path: Path, headerless: bool) -> tuple[str, list[Row]]:
    def sample(separator: str) -> list[Row]:
        return list(islice(split_rows(head, separator, 1, path), _SAMPLE_ROWS))

    def evenness(rows: list[Row]) -> float:
        lower = rows[len(rows) // 2 :]  # clear of any titles
        return sum(len(row.cells) > 1 for row in lower) / max(len(lower), 1)

    samples = {separator: sample(separator) for separator in _SEPARATORS if separator in head}
    best = max(samples, key=lambda separator: evenness(samples[separator]), default=",")
    if best not in samples or evenness(samples[best]) < 0.5:
        # One column. A comma in it then belongs to a number.
        return ("\t", sample("\t")) if "," in head else (",", sample(","))
    if best == "," and not headerless:
        unsplit = sample("\t")
        body = [row.cells[0] for row in unsplit if "," in row.cells[0]]
        if all(re.fullmatch(r"[-+−]?\d+,\d+(?:[eE][-+]?\d+)?\s?%?", cell) for cell in body):
            if "," in unsplit[0].cells[0] and not any(re.search(r",0\d", cell) for cell in body):
                return best, samples[best]
            return "\t", unsplit
    return best, samples[best]


def _is_value(cell: str) -> bool:
    return bool(cell) and (cell.lower() in MISSING or _VALUE.fullmatch(cell) is not None)


def _is_words(row: Row) -> bool:
    return not any(map(_is_value, row.cells))


def _is_units(row: Row) -> bool:
    """A row of dashes alone may be missing values."""
    return all(map(_UNIT.fullmatch, row.cells)) and row.cells[0] != "-"


def _filled_width(row: Row) -> int:
    return next(i + 1 for i in reversed(range(len(row.cells))) if row.cells[i])


def _usual_width(rows: list[Row]) -> int:
    return Counter(map(_filled_width, rows)).most_common(1)[0][0]


def _first_data_row(rows: list[Row]) -> int | None:
    """The first row with numbers or dates where most rows have them."""
    shapes = [frozenset(i for i, cell in enumerate(row.cells) if _is_value(cell)) for row in rows]
    counts = Counter(shape for shape in reversed(shapes) if shape)
    if not counts:
        return None
    usual = counts.most_common(1)[0][0]
    return next(i for i, shape in enumerate(shapes) if shape >= usual and not _counts_columns(rows, i))


def _counts_columns(rows: list[Row], index: int) -> bool:
    """Whether this is the header "0,1,2" or ",0,1" that pandas writes for unnamed columns."""
    cells = rows[0].cells
    labels = cells if cells[0] else cells[1:]
    if index or len(cells) < 2 or labels != [str(i) for i in range(len(labels))]:
        return False
    return any("." in cell for row in rows[1:] for cell in row.cells) and len(rows) > 2


def _header_row(rows: list[Row], first_data: int | None, expect: set[str], path: Path) -> int | None:
    above = rows[:first_data]
    matches = [len(expect.intersection(map(normal_name, row.cells))) for row in above]
    width = _usual_width(rows[first_data or 0 :])
    if first_data is None:
        width = max(map(_filled_width, rows))
    full = [i for i, row in enumerate(above) if _filled_width(row) >= width]
    if any(matches):
        return max(range(len(above)), key=lambda i: (i in full and matches[i] > 0, matches[i], i))
    if not full:
        return None
    if first_data is None:
        return full[0]
    wordy = [i for i in full if _is_words(above[i])]
    if not wordy:
        return full[-1]
    header = wordy[-1]
    if header - 1 in wordy and above[header - 1].last_line + 1 == above[header].line:
        cause = "two rows could be the header. Keep one, or put an empty line below the title"
        raise BadTable(path, cause, f"line {above[header - 1].line} or line {above[header].line}")
    return header


def _names(down_to_header: list[Row]) -> list[str]:
    """Where the header only repeats itself, as fields do under tickers, the full rows above it join in."""
    first, *names = down_to_header[-1].cells
    for row in reversed(down_to_header[-3:-1]):
        if 1 in Counter(filter(None, names)).values() or len(row.cells[1:]) != len(names):
            break
        if all(row.cells[1:]):
            names = [f"{upper} {name}" for upper, name in zip(row.cells[1:], names, strict=True)]
    return [first, *names]


def _decimal_mark(data: list[Row], separator: str) -> str | None:
    cells = [cell for row in data for cell in row.cells[:100]]
    patterns = {",": DECIMAL_COMMA, ".": DECIMAL_POINT}
    if marks := [mark for mark, pattern in patterns.items() if any(re.search(pattern, c) for c in cells)]:
        return marks[0] if len(marks) == 1 else None
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    return None if separator == ";" or any("," in cell for cell in cells) else "."
