"""Rates, their intervals and what is concluded from them."""

import numpy as np
import pytest
from scipy.stats import binomtest

from scoring.calibration.rates import interval
from scoring.calibration.results import above_limit, smallest_effect, summary

FITS = np.arange(400) // 20


def test_worlds_that_pass_evenly_get_wilsons_interval():
    expected = binomtest(40, 400).proportion_ci(method="wilson")
    assert interval(np.arange(400) % 10 == 0, FITS) == pytest.approx(list(expected))


def test_the_interval_covers_when_worlds_share_their_fits_luck():
    rng, covered, wilson = np.random.default_rng(0), [], []
    for _ in range(300):
        passed = rng.random(400) < rng.uniform(0, 0.6, 20)[FITS]
        for found, fits in ((covered, FITS), (wilson, np.arange(400))):
            low, high = interval(passed, fits)
            found.append(low <= 0.3 <= high)
    assert np.mean(wilson) < 0.8 < 0.92 < np.mean(covered)


def row(rate, worlds=2000, low=0.1, **more):
    usual = {"task": "H1", "strategy": str(rate), "skilled": False, "published_rate": rate, "knob": None}
    return usual | {"pass_rate": rate, "worlds": worlds, "interval": [low, 1]} | more


def test_the_limit_binds_a_full_measurement_and_a_clear_small_one():
    cases = [row(0.14), row(0.1405), row(0.2, 100), row(0.3, 100, low=0.2), row(0.9, skilled=True)]
    assert list(map(above_limit, cases)) == [False, True, False, True, False]


def test_the_summary_names_the_luckiest_strategy_and_the_smallest_effect():
    curve = [
        row(rate, skilled=True, knob="drift", effect=e) for e, rate in ((0.1, 0.79), (0.2, 0.8), (0.3, 1))
    ]
    (found,) = summary([row(0.02, published_rate=0.4), row(0.09), *curve])
    assert (found["pass_rate"], found["published_rate"], found["smallest_effect"]) == (0.09, 0.4, 0.2)
    assert smallest_effect(curve[:1]) is None
