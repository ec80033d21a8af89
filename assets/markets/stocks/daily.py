"""From vendor files to each window's daily bars, and from those to what was known on each day."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import polars as pl

from assets.engine.context import Context
from assets.engine.step import Made, Reader, Step, StepKind, whole
from assets.markets.listing import file_facts, listing_step
from assets.markets.stocks.quality import inspect, verdict
from assets.markets.stocks.variant import StockVariant, up_to
from sigmabench.markets.stocks.quality.checks import DAILY_CHECKS
from sigmabench.markets.stocks.sources import SPELLS
from sigmabench.markets.stocks.vendor import StockFile
from sigmabench.season import WINDOWS

_LISTING = "daily_vendor_files"


def daily_steps(context: Context, variant: StockVariant) -> Iterator[Step]:
    @cache
    def files() -> list[StockFile]:
        return [file for file in variant.files if file.listed_as in ("daily", *SPELLS)]

    data = variant.season.data
    yield listing_step(
        context,
        variant.name(_LISTING),
        "The vendor's files of daily bars, members and listings, each with its SHA-256.",
        None,
        files,
        waiting=None if data.quotes and not data.daily else "no file of daily bars has arrived",
    )
    for window in WINDOWS:
        yield _bars(variant, window, files)
        yield _panel(context, variant, window)


def _bars(variant: StockVariant, window: str, files: Callable[[], list[StockFile]]) -> Step:
    season, quotes = variant.season, variant.name(window, "quotes")
    from_quotes = bool(season.data.quotes and not season.data.daily)

    def make(reader: Reader) -> Made:
        from sigmabench.markets.stocks.ingest import bars_from_quotes, read_daily, window_part

        read = read_daily(season, files())
        if from_quotes:
            days = (reader.get(quotes, day).table("rows") for day in season.owned(window))
            read["bars"] = bars_from_quotes(season, days)
        return Made(window_part(season, window, read))

    return Step(
        name=variant.name(window, "daily_bars"),
        description=f"What the vendor says of {window}'s days, in our units and symbols, and nothing later.",
        kind=StepKind.DATA,
        window=window,
        deps=(variant.name(_LISTING), *([quotes] if from_quotes else [])),
        make=whole(make),
        external_inputs=lambda _: (
            variant.settings("windows", "calendar", "rules", "data") | file_facts(files())
        ),
        frozen=window == "train",
        grows=True,
        group="daily",
    )


def _panel(context: Context, variant: StockVariant, window: str) -> Step:
    season = variant.season
    sources = tuple(variant.name(earlier, "daily_bars") for earlier in reversed(up_to(window)))

    def make(reader: Reader) -> Made:
        from sigmabench.markets.stocks.daily import build_panel
        from sigmabench.markets.stocks.quality.daily import daily_findings
        from sigmabench.markets.stocks.window import window_panel

        parts = [reader.get(step) for step in sources]
        tables: dict[str, Any] = {name: pl.concat(part[name] for part in parts) for name in parts[0]}
        whole_panel = build_panel(season, season.days_through(window), **tables)
        panel = window_panel(season, window, whole_panel)
        first = season.days(window)[0]
        days = zip(panel.sessions, panel.traded, strict=True)
        last = max((day for day, traded in days if traded.any() and day >= first), default=None)
        return Made(
            panel.to_parts(), verdict(daily_findings(season, window, parts[0]["bars"], whole_panel), last)
        )

    return Step(
        name=variant.name(window, "daily"),
        description=f"{window.title()} and its history: prices, universe and limits as known on each day.",
        kind=StepKind.DATA,
        window=window,
        deps=sources,
        make=whole(make),
        external_inputs=lambda _: variant.settings("windows", "calendar", "rules", "universe"),
        frozen=window == "train",
        group="daily",
        checks=DAILY_CHECKS,
        findings=lambda: inspect(context, variant, window, "daily").findings,
    )
