"""What the quality checks find in a season's stored data, and whether a window may be used."""

import datetime as dt
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from assets.engine.context import Context
from assets.markets.variant import Variant
from sigmabench.markets.findings import CHECKS_VERSION, Finding
from sigmabench.records.hashing import hash_value


@dataclass(frozen=True)
class Inspection:
    """One dataset in one window of one variant."""

    variant: Variant
    window: str
    dataset: str
    """As in the name of the step that makes it, `WINDOW_DATASET`."""
    title: str
    """For people, in the plural: "minute bars"."""
    findings: list[Finding] = field(default_factory=list)
    arrived: bool = True
    """False while no file of the window is there."""
    awaited_from: dt.date = dt.date.max
    """The files of this session and of all later ones are still to come."""
    optional: bool = False
    """Whether a freeze goes ahead although train has none of it."""

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def error_hash(self) -> str | None:
        """Accepting it accepts just these errors."""
        errors = [(f.check, str(f.session), f.contract, f.series) for f in self.errors]
        return hash_value([self.variant.name(self.window, self.dataset), errors]) if errors else None


def checks_version(context: Context) -> int:
    return context.record.checks_version or CHECKS_VERSION


def inspections(context: Context) -> Iterator[Inspection]:
    """Of all the data that the season lists."""
    for variant in context.variants:
        yield from context.market.inspections(context, variant)


def accepted(context: Context, inspection: Inspection) -> bool:
    errors = inspection.error_hash
    return errors is not None and context.stored_season.blind(errors) in context.record.accepted


def first_objection(context: Context, needed: Iterable[Inspection]) -> str | None:
    """Why the data of these inspections may not be used yet."""
    for inspection in needed:
        if inspection.errors and not accepted(context, inspection):
            if not inspection.arrived:
                return f"the {inspection.title} of {inspection.window} have not arrived"
            return f"the {inspection.window} data fails its quality checks"
    return None


def built_report(context: Context, objection: str | None) -> tuple[dict[str, Any] | None, str | None]:
    """Train's figures, or why there are none. `objection` is why its data may not be used."""
    if objection:
        return None, f"There are no figures, because {objection}."
    if (stored := context.find("report")) is None or context.changed_input("report"):
        name = context.stored_season.name
        return None, f"The figures have not been built; see `sigmabench season status {name}`."
    return stored["report"], None
