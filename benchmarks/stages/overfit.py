"""The probability of backtest overfitting, from the same random returns."""

import math
from collections.abc import Iterator

import numpy as np

from benchmarks.environments import named, run_peer
from benchmarks.inputs import Inputs
from benchmarks.table import Comparison, Figure
from benchmarks.timing import timed
from sigmabench.stats import overfit_probability

PERIODS, BLOCKS = 720, 16


def compare(inputs: Inputs) -> Iterator[Comparison]:
    strategies = 2_000 if inputs.large else 200
    returns = np.random.default_rng(0).normal(0, 0.01, (PERIODS, strategies))
    ours = timed(lambda: overfit_probability(returns, blocks=BLOCKS))
    theirs = run_peer("phacker", "overfit", returns=returns, blocks=BLOCKS)
    stage = f"Overfit probability, {strategies:,} strategies × {PERIODS} periods"
    agree = math.isclose(ours.result, theirs.result, abs_tol=1e-12)
    yield Comparison(stage, Figure(ours), named("phacker"), Figure(theirs), 2, agree)
