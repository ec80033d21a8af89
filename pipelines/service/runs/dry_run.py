"""Replays on train, from the public pack alone: `try`, and the free check before a trial is charged."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from assets.evaluation.replaying import replay_bundle
from sandbox.bundles import store_bundle
from sigmabench.lazy import pl
from sigmabench.pack import Pack
from sigmabench.research.sessions import Sessions
from sigmabench.tasks import Parts, Task
from sigmabench.tasks.scorecard import score, score_failure

if TYPE_CHECKING:
    from sigmabench.research.study import Study


class Tried(NamedTuple):
    study: Study
    report: dict[str, Any]
    """The scorecard, with what only a replay on train may tell."""
    answers: pl.DataFrame | None = None
    parts: Parts | None = None
    """The scorecard with its tables."""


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
        result, answers = replay_bundle(bundle, task, study.case, study.data, pack.folder)
        report: dict[str, Any] = {
            "sessions": {"first": str(study.sessions[0]), "last": str(study.sessions[-1])},
            "declaration": declaration,
            "diagnostics": result.diagnostics,
            "usage": result.usage,
        }
        if result.failure:
            return Tried(study, dict(score_failure(task, study.case, result.failure)["scorecard"]) | report)
        _, again = replay_bundle(bundle, task, study.case, study.data, pack.folder)
    parts = score(task, study.case, answers)
    report |= {
        "out_of_fold": study.out_of_fold(parts["scorecard"]["metric"]),
        "deterministic": answers.equals(again),
        "projected_seconds": _projected_seconds(study, result.usage),
        "allowed_seconds": pack.season.limits.evaluation_seconds,
    }
    return Tried(study, dict(parts["scorecard"]) | report, answers, parts)


def _projected_seconds(study: Study, usage: Any) -> dict[str, float]:
    startup, replayed, projected = usage["startup_seconds"], study.chosen.stop, {}
    for window in ("validation", study.task.final_window):
        # Generated problems do not follow the calendar.
        length = replayed if study.task.is_side_task else len(study.pack.season.replayed_sessions(window))
        projected[window] = round(startup + (usage["seconds"] - startup) * length / replayed, 2)
    return projected
