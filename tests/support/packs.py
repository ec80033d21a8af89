"""A small simulated pack for any task, made without a season's build."""

from functools import cache

from pipelines.service.calibration.bundle import simulated_pack
from scoring.calibration.terms import reduced
from sigmabench.markets.fx.simulate.seasons import template_season
from sigmabench.markets.stocks import simulate as stock_simulation
from sigmabench.registry import get_task

CHEAP = {"M1": {"trees": 5, "folds": 2}, "M2": {"simulated_paths": 200}}
CHEAP |= {name: {"problems": 6} for name in ("S1", "S2", "S3", "S4")}


def packs_by_task(tmp_path_factory):
    @cache
    def pack(name):
        task = get_task(name)
        if task.market == "stocks":
            season = stock_simulation.template_season((140, 12, 12))
        else:
            # Its train has twelve sessions, with Thanksgiving's early close among them.
            season = template_season(26)
        season = reduced(season.model_copy(update={"tasks": {name: CHEAP.get(name, {})}}), [name])
        draws = task.lineup.testbed.null.draws(season, b"kit")
        fitted = task.fit(draws.train, task.settings_in(season))
        return simulated_pack(tmp_path_factory.mktemp(name), task, draws, fitted)

    return pack
