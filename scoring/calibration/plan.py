"""What a calibration plays: for each task, its null worlds and its planted ones, and how many of each."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from scoring.calibration.batches import Experiment, Worlds
from scoring.calibration.search import Entrant
from scoring.calibration.terms import reduced
from sigmabench.errors import BadInput
from sigmabench.registry import get_task, task_name
from sigmabench.season import Season
from sigmabench.tasks import ScriptedStrategy
from sigmabench.tasks.luck import Series, WorldKind

FEWER_WORLDS: dict[Series, int] = {"null": 1, "second null": 10, "heavy jumps": 20, "real bars": 20}
MOST_SEARCH_WORLDS = 200
MOST_PLANTED_WORLDS = 60
JUDGED_IN_FULL = 100
# Skill depends on its fit more than luck does, so planted worlds get more fits.
PLANTED_PER_FIT = 20


class Null(NamedTuple):
    """Worlds in which these strategies have none of the skill that the task asks for."""

    task: str
    series: Series
    kind: WorldKind
    strategies: tuple[ScriptedStrategy, ...]


@dataclass(frozen=True)
class Plan:
    season: Season
    """It has the tasks to measure, and no other."""
    worlds: int
    """Fresh worlds of the plain null. All other counts follow from it."""
    seed: int = 0
    bars: tuple[Path, ...] = ()
    """Real data, from which a market may make one more kind of null world."""

    def search_worlds(self, series: Series) -> int:
        return min(math.ceil(self.fresh_worlds(series) / 2), MOST_SEARCH_WORLDS)

    def fresh_worlds(self, series: Series) -> int:
        return math.ceil(self.worlds / FEWER_WORLDS[series])

    def nulls(self, name: str) -> list[Null]:
        task = get_task(name)
        lineup, testbed = task.lineup, task.lineup.testbed
        # Where the null leaves no edge, the skilled strategy is one more way to be lucky.
        lucky = tuple(s for s in lineup.strategies if not (s.skilled and task.edge_in_placebo))
        nulls = [Null(name, "null", testbed.null, lucky)]
        if testbed.heavy_jumps:
            nulls.append(Null(name, "heavy jumps", testbed.heavy_jumps, lucky))
        if self.bars and testbed.real_bars:
            nulls.append(Null(name, "real bars", testbed.real_bars(self.bars), lucky))
        if second := lineup.second_null:
            nulls.append(Null(name, "second null", second.world, tuple(second.strategies)))
        return nulls

    def fresh(self, null: Null, entrants: tuple[Entrant, ...]) -> Experiment:
        worlds, count = Worlds(null.kind, "fresh", self.seed), self.fresh_worlds(null.series)
        return Experiment(null.task, null.series, worlds, count, entrants, JUDGED_IN_FULL)

    def planted(self, task: str) -> list[Experiment]:
        lineup, count = get_task(task).lineup, min(math.ceil(self.worlds / 4), MOST_PLANTED_WORLDS)
        if lineup.power is None:
            return []
        skilled = tuple(Entrant.best_guess(s) for s in lineup.strategies if s.skilled)
        kinds: list[tuple[Series, float, WorldKind]] = [
            ("planted", *each) for each in lineup.power.planted.items()
        ]
        if lineup.power.realistic:
            kinds.append(("realistic", *lineup.power.realistic))
        return [
            Experiment(
                task, series, Worlds(kind, "", self.seed, PLANTED_PER_FIT), count, skilled, count, effect
            )
            for series, effect, kind in kinds
        ]


def main_tasks(season: Season) -> list[str]:
    """Those that are calibrated unless others are named. A side task's worlds are slow to make."""
    return [task.name for task in map(get_task, season.tasks) if task.luck and not task.is_side_task]


def make_plan(
    season: Season, tasks: Iterable[str], worlds: int, seed: int = 0, bars: Sequence[Path] = ()
) -> Plan:
    """Without tasks, it is for the season's main ones."""
    named = set(map(task_name, tasks))
    if absent := sorted(named.difference(season.tasks)):
        raise BadInput(f"season {season.name} has no task {absent[0]}; it has {', '.join(season.tasks)}")
    chosen = [name for name in season.tasks if name in named] or main_tasks(season)
    if not chosen:
        raise BadInput(f"season {season.name} has no main task to calibrate; name a task with --task")
    for name in chosen:
        get_task(name).lineup.testbed.check_season(season)
    return Plan(reduced(season, chosen), worlds, seed, tuple(path.absolute() for path in bars))
