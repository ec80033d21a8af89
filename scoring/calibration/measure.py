"""A whole calibration: power, the search for the luckiest entrants, and their rates on fresh worlds."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from scoring.calibration.batches import Batch, Experiment, play_batch
from scoring.calibration.catalogue import KNOBS, TRADING_TASKS, WATCHED
from scoring.calibration.plan import Null, Plan
from scoring.calibration.rates import against_limit, rates
from scoring.calibration.results import Measurement, Rate, Witness, calibration_store, keep
from scoring.calibration.search import ROUNDS, Entrant, Search, round_worlds
from scoring.calibration.terms import code_version, terms_of
from scoring.calibration.worlds import Worlds
from sigmabench.keys import generator
from sigmabench.records.store import Artifact

# (stage, function, each call's arguments) → something for each finished call, in any order.
Spread: TypeAlias = Callable[[str, Callable[..., None], Sequence[tuple[Any, ...]]], Iterable[object]]


def in_turn(stage: str, function: Callable[..., None], jobs: Sequence[tuple[Any, ...]]) -> Iterable[object]:
    return itertools.starmap(function, jobs)


class Player:
    """Plays experiments, all but the batches that are stored already."""

    def __init__(self, home_root: Path, plan: Plan, spread: Spread = in_turn) -> None:
        self._home_root, self._season, self._spread = home_root, plan.season, spread
        self._store = calibration_store(home_root)
        self.played: dict[Experiment, list[Artifact]] = {}

    def play(self, stage: str, experiments: Sequence[Experiment]) -> None:
        # Tasks that need the same worlds play them together.
        unplayed: dict[Batch, list[Experiment]] = defaultdict(list)
        for experiment in experiments:
            for batch in experiment.batches:
                if experiment.find(self._store, self._season, batch) is None:
                    unplayed[batch].append(experiment)
        jobs = [(self._home_root, self._season, *job) for job in unplayed.items()]
        for _ in self._spread(stage, play_batch, jobs):
            pass
        for experiment in experiments:
            keys = [experiment.key(self._season, batch) for batch in experiment.batches]
            self.played[experiment] = list(map(self._store.get, keys))

    def verdicts(self, experiment: Experiment, entrant: Entrant) -> pl.DataFrame:
        tables = [artifact["verdicts"] for artifact in self.played[experiment]]
        return pl.concat(tables).filter(entrant=entrant.label)

    def witness(self, experiment: Experiment) -> Witness:
        return dict(self.played[experiment][0]["witness"])


def calibrate(home_root: Path, plan: Plan, spread: Spread = in_turn) -> list[Measurement]:
    """Measure and store the pass rates of the plan's tasks."""
    player, tasks = Player(home_root, plan, spread), list(plan.season.tasks)
    planted = [experiment for task in tasks for experiment in plan.planted(task)]
    player.play("Planted worlds", planted)
    searches = _search(player, plan, [null for task in tasks for null in plan.nulls(task)])
    fresh = {plan.fresh(null, _finalists(null, search)): search for null, search in searches}
    player.play("Fresh null worlds", list(fresh))

    rows = [row for experiment, search in fresh.items() for row in _luck(player, plan, experiment, search)]
    rows += [row for experiment in planted for row in _power(player, experiment)]
    found = []
    for task in tasks:
        read = [a.manifest for e, artifacts in player.played.items() if e.task == task for a in artifacts]
        measurement = Measurement(
            task=task,
            version=code_version(task),
            terms=terms_of(plan.season, task),
            seed=plan.seed,
            worlds=plan.worlds,
            cpu_seconds=round(sum(manifest.summary["cpu_seconds"] for manifest in read), 1),
            rows=[row for row in rows if row.task == task],
            witness=player.witness(next(e for e in fresh if (e.task, e.series) == (task, "null"))),
        )
        keep(home_root, measurement, {manifest.key: manifest.content for manifest in read})
        found.append(measurement)
    return found


def _search(player: Player, plan: Plan, nulls: Sequence[Null]) -> list[tuple[Null, Search]]:
    searches = [
        (null, Search(null.strategies, generator(b"search", plan.seed, null.task, null.series)))
        for null in nulls
    ]
    for number, this in enumerate(ROUNDS, 1):
        experiments = {}
        for null, search in searches:
            worlds = Worlds(null.source, f"search {number}", plan.seed)
            count = round_worlds(this, plan.search_worlds(null.series))
            experiments[Experiment(null.task, null.series, worlds, count, tuple(search.entrants(this)))] = (
                search
            )
        player.play(f"Search, round {number} of {len(ROUNDS)}", list(experiments))
        for experiment, search in experiments.items():
            for entrant in experiment.entrants:
                passed = player.verdicts(experiment, entrant)["passed"]
                search.record(entrant, int(passed.sum()), len(passed))
    return searches


def _finalists(null: Null, search: Search) -> tuple[Entrant, ...]:
    watched = [Entrant.best_guess(s) for s in null.strategies if s.name == WATCHED.get(null.task)]
    return tuple(dict.fromkeys(search.leaders(1) + watched))


def _counted(player: Player, experiment: Experiment, entrant: Entrant) -> dict[str, Any]:
    return {
        "task": experiment.task,
        "strategy": entrant.strategy,
        "description": entrant.among(experiment.strategies).description,
        "choices": dict(entrant.chosen),
        "series": experiment.series,
        **rates(player.verdicts(experiment, entrant), experiment.worlds.per_fit, experiment.in_full),
    }


def _luck(player: Player, plan: Plan, experiment: Experiment, search: Search) -> Iterable[Rate]:
    for entrant in experiment.entrants:
        counted = _counted(player, experiment, entrant)
        yield Rate(
            **counted,
            **against_limit(plan.season, experiment.task, counted),
            world="null",
            skilled=False,
            first_pass_rate=search.rate(entrant),
            tried=search.tried,
        )


def _power(player: Player, experiment: Experiment) -> Iterable[Rate]:
    knob = KNOBS[experiment.task].name
    for entrant in experiment.entrants:
        sharpe = player.verdicts(experiment, entrant).select(pl.col("sharpe").mean()).item()
        yield Rate(
            **_counted(player, experiment, entrant),
            world="planted",
            skilled=True,
            knob=knob,
            effect=getattr(experiment.worlds.source, knob),
            sharpe=sharpe if experiment.task in TRADING_TASKS else None,
        )
