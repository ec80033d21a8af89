"""What the quality checks find in the stored ticks, daily series and minute bars."""

import datetime as dt
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from inspect import getfile
from pathlib import Path
from typing import Any, Literal, TypeAlias

import sigmabench
from assets.engine.context import Context
from assets.engine.step import Step
from assets.markets.fx.variant import FxVariant
from assets.markets.quality import Inspection, checks_version, first_objection
from sigmabench.lazy import pl
from sigmabench.markets.findings import Finding, as_of
from sigmabench.markets.fx.quality import ticks as quality
from sigmabench.markets.fx.quality.daily import DAILY_CHECKS, daily_findings
from sigmabench.markets.fx.quality.minutes import MINUTE_CHECKS, minute_findings
from sigmabench.markets.fx.vendor import absent_files
from sigmabench.records.files import write_text
from sigmabench.records.hashing import hash_file, hash_value
from sigmabench.records.ids import artifact_key
from sigmabench.records.store import Artifact
from sigmabench.registry import get_task

Data: TypeAlias = Literal["tape", "daily", "minute_bars", "vendor_files"]
"""What is checked, as in the names of the steps that make it."""
Judge: TypeAlias = Callable[[Sequence[Artifact]], list[Finding]]

CHECKS: dict[Data, Mapping[str, str]] = {
    "tape": quality.CHECKS,
    "daily": DAILY_CHECKS,
    "minute_bars": MINUTE_CHECKS,
}
# In a series' summary: what only its files can tell, and its values do not.
FOUND_IN_FILES = "found_in_files"


class _TapeInspection(Inspection):
    @property
    def error_hash(self) -> str | None:
        """In the form that the first release's ledgers hold."""
        places = [(f.check, str(f.session), f.contract) for f in self.errors]
        return hash_value([self.variant.name(self.window), places]) if places else None


def quality_records(context: Context, variant: FxVariant, window: str) -> dict[dt.date, dict[str, Any]]:
    """What reading found in each session that has been built."""
    step = variant.name(window, "tape")
    found = {s.date: context.find(artifact_key(step, s.date)) for s in variant.calendar.owned(window)}
    return {day: tape.manifest.summary["quality"] for day, tape in found.items() if tape is not None}


def _tape(context: Context, variant: FxVariant, window: str) -> Inspection:
    records = quality_records(context, variant, window)
    found = as_of(checks_version(context), quality.findings(variant.season, records))

    def covered(day: dt.date) -> bool:
        cells = [records[day][contract.name] for contract in variant.season.scored]
        return any(
            cell["files"] and cell["uncovered_seconds"] < 60 * quality.UNCOVERED_MINUTES for cell in cells
        )

    last = max(filter(covered, records), default=None)
    if window == "train":
        return _TapeInspection(variant, window, "tape", "ticks", found, arrived=bool(records))
    # The file that ends the window before holds this one's first evening too, so its tape may be built.
    arrived = last is not None and last >= variant.season.windows.spans[window].first
    awaited_from = last + dt.timedelta(1) if last else dt.date.min
    return _TapeInspection(variant, window, "tape", "ticks", found, arrived, awaited_from)


def _series(
    context: Context, variant: FxVariant, window: str, data: Data, steps: Sequence[str], judge: Judge
) -> Inspection:
    """`judge` gets the artifacts of `steps`, of which the window's own is the last."""
    stored = context.find(steps[-1])
    title = "daily series" if data == "daily" else "minute bars"
    inspection = partial(Inspection, variant, window, data, title, optional=True)
    if stored is None or not any(part["rows"] for part in stored.manifest.files.values()):
        return inspection(arrived=False)
    parts = [part for step in steps if (part := context.find(step))]
    kept = _kept_findings(variant, parts)
    try:
        judged = json.loads(kept.read_bytes())
    except (OSError, ValueError):
        if stored.altered():
            # Damage to the store is no fault of the vendor's data. `backfill` finds and repairs it.
            return inspection()
        judged = []
        if len(parts) == len(steps) and not any(part.altered() for part in parts[:-1]):
            judged = [finding.to_dict() for finding in judge(parts)]
            write_text(kept, json.dumps(judged))
    found = map(Finding.from_dict, [*stored.manifest.summary.get(FOUND_IN_FILES, ()), *judged])
    return inspection(as_of(checks_version(context), found))


def _kept_findings(variant: FxVariant, parts: Sequence[Artifact]) -> Path:
    """Years of minute bars are judged only once. The file is named by all that decides its findings."""
    checks = [
        sigmabench.__version__,
        *(hash_file(Path(getfile(f))) for f in (daily_findings, minute_findings)),
    ]
    contents = {part.manifest.key: part.manifest.content for part in parts}
    name = hash_value([checks, variant.stored_season.settings, contents])[:32]
    return variant.stored_season.folder / variant.name("survey") / f"findings-{name}.json"


def _daily(context: Context, variant: FxVariant, window: str) -> Inspection:
    def judge(parts: Sequence[Artifact]) -> list[Finding]:
        needed = any("daily" in get_task(name).reads for name in variant.season.tasks)
        values = pl.concat(part["values"] for part in parts)
        return daily_findings(variant.season, window, values, prices_needed=needed)

    return _series(context, variant, window, "daily", variant.daily_steps(window), judge)


def _minute_bars(context: Context, variant: FxVariant, window: str) -> Inspection:
    def judge(parts: Sequence[Artifact]) -> list[Finding]:
        return minute_findings(variant.season, parts[0]["bars"])

    return _series(context, variant, window, "minute_bars", [variant.name(window, "minute_bars")], judge)


def _vendor_files(context: Context, variant: FxVariant, window: str) -> Inspection:
    """Files that a vendor's manifest.json lists and its folder lacks."""
    spans, found = variant.season.windows.spans, []
    awaited_from = inspect(context, variant, window, "tape").awaited_from
    for absent in absent_files(variant.season, context.stored_season.path.parent):
        day = absent.day or spans["train"].first
        owner = next((name for name, span in spans.items() if day <= span.last), None)
        # Minute bars end with train, and ticks outside the tape's sessions are not read.
        unread = {"minute_bars": owner != "train", "ticks": absent.day and day not in variant.calendar.owners}
        if owner == window and day < awaited_from and not unread.get(absent.kind):
            message = "the vendor's manifest.json lists it, and the folder lacks it"
            found.append(Finding("absent_files", day, absent.path.name, "error", message))
    return Inspection(variant, window, "vendor_files", "vendor files", found)


_INSPECTORS = {"tape": _tape, "daily": _daily, "minute_bars": _minute_bars, "vendor_files": _vendor_files}


def inspect(context: Context, variant: FxVariant, window: str, data: Data) -> Inspection:
    return context.remember(
        variant.name(window, data, "inspection"), lambda: _INSPECTORS[data](context, variant, window)
    )


def with_checks(context: Context, variant: FxVariant, step: Step, data: Data) -> Step:
    window = str(step.window)
    return replace(
        step, checks=CHECKS[data], findings=lambda: inspect(context, variant, window, data).findings
    )


def fx_inspections(context: Context, variant: FxVariant) -> Iterator[Inspection]:
    sources = variant.season.data
    for window in variant.season.windows.spans:
        listed: dict[Data, object] = {
            "tape": sources.ticks and variant.calendar.owned(window),
            "daily": sources.daily,
            "minute_bars": sources.minute_bars and window == "train",
            # A frozen season works on from what it has stored, wherever its files have gone.
            "vendor_files": not context.record.frozen,
        }
        yield from (inspect(context, variant, window, data) for data in listed if listed[data])


def why_unsound(context: Context, variant: FxVariant, window: str, data: Data = "tape") -> str | None:
    """Why a window's data, or that of its warm-up, may not be used yet."""
    spans = list(variant.season.windows.spans)
    owners = variant.owners(window) if data == "tape" else spans[: spans.index(window) + 1]
    return first_objection(context, (inspect(context, variant, owner, data) for owner in owners))
