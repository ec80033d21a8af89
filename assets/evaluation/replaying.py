"""Joins a task to the sandbox. Trials, finals, the free check and `try` all replay through here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from assets.markets.registry import get_market
from sandbox.failures import TIMEOUTS
from sandbox.replay import Answered, Replay, replay
from sandbox.slots import free_check_slot, replay_slot
from sigmabench.lazy import pl
from sigmabench.markets.window import WindowData
from sigmabench.registry import task_packages
from sigmabench.tasks import Case, Task

FREE_CHECK_SECONDS = 10


def replay_bundle(
    bundle: Path,
    task: Task,
    case: Case,
    data: WindowData,
    pack: Path | None,
    hidden: Sequence[Path] = (),
    *,
    must_repeat: Answered | None = None,
    free_check: bool = False,
    when_ready: Callable[[], object] = lambda: None,
) -> tuple[Replay, pl.DataFrame]:
    """The replay's outcome and the answers, which are empty where the submission failed.

    A failure that the machine may have caused is replayed once. It stands unless every earlier answer
    comes again, or a coin-flipper that is losing could kill itself and draw again.
    """
    # A submission's own words can carry any data that it saw, so they are kept for public data alone.
    public, limits = case.window == "train", case.season.limits
    cut_short = free_check and limits.evaluation_seconds > FREE_CHECK_SECONDS
    if cut_short:
        limits = limits.model_copy(update={"evaluation_seconds": FREE_CHECK_SECONDS})

    def attempt(answered: Answered | None) -> tuple[Replay, pl.DataFrame]:
        dialogue = get_market(task.market).dialogue(task, case, data)
        result = replay(
            bundle,
            dialogue,
            limits=limits,
            pack=pack,
            diagnostics=public,
            hidden=[*hidden, *task_packages()],
            must_repeat=answered,
            when_ready=when_ready,
        )
        return result, pl.DataFrame() if result.failure else dialogue.answers

    with free_check_slot() if free_check else replay_slot():
        first, answers = attempt(must_repeat)
        code = first.failure and first.failure["code"]
        if cut_short and code == "evaluation_timeout":
            # The check found no fault in the time that it had. A slow bundle may still be within its limits.
            return replace(first, failure=None), answers
        # On public data a timeout costs nothing, and is not worth waiting for twice.
        if not first.machine_may_be_cause or (public and code in TIMEOUTS):
            return first, answers
        second, again = attempt(first.answered if first.repeated else must_repeat)
    return (second, again) if second.repeated else (first, answers)
