"""The unit of work and of resuming: one fit on train, and the test windows that it serves."""

import gc
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

import polars as pl

from scoring.calibration.catalogue import STRATEGIES
from scoring.calibration.results import calibration_store
from scoring.scorecard import RULES_VERSION, verdict
from scoring.tasks import get_task
from sigmabench.keys import derive, generator
from sigmabench.records.hashing import hash_value
from sigmabench.records.store import Artifact, Store
from sigmabench.season import Season
from sigmabench.simulate import NULL, PLANTED, SIZES, Simulator, World
from sigmabench.simulate.seasons import template_season

# Raised whenever the simulator or a strategy would play the same seeds differently.
VERSION = 1
WINDOWS_PER_FIT = 20
SIZE = "sparse"

VERDICTS = pl.Schema(
    {
        "world": pl.Int64,
        "strategy": pl.String,
        "published": pl.Boolean,
        "passed": pl.Boolean,
        "failed_clauses": pl.String,
    }
)


@dataclass(frozen=True)
class Series:
    """Numbered worlds of one kind. The name is the seed, so there is no other seed to try."""

    stage: Literal["null", "fresh", "planted"]
    knob: str | None = None
    effect: float | None = None

    @property
    def name(self) -> str:
        return f"{self.knob}={self.effect}" if self.knob else self.stage

    @property
    def world(self) -> World:
        return replace(PLANTED, **{self.knob: self.effect or 0.0}) if self.knob else NULL

    def batches(self, worlds: int) -> list["Batch"]:
        starts = range(0, worlds, WINDOWS_PER_FIT)
        return [Batch(self, range(start, min(start + WINDOWS_PER_FIT, worlds))) for start in starts]


@dataclass(frozen=True)
class Batch:
    series: Series
    worlds: range

    def key(self, task: str) -> str:
        return f"verdicts/{task}/{self.series.name}/{self.worlds[0]}-{self.worlds[-1]}"

    def inputs(self, task: str, strategies: Sequence[str]) -> dict[str, str]:
        return {
            "rule": rule_hash(task),
            "world": hash_value([asdict(self.series.world), asdict(SIZES[SIZE])]),
            "strategies": hash_value(list(strategies)),
        }

    def find(self, store: Store, task: str, strategies: Sequence[str]) -> Artifact | None:
        """The stored verdicts, unless they are damaged or were made from anything else."""
        found = store.find(self.key(task))
        if found is None or found.manifest.inputs != self.inputs(task, strategies) or found.altered():
            return None
        return found


@cache
def season() -> Season:
    return template_season()


def settings_of(task: str) -> Any:
    return get_task(task).settings.model_validate(season().tasks.get(task, {}))


def code_version(task: str) -> str:
    return f"{VERSION}.{RULES_VERSION}.{get_task(task).version}"


def rule_hash(task: str) -> str:
    settings = season().model_dump(mode="json", exclude={"tasks", "tracks", "limits", "data"})
    return hash_value([code_version(task), settings, settings_of(task).model_dump(mode="json")])


def play_batch(home_root: Path, batch: Batch, players: Mapping[str, Sequence[str]]) -> None:
    """Judge the named strategies of each task in every world of a batch, and store the verdicts."""
    started, series = time.process_time(), batch.series
    gc.collect()  # The last batch's windows hold their ticks in reference cycles.
    secret = derive(b"calibration", series.name, batch.worlds[0])
    simulator = Simulator(series.world, seed=secret, size=SIZE, season=season())
    train = simulator.market("train")
    fits = {name: get_task(name).fit(train, settings_of(name)) for name in players}
    rows: dict[str, list[tuple]] = {name: [] for name in players}
    for world in batch.worlds:
        markets = simulator.redrawn("test", world).markets()
        for name, strategies in players.items():
            task = get_task(name)
            market = markets[task.final_window]
            case = task.case(market, settings_of(name), fits[name])
            for strategy in (s for s in STRATEGIES[name] if s.name in strategies):
                rng = generator(secret, world, name, strategy.name)
                judged, answers = strategy.knowing(series.world).member().play(case, market, rng)
                judgement = task.judge(judged, answers)
                failed = " ".join(clause.name for clause in judgement.clauses if not clause.passed)
                rows[name].append((world, strategy.name, *verdict(judged, judgement), failed))

    share = (time.process_time() - started) / len(players)
    for name, strategies in players.items():
        calibration_store(home_root).put(
            batch.key(name),
            {"verdicts": pl.DataFrame(rows[name], VERDICTS, orient="row")},
            code=code_version(name),
            inputs=batch.inputs(name, strategies),
            summary={"cpu_seconds": round(share, 3)},
        )
