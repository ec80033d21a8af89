"""The search, against entrants whose true pass rates are known."""

import math

import numpy as np

from scoring.calibration.plan import MOST_SEARCH_WORLDS
from scoring.calibration.search import ROUNDS, Entrant, Search
from sigmabench.tasks import ScriptedStrategy

FAMILY = ScriptedStrategy("family", "", print, choices=dict.fromkeys("abcd", range(4)))
FIXED = ScriptedStrategy("fixed", "", print)


def searched(strategies, true_rate, seed):
    rng = np.random.default_rng(seed)
    search = Search(strategies, rng)
    for this in ROUNDS:
        worlds, entrants = math.ceil(this.share * MOST_SEARCH_WORLDS), search.entrants(this)
        assert len(set(entrants)) == len(entrants)
        for entrant in entrants:
            search.record(entrant, rng.binomial(worlds, true_rate(entrant)), worlds)
    return search


def test_it_finds_the_one_entrant_in_sixteen_that_beats_a_rule():
    def true_rate(entrant):
        return 0.25 if entrant.chosen[:2] == (("a", 3), ("b", 2)) else 0.07

    found = [searched([FIXED, FAMILY], true_rate, seed).leaders(1)[0] for seed in range(100)]
    assert np.mean([true_rate(entrant) == 0.25 for entrant in found]) > 0.85


def test_every_strategy_is_tried_and_a_small_family_in_full():
    small = ScriptedStrategy("small", "", print, choices={"a": (1, 2), "b": ("x", "y")})
    assert searched([FIXED, small], lambda entrant: 0.1, 0).tried == 5
    assert searched([FIXED], lambda entrant: 0.1, 0).leaders(1) == [Entrant("fixed")]
