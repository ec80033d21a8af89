"""Replaying one trial or final from what is stored, with the machine's faults kept off the entrant."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from assets.engine.context import Context
from assets.engine.step import Made, Reader
from assets.engine.versions import advice
from assets.evaluation.baselines import stored_case
from assets.evaluation.pack import intact_pack
from assets.evaluation.results import result_window
from assets.markets.registry import get_market
from sigmabench.errors import Damaged, PlatformFault, Refused
from sigmabench.home import Home
from sigmabench.lazy import pl
from sigmabench.records.artifact import damage
from sigmabench.records.events import EvaluationStarted, TrialCharged
from sigmabench.records.hashing import hash_file_once, hash_value
from sigmabench.records.pack_folder import is_intact
from sigmabench.records.state import FINAL, Run
from sigmabench.registry import get_task

if TYPE_CHECKING:
    from sandbox.replay import Answered, Replay


class NotRepeated(Exception):
    """The answers that a replay had to repeat did not all come again."""


def has_bundle(home: Home, digest: str) -> bool:
    from sandbox.bundles import bundle_digest

    folder = home.bundles / digest
    return folder.is_dir() and bundle_digest(folder) == digest


def replay_stored(
    context: Context, run: Run, evaluation: str, reader: Reader, pack: Path, **options: Any
) -> tuple[Replay, pl.DataFrame]:
    from assets.evaluation.replaying import replay_bundle

    home, digest = context.stored_season.home, run.evaluation(evaluation).bundle
    if not has_bundle(home, digest):
        raise PlatformFault(
            f"the stored bundle {digest} of {run.id} has been altered; put it back, or disqualify the run"
        )
    variant, task, window = context.variant_of(run.id), get_task(run.task), result_window(run, evaluation)
    case, data = stored_case(variant, task, window, reader), variant.window_data(window, reader)
    return replay_bundle(home.bundles / digest, task, case, data, pack, hidden=[home.root], **options)


def make_answers(
    context: Context, run: Run, evaluation: str, reader: Reader, must_repeat: Answered | None = None
) -> Made:
    variant = context.variant_of(run.id)
    reader.get(f"{run.task}_bundles", f"{run.id}/{evaluation}")
    pack = reader.get(variant.name("public_pack"))
    folder = intact_pack(context, variant, pack, by_hash=evaluation == FINAL)
    if evaluation == FINAL:
        _read_whole_window(context, run, reader)
    context.append(EvaluationStarted(evaluation=evaluation), run.id)
    result, answers = replay_stored(context, run, evaluation, reader, folder, must_repeat=must_repeat)
    # For a final whatever its outcome, or the fault would tell that it had failed.
    if (result.failure or evaluation == FINAL) and not is_intact(folder, pack["index"], by_hash=True):
        intact_pack(context, variant, pack, by_hash=True)
        raise Damaged(f"{folder}: the pack was damaged during a replay, and has been mended")
    if must_repeat and not result.repeated:
        raise NotRepeated
    if evaluation == FINAL:
        _refuse_other_runtime(context, run, result.runtime["packages"])
    outcome = (
        {"failure": result.failure, "answered": result.answered} if result.failure else {"answers": answers}
    )
    return Made(outcome | {"runtime": result.runtime}, {"usage": result.usage})


def _read_whole_window(context: Context, run: Run, reader: Reader) -> None:
    """A final is replayed once, so its data is checked. Its lineage must not tell how far it got."""
    variant, task = context.variant_of(run.id), get_task(run.task)
    for key in get_market(task.market).replayed(variant, task, run.window):
        artifact = reader.get(key.step, key.unit)
        if artifact.altered(hash_file_once):
            raise damage(artifact.folder)


def _refuse_other_runtime(context: Context, run: Run, packages: dict[str, str | None]) -> None:
    """The terms cannot see a change of sandbox, or a worker whose packages differ from the organizer's."""
    if not run.claim or (trial := run.claim["trial"]) is None:
        return
    charged = [event.seq for event in run.events if event.kind == TrialCharged.kind][int(trial) - 1]
    result = run.evaluation(trial).result
    if result and result.packages not in (None, hash_value(packages)) and not context.amended_since(charged):
        why = f"this sandbox has other package versions than the one that ran the trial of {run.id}"
        raise Refused(advice(context, why))
