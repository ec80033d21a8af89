from collections import Counter

import pytest

from scoring.calibration.batches import Experiment, WorldBatch, Worlds
from scoring.calibration.measure import shared_out
from scoring.calibration.search import Entrant
from sigmabench.markets.fx.simulate.testbed import FX_TESTBED

WORLDS = Worlds(FX_TESTBED.null)
EXPERIMENTS = [Experiment(task, "null", WORLDS, 52, (Entrant("any"),)) for task in ("E1", "E2", "E3")]
SHORT, LONG = WorldBatch(WORLDS, range(50, 52)), WorldBatch(WORLDS, range(50))


@pytest.mark.parametrize(("workers", "parts"), [(1, 1), (2, 2), (8, 3)])
def test_a_long_batch_is_divided_among_the_workers_and_every_experiment_is_played_once(workers, parts):
    jobs = shared_out({SHORT: EXPERIMENTS, LONG: EXPERIMENTS}, workers)
    assert [batch for batch, _ in jobs] == [LONG] * parts + [SHORT]
    played = Counter((batch, experiment) for batch, experiments in jobs for experiment in experiments)
    assert played == Counter((batch, experiment) for batch in (SHORT, LONG) for experiment in EXPERIMENTS)
