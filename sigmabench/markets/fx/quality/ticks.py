"""Judge the quality records. An error means that scores would be wrong; thin but honest data only warns."""

import datetime as dt
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from sigmabench.markets.findings import CHECKS_VERSION, Finding, Severity, as_of
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.settings import Contract, FxSeason

Record: TypeAlias = Mapping[str, Any]
Records: TypeAlias = Mapping[dt.date, Mapping[str, Record]]
Faults: TypeAlias = Iterator[tuple[Severity, str]]

# A share is an error only with this many rows behind it.
ENOUGH = 100
GAP_MINUTES = 30
ODD_JUMP, ABSURD_JUMP = 1.05, 1.2
OTHER_HOURS_MINUTES = 120
# The shortest part of a session that a file of one UTC day holds is an hour.
UNCOVERED_MINUTES = 55


class _Cell(NamedTuple):
    record: Record
    contract: Contract
    roll_week: bool
    always_open: bool


def _by_share(count: int, total: int, limit: float) -> Severity:
    return "error" if total >= ENOUGH and count > limit * total else "warning"


def _missing_sessions(cell: _Cell) -> Faults:
    """Every contract has quotes and trades in every session."""
    record = cell.record
    if not record["quotes"]:
        what = "quotes" if record["trades"] else "trades or quotes"
        why = "" if record["files"] else ": no file covers it"
        yield "error", f"no {what}{'' if cell.always_open else ' of the front contract'}{why}"
    elif not record["trades"]:
        yield "warning", "quotes but no trades"


def _gaps(cell: _Cell) -> Faults:
    """Files cover the whole session, and the market is never silent for long."""
    record = cell.record
    # An input such as the Dollar Index keeps its own exchange's hours.
    shut = 0 if cell.contract.scored else OTHER_HOURS_MINUTES
    if record["quotes"] and (minutes := record["uncovered_seconds"] // 60) >= UNCOVERED_MINUTES + shut:
        yield "error", f"no file covers the trades or quotes of {minutes:,} minutes"
    elif record["quotes"] and (minutes := record["longest_gap_seconds"] // 60) >= GAP_MINUTES + shut:
        hint = "is a holiday missing from the calendar"
        if cell.always_open:
            hint = "was the exchange or the recorder down"
        yield "warning", f"no quote for {minutes:,} minutes; {hint}?"
    elif cell.always_open and (minutes := record["longest_trade_gap_seconds"] // 60) >= GAP_MINUTES:
        # Such markets' trades and quotes mostly come in files of their own, so either can fail alone.
        yield "warning", f"no trade for {minutes:,} minutes"
    if record["degraded"]:
        yield "warning", "the vendor marks the day as degraded"


def _overlapping_files(cell: _Cell) -> Faults:
    """Files that cover the same time agree. Repeated rows are counted once."""
    record = cell.record
    files = ", ".join(record["files"][:6])
    if count := record["conflicting_rows"]:
        severity = _by_share(count, record["repeated_rows"], 0.001)
        yield severity, f"files that overlap differ in {count:,} rows; remove the wrong one of {files}"
    elif count := record["repeated_rows"]:
        yield "warning", f"{count:,} rows are in more than one of {files}, and are counted once"


def _stray_rows(cell: _Cell) -> Faults:
    """Every row has a time, and every trade an id of its own. Others are left out."""
    # Records from before these were counted have no such keys.
    if count := cell.record.get("untimed_rows"):
        yield "warning", f"{count:,} rows without a time are left out"
    if count := cell.record.get("repeated_ids"):
        differing = cell.record["conflicting_ids"]
        note = f"; {differing:,} differ from the first, which is kept" if differing else ""
        yield "warning", f"{count:,} trades repeat an id, and are counted once{note}"


def _crossed_quotes(cell: _Cell) -> Faults:
    """Quotes have both sides, with the bid below the ask. Others are left out."""
    record = cell.record
    kinds = ("crossed", "locked", "one_sided", "unfinished")
    counts = {kind: count for kind in kinds if (count := record[f"{kind}_quotes"])}
    invalid = sum(counts.values())
    severity = _by_share(invalid, invalid + record["quotes"], 0.5)
    # Updates in the middle of an event are an ordinary part of the feed.
    if severity == "error" or counts.keys() - {"unfinished"}:
        listed = ", ".join(f"{count:,} {kind.replace('_', '-')}" for kind, count in counts.items())
        yield severity, f"quotes left out: {listed}; {record['quotes']:,} are valid"
    if count := record["doubtful_quotes"]:
        yield "warning", f"the vendor doubts the book in {count:,} quotes"


def _stranded_quotes(cell: _Cell) -> Faults:
    """Each change of the book ends in a quote with Databento's LAST flag, so that it reaches the tape."""
    if count := cell.record.get("stranded_quotes"):
        total = count + cell.record["quotes"]
        message = f"{count:,} of {total:,} changes of the book never end in a valid quote with the LAST flag"
        yield _by_share(count, total, 0.01), f"{message}, and are lost; were records filtered out?"


def _off_tick_prices(cell: _Cell) -> Faults:
    """Prices lie on the contract's tick, are not rounded more coarsely, and trades are near the quotes."""
    record, tick = cell.record, cell.contract.tick
    prices = record["trades"] + 2 * record["quotes"]
    if count := record["off_tick_prices"]:
        yield _by_share(count, prices, 0.01), f"{count:,} of {prices:,} prices are off the tick of {tick:f}"
    if (steps := record["price_step"] // cell.contract.tick_units) >= 10 and prices >= ENOUGH:
        message = f"every price is a multiple of {steps:,} ticks: they were rounded, or the tick is wrong"
        yield "error", message
    if count := record["trades_far_from_book"]:
        yield _by_share(count, record["trades"], 0.05), f"{count:,} trades are far from the quotes"
    if count := record["bad_trades"]:
        severity = _by_share(count, count + record["trades"], 0.05)
        yield severity, f"{count:,} trades without a positive price and size are left out"


def _ticks_in_break(cell: _Cell) -> Faults:
    """Nothing trades while the market is shut. Ticks in a break are left out."""
    record = cell.record
    if count := record["trades_in_break"]:
        severity = _by_share(count, count + record["trades"], 0.01)
        yield severity, f"{count:,} trades while the market is shut; check the time zone and the holidays"
    # Orders are entered before the open, so a few quotes there are ordinary.
    elif (count := record["quotes_in_break"]) > 0.01 * record["quotes"]:
        yield "warning", f"{count:,} quotes while the market is shut"


def _aggressor_side(cell: _Cell) -> Faults:
    """Buyers trade at the ask and sellers at the bid."""
    record = cell.record
    agree, disagree = record["sides_agreeing"], record["sides_disagreeing"]
    if disagree - agree > 4 * math.sqrt(agree + disagree):
        yield "error", f"{disagree:,} of {agree + disagree:,} trades are on the wrong side: it looks inverted"
    elif agree + disagree >= ENOUGH and disagree > agree / 2:
        yield "warning", f"{disagree:,} of {agree + disagree:,} trades are on the wrong side of the quotes"
    if record["buy_volume"] + record["sell_volume"] < record["volume"] / 2:
        yield "warning", "most of the volume has no aggressor side"


def _quote_jumps(cell: _Cell) -> Faults:
    """No quote lies far from the one before it."""
    # The betting test takes its limits from the largest moves, so one wild quote would cripple it.
    if (factor := cell.record.get("largest_quote_jump", 1)) > ODD_JUMP:
        severity: Severity = "error" if factor > ABSURD_JUMP else "warning"
        yield severity, f"the mid moves by a factor of {factor:.3g} from one quote to the next"


def _roll_dates(cell: _Cell) -> Faults:
    """The calendar's front contract has more volume than the other months."""
    front, others = cell.record["volume"], cell.record["other_month_volume"]
    if others > front:
        message = f"other months traded {others:,} contracts and the front {front:,}; see rolls.dates"
        yield _by_share(others, others + front, 0.9), message
    elif cell.record["undated"] and cell.roll_week:
        yield "warning", "the symbols name no month, so the vendor's roll may differ from the season's"


_CHECKS: dict[str, Callable[[_Cell], Faults]] = {
    "missing_sessions": _missing_sessions,
    "gaps": _gaps,
    "overlapping_files": _overlapping_files,
    "stray_rows": _stray_rows,
    "crossed_quotes": _crossed_quotes,
    "stranded_quotes": _stranded_quotes,
    "off_tick_prices": _off_tick_prices,
    "quote_jumps": _quote_jumps,
    "ticks_in_break": _ticks_in_break,
    "aggressor_side": _aggressor_side,
    "roll_dates": _roll_dates,
}
CHECKS = {name: str(check.__doc__) for name, check in _CHECKS.items()}


def findings(season: FxSeason, records: Records) -> list[Finding]:
    """By session and contract. A contract that is not scored can only warn."""
    calendar, found = Calendar(season), []
    for day in sorted(records):
        for contract in season.contracts:
            roll_week = calendar.in_roll_week(contract, day)
            cell = _Cell(records[day][contract.name], contract, roll_week, season.calendar.always_open)
            found += [
                Finding(name, day, contract.name, severity if contract.scored else "warning", message)
                for name, check in _CHECKS.items()
                for severity, message in check(cell)
            ]
    return found


def grid(
    season: FxSeason, records: Records, *, sealed: bool = False, version: int = CHECKS_VERSION
) -> list[dict[str, str]]:
    """A row for each session and a column for each contract.

    A cell is "ok", or the worst severity with the checks that found something.
    In a sealed window it is only "pass" or "fail".
    """
    found: dict[tuple[dt.date, str], list[Finding]] = {}
    for finding in as_of(version, findings(season, records)):
        found.setdefault((finding.session, finding.contract), []).append(finding)

    def cell(here: list[Finding]) -> str:
        errors = [finding for finding in here if finding.severity == "error"]
        if sealed:
            return "fail" if errors else "pass"
        worst = errors or here
        return f"{worst[0].severity}: {', '.join(dict.fromkeys(f.check for f in worst))}" if worst else "ok"

    return [
        {"session": day.isoformat()} | {c.name: cell(found.get((day, c.name), [])) for c in season.contracts}
        for day in sorted(records)
    ]
