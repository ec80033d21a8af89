"""What the quality checks find in a season's stored data, and whether a window may be used."""

import datetime as dt
from typing import TYPE_CHECKING, Any

from assets.steps.context import Context
from assets.steps.step import artifact_key
from assets.steps.world import World
from sigmabench.records.hashing import hash_value

if TYPE_CHECKING:
    from sigmabench.market.quality import Finding


def quality_records(context: Context, world: World, window: str) -> dict[dt.date, dict[str, Any]]:
    """What reading found in each session that has been built."""
    step = world.name(window, "tape")
    found = {s.date: context.find(artifact_key(step, s.date)) for s in world.calendar.owned(window)}
    return {day: tape.manifest.summary["quality"] for day, tape in found.items() if tape is not None}


def window_findings(context: Context, world: World, window: str) -> list["Finding"]:
    from sigmabench.market.quality import findings

    return context.remember(
        world.name(window, "findings"),
        lambda: findings(world.season, quality_records(context, world, window)),
    )


def quality_errors(context: Context, world: World, window: str) -> str | None:
    """A hash of the window's quality errors, if it has any. Accepting it accepts just those."""
    found = window_findings(context, world, window)
    errors = [(f.check, str(f.session), f.contract) for f in found if f.severity == "error"]
    return hash_value([world.name(window), errors]) if errors else None


def until_sound(context: Context, world: World, window: str) -> str | None:
    """Why a window's ticks, or its warm-up's, may not be used yet."""
    for owner in world.owners(window):
        report = quality_errors(context, world, owner)
        if report and context.opened.blind(report) not in context.record.accepted:
            return f"the {owner} data fails its quality checks"
    return None
