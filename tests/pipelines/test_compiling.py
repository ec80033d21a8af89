from pipelines.compiling import run_each_task
from scoring.fx.forecasts import realised
from scoring.fx.trading import rivals


def test_the_tiny_world_reaches_the_kernels_of_fitting_and_of_judging():
    run_each_task()
    assert realised._measure.signatures
    assert rivals._trade_at_random.signatures
