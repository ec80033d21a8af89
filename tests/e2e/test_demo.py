import re

import pytest

from pipelines.demo import SEED
from sigmabench.markets.fx.simulate.seasons import template_season
from tests.support.seasons import Bench, tiny_simulation


@pytest.mark.parametrize("whole", [False, pytest.param(True, marks=pytest.mark.acceptance)])
def test_the_demo_ends_with_each_tasks_verdicts(tmp_path, whole):
    tasks = {*template_season().tasks, "R1"} if whole else {"E1", "H1"}
    if not whole:
        # The demo goes on from a simulation that is there.
        tiny_simulation(tmp_path / "home" / "simulations" / "demo", seed=SEED)
    demo = Bench(tmp_path).spawn("demo", *(() if whole else ("--market", "fx")))
    printed, errors = demo.communicate()
    assert demo.returncode == 0 and "Warning" not in errors, errors
    assert "simulated data" in printed
    verdicts = dict(re.findall(r"(\w\d) +\d +example +(no pass|pass)", printed))
    assert set(verdicts) == tasks
    assert {verdicts[task] for task in tasks & {"E1", "E3"}} == {"pass"}
    # Luck passes H1 now and then, and at the usual size the demo's coin is one such case.
    assert re.search(r"H1 +\d +coin-flipper +(no pass|pass)", printed)[1] == ("pass" if whole else "no pass")
