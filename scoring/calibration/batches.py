"""The unit of work and of resuming: one fit on train, and the hidden windows that it serves."""

import gc
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from scoring.calibration.results import Witness, calibration_store
from scoring.calibration.search import Entrant
from scoring.calibration.terms import code_version, terms_of
from sigmabench import stats
from sigmabench.errors import PlatformFault
from sigmabench.keys import derive, generator
from sigmabench.markets.window import WindowData
from sigmabench.records.hashing import hash_value
from sigmabench.records.store import Artifact, Store
from sigmabench.registry import get_task
from sigmabench.season import Season
from sigmabench.tasks import Case, Judgement, ScriptedStrategy, Task
from sigmabench.tasks.luck import Draws, Series, WorldKind
from sigmabench.tasks.scorecard import verdict

# A window's ticks sit in reference cycles, and looking for those takes as long as half a world.
_WORLDS_BETWEEN_COLLECTIONS = 10


@dataclass(frozen=True)
class Worlds:
    """Numbered worlds of one kind. Those for one purpose are independent of those for any other."""

    kind: WorldKind
    purpose: str = ""
    seed: int = 0
    per_fit: int = 50
    """How many share one train window."""

    @property
    def name(self) -> str:
        """It seeds the worlds, so tasks that ask for the same ones share them."""
        seed = f"seed={self.seed}" if self.seed else ""
        return ",".join(filter(None, [self.kind.name, self.purpose, seed]))

    def secret(self, first: int) -> bytes:
        return derive(b"calibration", self.name, first)

    def draws(self, season: Season, first: int) -> Draws:
        """Those that share a train window with world number `first`."""
        return self.kind.draws(season, self.secret(first))


class Verdict(NamedTuple):
    """Only `passed` is known of answers that a quick look showed to fail."""

    passed: bool
    published: bool | None = None
    failed_clauses: str | None = None
    sharpe: float | None = None


VERDICTS = pl.Schema(
    {"world": pl.Int64, "entrant": pl.String, "passed": pl.Boolean, "published": pl.Boolean}
    | {"failed_clauses": pl.String, "sharpe": pl.Float64}
)


@dataclass(frozen=True)
class WorldBatch:
    worlds: Worlds
    numbers: range


def split(worlds: Worlds, count: int) -> list[WorldBatch]:
    starts = range(0, count, worlds.per_fit)
    return [WorldBatch(worlds, range(start, min(start + worlds.per_fit, count))) for start in starts]


@dataclass(frozen=True)
class Experiment:
    """Some entrants of one task, in the first `count` of some worlds."""

    task: str
    series: Series
    worlds: Worlds
    count: int
    entrants: tuple[Entrant, ...]
    in_full: int = 0
    """In so many of the worlds every clause is judged, even of answers that are sure to fail."""
    effect: float | None = None
    """The size of what is planted, where power is measured."""

    @property
    def batches(self) -> list[WorldBatch]:
        return split(self.worlds, self.count)

    @property
    def strategies(self) -> Sequence[ScriptedStrategy]:
        lineup = get_task(self.task).lineup
        second = lineup.second_null
        return second.strategies if second and self.series == "second null" else lineup.strategies

    def key(self, season: Season, batch: WorldBatch) -> str:
        terms = hash_value(terms_of(season, self.task))[:16]
        name = hash_value([self.series, self.worlds.name])[:16]
        return f"{verdicts_key(self.task)}/{terms}/{name}/{batch.numbers[0]}-{batch.numbers[-1]}"

    def inputs(self, batch: WorldBatch) -> dict[str, str]:
        return {
            "code": code_version(self.task),
            "world": self.worlds.kind.digest,
            "entrants": hash_value([entrant.label for entrant in self.entrants]),
            "in_full": hash_value([number for number in batch.numbers if number < self.in_full]),
        }

    def find(self, store: Store, season: Season, batch: WorldBatch) -> Artifact | None:
        """The stored verdicts, unless they are damaged or were made from anything else."""
        found = store.find(self.key(season, batch))
        if found is None or found.manifest.inputs != self.inputs(batch) or found.altered():
            return None
        return found


def verdicts_key(task: str) -> str:
    return f"played/{task}"


def judged(case: Case, judgement: Judgement) -> Verdict:
    published, passed = verdict(case, judgement)
    failed = " ".join(clause.name for clause in judgement.clauses if not clause.passed)
    span = case.season.windows.spans[case.window]
    sharpe = stats.sharpe_ratio(judgement.gains["gain"].to_numpy())
    periods_a_year = len(judgement.gains) * 365.25 / ((span.last - span.first).days + 1)
    return Verdict(passed, published, failed, None if sharpe is None else sharpe * periods_a_year**0.5)


def play_batch(home_root: Path, season: Season, batch: WorldBatch, experiments: Sequence[Experiment]) -> None:
    """Play the experiments in every world of a batch, and store their verdicts."""
    started, first = time.process_time(), batch.numbers[0]
    draws, secret = batch.worlds.draws(season, first), batch.worlds.secret(first)
    tasks = {experiment.task: get_task(experiment.task) for experiment in experiments}
    settings = {name: _settings(season, task) for name, task in tasks.items()}
    fits = {name: task.fit(draws.train, settings[name]) for name, task in tasks.items()}
    rows: dict[Experiment, list[tuple[Any, ...]]] = defaultdict(list)
    witnesses: dict[Experiment, Witness] = defaultdict(dict)
    for number in batch.numbers:
        if number % _WORLDS_BETWEEN_COLLECTIONS == 0:
            gc.collect()
        windows = {window: draws.draw(window, number) for window in {t.final_window for t in tasks.values()}}
        cases = {n: t.case(windows[t.final_window], settings[n], fits[n]) for n, t in tasks.items()}
        for experiment in experiments:
            case, data = cases[experiment.task], windows[tasks[experiment.task].final_window]
            for entrant, found, judgement in _play(experiment, case, data, secret, number):
                rows[experiment].append((number, entrant.label, *found))
                if number == 0 and judgement:
                    witnesses[experiment][entrant.label] = {c.name: c.observed for c in judgement.clauses}

    share = (time.process_time() - started) / len(experiments)
    for experiment in experiments:
        verdicts = pl.DataFrame(rows[experiment], VERDICTS, orient="row")
        calibration_store(home_root).put(
            experiment.key(season, batch),
            {"verdicts": verdicts, "witness": witnesses[experiment]},
            code=code_version(experiment.task),
            inputs=experiment.inputs(batch),
            summary={"cpu_seconds": round(share, 3)},
        )


def _settings(season: Season, task: Task) -> Any:
    return task.settings.model_validate(season.tasks[task.name] | dict(task.lineup.cheapest_settings))


def _play(
    experiment: Experiment, case: Case, data: WindowData, secret: bytes, number: int
) -> Iterator[tuple[Entrant, Verdict, Judgement | None]]:
    task = get_task(experiment.task)
    lineup = task.lineup
    if experiment.series == "second null" and lineup.second_null and lineup.second_null.alter:
        case, data = lineup.second_null.alter(case, data, generator(secret, number, task.name))
    could_pass = lineup.could_pass if case.season.verdicts.guards else None
    for entrant in experiment.entrants:
        strategy = entrant.among(experiment.strategies)
        if experiment.effect is not None:
            strategy = strategy.knowing(experiment.worlds.kind)
        rng = generator(secret, number, task.name, entrant.label)
        played, answers = strategy.member(**dict(entrant.chosen)).play(case, data, rng)
        hopeless = could_pass is not None and not could_pass(played, answers)
        if hopeless and number >= experiment.in_full:
            yield entrant, Verdict(passed=False), None
            continue
        judgement = task.judge(played, answers)
        found = judged(played, judgement)
        if hopeless and found.passed:
            raise PlatformFault(f"{task.name}: `could_pass` ruled out {entrant.label}, which passes")
        yield entrant, found, judgement
