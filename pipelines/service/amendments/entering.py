"""Entering an amendment: the one way in which a frozen artifact or, after the close, a result can change.

It is worked out as a proposal, entered in the ledger in one transaction, and only then published. Killed
before the entry, it has changed nothing. Killed after it, it is published by the next build or amendment.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, NamedTuple

from assets.engine.graph import Graph
from assets.engine.proposal import Proposal, discard, proposal_folder, publish_entered
from assets.engine.refresh import make_units
from assets.engine.seal import behind_seal
from assets.engine.step import Step
from assets.evaluation.results import (
    KINDS,
    ledger_entry,
    result_key,
    result_window,
    verdict_change,
    vouched_version,
    vouches,
)
from pipelines.progress import SILENT, Progress
from pipelines.service.seasons.building import build
from sigmabench.errors import Refused
from sigmabench.home import StoredSeason
from sigmabench.records.events import Amended, EvaluationScored, QualityAccepted
from sigmabench.records.hashing import hash_value
from sigmabench.records.state import Run


class _Replaced(NamedTuple):
    """An evaluation that the ledger is to hold anew."""

    run: Run
    evaluation: str
    sealed: bool
    entry: EvaluationScored
    change: dict[str, Any] | None


def _lease(stored_season: StoredSeason) -> AbstractContextManager[bool]:
    return stored_season.home.ledger.lease(f"{stored_season.name} amendment")


def finish_amendment(stored_season: StoredSeason) -> None:
    """Publish an amendment that was entered and then cut short."""
    if proposal_folder(stored_season).exists():
        with _lease(stored_season):
            publish_entered(stored_season)


@contextmanager
def amending(
    stored_season: StoredSeason, progress: Progress, withdrawn: Collection[str] = ()
) -> Iterator["Amendment"]:
    """One at a time. It is published and shown at the end if it was entered, and is dropped if not."""
    with _lease(stored_season):
        publish_entered(stored_season)
        discard(stored_season)
        try:
            yield (amendment := Amendment(stored_season, progress, withdrawn))
        finally:
            publish_entered(stored_season)
            discard(stored_season)
    if amendment.entered_steps is not None:
        from pipelines.orchestration.launch import show_again

        # The pack's folder, the report and the stored leaderboard follow it, and then Dagster's view.
        graph = Graph(stored_season)
        build(graph, lambda step: step.display_only or step.frozen, progress)
        show_again(graph, [step for name, step in graph.steps.items() if name in amendment.entered_steps])


class Amendment(Proposal):
    def __init__(self, original: StoredSeason, progress: Progress, withdrawn: Collection[str]) -> None:
        super().__init__(original, withdrawn)
        self._original, self._progress = original, progress
        self.entered_steps: set[str] | None = None
        """The steps to show anew, once it is in the ledger."""

    def remake(self, step: Step, units: list[str]) -> None:
        # Whether a sealed scorecard had to be made again tells how its final went.
        progress = SILENT if step.stage == "runs" and self.sealed(step.window) else self._progress
        if units:
            with progress.stage(step.name, len(units)):
                behind_seal(self, step, partial(make_units, self, step, units, progress.advance))
            self.forget()

    def enter(
        self,
        account: Mapping[str, Any],
        changed_terms: Mapping[str, Any],
        listed: Mapping[str, Any],
        *,
        asked: Collection[str] = (),
        dry_run: bool = False,
    ) -> dict[str, Any]:
        """`account` holds the reason and the selection. Returns what the organizer is told."""
        original, earlier, number = self._original, self.record.terms, len(self.record.amendments) + 1
        if earlier is None:
            raise Refused(f"season {original.name} is a draft, which needs no amendment")
        replaced = list(self._replaced(asked))
        account = {**account, "changed_verdicts": [each.change for each in replaced if each.change]}
        entries = [(each.run.id, each.entry.model_copy(update={"amendment": number})) for each in replaced]
        content = [account, [(run, entry.model_dump(exclude_unset=True)) for run, entry in entries]]
        terms = {**earlier.values, **changed_terms, "amends": earlier.digest}
        terms["amendment"] = hash_value(content)
        digest = hash_value(terms)
        if not dry_run:
            self.prepare(digest)
            with original.home.ledger.writing(original.name) as chain:
                chain.append(Amended(digest=digest, terms=terms, **account, **listed))
                for accepted in self.accepted:
                    chain.append(QualityAccepted(reason=account["reason"], **accepted))
                for run, entry in entries:
                    chain.append(entry, run)
            self.entered_steps = self._changed_steps(replaced)
        return {
            "season": original.name,
            "dry_run": dry_run,
            "amendment": None if dry_run else number,
            "digest": earlier.digest if dry_run else digest,
            "amends": earlier.digest,
            **account,
            "sealed": sum(each.sealed for each in replaced),
            "new_versions": [f"{each.run.id}/{each.evaluation}" for each in replaced if not each.sealed],
            "head": original.record().head,
        }

    def _replaced(self, asked: Collection[str]) -> Iterator[_Replaced]:
        """A sealed final that was made again, or `asked` for, counts even if the same: that is sealed."""
        for run in self.record.runs.values():
            for evaluation in run.evaluations:
                name, held = evaluation.name, evaluation.result
                keys = {kind: result_key(run, name, kind) for kind in KINDS}
                if evaluation.id not in asked and not any(map(self.made, keys.values())):
                    continue
                now = {kind: self.stored_season.store.get(key) for kind, key in keys.items()}
                same = all(vouches(self._original, held, kind, now[kind].manifest.content) for kind in KINDS)
                sealed = self.sealed(result_window(run, name))
                if sealed or not same:
                    was = vouched_version(self._original, run, name, "scorecard")
                    change = None if sealed else verdict_change(run, name, was, now["scorecard"])
                    yield _Replaced(
                        run, name, sealed, ledger_entry(self, run, name, now["scorecard"]), change
                    )

    def _changed_steps(self, replaced: list[_Replaced]) -> set[str]:
        """Of a replaced result it is both, whichever was made, as that may be sealed."""
        names = {name for name, step in self.steps.items() if step.stage != "runs" and self.made_any(name)}
        keys = [result_key(each.run, each.evaluation, kind) for each in replaced for kind in KINDS]
        return names | {key.step for key in keys}
