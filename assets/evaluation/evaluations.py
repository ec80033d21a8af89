"""From a run's bundles through the sandbox to answers, and from answers to scorecards."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from assets.engine.context import Context
from assets.engine.step import Made, Reader, Step, StepKind, each
from assets.engine.versions import changed_rules, changed_terms, changed_version
from assets.evaluation.answers import make_answers
from assets.evaluation.baselines import case_steps, stored_case
from assets.evaluation.results import KINDS, held_hash, ledger_entry, result_key, result_step, vouches
from assets.markets.registry import get_market
from assets.markets.variant import Variant
from sigmabench.records.ids import ArtifactKey, EvaluationId, artifact_key
from sigmabench.records.state import FINAL, Run
from sigmabench.records.store import Artifact
from sigmabench.tasks import Task, scorecard
from sigmabench.tasks.scorecard import score, score_failure


def bundles_step(context: Context, task: Task) -> Step:
    def digest(unit: str) -> str:
        return context.record.evaluation(unit).bundle

    return Step(
        name=f"{task.name}_bundles",
        description=f"The code of each {task.name} trial and final, by hash.",
        kind=StepKind.BUNDLES,
        window=None,
        task=task.name,
        make=each(lambda unit, _: Made({"digest": digest(unit)})),
        partitioned_by="run",
        units=lambda: [e.id for run in _runs(context, task) for e in run.evaluations],
        external_inputs=lambda unit: {"bundle:digest": digest(unit)},
    )


def _runs(context: Context, task: Task) -> list[Run]:
    return [run for run in context.record.runs.values() if run.task == task.name]


@dataclass(frozen=True)
class Evaluations:
    """The two steps of one task in one window. Validation holds the trials, a hidden window the finals."""

    context: Context
    task: Task
    window: str

    def answers_step(self) -> Step:
        def prepared(variant: Variant) -> tuple[str, ...]:
            return (*case_steps(variant, self.task, self.window), variant.name("public_pack"))

        def deps(variant: Variant) -> tuple[str, ...]:
            replayed = get_market(self.task.market).replayed(variant, self.task, self.window)
            return (*prepared(variant), *dict.fromkeys(key.step for key in replayed))

        return self._step(
            StepKind.ANSWERS,
            f"What each {self.task.name} bundle answered in the sandboxed replay of {self.window}.",
            deps=(self._bundles, *(step for variant in self.context.variants for step in deps(variant))),
            needs=lambda unit: (artifact_key(self._bundles, unit), *prepared(self._variant(unit))),
            code=str(self.task.version),
            make=each(self._replay),
            held=lambda _: changed_terms(self.context, self.task),
            # An amendment of another task changes the pack, and is no reason to replay this one.
            outlives=tuple(variant.name("public_pack") for variant in self.context.variants),
        )

    def scorecard_step(self) -> Step:
        cases = (
            step for variant in self.context.variants for step in case_steps(variant, self.task, self.window)
        )
        return self._step(
            StepKind.SCORECARD,
            f"{self.task.name} scorecards in {self.window}, computed from the stored answers alone.",
            deps=(self._name("answers"), *cases),
            needs=lambda unit: (artifact_key(self._name("answers"), unit),),
            code=str(scorecard.RULES_VERSION),
            make=each(self._score),
            held=lambda _: changed_version(self.context, self.task) or changed_rules(self.context, self.task),
            is_finished=self._is_entered,
            finish=self._enter,
        )

    def _step(self, kind: StepKind, description: str, **fields: Any) -> Step:
        return Step(
            name=self._name(kind),
            description=description,
            kind=kind,
            window=self.window,
            task=self.task.name,
            partitioned_by="run",
            units=self._units,
            waiting=self._waiting,
            vouched=partial(self._vouched, kind),
            **fields,
        )

    def _name(self, kind: str) -> str:
        return result_step(self.task.name, self.window, kind)

    @property
    def _bundles(self) -> str:
        return f"{self.task.name}_bundles"

    def _variant(self, unit: str) -> Variant:
        return self.context.variant_of(EvaluationId(unit).run)

    def _units(self) -> list[str]:
        finals = self.window != "validation"
        return [
            evaluation.id
            for run in _runs(self.context, self.task)
            for evaluation in run.evaluations
            if (evaluation.name == FINAL) == finals and (evaluation.state == "scored" or not run.over)
        ]

    def _waiting(self, unit: str) -> str | None:
        context = self.context
        if context.record.run(EvaluationId(unit).run).paused:
            return "the run is paused"
        _, baselines = case_steps(self._variant(unit), self.task, self.window)
        if changed := context.changed_input(baselines):
            return f"{changed} has changed; build the season first"
        return context.until_closed(self.window)

    def _vouched(self, kind: str, unit: str) -> Callable[[str], bool] | None:
        entry = self.context.record.evaluation(unit).result
        return partial(vouches, self.context.stored_season, entry, kind) if held_hash(entry, kind) else None

    def _replay(self, unit: str, reader: Reader) -> Made:
        evaluation = EvaluationId(unit)
        return make_answers(self.context, self.context.record.run(evaluation.run), evaluation.name, reader)

    def _score(self, unit: str, reader: Reader) -> Made:
        stored = reader.get(self._name("answers"), unit)
        case = stored_case(self._variant(unit), self.task, self.window, reader)
        if "failure" in stored:
            parts = score_failure(self.task, case, stored["failure"])
        else:
            parts = score(self.task, case, stored["answers"])
        card = parts["scorecard"] = parts["scorecard"] | {"runtime": stored["runtime"]}
        shown = ("status", "metric", "score", "effect", "passed", "clauses")
        return Made(parts, {name: card[name] for name in shown if name in card})

    def _evaluation(self, card: Artifact) -> tuple[Run, str]:
        evaluation = EvaluationId(ArtifactKey(card.manifest.key).unit)
        return self.context.record.run(evaluation.run), evaluation.name

    def _is_entered(self, card: Artifact) -> bool:
        run, name = self._evaluation(card)
        contents = (card.manifest.inputs[result_key(run, name, "answers")], card.manifest.content)
        entry = run.evaluation(name).result
        return all(map(partial(vouches, self.context.stored_season, entry), KINDS, contents))

    def _enter(self, card: Artifact) -> None:
        run, name = self._evaluation(card)
        self.context.append(ledger_entry(self.context, run, name, card), run.id)
