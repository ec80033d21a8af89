"""A strategy that saw the future would make luck look commoner, and skill easier, than they are."""

import numpy as np
import pytest

from scoring.calibration.catalogue import STRATEGIES
from scoring.calibration.staking import stakes
from scoring.tasks import get_task
from sigmabench.simulate import PLANTED, simulated_markets
from tests.support.markets import change_future


class SameStart:
    """A generator whose draws begin with the same numbers, however many rows are asked for."""

    def __init__(self):
        self.parent = np.random.default_rng(0)

    def __getattr__(self, name):
        return getattr(self.parent.spawn(1)[0], name)

    def standard_normal(self, size, **options):
        return self.parent.spawn(1)[0].standard_normal(np.atleast_1d(size)[::-1], **options).T


@pytest.fixture(scope="module")
def worlds():
    markets = simulated_markets(PLANTED, seed=1, size="tiny")
    calls = markets["test"].calls
    # Just into a session, where horizons of the last one are still open.
    time = calls.filter(session=markets["test"].sessions[-2].date)["close_ts"][5]
    return markets["train"], markets["test"], change_future(markets, "test", time), time


@pytest.mark.parametrize("name", ["E1", "E2", "E3", "H1", "H2"])
def test_another_future_changes_no_answer(name, worlds):
    task, (train, market, changed, time) = get_task(name), worlds
    fitted, past = task.fit(train, task.settings()), int((market.calls["close_ts"] <= time).sum())
    games = [(task.case(m, task.settings(), fitted), m) for m in (market, changed)]
    for strategy in STRATEGIES[name]:
        before, after = (strategy.member().play(*game, SameStart())[1][:past] for game in games)
        assert before.equals(after), strategy.name


@pytest.mark.parametrize("restarts", [False, True])
def test_a_stake_depends_only_on_outcomes_known_before_its_period(restarts):
    rng, made = np.random.default_rng(0), np.arange(120) // 4
    for period in range(30):
        gains, known = rng.normal(size=120), made + rng.integers(0, 3, 120)
        other = np.where(known >= period, 100 * rng.normal(size=120), gains)
        before, after = (stakes(g, made, known, 1.45, restarts=restarts) for g in (gains, other))
        assert np.array_equal(before[made <= period], after[made <= period])


def test_stopping_once_ahead_beats_a_t_test_far_more_than_one_time_in_ten():
    rng, days = np.random.default_rng(0), np.arange(29)
    earned = np.array([g * stakes(g, days, days, 1.45, restarts=False) for g in rng.normal(size=(300, 29))])
    assert np.mean(earned.mean(axis=1) / earned.std(axis=1, ddof=1) * 29**0.5 > 1.313) > 0.2
