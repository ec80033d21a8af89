"""How often R1 passes entrants without skill, in more worlds of the rarer nulls than `calibrate` plays."""

import pytest

from scoring.calibration.batches import Experiment, Worlds
from scoring.calibration.measure import Experimenter
from scoring.calibration.plan import make_plan
from scoring.calibration.rates import rates
from scoring.calibration.search import Entrant
from sigmabench.markets.stocks.simulate import template_season

WORLDS = {"real bars": 200, "null": 150, "second null": 100}


@pytest.mark.acceptance
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("series", WORLDS)
def test_even_the_luckiest_in_hindsight_keeps_to_the_level(series, request, tmp_path):
    bars = [request.getfixturevalue("shared_data") / "stocks" / "baostock"] if series == "real bars" else []
    plan = make_plan(template_season(), ["R1"], 1, bars=bars)
    (null,) = (null for null in plan.nulls("R1") if null.series == series)
    entrants = tuple(map(Entrant.best_guess, null.strategies))
    experiment = Experiment("R1", series, Worlds(null.kind, "acceptance"), WORLDS[series], entrants, 1)
    (player := Experimenter(tmp_path, plan)).play("", [experiment])
    found = {
        each.label: rates(player.verdicts(experiment, each), experiment.worlds.per_fit, 1)
        for each in entrants
    }
    for label, rate in found.items():
        print(f"{series}: {label}: {rate['passes']} of {WORLDS[series]}, {rate['interval']}")
    assert max(rate["interval"][0] for rate in found.values()) <= 0.1
