"""Each task's pass rates as an asset. It belongs to no season: its worlds are its own."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from pydantic import Field

from assets.presence import present
from scoring.calibration.batches import code_version
from scoring.calibration.catalogue import CALIBRATED
from scoring.calibration.measure import Spread, calibrate, in_turn
from scoring.calibration.results import LIMIT, POWER, WORLDS, calibration_store, rates_key, summary
from sigmabench.errors import SigmabenchError
from sigmabench.home import Home

NAME = "calibration"
CHECKS = {
    "luck_within_limit": f"No strategy without skill passes more than {LIMIT:.0%} of null worlds.",
    "skill_is_found": f"A skilled strategy passes {POWER:.0%} of the worlds at some planted effect.",
}


class CalibrationConfig(dg.Config):
    worlds: int = Field(WORLDS, ge=1, description="Null worlds for each strategy.")


def calibration_key(task: str) -> dg.AssetKey:
    return dg.AssetKey([NAME, task])


def calibration_assets(home: Home, spread: Spread = in_turn) -> list[dg.AssetsDefinition]:
    root, keys = home.root, {task: calibration_key(task) for task in CALIBRATED}

    @dg.multi_asset(
        name=NAME,
        group_name=NAME,
        specs=[
            dg.AssetSpec(
                key,
                description=f"How often {task} passes luck and skill, over many simulated worlds.",
                code_version=code_version(task),
                skippable=True,
            )
            for task, key in keys.items()
        ],
        check_specs=[
            dg.AssetCheckSpec(name, asset=key, description=text)
            for key in keys.values()
            for name, text in CHECKS.items()
        ],
        can_subset=True,
    )
    def asset(context: dg.AssetExecutionContext, config: CalibrationConfig) -> Iterator[Any]:
        wanted = [task for task, key in keys.items() if key in context.selected_asset_keys]
        try:
            with present(Home(root), context.instance, context.run.run_id):
                calibrate(root, wanted, config.worlds, spread)
        except SigmabenchError as error:
            raise dg.Failure(str(error), allow_retries=False) from error
        for task, key in keys.items():
            if (stored := calibration_store(root).find(rates_key(task))) is None:
                continue
            (found,) = summary(stored["rows"])
            if task in wanted:
                yield dg.MaterializeResult(
                    asset_key=key,
                    metadata=found
                    | stored.manifest.summary
                    | {"rows": dg.MetadataValue.json(stored["rows"])},
                    data_version=dg.DataVersion(stored.manifest.content[:16]),
                )
            outcomes = not found["above_limit"], found["smallest_effect"] is not None
            for name, passed in zip(CHECKS, outcomes, strict=True):
                if dg.AssetCheckKey(key, name) in context.selected_asset_check_keys:
                    yield dg.AssetCheckResult(asset_key=key, check_name=name, passed=passed, metadata=found)

    return [asset]
