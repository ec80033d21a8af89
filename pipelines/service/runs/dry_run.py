"""Replays on train, from the public pack alone: `try`, and the free check before a trial is charged."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from assets.evaluation.replaying import replay_bundle
from sandbox.bundles import store_bundle
from sandbox.replay import Replay
from sandbox.slots import worker_count
from sigmabench.lazy import pl
from sigmabench.pack import Pack, load_pack
from sigmabench.records.pack_folder import INDEX
from sigmabench.research.sessions import Sessions
from sigmabench.tasks import Parts, Task
from sigmabench.tasks.scorecard import score, score_failure

if TYPE_CHECKING:
    from sigmabench.research.study import Study

# Two replays that began in the same second would answer alike, even if the clock gave them their seed.
_HEAD_START_SECONDS = 2


class Tried(NamedTuple):
    study: Study
    report: dict[str, Any]
    """The scorecard, with what only a replay on train may tell."""
    answers: pl.DataFrame | None = None
    parts: Parts | None = None
    """The scorecard with its tables."""


def kept_pack(folder: Path) -> Pack:
    """For a process's many replays, with the bars and labels that it has made. Mending replaces its index."""
    return _loaded(folder, (folder / INDEX).stat().st_ctime_ns)


# A season with a twin has two packs.
@lru_cache(maxsize=2)
def _loaded(folder: Path, written: int) -> Pack:
    return load_pack(folder)


def check_bundle(pack: Pack, task: Task, bundle: Path, hidden: Sequence[Path] = ()) -> dict[str, Any] | None:
    """Replay train's first session. Returns the failure with its full diagnostics, or None."""
    study = pack.study(task.name, 1)
    result, _ = replay_bundle(bundle, task, study.case, study.data, pack.folder, hidden, free_check=True)
    return {"failure": result.failure, "diagnostics": result.diagnostics} if result.failure else None


def replay_on_train(pack: Pack, task_name: str, path: Path, sessions: Sessions = None) -> Tried:
    """Score a bundle on train, twice over to see that it answers the same."""
    study = pack.study(task_name, sessions)
    task = study.task
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Path(scratch, store_bundle(path, Path(scratch), pack.season.limits))
        declaration = task.declaration(bundle) if task.declaration else None
        result, answers, again = _replay_twice(bundle, study)
        report: dict[str, Any] = {
            "sessions": {"first": str(study.sessions[0]), "last": str(study.sessions[-1])},
            "declaration": declaration,
            "diagnostics": result.diagnostics,
            "usage": result.usage,
        }
        if result.failure:
            return Tried(study, dict(score_failure(task, study.case, result.failure)["scorecard"]) | report)
    parts = score(task, study.case, answers)
    report |= {
        "out_of_fold": study.out_of_fold(parts["scorecard"]["metric"]),
        "deterministic": answers.equals(again),
        "projected_seconds": _projected_seconds(study, result.usage),
        "allowed_seconds": pack.season.limits.evaluation_seconds,
    }
    return Tried(study, dict(parts["scorecard"]) | report, answers, parts)


def _replay_twice(bundle: Path, study: Study) -> tuple[Replay, pl.DataFrame, pl.DataFrame]:
    """The first replay with its answers, and the second's answers, which are empty if either has failed."""
    once = partial(replay_bundle, bundle, study.task, study.case, study.data, study.pack.folder)
    if worker_count() == 1:
        result, answers = once()
        return result, answers, answers if result.failure else once()[1]
    first_failed, again = Future[bool](), Future["pl.DataFrame"]()

    def follow_the_first() -> None:
        with suppress(TimeoutError):
            if first_failed.result(_HEAD_START_SECONDS):
                raise CancelledError

    def replay_again() -> None:
        try:
            again.set_result(once(when_ready=follow_the_first)[1])
        except Exception as error:
            again.set_exception(error)

    # Unlike an executor's, this thread does not keep a command alive after Ctrl-C.
    (second := threading.Thread(target=replay_again, daemon=True)).start()
    try:
        result, answers = once()
    except BaseException:
        first_failed.set_result(True)
        raise
    first_failed.set_result(bool(result.failure))
    second.join()
    return result, answers, answers if result.failure else again.result()


def _projected_seconds(study: Study, usage: Any) -> dict[str, float]:
    startup, replayed, projected = usage["startup_seconds"], study.chosen.stop, {}
    for window in ("validation", study.task.final_window):
        # Generated problems do not follow the calendar.
        length = replayed if study.task.is_side_task else len(study.pack.season.replayed_sessions(window))
        projected[window] = round(startup + (usage["seconds"] - startup) * length / replayed, 2)
    return projected
