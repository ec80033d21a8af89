"""How often the betting test passes at the 10 % level: the table in docs/statistics.md."""

import argparse
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from sigmabench import stats
from sigmabench.stats.inputs import Floats

STEPS, LIMIT = 2_000, 5.0
Game = Callable[[Generator], tuple[Floats, Floats]]


def steady(z: float) -> Game:
    return lambda rng: (rng.normal(z / np.sqrt(STEPS), size=STEPS), np.full(STEPS, LIMIT))


def fat_tails(rng: Generator) -> tuple[Floats, Floats]:
    return rng.standard_t(2, STEPS), np.full(STEPS, LIMIT)


def restarts(rng: Generator) -> tuple[Floats, Floats]:
    """Twenty tries, each ten times the size of the last. It stops once a try is 1.5 deviations ahead."""
    tries = rng.normal(size=(20, STEPS // 20))
    won = tries.sum(axis=1) > 1.5 * np.sqrt(tries.shape[1])
    sizes = np.repeat(10.0 ** np.arange(20) * (np.cumsum(won) - won == 0), tries.shape[1])
    return sizes * tries.ravel(), sizes * LIMIT


def crashes(limits: float) -> Game:
    """A loss of so many limits in every other game on average, which small steady gains make up for."""
    chance = 0.5 / STEPS

    def game(rng: Generator) -> tuple[Floats, Floats]:
        crash = rng.random(STEPS) < chance
        return rng.normal(size=STEPS) + limits * LIMIT * (chance - crash), np.full(STEPS, LIMIT)

    return game


CASES = {
    "Normal": steady(0),
    "Fat tails": fat_tails,
    "Restarts": restarts,
    **{f"Crashes of {limits} limits": crashes(limits) for limits in (1, 3, 10)},
    **{f"An edge of z = {z}": steady(z) for z in (1, 2, 3)},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=10_000)
    games = parser.parse_args().games
    for seed, (name, game) in enumerate(CASES.items()):
        rng = np.random.default_rng(seed)
        passes = sum(stats.betting_test(*game(rng)).passed for _ in range(games))
        low, high = stats.proportion_interval(passes, games)
        print(f"| {name} | {100 * passes / games:.1f} % ({100 * low:.1f}–{100 * high:.1f}) |")
