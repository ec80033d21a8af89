"""What calibration found, as stored in a home. docs/calibration.md describes the rows."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from scoring.tasks import TASK_NAMES

if TYPE_CHECKING:
    from sigmabench.records.store import Store
    from sigmabench.season import Season

Row: TypeAlias = dict[str, Any]

WORLDS = 400
# A rate above SUSPECT is measured again on this many times as many worlds, and must then be within LIMIT.
FRESH_MULTIPLE = 5
SUSPECT, LIMIT = 0.13, 0.14
POWER = 0.80


def calibration_store(home_root: Path) -> "Store":
    from sigmabench.records.store import Store

    return Store(home_root / "calibration")


def rates_key(task: str) -> str:
    return f"rates/{task}"


def stored_rows(home_root: Path) -> list[Row]:
    """The rows of every task that has been calibrated in this home."""
    store = calibration_store(home_root)
    found = (store.find(rates_key(task)) for task in TASK_NAMES)
    return [row for artifact in found if artifact is not None for row in artifact["rows"]]


def terms_hash(season: "Season", task_settings: Mapping[str, Any]) -> str:
    """What a pass rate depends on, beside the windows. Rates are measured with the guards and without."""
    from scoring.scorecard import RULES_VERSION
    from sigmabench.records.hashing import hash_value

    return hash_value([RULES_VERSION, season.verdicts.model_dump() | {"guards": None}, task_settings])


def placebo_rates(home_root: Path, season: "Season") -> dict[str, float]:
    """By task, how often the luckiest strategy without skill passes, under this season's rule."""
    store, rate = calibration_store(home_root), "pass_rate" if season.verdicts.guards else "published_rate"
    return {
        task: summary(found["rows"])[0][rate]
        for task, settings in season.tasks.items()
        if (found := store.find(rates_key(task))) is not None
        and found.manifest.inputs["terms"] == terms_hash(season, settings)
    }


def above_limit(row: Row) -> bool:
    """Whether luck passes too often. On fewer worlds than the full run's, the whole interval must say so."""
    rate = row["pass_rate"] if row["worlds"] >= WORLDS * FRESH_MULTIPLE else row["interval"][0]
    return not row["skilled"] and rate > LIMIT


def smallest_effect(curve: Iterable[Row]) -> float | None:
    """The smallest of the planted effects at which a skilled strategy passes often enough."""
    return min((row["effect"] for row in curve if row["pass_rate"] >= POWER), default=None)


def summary(rows: Sequence[Row]) -> list[Row]:
    """One row a task: its luckiest strategy under each rule, and the smallest effect that it finds."""
    tasks = []
    for task in dict.fromkeys(row["task"] for row in rows):
        lucky = [row for row in rows if row["task"] == task and not row["skilled"]]
        curve = [row for row in rows if row["task"] == task and row["skilled"]]
        worst = max(lucky, key=lambda row: row["pass_rate"])
        tasks.append(
            {name: worst[name] for name in ("task", "strategy", "pass_rate", "interval", "worlds")}
            | {
                "published_rate": max(row["published_rate"] for row in lucky),
                "above_limit": [row["strategy"] for row in lucky if above_limit(row)],
                "knob": curve[0]["knob"],
                "smallest_effect": smallest_effect(curve),
            }
        )
    return tasks
