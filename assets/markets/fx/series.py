"""Daily series and the public minute bars, cut at the windows' ends by publication time."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from assets.engine.context import Context
from assets.engine.step import Made, Reader, Step, StepKind, whole
from assets.markets.fx.quality import FOUND_IN_FILES, Data, with_checks
from assets.markets.fx.variant import FxVariant
from assets.markets.listing import file_facts, listing_step
from sigmabench.lazy import pl
from sigmabench.markets.findings import Finding
from sigmabench.markets.fx.quality.daily import publication_span
from sigmabench.markets.fx.vendor import VendorFile


def series_steps(context: Context, variant: FxVariant) -> list[Step]:
    listing = variant.name("series_vendor_files")

    def files(*kinds: str) -> list[VendorFile]:
        return [file for file in variant.files if file.kind in kinds]

    @cache
    def daily() -> pl.DataFrame:
        from sigmabench.markets.fx.ingest import read_daily

        values = read_daily(variant.season, files("daily"))
        if not variant.is_placebo:
            return values
        from sigmabench.markets.fx.simulate.placebo import placebo_daily

        return placebo_daily(values, variant.key("placebo"))

    def minute_bars() -> pl.DataFrame:
        from sigmabench.markets.fx.ingest import read_minute_bars

        bars = read_minute_bars(variant.season, files("minute_bars"))
        if not variant.is_placebo:
            return bars
        # Beside a placebo's ticks, the real bars of the same minutes would give every flipped sign away.
        return bars.filter(pl.col("ts") <= variant.calendar.sessions("train")[0].open)

    @cache
    def found_in_files(kind: str) -> list[tuple[int, Finding]]:
        from sigmabench.markets.fx.quality.series_files import daily_file_findings, minute_file_findings

        if kind == "daily":
            return daily_file_findings(variant.season, files(kind))
        opens = variant.calendar.sessions("train")[0].open
        return [(opens, finding) for finding in minute_file_findings(variant.season, files(kind))]

    def cut(kind: Data, part: str, read: Callable[[], pl.DataFrame], window: str, description: str) -> Step:
        def make(_: Reader) -> Made:
            start, end = publication_span(variant.calendar, window)
            rows = read().filter(pl.col("ts").is_between(start, end, closed="right"))
            found = [finding.to_dict() for ts, finding in found_in_files(kind) if start < ts <= end]
            return Made({part: rows}, {FOUND_IN_FILES: found} if found else {})

        step = Step(
            name=variant.name(window, kind),
            description=description,
            kind=StepKind.DATA,
            window=window,
            deps=(listing,),
            make=whole(make),
            external_inputs=lambda _: (
                variant.settings("windows", "contracts", "calendar", "rolls", "data", "simulation", "secret")
                | file_facts(files(kind))
            ),
            frozen=window == "train",
            grows=True,
            group="series",
        )
        return with_checks(context, variant, step, kind)

    return [
        listing_step(
            context,
            listing,
            "The vendor's files of daily series and minute bars, each with its SHA-256.",
            None,
            lambda: files("daily", "minute_bars"),
        ),
        cut("minute_bars", "bars", minute_bars, "train", "The public minute bars, which end with train."),
        *(
            cut("daily", "values", daily, window, f"Daily values first published by the end of {window}.")
            for window in variant.season.windows.spans
        ),
    ]
