"""A whole calibration: power, the search for the luckiest entrants, and their rates on fresh worlds."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from scoring.calibration.batches import Experiment, WorldBatch, Worlds, play_batch
from scoring.calibration.plan import Null, Plan
from scoring.calibration.rates import against_limit, rates
from scoring.calibration.results import Measurement, PassRate, Witness, calibration_store, keep
from scoring.calibration.search import ROUNDS, Entrant, Search
from scoring.calibration.terms import code_version, terms_of
from sigmabench.keys import generator
from sigmabench.records.store import Artifact
from sigmabench.registry import get_task

# (stage, function, each call's arguments) → something for each finished call, in any order.
JobMap: TypeAlias = Callable[[str, Callable[..., None], Sequence[tuple[Any, ...]]], Iterable[object]]
# Making a task's case of a world takes about as long as playing so many entrants in it.
_ENTRANTS_A_CASE = 10


def in_turn(stage: str, function: Callable[..., None], jobs: Sequence[tuple[Any, ...]]) -> Iterable[object]:
    return itertools.starmap(function, jobs)


def shared_out(
    batches: Mapping[WorldBatch, list[Experiment]], workers: int
) -> list[tuple[WorldBatch, list[Experiment]]]:
    """Jobs, the longest first. A batch that is the work of several workers is divided by its experiments."""

    def work(batch: WorldBatch) -> int:
        return len(batch.numbers) * sum(len(e.entrants) + _ENTRANTS_A_CASE for e in batches[batch])

    total, jobs = sum(map(work, batches)), []
    for batch in sorted(batches, key=work, reverse=True):
        parts = min(max(round(workers * work(batch) / total), 1), len(batches[batch]))
        jobs += [(batch, batches[batch][part::parts]) for part in range(parts)]
    return jobs


class Experimenter:
    """Plays experiments, all but the batches that are stored already."""

    def __init__(self, home_root: Path, plan: Plan, run_jobs: JobMap = in_turn, workers: int = 1) -> None:
        self._home_root, self._season, self._run_jobs = home_root, plan.season, run_jobs
        self._store, self._workers = calibration_store(home_root), workers
        self.played: dict[Experiment, list[Artifact]] = {}

    def play(self, stage: str, experiments: Sequence[Experiment]) -> None:
        # Tasks that need the same worlds play them together.
        unplayed: dict[WorldBatch, list[Experiment]] = defaultdict(list)
        for experiment in experiments:
            for batch in experiment.batches:
                if experiment.find(self._store, self._season, batch) is None:
                    unplayed[batch].append(experiment)
        jobs = [(self._home_root, self._season, *job) for job in shared_out(unplayed, self._workers)]
        for _ in self._run_jobs(stage, play_batch, jobs):
            pass
        for experiment in experiments:
            keys = [experiment.key(self._season, batch) for batch in experiment.batches]
            self.played[experiment] = list(map(self._store.get, keys))

    def verdicts(self, experiment: Experiment, entrant: Entrant) -> pl.DataFrame:
        tables = [artifact["verdicts"] for artifact in self.played[experiment]]
        return pl.concat(tables).filter(entrant=entrant.label)

    def witness(self, experiment: Experiment) -> Witness:
        return dict(self.played[experiment][0]["witness"])


def calibrate(home_root: Path, plan: Plan, run_jobs: JobMap = in_turn, workers: int = 1) -> list[Measurement]:
    """Measure and store the pass rates of the plan's tasks."""
    experimenter, tasks = Experimenter(home_root, plan, run_jobs, workers), list(plan.season.tasks)
    nulls = [null for task in tasks for null in plan.nulls(task)]
    planted = [experiment for task in tasks for experiment in plan.planted(task)]
    experimenter.play("Planted worlds", planted)
    searches = _search(experimenter, plan, nulls)
    fresh = {plan.fresh(null, _finalists(null, search)): search for null, search in searches}
    experimenter.play("Fresh null worlds", list(fresh))

    rows = [row for each, search in fresh.items() for row in _luck(experimenter, plan, each, search)]
    rows += [row for experiment in planted for row in _power(experimenter, experiment)]
    found = []
    for task in tasks:
        read = [
            a.manifest for each, stored in experimenter.played.items() if each.task == task for a in stored
        ]
        measurement = Measurement(
            task=task,
            version=code_version(task),
            terms=terms_of(plan.season, task),
            seed=plan.seed,
            worlds=plan.worlds,
            cpu_seconds=round(sum(manifest.summary["cpu_seconds"] for manifest in read), 1),
            rows=[row for row in rows if row.task == task],
            witness=experimenter.witness(next(e for e in fresh if (e.task, e.series) == (task, "null"))),
        )
        keep(home_root, measurement, {manifest.key: manifest.content for manifest in read})
        found.append(measurement)
    return found


def _search(experimenter: Experimenter, plan: Plan, nulls: Sequence[Null]) -> list[tuple[Null, Search]]:
    searches = [
        (null, Search(null.strategies, generator(b"search", plan.seed, null.task, null.series)))
        for null in nulls
    ]
    for number, this in enumerate(ROUNDS, 1):
        experiments = {}
        for null, search in searches:
            worlds = Worlds(null.kind, f"search {number}", plan.seed)
            count = math.ceil(this.share * plan.search_worlds(null.series))
            entrants = tuple(search.entrants(this))
            experiments[Experiment(null.task, null.series, worlds, count, entrants)] = search
        experimenter.play(f"Search, round {number} of {len(ROUNDS)}", list(experiments))
        for experiment, search in experiments.items():
            for entrant in experiment.entrants:
                passed = experimenter.verdicts(experiment, entrant)["passed"]
                search.record(entrant, int(passed.sum()), len(passed))
    return searches


def _finalists(null: Null, search: Search) -> tuple[Entrant, ...]:
    always_reported = get_task(null.task).lineup.always_reported
    watched = [Entrant.best_guess(s) for s in null.strategies if s.name == always_reported]
    return tuple(dict.fromkeys(search.leaders(1) + watched))


def _counted(experimenter: Experimenter, experiment: Experiment, entrant: Entrant) -> dict[str, Any]:
    return {
        "task": experiment.task,
        "strategy": entrant.strategy,
        "description": entrant.among(experiment.strategies).description,
        "choices": dict(entrant.chosen),
        "series": experiment.series,
        **rates(experimenter.verdicts(experiment, entrant), experiment.worlds.per_fit, experiment.in_full),
    }


def _luck(
    experimenter: Experimenter, plan: Plan, experiment: Experiment, search: Search
) -> Iterable[PassRate]:
    for entrant in experiment.entrants:
        counted = _counted(experimenter, experiment, entrant)
        yield PassRate(
            **counted,
            **against_limit(plan.season, experiment.task, counted),
            world="null",
            skilled=False,
            first_pass_rate=search.rate(entrant),
            tried=search.tried,
        )


def _power(experimenter: Experimenter, experiment: Experiment) -> Iterable[PassRate]:
    power = get_task(experiment.task).lineup.power
    assert power is not None
    for entrant in experiment.entrants:
        sharpe = experimenter.verdicts(experiment, entrant).select(pl.col("sharpe").mean()).item()
        yield PassRate(
            **_counted(experimenter, experiment, entrant),
            world="planted",
            skilled=True,
            knob=power.knob,
            effect=experiment.effect,
            sharpe=sharpe if power.in_sharpe_ratios else None,
        )
