"""Futures symbols: which root and month they name, and which are not outright contracts."""

import datetime as dt
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sigmabench.markets.faults import BadFile
from sigmabench.markets.fx.settings import Contract
from sigmabench.markets.fx.sources import Source

MONTH_CODES = "FGHJKMNQUVXZ"
_CODE = f"(?P<month>[{MONTH_CODES}])"
_DATED = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<root>[A-Z0-9]+?) *FM{_CODE}00(?P<year>\d\d)!",  # ICE: "DX  FMZ0026!"
        rf"(?P<root>[A-Z0-9]+?) ?{_CODE}(?P<year>\d\d?|20\d\d)",  # 6EZ6, 6EZ26, 6EZ2026
        r"(?P<root>[A-Z0-9]+) (?P<month>0[1-9]|1[0-2])-(?P<year>\d\d)",  # NinjaTrader: "6E 12-26"
    )
]
_UNDATED = re.compile(r"(?P<root>[A-Z0-9_]+?)(?:\.[CNV]\.0|=F|1!|#)?")
_DAY_IN_NAME = re.compile(r"(?<!\d)20\d\d(-?)[01]\d\1[0-3]\d(?!\d)")
_MONTH_IN_NAME = re.compile(r"(?<!\d)(20\d\d)(0[1-9]|1[0-2])(?!\d)")
CONTINUOUS = re.compile(r"\w+\.[cnv]\.\d+")

# The symbol of every row in a file that has no symbols.
UNNAMED = ""


class Outright(NamedTuple):
    root: str
    month: int = 0
    """Zero where the symbol does not say, and the vendor has chosen the front contract."""
    year: str = ""
    """The last digits, as many as the symbol has."""

    def is_front(self, year: int, month: int) -> bool:
        return not self.month or (self.month == month and str(year).endswith(self.year))


@lru_cache(maxsize=1 << 16)
def parse_symbol(symbol: str) -> Outright | None:
    """None for a spread, an option, or one of ICE's settlement markets."""
    text = symbol.strip().upper().lstrip("/@")
    for pattern in _DATED:
        if match := pattern.fullmatch(text):
            month = match["month"]
            number = int(month) if month.isdigit() else MONTH_CODES.index(month) + 1
            return Outright(match["root"], number, match["year"])
    return Outright(match["root"]) if (match := _UNDATED.fullmatch(text)) else None


class Naming:
    """Finds the season's contract for each symbol of one file."""

    def __init__(self, contracts: Sequence[Contract], path: Path, source: Source) -> None:
        self._path, self._source = path, source
        self._by_root = {c.name.upper(): c for c in contracts} | {c.root.upper(): c for c in contracts}
        for theirs, ours in source.roots.items():
            if ours.upper() not in self._by_root:
                raise BadFile(path, f"its source's `roots` names {ours}, which is no contract of the season")
            self._by_root[theirs.upper()] = self._by_root[ours.upper()]

    def __call__(self, symbol: str) -> tuple[Contract, Outright] | None:
        return self._unnamed() if symbol == UNNAMED else self._find(symbol)

    def _find(self, symbol: str) -> tuple[Contract, Outright] | None:
        whole = symbol.strip().upper()
        outright = Outright(whole) if whole in self._by_root else parse_symbol(symbol)
        contract = self._by_root.get(outright.root) if outright else None
        return (contract, outright) if contract and outright else None

    def _unnamed(self) -> tuple[Contract, Outright]:
        words = re.findall(r"[A-Za-z0-9]+(?: \d\d-\d\d\b)?", self._path.name)
        found = {named for word in words if (named := self._find(word))}
        if stated := self._source.contract:
            if not (given := self._find(stated)):
                raise BadFile(self._path, f"its source's `contract`, {stated}, is no contract of the season")
            found = {given} | {named for named in found if named[0] == given[0] and not given[1].month}
        dated = {named for named in found if named[1].month}
        if len({contract for contract, _ in found}) != 1 or len(dated) > 1:
            cause = "has no symbols, and its name does not tell one contract of the season"
            raise BadFile(self._path, f"{cause}: set `contract` on its source")
        contract, outright = (dated or found).pop()
        if not dated and (delivery := _delivery_month(self._path.name)):
            outright = Outright(outright.root, int(delivery[1]), delivery[0])
        return contract, outright


def _delivery_month(name: str) -> tuple[str, str] | None:
    """The year and month in a name such as 20260720_6e_202609. Without the day, they may date the data."""
    day, months = day_in_name(name), _MONTH_IN_NAME.findall(name)
    return months[0] if day and len(months) == 1 and "".join(months[0]) >= f"{day:%Y%m}" else None


def day_in_name(name: str) -> dt.date | None:
    match = _DAY_IN_NAME.search(name)
    try:
        return dt.date.fromisoformat(match[0] if match else "")
    except ValueError:
        return None
