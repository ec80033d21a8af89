"""A placebo season's tape: the source's ticks, with each move of the mid under a random sign."""

from __future__ import annotations

import datetime as dt
from itertools import pairwise

from assets.engine.step import Made, Reader, Step, StepKind, each
from assets.markets.fx.variant import FxVariant
from sigmabench.markets.fx.tape import StoredTape, tape_tables
from sigmabench.records.hashing import hash_value
from sigmabench.records.ids import artifact_key


def placebo_step(variant: FxVariant, window: str) -> Step:
    owners, source = variant.calendar.owners, variant.name(window, "source_tape")
    days = [session.date for session in variant.calendar.owned(window)]
    # Price levels carry over, so each session reads the one before it.
    before = {later: earlier for earlier, later in pairwise(owners)}

    def make(unit: str, reader: Reader) -> Made:
        from sigmabench.markets.fx.simulate.placebo import placebo_session

        day = dt.date.fromisoformat(unit)
        real = reader.get(source, day)
        levels = {}
        if day in before:
            levels = reader.get(variant.name(owners[before[day]], "tape"), before[day])["levels"]
        session, key = variant.calendar.session(day), variant.key("placebo")
        tape, levels = placebo_session(variant.season, session, StoredTape(real), key, levels)
        return Made(tape_tables(tape) | {"levels": levels}, real.manifest.summary)

    def facts(unit: str) -> dict[str, str]:
        found = [
            variant.stored_season.store.find(artifact_key(source, day)) for day in days if str(day) < unit
        ]
        earlier = hash_value([None if tape is None else tape.manifest.content for tape in found])
        return variant.settings("costs", "secret") | {"source:earlier sessions": earlier}

    earlier_window = (variant.name(owners[before[days[0]]], "tape"),) if days[0] in before else ()
    return Step(
        name=variant.name(window, "tape"),
        description=f"The placebo of {window}: the same ticks, with moves of the mid flipped at random.",
        kind=StepKind.DATA,
        window=window,
        deps=(source, *earlier_window),
        make=each(make),
        partitioned_by="session",
        units=lambda: list(map(str, days)),
        external_inputs=facts,
        frozen=window == "train",
        group="tape",
    )
