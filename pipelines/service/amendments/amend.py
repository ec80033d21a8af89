"""`season amend`: moving a frozen season on to this release, this machine and today's vendor files."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from assets.engine.refresh import publish
from assets.engine.seal import behind_seal
from assets.engine.step import FRESH, Reader, Step
from assets.engine.versions import changed_rules, changed_runtime, changed_version
from assets.evaluation.answers import NotRepeated, has_bundle, make_answers
from assets.evaluation.results import result_key
from pipelines.progress import SILENT, Progress
from pipelines.service.amendments.entering import Amendment, amending
from pipelines.service.amendments.terms import built_terms, listed_files
from pipelines.service.texts import stated
from sandbox.slots import worker_count
from sigmabench.errors import BadInput, Refused
from sigmabench.home import StoredSeason
from sigmabench.records.ids import artifact_key
from sigmabench.records.state import FINAL, Evaluation, SeasonRecord
from sigmabench.registry import get_task


def amend(
    stored_season: StoredSeason,
    reason: str,
    *,
    replay: Sequence[str] = (),
    withdraw: Sequence[str] = (),
    accept: Sequence[str] = (),
    dry_run: bool = False,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    reason, record = stated(reason), stored_season.record()
    if not record.frozen:
        raise Refused(f"season {stored_season.name} is a draft, which needs no amendment; build it again")
    with amending(stored_season, progress, withdraw) as amendment:
        _check_withdrawn(record, amendment, withdraw)
        failed = [evaluation for run in replay for evaluation in _to_replay(amendment, run)]
        causes = _causes(amendment)
        for step in amendment.steps.values():
            if step.stage != "runs" and not step.display_only:
                _remake_data(amendment, step, accept)
        # A dry run is not recorded, so it must not try a failed evaluation out.
        for evaluation in [] if dry_run else failed:
            _replay_failure(amendment, evaluation)
        for step in amendment.steps.values():
            if step.partitioned_by == "run":
                _remake_results(amendment, step)
        selection = {"replay": [evaluation.id for evaluation in failed], "withdraw": sorted(withdraw)}
        account = {"reason": reason, "causes": causes, "selection": selection}
        asked = [] if dry_run else selection["replay"]
        terms, listed = built_terms(amendment), listed_files(amendment)
        return amendment.enter(account, terms, listed, asked=asked, dry_run=dry_run)


def _check_withdrawn(record: SeasonRecord, amendment: Amendment, withdrawn: Sequence[str]) -> None:
    entered = {name for files in record.files.values() for name in files}
    present = {file.name for variant in amendment.variants for file in variant.files}
    for name in withdrawn:
        if name not in entered:
            raise BadInput(f"{name}: the ledger has entered no vendor file of this name")
        if name in present:
            raise BadInput(f"{name}: take the file out of the vendor's folder first")


def _causes(amendment: Amendment) -> list[str]:
    """What differs from the season's terms, in words."""
    causes = []
    for task in map(get_task, amendment.stored_season.season.tasks):
        causes += [changed_version(amendment, task), changed_rules(amendment, task)]
    causes.append(changed_runtime(amendment))
    for step in amendment.steps.values():
        causes += [f"{name} was corrected" for name in (step.listing.corrected if step.listing else ())]
    return list(dict.fromkeys(filter(None, causes)))


def _remake_data(amendment: Amendment, step: Step, accept: Sequence[str]) -> None:
    # A placebo's session reads the one before it, so making one can make the next stale.
    for _ in step.units():
        states = {unit: amendment.state(step, unit) for unit in step.units()}
        if any(state.kind == "waiting" for state in states.values()):
            amendment.accept_errors(accept)
            states = {unit: amendment.state(step, unit) for unit in step.units()}
        for unit, state in states.items():
            was_built = state.damaged or amendment.find(artifact_key(step.name, unit)) is not None
            if state.kind == "waiting" and (step.frozen or was_built):
                why = f"{step.name}: {state.why}"
                raise Refused(f"season {amendment.stored_season.name} cannot be amended: {why}")
        if not (to_make := [unit for unit, state in states.items() if state.needs_making]):
            return
        amendment.remake(step, to_make)


def _remake_results(amendment: Amendment, step: Step) -> None:
    """Only what has been scored. The queue does the rest, once the amendment is entered."""
    to_make = []
    for unit in step.units():
        evaluation = amendment.record.evaluation(unit)
        if evaluation.state != "scored" or amendment.own_state(step, unit) is FRESH:
            continue
        # A lost bundle must not hold the season for good, so its run can be disqualified.
        disqualified = amendment.record.run(evaluation.run).disqualified
        if not disqualified or has_bundle(amendment.stored_season.home, evaluation.bundle):
            to_make.append(unit)
    amendment.remake(replace(step, threads=worker_count()), to_make)


def _to_replay(amendment: Amendment, run_id: str) -> list[Evaluation]:
    """A run's final, or else its failed trials. A sealed final is taken without a word on how it went."""
    run = amendment.record.run(run_id)
    if run.final and run.final.state == "scored":
        card = amendment.find(result_key(run, FINAL, "scorecard"))
        if amendment.sealed(run.window) or card is None or card.manifest.summary["status"] == "failed":
            return [run.final]
    elif failed := [trial for trial in run.trials if trial.status == "failed"]:
        return failed
    raise Refused(f"run {run_id} has no failure to replay")


def _replay_failure(amendment: Amendment, evaluation: Evaluation) -> None:
    """The failure stands unless every answer that was given before it comes again."""
    run = amendment.record.run(evaluation.run)
    key = result_key(run, evaluation.name, "answers")
    step = amendment.steps[key.step]
    # Stale answers are replayed with all others, from the start.
    if amendment.own_state(step, evaluation.id) is not FRESH:
        return
    first = amendment.stored_season.store.get(key)

    def replay() -> None:
        reader = Reader(amendment.stored_season.store, step.deps)
        with suppress(NotRepeated):
            # A sealed final that had completed is replayed for show, or the time taken would tell.
            made = make_answers(amendment, run, evaluation.name, reader, must_repeat=first.get("answered"))
            if "failure" in first:
                publish(amendment, step, evaluation.id, made, reader)

    behind_seal(amendment, step, replay)
    amendment.forget()
