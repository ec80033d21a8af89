"""Each calibrated task's strategies, and the planted effect along which its power is measured."""

from collections.abc import Iterable
from typing import NamedTuple

from scoring.calibration import carry, forecasts
from scoring.calibration.strategy import Lineup
from scoring.calibration.traders import events, picks, positions
from scoring.tasks import TASK_NAMES, task_name
from sigmabench.errors import BadInput

LINEUPS = {
    "E1": Lineup(forecasts.STRATEGIES["E1"]),
    "E2": Lineup(forecasts.STRATEGIES["E2"]),
    "E3": Lineup(forecasts.STRATEGIES["E3"]),
    "M1": Lineup(events.M1),
    "M2": Lineup(events.M2),
    "M3": Lineup(picks.M3),
    "H1": Lineup(positions.H1),
    "H2": Lineup(forecasts.STRATEGIES["H2"]),
    "H3": Lineup(carry.STRATEGIES["H3"]),
}
STRATEGIES = {task: lineup.strategies for task, lineup in LINEUPS.items()}
CALIBRATED = tuple(name for name in TASK_NAMES if name in STRATEGIES)


class Knob(NamedTuple):
    """A field of the simulator's `World`. All others stay as in the default planted world."""

    name: str
    effects: tuple[float, ...]


# Tasks that share an effect share its worlds.
KNOBS = {
    "E1": Knob("common_volatility", (0.1, 0.2, 0.3, 0.4, 0.6)),
    "E2": Knob("drift", (0.05, 0.1, 0.15, 0.2, 0.25, 0.3)),
    "E3": Knob("quote_imbalance", (0.05, 0.1, 0.15, 0.2, 0.3)),
    "M1": Knob("drift", (0.05, 0.1, 0.15, 0.2, 0.25, 0.3)),
    "M2": Knob("drift", (0.05, 0.1, 0.15, 0.2, 0.25, 0.3)),
    "M3": Knob("drift", (0.1, 0.15, 0.2, 0.25, 0.3, 0.4)),
    "H1": Knob("drift", (0.05, 0.1, 0.15, 0.2, 0.25, 0.3)),
    "H2": Knob("drift", (0.1, 0.15, 0.2, 0.25, 0.3, 0.4)),
    "H3": Knob("crash_warning", (0.2, 0.4, 0.6, 0.8, 1.0)),
}


def calibrated_tasks(given: Iterable[str] = ()) -> list[str]:
    """The named tasks in their usual order, or all of them."""
    names = set(map(task_name, given))
    if others := sorted(names.difference(CALIBRATED)):
        raise BadInput(f"{others[0]} is a side track; calibration covers {', '.join(CALIBRATED)}")
    return [name for name in CALIBRATED if name in names or not names]
