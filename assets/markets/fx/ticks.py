"""From vendor files to the tape, the thresholds and the bars."""

import datetime as dt
from collections.abc import Iterator, Mapping
from functools import cache

from assets.engine.context import Context
from assets.engine.step import Made, Reader, Step, StepKind, each, whole
from assets.markets.fx.placebo import placebo_step
from assets.markets.fx.quality import why_unsound, with_checks
from assets.markets.fx.variant import FxVariant
from assets.markets.listing import file_facts, listing_step
from sigmabench.markets.fx.tape import StoredTape, tape_tables
from sigmabench.markets.fx.vendor import VendorFile
from sigmabench.records.ids import artifact_key
from sigmabench.season import WINDOWS
from sigmabench.season.sessions import MINUTE

_TAPE_SETTINGS = ("contracts", "calendar", "rolls", "data")
_SEAM = 30 * MINUTE


def tick_steps(context: Context, variant: FxVariant) -> list[Step]:
    windows = [window for window in WINDOWS if variant.calendar.owned(window)]
    read = {window: _listing_and_tape(context, variant, window) for window in windows}
    steps = [listing for listing, _ in read.values()]
    for window, (_, tape) in read.items():
        if variant.is_placebo:
            steps.append(tape)
            tape = placebo_step(variant, window)
        steps.append(with_checks(context, variant, tape, "tape"))
        steps += [_thresholds(context, variant)] if window == "train" else []
        steps.append(_bars(variant, window))
    return steps


def _files_of(context: Context, variant: FxVariant, day: str) -> list[VendorFile]:
    session = variant.calendar.session(dt.date.fromisoformat(day))
    files = variant.tick_files(session)
    if session.date != variant.season.windows.train.last or not context.record.frozen:
        return files
    # A recorder's file may open with the last moments of the day before. One that arrives after the
    # freeze serves the later sessions, and train stays as it was frozen.
    entered = context.record.files.get(variant.name("train", "vendor_files"), {})
    return [
        f for f in files if f.name in entered or not session.close - _SEAM < f.start < session.close < f.end
    ]


def _sessions(variant: FxVariant, window: str) -> list[str]:
    return [str(session.date) for session in variant.calendar.owned(window)]


def _listing_and_tape(context: Context, variant: FxVariant, window: str) -> tuple[Step, Step]:
    @cache
    def files() -> list[VendorFile]:
        found = (file for day in _sessions(variant, window) for file in _files_of(context, variant, day))
        return list({file.name: file for file in found}.values())

    def make(readers: Mapping[str, Reader]) -> Iterator[Made]:
        from sigmabench.markets.fx.ingest import read_sessions

        sessions = [variant.calendar.session(dt.date.fromisoformat(day)) for day in readers]
        for _, tape, quality in read_sessions(variant.season, files(), sessions):
            yield Made(tape_tables(tape), {"quality": quality})
            del tape

    description = f"The vendor's tick files that touch the {window} window, each with its SHA-256."
    awaited = f"no tick file for the {window} window has arrived"
    listing = listing_step(context, variant.name(window, "vendor_files"), description, window, files, awaited)
    return listing, Step(
        name=variant.name(window, "source_tape" if variant.is_placebo else "tape"),
        description=f"Cleaned trades and valid quotes in {window}, warm-up included.",
        kind=StepKind.DATA,
        window=window,
        deps=(listing.name,),
        make=make,
        partitioned_by="session",
        units=cache(lambda: _sessions(variant, window)),
        external_inputs=lambda day: (
            variant.settings(*_TAPE_SETTINGS) | file_facts(_files_of(context, variant, day))
        ),
        waiting=lambda _: None if files() else awaited,
        frozen=window == "train",
        threads=2,
        group="tape",
    )


def _thresholds(context: Context, variant: FxVariant) -> Step:
    tape = variant.name("train", "tape")

    def make(reader: Reader) -> Made:
        from sigmabench.markets.fx.bars import solve_thresholds

        thresholds = solve_thresholds(variant.season, lambda day: StoredTape(reader.get(tape, day)))
        return Made({"thresholds": thresholds}, {variant.season.costs.currency.lower(): thresholds})

    return Step(
        name=variant.name("thresholds"),
        description="The traded value that closes a bar, for each contract. Solved on train alone.",
        kind=StepKind.DATA,
        window="train",
        deps=(tape,),
        make=whole(make),
        external_inputs=lambda _: variant.settings("bars", "contracts", "windows"),
        waiting=lambda _: why_unsound(context, variant, "train"),
        frozen=True,
        group="thresholds",
    )


def _bars(variant: FxVariant, window: str) -> Step:
    tape, thresholds = variant.name(window, "tape"), variant.name("thresholds")

    def make(day: str, reader: Reader) -> Made:
        from sigmabench.markets.fx.bars import session_bars

        session = variant.calendar.session(dt.date.fromisoformat(day))
        values = reader.get(thresholds)["thresholds"]
        bars = session_bars(variant.season, session, StoredTape(reader.get(tape, day)), values)
        return Made({"bars": bars}, {"complete": int(bars["complete"].sum())})

    return Step(
        name=variant.name(window, "bars"),
        description=f"The official bars of {window}. A strategy is called at each complete one.",
        kind=StepKind.DATA,
        window=window,
        deps=(tape, thresholds),
        needs=lambda day: (artifact_key(tape, day), thresholds),
        make=each(make),
        partitioned_by="session",
        units=cache(lambda: _sessions(variant, window)),
        external_inputs=lambda _: variant.settings("contracts", "calendar"),
        group="bars",
    )
