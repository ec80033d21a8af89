"""A season's steps in order, and what is stale among them, judged from the manifests."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from assets.steps.baselines import baselines_step, fit_step
from assets.steps.context import Context
from assets.steps.evaluations import Evaluations, bundles_step
from assets.steps.leaderboard import leaderboard_step
from assets.steps.pack import pack_step
from assets.steps.report import report_step
from assets.steps.series import series_steps
from assets.steps.step import WHOLE, Step, artifact_key
from assets.steps.ticks import tick_steps
from scoring.tasks import get_task


class State(NamedTuple):
    kind: Literal["fresh", "stale", "missing", "waiting"]
    why: str = ""

    @property
    def due(self) -> bool:
        return self.kind in ("stale", "missing")


FRESH = State("fresh")


class Graph(Context):
    """Given a run, it holds just that run's steps, which is quicker."""

    @cached_property
    def steps(self) -> dict[str, Step]:
        """By name, each after all that it reads."""
        return {step.name: step for step in self._steps()}

    def _steps(self) -> Iterator[Step]:
        names = [self.record.run(self._run).task] if self._run else list(self.opened.season.tasks)
        tasks = [get_task(name) for name in names]
        pairs = [(task, window) for task in tasks for window in ("validation", task.final_window)]
        for world in [] if self._run else self.worlds:
            yield from series_steps(self, world)
            yield from tick_steps(self, world) if world.season.data.ticks else ()
            yield from (fit_step(self, world, task) for task in tasks)
            yield pack_step(self, world)
            yield from [report_step(self, world)] if world.season.data.ticks else ()
            yield from (baselines_step(self, world, task, window) for task, window in pairs)
        yield from (bundles_step(self, task) for task in tasks)
        scorecards = []
        for task, window in pairs:
            evaluations = Evaluations(self, task, window)
            scorecards.append(evaluations.scorecard_step())
            yield from (evaluations.answers_step(), scorecards[-1])
        if not self._run:
            yield leaderboard_step(self, tuple(step.name for step in scorecards))

    def needs(self, step: Step, unit: str) -> Sequence[str]:
        if step.needs:
            return step.needs(unit)
        return [artifact_key(dep, part) for dep in step.deps for part in self.steps[dep].units()]

    def _own_state(self, step: Step, unit: str) -> State:
        """Whether the stored artifact is what the step would make of its stored inputs."""
        if (artifact := self.find(artifact_key(step.name, unit))) is None:
            return State("missing", "not built")
        manifest, facts = artifact.manifest, step.facts(unit)
        if manifest.code != step.code:
            return State("stale", f"its code changed from version {manifest.code} to {step.code}")
        for name in sorted(manifest.inputs.keys() | facts.keys()):
            if manifest.inputs.get(name) != (facts.get(name) if ":" in name else self.content(name)):
                return State("stale", f"{name} changed" if name in manifest.inputs else f"{name} is new")
        return FRESH if artifact.whole else State("stale", "a stored file is missing or cut short")

    def state(self, step: Step, unit: str) -> State:
        """What can be done about one unit right now."""
        if (state := self._own_state(step, unit)) is FRESH:
            return state
        if absent := next((key for key in self.needs(step, unit) if self.find(key) is None), None):
            return State("waiting", step.waiting(unit) or f"{absent} has not been built")
        why = step.waiting(unit) or self._until_entered(step)
        return State("waiting", why) if why else state

    def _until_entered(self, step: Step) -> str | None:
        """A vendor file is read only once it is listed, and so in the ledger of a frozen season."""
        for listing in (self.steps[dep] for dep in step.deps if dep.endswith("vendor_files")):
            stored = self.find(listing.name)
            if stored is None or self._own_state(listing, WHOLE) is not FRESH or not listing.settled(stored):
                return f"{listing.name} must be built first"
        return None

    def states(self) -> dict[str, dict[str, State]]:
        """Every unit's state, by step, with staleness carried through the whole graph."""
        by_key: dict[str, State] = {}
        by_step: dict[str, dict[str, State]] = {name: {} for name in self.steps}
        for step in self.steps.values():
            for unit in step.units():
                state = self._state_given(step, unit, by_key)
                by_step[step.name][unit] = by_key[artifact_key(step.name, unit)] = state
        return by_step

    def _state_given(self, step: Step, unit: str, upstream: dict[str, State]) -> State:
        state, artifact = self._own_state(step, unit), self.find(artifact_key(step.name, unit))
        if state is FRESH and artifact is not None:
            behind = next((key for key in artifact.manifest.inputs if upstream.get(key, FRESH).due), None)
            if not behind:
                return state if step.settled(artifact) else State("stale", "its build was cut short")
            state = State("stale", f"{behind} is {upstream[behind].kind}")
        needed = {key: upstream.get(key, FRESH) for key in self.needs(step, unit)}
        for key, other in needed.items():
            if other.kind == "waiting" and self.find(key) is None:
                return other
        # A reason to wait may lie in data that is about to be rebuilt. The seal and a pause never do.
        sealed = step.stage != "data" and self.until_closed(step.window)
        rebuilding = any(other.due for key, other in needed.items() if not key.endswith(f"/{unit}"))
        if (why := step.waiting(unit)) and (sealed or not rebuilding):
            return State("waiting", why)
        return state
