"""Calibration's strategies for the trading tasks."""

import numpy as np
import polars as pl
import pytest

from scoring.calibration.catalogue import STRATEGIES
from scoring.tasks import get_task
from tests.support.markets import change_future
from tests.trading.worlds import TASKS, awkward, case_of


def decided_by(time, case, answers):
    """The answers that were given by a time. A position still open then counts as such."""
    if "target" in answers:
        return answers.filter(case.baselines["calls"]["close_ts"] <= time)
    if "strategy" in answers:
        return answers
    slots, events = case.baselines["slots"], case.baselines["events"]
    asked = slots["decided_ts"].gather(events["slot"]) <= time
    if "size" in answers:
        return answers.filter(asked)
    leaving = np.minimum(events["slot"] + answers["bars"], slots["end"].gather(events["slot"]))
    return pl.DataFrame({"left": slots["decided_ts"].gather(leaving).clip(upper_bound=time + 1)}).filter(
        asked
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", TASKS)
def test_no_strategy_sees_the_future(name):
    task, case, market = get_task(name), case_of(name), awkward()["test"]
    time = market.calls["close_ts"][2 * len(market.calls) // 3]
    changed = change_future(awkward(), "test", time)
    worlds = [(case, market), (task.case(changed, case.settings, case.fitted), changed)]
    assert sum(strategy.skilled for strategy in STRATEGIES[name]) == 1
    for strategy in STRATEGIES[name]:
        before, after = (strategy.play(*world, np.random.default_rng(0)) for world in worlds)
        assert before[1].schema == task.lines(case)["naive"].schema
        assert len(task.judge(*before).tables["fills"]), strategy.name
        assert decided_by(time, *before).equals(decided_by(time, *after)), strategy.name
