"""A whole calibration: null worlds, fresh ones for what passed too often there, and planted ones."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from scoring.calibration.batches import (
    Batch,
    Series,
    code_version,
    play_batch,
    rule_hash,
    season,
    settings_of,
)
from scoring.calibration.catalogue import KNOBS, STRATEGIES
from scoring.calibration.rates import rates
from scoring.calibration.results import FRESH_MULTIPLE, SUSPECT, Row, calibration_store, rates_key, terms_hash
from scoring.calibration.strategy import Strategy
from scoring.tasks import get_task
from sigmabench.records.store import Artifact

# A power curve has this many times fewer worlds at each effect, as only its rough height matters.
POWER_DIVISOR = 4

# (stage, function, each call's arguments) → something for each finished call, in any order.
Spread: TypeAlias = Callable[[str, Callable[..., None], Sequence[tuple[Any, ...]]], Iterable[object]]


def in_turn(stage: str, function: Callable[..., None], jobs: Sequence[tuple[Any, ...]]) -> Iterable[object]:
    return itertools.starmap(function, jobs)


@dataclass(frozen=True)
class Experiment:
    task: str
    series: Series
    worlds: int
    strategies: Sequence[Strategy]

    @property
    def names(self) -> list[str]:
        return [strategy.name for strategy in self.strategies]


def calibrate(home_root: Path, tasks: Sequence[str], worlds: int, spread: Spread = in_turn) -> list[Row]:
    """Measure and store the tasks' pass rates. Batches that are already stored are not played again."""
    read: dict[str, list[Artifact]] = defaultdict(list)

    def measure(stage: str, experiments: Sequence[Experiment]) -> list[Row]:
        for _ in spread(stage, play_batch, _unplayed(home_root, experiments)):
            pass
        rows = []
        for experiment in experiments:
            keys = [batch.key(experiment.task) for batch in experiment.series.batches(experiment.worlds)]
            artifacts = list(map(calibration_store(home_root).get, keys))
            read[experiment.task] += artifacts
            rows += _rows(experiment, pl.concat(artifact["verdicts"] for artifact in artifacts))
        return rows

    lucky = measure(
        "Null worlds", [Experiment(task, Series("null"), worlds, _unskilled(task)) for task in tasks]
    )
    suspects = {(row["task"], row["strategy"]): row for row in lucky if row["pass_rate"] > SUSPECT}
    again = [
        Experiment(task, Series("fresh"), worlds * FRESH_MULTIPLE, strategies)
        for task in tasks
        if (strategies := [s for s in STRATEGIES[task] if (task, s.name) in suspects])
    ]
    for fresh in measure("Fresh null worlds", again):
        first = suspects[fresh["task"], fresh["strategy"]]
        first |= fresh | {"first_pass_rate": first["pass_rate"]}
    curves = measure("Planted worlds", [point for task in tasks for point in _curve(task, worlds)])

    by_task = {task: [row for row in lucky + curves if row["task"] == task] for task in tasks}
    for task, rows in by_task.items():
        _keep(home_root, task, worlds, rows, read[task])
    return [row for rows in by_task.values() for row in rows]


def _unskilled(task: str) -> list[Strategy]:
    """Where the null leaves no edge, the skilled strategy is one more way to be lucky."""
    return [s for s in STRATEGIES[task] if not (s.skilled and get_task(task).edge_in_placebo)]


def _curve(task: str, worlds: int) -> list[Experiment]:
    knob, skilled = KNOBS[task], [strategy for strategy in STRATEGIES[task] if strategy.skilled]
    each = math.ceil(worlds / POWER_DIVISOR)
    return [Experiment(task, Series("planted", knob.name, effect), each, skilled) for effect in knob.effects]


def _unplayed(home_root: Path, experiments: Sequence[Experiment]) -> list[tuple[Any, ...]]:
    """Arguments for `play_batch`. Tasks that need the same worlds play them together."""
    store = calibration_store(home_root)
    players: dict[Batch, dict[str, list[str]]] = defaultdict(dict)
    for experiment in experiments:
        for batch in experiment.series.batches(experiment.worlds):
            if batch.find(store, experiment.task, experiment.names) is None:
                players[batch][experiment.task] = experiment.names
    return [(home_root, *job) for job in players.items()]


def _rows(experiment: Experiment, verdicts: pl.DataFrame) -> list[Row]:
    series = experiment.series
    return [
        {
            "task": experiment.task,
            "strategy": strategy.name,
            "world": "planted" if series.knob else "null",
            "skilled": series.knob is not None,
            **rates(verdicts.filter(strategy=strategy.name)),
            "first_pass_rate": None,
            "knob": series.knob,
            "effect": series.effect,
            "description": strategy.description,
        }
        for strategy in experiment.strategies
    ]


def _keep(home_root: Path, task: str, worlds: int, rows: list[Row], read: Sequence[Artifact]) -> None:
    """A quick look does not replace a larger measurement of the same rule."""
    store, rule = calibration_store(home_root), rule_hash(task)
    kept = store.find(rates_key(task))
    if kept is not None and kept.manifest.inputs["rule"] == rule and kept.manifest.summary["worlds"] > worlds:
        return
    seconds = sum(artifact.manifest.summary["cpu_seconds"] for artifact in read)
    store.put(
        rates_key(task),
        {"rows": rows},
        code=code_version(task),
        inputs={"rule": rule, "terms": terms_hash(season(), settings_of(task).model_dump(mode="json"))}
        | {artifact.manifest.key: artifact.manifest.content for artifact in read},
        summary={"worlds": worlds, "cpu_seconds": round(seconds, 1)},
    )
