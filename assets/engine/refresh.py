"""Bringing one step up to date: under a lease, within the freeze, and behind the seal."""

import ctypes
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from assets.engine.graph import Graph
from assets.engine.seal import behind_seal
from assets.engine.step import FRESH, Made, Reader, Step
from sigmabench.errors import Refused
from sigmabench.records.ids import artifact_key, partition_of
from sigmabench.records.store import ContentDiffers


def refresh(
    graph: Graph, step: Step, units: Sequence[str], *, on_made: Callable[[], object] = lambda: None
) -> list[str]:
    """Make those of `units` that are due. Return all that are fresh."""
    stored_season = graph.stored_season
    # A run's trials share one lease, so they run once and in turn whoever asks for them.
    holder = partition_of(units[0]) if units and step.partitioned_by == "run" else ""
    with stored_season.home.ledger.lease(f"{stored_season.name} {step.name} {holder}"):
        graph.forget()
        states = {unit: graph.state(step, unit) for unit in units}
        due = [unit for unit, state in states.items() if state.needs_making]
        fresh = [unit for unit, state in states.items() if state is FRESH]
        for unit in fresh:
            graph.finish(step, unit)
        if due:
            behind_seal(graph, step, partial(make_units, graph, step, due, on_made))
    graph.forget()
    return [unit for unit in units if unit in due or unit in fresh]


def make_units(graph: Graph, step: Step, units: list[str], on_made: Callable[[], object]) -> None:
    if step.threads == 1:
        return _make(graph, step, units, on_made)
    size = -(-len(units) // step.threads)
    shares = [units[start : start + size] for start in range(0, len(units), size)]
    with ThreadPoolExecutor(len(shares)) as pool:
        list(pool.map(lambda share: _make(graph, step, share, on_made), shares))
    # glibc keeps what threads have freed, and the next window's threads would add theirs to it.
    ctypes.CDLL(None).malloc_trim(0)
    return None


def _make(graph: Graph, step: Step, units: list[str], on_made: Callable[[], object]) -> None:
    readers = {unit: Reader(graph.stored_season.store, (step.name, *step.deps)) for unit in units}
    results = iter(step.make(readers))
    for unit, reader in readers.items():
        made = next(results)
        publish(graph, step, unit, made, reader)
        # A session's tape takes hundreds of megabytes, which must be free before the next is read.
        del made
        graph.finish(step, unit)
        on_made()
    if next(results, None) is not None:
        raise ValueError(f"{step.name} made more than was asked of it")


def publish(graph: Graph, step: Step, unit: str, made: Made, reader: Reader) -> None:
    key = artifact_key(step.name, unit)
    try:
        graph.stored_season.store.put(
            key,
            made.parts,
            code=step.code,
            inputs=reader.inputs | graph.external_inputs(step, unit),
            summary=made.summary,
            durable=step.stage == "runs",
            keep_earlier=bool(graph.record.frozen),
            only_if=graph.allowed_content(step, unit, made),
        )
    except ContentDiffers:
        fixed = "is frozen" if step.frozen else "has been fixed by the close"
        raise Refused(
            f"{key} {fixed}, and would come out differently ({graph.own_state(step, unit).why}). Put back "
            f"what changed, or run `sigmabench season amend {graph.stored_season.name} --reason TEXT`."
        ) from None
