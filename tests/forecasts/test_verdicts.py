"""Pass rules and guards, and the strategies that calibration runs against them."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

from scoring.calibration.forecasts import STRATEGIES
from scoring.forecasts.environments import ENVIRONMENTS
from scoring.scorecard import verdict
from scoring.tasks import get_task
from sigmabench import stats
from tests.support.markets import change_future


def clauses(judgement):
    return {clause.name: clause for clause in judgement.clauses}


def test_spells_fool_the_session_test_and_not_the_guard():
    rng, published, guarded = np.random.default_rng(0), [], []
    for sums in lfilter([1], [1, -0.5], rng.normal(size=(1000, 40)))[:, 11:]:
        test = stats.session_test(sums, np.arange(29), rng=rng, resamples=199)
        published.append(test.p_value < 0.1)
        guarded.append(stats.p_value_with_spells(test, sums, np.ones(29)) < 1 / 30)
    assert np.mean(guarded) < 0.12 < 0.17 < np.mean(published)


@pytest.mark.parametrize("name", ["E1", "E2", "E3"])
def test_a_sure_gain_of_dust_passes_the_published_rule_only(name, case_of):
    task, case = get_task(name), case_of(name)
    lines = task.lines(case)
    assert verdict(case, task.judge(case, lines["textbook"] * (1 - 1e-6) + lines["oracle"] * 1e-6)) == (
        True,
        False,
    )


def test_a_gain_in_one_contract_of_two_is_not_broad(case_of):
    task, case = get_task("E1"), case_of("E1")
    euro = (case.baselines["rows"]["contract"] == "EUR").to_numpy()
    oracle, textbook = (task.lines(case)[line]["variance"].to_numpy() for line in ("oracle", "textbook"))
    found = clauses(task.judge(case, pl.DataFrame({"variance": np.where(euro, oracle, textbook)})))
    assert found["beats_textbook"].passed
    assert (found["broadly"].observed, found["broadly"].threshold, found["broadly"].passed) == (1, 2, False)


def test_h2_scores_a_constant_0_and_ignores_scale(case_of):
    task, case = get_task("H2"), case_of("H2")
    oracle = task.lines(case)["oracle"]
    assert task.judge(case, oracle * 0 + 3e-4).metric == 0
    assert task.judge(case, oracle * 1e-250).metric == pytest.approx(1)


def test_h2_excuses_roll_week_in_validation_but_not_in_the_test(markets, case_of):
    task, validation = get_task("H2"), case_of("H2", "validation")
    assert "positive_in_roll_week" not in clauses(task.judge(validation, task.lines(validation)["oracle"]))
    early = task.case(markets["test"].head(6), validation.settings, validation.fitted)
    found = clauses(task.judge(early, task.lines(early)["oracle"]))
    assert found["positive_in_roll_week"].reason == "missing_evidence"


@pytest.mark.parametrize("name", STRATEGIES)
def test_calibrations_strategies_do_not_see_the_future(name, markets, case_of):
    case, market = case_of(name), markets["test"]
    past = int(0.6 * len(market.calls))
    changed = change_future(markets, "test", market.calls["close_ts"][past - 1])
    other = replace(case, baselines=get_task(name).label(changed, case.settings, case.fitted))
    for strategy in STRATEGIES[name]:
        first, second = (
            strategy.play(c, m, np.random.default_rng(0))[1].to_numpy()
            for c, m in ((case, market), (other, changed))
        )
        assert np.isfinite(first).all()
        # Noise that is drawn for all rows at once depends on their number, so it cannot be compared.
        if strategy.skilled or strategy.name.startswith(("doubling", "fading", "following")):
            assert first[:past] == pytest.approx(second[:past], rel=1e-9, abs=0), strategy.name


def test_h2_is_not_passed_by_the_textbooks_bad_luck_alone(simulated_h2):
    task, case = get_task("H2"), simulated_h2
    oracle = task.lines(case)["oracle"]
    unlucky = replace(case, baselines=case.baselines | {"textbook": oracle * -1})
    # Right on the first scored call of each environment, and silent otherwise.
    rows = case.baselines["rows"].with_row_index().filter(pl.col("scored") & (pl.col("outcome") != 0))
    firsts = [rows.filter(name)["index"][0] for name in ENVIRONMENTS]
    answers = oracle.select(pl.col("forecast") * pl.int_range(pl.len()).is_in(firsts))
    assert verdict(unlucky, task.judge(unlucky, answers)) == (True, False)
    assert verdict(unlucky, task.judge(unlucky, oracle)) == (True, True)
