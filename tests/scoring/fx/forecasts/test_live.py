"""What H2's betting tests stake on."""

import numpy as np
import pytest

from scoring.fx.forecasts.correlation import LiveForecasts
from scoring.fx.forecasts.environments import ENVIRONMENTS
from scoring.fx.trading.steps import CLOSED
from sigmabench.registry import get_task
from tests.support.markets import change_future


def noise(case):
    return np.random.default_rng(0).normal(size=len(case.baselines["rows"]))


@pytest.mark.parametrize("environment", ["asia", "releases"])
def test_gains_agree_with_a_slow_loop_over_forecasts(environment, case_of):
    case = case_of("H2")
    live, rows, forecasts = LiveForecasts(case), case.baselines["rows"].rows(named=True), noise(case)
    expected = np.zeros(len(live.steps.ts))
    for step in range(0, len(expected), 7):
        for contract, slot in enumerate(live.steps.slot[step]):
            if slot == CLOSED:
                continue
            latest = rows[live.calls[slot]]
            own = [
                call
                for call in live.calls[max(slot - 19, 0) : slot + 1]
                if call >= 0
                and all(rows[call][key] == latest[key] for key in ("contract", "leg_end_ts"))
                and rows[call][environment]
            ]
            assert latest["close_ts"] < live.steps.ts[step]
            expected[step] += sum(forecasts[own]) / latest["scale"] ** 2 * live.steps.move[step, contract]
    assert expected.any()
    assert live.gains(forecasts, environment)[0][::7] == pytest.approx(expected[::7])


def test_the_gains_add_up_to_the_sum_behind_the_correlation(simulated_h2):
    task, case = get_task("H2"), simulated_h2
    oracle = task.lines(case)["oracle"]["forecast"].to_numpy()
    rows = case.baselines["rows"].filter("scored", "europe")
    gains, _ = LiveForecasts(case).gains(oracle, "europe")
    assert gains.sum() == pytest.approx(((rows["outcome"] / rows["scale"]) ** 2).sum(), rel=0.02)


def test_another_future_changes_no_stake(markets, case_of):
    case = case_of("H2")
    time = case.baselines["rows"]["close_ts"][-600]
    other = get_task("H2").case(change_future(markets, "test", time), case.settings, case.fitted)
    past = int(np.searchsorted(LiveForecasts(case).steps.ts, time, side="right"))
    for name in ENVIRONMENTS:
        before, after = (LiveForecasts(c).test(noise(c), name).risked for c in (case, other))
        assert before[:past].any()
        assert np.array_equal(before[:past], after[:past])


def test_foresight_in_four_environments_of_five_fails(simulated_h2):
    task, case = get_task("H2"), simulated_h2
    oracle = task.lines(case)["oracle"]
    judged = task.judge(case, oracle * (~case.baselines["rows"]["asia"]))
    failed = [clause.name for clause in judged.clauses if clause.guard and not clause.passed]
    assert (failed, judged.tested.value) == (["capital_in_asia"], None)
