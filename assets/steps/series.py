"""Daily series and the public minute bars, cut at the windows' ends by publication time."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import polars as pl

from assets.steps.context import Context
from assets.steps.listing import file_facts, listing_step
from assets.steps.placebo import daily_of_placebo
from assets.steps.step import Made, Step, whole
from assets.steps.world import World

if TYPE_CHECKING:
    from sigmabench.market.vendor import VendorFile


def series_steps(context: Context, world: World) -> list[Step]:
    listing = world.name("series_vendor_files")

    def files(*kinds: str) -> list["VendorFile"]:
        return [file for file in world.files if file.kind in kinds]

    @cache
    def daily() -> pl.DataFrame:
        from sigmabench.market.ingest import read_daily

        values = read_daily(world.season, files("daily"))
        return daily_of_placebo(world, values) if world.is_placebo else values

    def minute_bars() -> pl.DataFrame:
        from sigmabench.market.ingest import read_minute_bars

        bars = read_minute_bars(world.season, files("minute_bars"))
        # Beside a placebo's ticks, the real bars of the same minutes would give every flipped sign away.
        return (
            bars.filter(pl.col("ts") <= world.calendar.sessions("train")[0].open)
            if world.is_placebo
            else bars
        )

    def cut(kind: str, part: str, read: Callable[[], pl.DataFrame], window: str, description: str) -> Step:
        def make() -> Made:
            ends = {name: world.calendar.sessions(name)[-1].close for name in world.season.windows.spans}
            start = max((end for end in ends.values() if end < ends[window]), default=-(2**63))
            return Made({part: read().filter(pl.col("ts").is_between(start, ends[window], closed="right"))})

        return Step(
            name=world.name(window, kind),
            description=description,
            stage="data",
            window=window,
            deps=(listing,),
            make=whole(lambda _: make()),
            facts=lambda _: (
                world.settings("windows", "contracts", "calendar", "rolls", "data", "simulation", "secret")
                | file_facts(files(kind))
            ),
            frozen=window == "train",
        )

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
            for window in world.season.windows.spans
        ),
    ]
