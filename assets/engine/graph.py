"""A season's steps in order, and what is stale among them, judged from the manifests."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from assets.engine import waiting
from assets.engine.context import Context
from assets.engine.holds import allowed_content, why_held
from assets.engine.step import FRESH, Made, State, Step
from assets.engine.versions import advice
from assets.evaluation.baselines import baselines_step, fit_step
from assets.evaluation.evaluations import Evaluations, bundles_step
from assets.evaluation.leaderboard import leaderboard_step
from assets.evaluation.pack import pack_step
from assets.markets.listing import file_fact_names
from sigmabench.errors import Damaged
from sigmabench.records.ids import ArtifactKey, artifact_key
from sigmabench.records.ledger import NO_RUNS
from sigmabench.records.store import Artifact
from sigmabench.registry import get_task


class Graph(Context):
    """Given a run, it holds just that run's steps, which is quicker."""

    @cached_property
    def steps(self) -> dict[str, Step]:
        """By name, each after all that it reads."""
        return {step.name: step for step in self._steps()}

    def _steps(self) -> Iterator[Step]:
        names = [self.record.run(self._run).task] if self._run else list(self.stored_season.season.tasks)
        tasks = [get_task(name) for name in names]
        pairs = [(task, window) for task in tasks for window in ("validation", task.final_window)]
        for variant in [] if self._run else self.variants:
            yield from self.market.steps(self, variant)
            yield from (fit_step(self, variant, task) for task in tasks)
            yield pack_step(self, variant)
            yield from (baselines_step(self, variant, task, window) for task, window in pairs)
        yield from (bundles_step(self, task) for task in tasks)
        scorecards = []
        for task, window in pairs:
            evaluations = Evaluations(self, task, window)
            scorecards.append(evaluations.scorecard_step())
            yield from (evaluations.answers_step(), scorecards[-1])
        if not self._run:
            yield leaderboard_step(self, tuple(step.name for step in scorecards))

    def without_runs(self) -> "Graph":
        """All of the season's steps, even where this graph holds just one run's."""
        return self.remember("season without runs", lambda: Graph(self.stored_season, NO_RUNS))

    def needs(self, step: Step, unit: str) -> Sequence[str]:
        if step.needs:
            return step.needs(unit)
        return [key for dep in step.deps for key in self.steps[dep].keys]

    def ancestors(self, step: Step) -> list[Step]:
        """All of this graph's steps that the step reads, however far back."""

        def work_out() -> list[Step]:
            parents = [self.steps[dep] for dep in step.deps if dep in self.steps]
            behind = (earlier for parent in parents for earlier in (parent, *self.ancestors(parent)))
            return list({earlier.name: earlier for earlier in behind}.values())

        return self.remember(f"ancestors of {step.name}", work_out)

    def listings(self, step: Step) -> list[Step]:
        return [self.steps[dep] for dep in step.deps if dep in self.steps and self.steps[dep].listing]

    def absent_files(self, step: Step) -> list[str]:
        """The absent ones among the vendor files that the step lists, or may read."""
        return [name for each in (step, *self.listings(step)) if each.listing for name in each.listing.absent]

    def external_inputs(self, step: Step, unit: str) -> dict[str, str]:
        """An absent vendor file is no correction, so it counts as what it was when it was read."""
        stored = self.find(artifact_key(step.name, unit))
        read = {} if stored is None else stored.manifest.inputs
        absent = (name for file in self.absent_files(step) for name in file_fact_names(file))
        return {name: read[name] for name in absent if name in read} | dict(step.external_inputs(unit))

    def own_state(self, step: Step, unit: str) -> State:
        """Whether the stored artifact is what the step would make of its stored inputs."""
        key = artifact_key(step.name, unit)
        if (artifact := self.find(key)) is None:
            if self.stored_season.store.has_damaged_manifest(key):
                return State("missing", "its manifest is damaged", damaged=True)
            return State("missing", "not built")
        manifest, facts = artifact.manifest, self.external_inputs(step, unit)
        if (is_recorded := self.recorded_content(step, unit)) and not is_recorded(manifest.content):
            return State("stale", "it is not what the ledger holds", damaged=True)
        if manifest.code != step.code:
            return State("stale", f"its code changed from version {manifest.code} to {step.code}")
        for name in sorted(manifest.inputs.keys() | facts.keys()):
            is_artifact = name in manifest.artifacts_read
            read, now = manifest.inputs.get(name), self.content(name) if is_artifact else facts.get(name)
            if read == now or (name in step.outlives and self.kept(name, str(read)) is not None):
                continue
            if now is None and is_artifact:
                return State("stale", f"{name} is missing")
            return State("stale", f"{name} changed" if read else f"{name} is new", inputs_changed=True)
        if not self.is_intact(artifact):
            return State("stale", "a stored file is missing or damaged", damaged=True)
        return FRESH

    def is_intact(self, artifact: Artifact) -> bool:
        return artifact.whole

    def recorded_content(self, step: Step, unit: str) -> Callable[[str], bool] | None:
        """A test of the content hash, where the ledger fixes it: what is frozen, and results once closed."""
        terms = self.record.terms
        if terms and (frozen := terms.contents.get(artifact_key(step.name, unit))):
            return frozen.__eq__
        return step.vouched(unit) if self.record.closed else None

    def allowed_content(self, step: Step, unit: str, made: Made) -> Callable[[str], bool] | None:
        return allowed_content(self, step, unit, made)

    def held(self, step: Step, unit: str, state: State) -> State | None:
        # What the seal forbids is not held, since no amendment would make it.
        if step.stage != "data" and self.until_closed(step.window):
            return None
        why = why_held(self, step, unit, state)
        return state._replace(kind="held", why=advice(self, why)) if why else None

    def state(self, step: Step, unit: str) -> State:
        """What can be done about one unit right now."""
        if (state := self.own_state(step, unit)) is FRESH:
            return state
        if held := self.held(step, unit, state):
            return held
        if absent := next((key for key in self.needs(step, unit) if self.find(key) is None), None):
            return State("waiting", step.waiting(unit) or f"{absent} has not been built", state.damaged)
        why = (
            self.why_waiting(step, unit)
            or waiting.until_entered(self, step)
            or waiting.until_replayed(self, step, unit)
        )
        return State("waiting", why, state.damaged) if why else state

    def why_waiting(self, step: Step, unit: str) -> str | None:
        if why := waiting.until_files_return(self, step, unit) or step.waiting(unit):
            return why
        key, state = waiting.outdated_data(self, step)
        return f"{key} is {state.kind}: {state.why}" if key else None

    def is_finished(self, step: Step, artifact: Artifact) -> bool:
        return step.is_finished(artifact)

    def finish(self, step: Step, unit: str) -> None:
        artifact = self.stored_season.store.get(artifact_key(step.name, unit))
        if not self.is_finished(step, artifact):
            step.finish(artifact)

    def states(self) -> dict[str, dict[str, State]]:
        """Every unit's state, by step, with staleness carried through the whole graph."""
        by_key: dict[str, State] = {}
        by_step: dict[str, dict[str, State]] = {name: {} for name in self.steps}
        for step in self.steps.values():
            for unit in step.units():
                state = self._state_given(step, unit, by_key)
                by_step[step.name][unit] = by_key[artifact_key(step.name, unit)] = state
        return by_step

    def unit_states(self) -> Iterator[tuple[Step, str, State]]:
        """All of `states`, one unit at a time and in the order of the work."""
        for name, states in self.states().items():
            yield from ((self.steps[name], unit, state) for unit, state in states.items())

    def _state_given(self, step: Step, unit: str, upstream: dict[str, State]) -> State:
        state, artifact = self.own_state(step, unit), self.find(artifact_key(step.name, unit))
        if state is FRESH and artifact is not None:
            behind = next(
                (key for key in artifact.manifest.inputs if upstream.get(key, FRESH).needs_making), None
            )
            if not behind:
                return _finished_state(step, artifact)
            state = State("stale", f"{behind} is {upstream[behind].kind}")
        elif held := self.held(step, unit, state):
            return held
        elif why := waiting.until_files_return(self, step, unit):
            return State("waiting", why, state.damaged)
        needed = {key: upstream.get(key, FRESH) for key in self.needs(step, unit)}
        for key, other in needed.items():
            if other.kind in ("waiting", "held") and self.find(key) is None:
                return other
        # A reason to wait may lie in data that is about to be rebuilt. The seal and a pause never do.
        sealed = step.stage != "data" and self.until_closed(step.window)
        rebuilding = any(
            other.needs_making for key, other in needed.items() if not unit or ArtifactKey(key).unit != unit
        )
        if (why := step.waiting(unit)) and (sealed or not rebuilding):
            return State("waiting", why)
        outdated, _ = waiting.outdated_data(self, step)
        if outdated and upstream.get(outdated, FRESH).kind in ("waiting", "held"):
            return State("waiting", f"{outdated}: {upstream[outdated].why}")
        return state


def _finished_state(step: Step, artifact: Artifact) -> State:
    try:
        return FRESH if step.is_finished(artifact) else State("stale", "its build was cut short")
    except Damaged:
        return State("stale", "a stored file is missing or damaged", damaged=True)
