"""From a run's bundles through the sandbox to answers, and from answers to scorecards."""

from dataclasses import dataclass
from typing import Any

from assets.steps.baselines import case_steps, stored_case
from assets.steps.context import Context
from assets.steps.pack import pack_folder
from assets.steps.step import Made, Reader, Step, artifact_key, each
from assets.steps.world import World
from scoring.scorecard import RULES_VERSION, score, score_failure
from scoring.task import Task
from sigmabench.errors import PlatformFault
from sigmabench.records.runs import FINAL, Run
from sigmabench.records.store import Artifact

FEEDBACK_DIGITS = 4
OTHER_RULES = "it was scored under other rules; run `sigmabench rescore` with a reason"


def result_step(task: str, window: str, kind: str) -> str:
    return f"{task}_{window}_{kind}"


def result_key(run: Run, evaluation: str, kind: str) -> str:
    """Where an evaluation's `answers` or `scorecard` is stored."""
    window = run.window if evaluation == FINAL else "validation"
    return artifact_key(result_step(run.task, window, kind), f"{run.id}/{evaluation}")


def bundles_step(context: Context, task: Task) -> Step:
    def digest(unit: str) -> str:
        return context.record.evaluation(unit).bundle

    return Step(
        name=f"{task.name}_bundles",
        description=f"The code of each {task.name} trial and final, by hash.",
        stage="runs",
        window=None,
        task=task.name,
        make=each(lambda unit, _: Made({"digest": digest(unit)})),
        partitioned_by="run",
        units=lambda: [e.id for run in _runs(context, task) for e in run.evaluations],
        facts=lambda unit: {"bundle:digest": digest(unit)},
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
        def deps(world: World) -> tuple[str, ...]:
            ticks = world.tick_steps(self.window, "tape") if self._has_ticks else ()
            daily = () if self.task.side_track else world.daily_steps(self.window)
            return (*case_steps(world, self.task, self.window), world.name("public_pack"), *ticks, *daily)

        def needs(unit: str) -> tuple[str, ...]:
            world = self._world(unit)
            bundle = artifact_key(self._bundles, unit)
            return (bundle, *case_steps(world, self.task, self.window), world.name("public_pack"))

        return self._step(
            "answers",
            f"What each {self.task.name} bundle answered in the sandboxed replay of {self.window}.",
            deps=(self._bundles, *(step for world in self.context.worlds for step in deps(world))),
            needs=needs,
            make=each(self._replay),
            waiting=self._waiting,
        )

    def scorecard_step(self) -> Step:
        cases = (step for world in self.context.worlds for step in case_steps(world, self.task, self.window))
        return self._step(
            "scorecard",
            f"{self.task.name} scorecards in {self.window}, computed from the stored answers alone.",
            deps=(self._name("answers"), *cases),
            needs=lambda unit: (artifact_key(self._name("answers"), unit),),
            code=str(RULES_VERSION),
            make=each(self._score),
            waiting=lambda unit: self._waiting(unit) or self._until_rescored(unit),
            settled=lambda card: self._entered(card) == self.context.opened.blind(card.manifest.content),
            settle=self._enter,
        )

    def _step(self, kind: str, description: str, **fields: Any) -> Step:
        return Step(
            name=self._name(kind),
            description=description,
            stage="runs",
            window=self.window,
            task=self.task.name,
            partitioned_by="run",
            units=self._units,
            on_fault=self._pause,
            **fields,
        )

    def _name(self, kind: str) -> str:
        return result_step(self.task.name, self.window, kind)

    @property
    def _bundles(self) -> str:
        return f"{self.task.name}_bundles"

    @property
    def _has_ticks(self) -> bool:
        return "ticks" in self.task.reads and not self.task.side_track

    def _world(self, unit: str) -> World:
        return self.context.world_of(unit.partition("/")[0])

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
        if context.record.run(unit.partition("/")[0]).paused:
            return "the run is paused"
        _, baselines = case_steps(self._world(unit), self.task, self.window)
        if changed := context.changed_input(baselines):
            return f"{changed} has changed; build the season first"
        return context.until_closed(self.window)

    def _until_rescored(self, unit: str) -> str | None:
        """An upgrade must not change a verdict as a side effect of the next build."""
        card = self.context.find(artifact_key(self._name("scorecard"), unit))
        outdated = card is not None and card.manifest.code != str(RULES_VERSION)
        return OTHER_RULES if outdated and RULES_VERSION not in self.context.record.rescored_under else None

    def _append(self, kind: str, unit: str, /, **data: Any) -> None:
        run, evaluation = unit.split("/")
        opened = self.context.opened
        opened.home.ledger.append(opened.name, kind, run, evaluation=evaluation, **data)

    def _pause(self, unit: str, error: Exception) -> None:
        self._append("run_paused", unit, by="platform", fault=type(error).__name__)

    def _replay(self, unit: str, reader: Reader) -> Made:
        from assets.steps.replaying import replay_bundle
        from sandbox.bundles import bundle_digest

        world, home = self._world(unit), self.context.opened.home
        digest = reader.get(self._bundles, unit)["digest"]
        if bundle_digest(home.bundles / digest) != digest:
            raise PlatformFault(f"the stored bundle {digest} has been altered")
        case = stored_case(world, self.task, self.window, reader)
        pack = pack_folder(world, reader.get(world.name("public_pack")))
        self._append("evaluation_started", unit)
        market = world.market(self.window, reader)
        result, answers = replay_bundle(
            home.bundles / digest, self.task, case, market, pack, hidden=[home.root]
        )
        outcome = {"failure": result.failure} if result.failure else {"answers": answers}
        return Made(outcome | {"runtime": result.runtime}, {"usage": result.usage})

    def _score(self, unit: str, reader: Reader) -> Made:
        stored = reader.get(self._name("answers"), unit)
        case = stored_case(self._world(unit), self.task, self.window, reader)
        if "failure" in stored:
            parts = score_failure(self.task, case, stored["failure"])
        else:
            parts = score(self.task, case, stored["answers"])
        card = parts["scorecard"] = parts["scorecard"] | {"runtime": stored["runtime"]}
        shown = ("status", "metric", "score", "effect", "passed", "clauses")
        return Made(parts, {name: card[name] for name in shown if name in card})

    def _entered(self, card: Artifact) -> str | None:
        return self.context.record.evaluation(card.manifest.key.partition("/")[2]).result.get("scorecard")

    def _enter(self, stored: Artifact) -> None:
        unit, blind = stored.manifest.key.partition("/")[2], self.context.opened.blind
        answers = stored.manifest.inputs[artifact_key(self._name("answers"), unit)]
        data: dict[str, Any] = {"answers": blind(answers), "scorecard": blind(stored.manifest.content)}
        if self.window == "validation":
            card = stored["scorecard"]
            data |= {name: _rounded(card[name]) for name in ("metric", "score")}
            data |= {"status": card["status"], "failure": card.get("failure")}
            data |= {"sharpe": card.get("sharpe", {}).get("sharpe")}
        self._append("evaluation_scored", unit, **data)


def _rounded(value: float | None) -> float | None:
    """Submitted code sees validation ticks, so each digit of feedback could carry some out."""
    return None if value is None else float(f"{value:.{FEEDBACK_DIGITS}g}")
