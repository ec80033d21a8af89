"""Bringing one step up to date: under a lease, within the freeze, and behind the seal."""

import ctypes
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tenacity import Retrying, stop_after_attempt, wait_exponential

from assets.steps.graph import FRESH, Graph
from assets.steps.seal import behind_seal
from assets.steps.step import Reader, Step, artifact_key
from sigmabench.errors import PlatformFault, Refused, SigmabenchError
from sigmabench.records.store import ContentDiffers

ATTEMPTS = 3


def refresh(
    graph: Graph,
    step: Step,
    units: Sequence[str],
    *,
    force: bool = False,
    on_made: Callable[[], object] = lambda: None,
) -> list[str]:
    """Make those of `units` that are due (with `force`, fresh ones too). Return all that are fresh."""
    opened = graph.opened
    # A run's trials share one lease, so they run once and in turn whoever asks for them.
    holder = units[0].partition("/")[0] if units and step.partitioned_by == "run" else ""
    with opened.home.ledger.lease(f"{opened.name} {step.name} {holder}"):
        graph.forget()
        states = {unit: graph.state(step, unit) for unit in units}
        due = [unit for unit, state in states.items() if state.due or (force and state is FRESH)]
        fresh = [unit for unit, state in states.items() if state is FRESH and unit not in due]
        for unit in fresh:
            _settle(graph, step, unit)
        if step.on_fault:
            for unit in due:
                behind_seal(graph, step, partial(_make_with_retries, graph, step, unit, on_made))
        elif due:
            behind_seal(graph, step, partial(_make_on_threads, graph, step, due, on_made))
    graph.forget()
    return [unit for unit in units if unit in due or unit in fresh]


def _make_with_retries(graph: Graph, step: Step, unit: str, on_made: Callable[[], object]) -> None:
    attempts = Retrying(stop=stop_after_attempt(ATTEMPTS), wait=wait_exponential(0.25), reraise=True)
    try:
        attempts(_make, graph, step, [unit], on_made)
    except Exception as error:
        if step.on_fault:
            step.on_fault(unit, error)
        cause = error if isinstance(error, SigmabenchError) else f"{type(error).__name__}: {error}"
        raise PlatformFault(f"{step.name} failed {ATTEMPTS} times for {unit}: {cause}") from error


def _make_on_threads(graph: Graph, step: Step, units: list[str], on_made: Callable[[], object]) -> None:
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
    store, frozen = graph.opened.store, graph.record.terms.contents if graph.record.terms else {}
    readers = {unit: Reader(store, (step.name, *step.deps)) for unit in units}
    results = iter(step.make(readers))
    for unit, reader in readers.items():
        key, made = artifact_key(step.name, unit), next(results)
        try:
            store.put(
                key,
                made.parts,
                code=step.code,
                inputs=reader.inputs | dict(step.facts(unit)),
                summary=made.summary,
                durable=step.stage == "runs",
                keep_earlier=step.stage == "runs",
                only_if=frozen[key].__eq__ if key in frozen else None,
            )
        except ContentDiffers:
            raise Refused(
                f"{key} is frozen, and would come out differently because {graph.state(step, unit).why}. "
                "Put back what changed, or start a season under a new name."
            ) from None
        # A session's tape takes hundreds of megabytes, which must be free before the next is read.
        del made
        _settle(graph, step, unit)
        on_made()
    if next(results, None) is not None:
        raise ValueError(f"{step.name} made more than was asked of it")


def _settle(graph: Graph, step: Step, unit: str) -> None:
    if not step.settled(artifact := graph.opened.store.get(artifact_key(step.name, unit))):
        step.settle(artifact)
