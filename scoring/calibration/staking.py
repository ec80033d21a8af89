"""Luck with a memory: stake on noise, watch the outcomes as they come, and stop once a test would pass."""

import numpy as np

from sigmabench.market.tape import Int64
from sigmabench.stats.inputs import Floats

# Raising the stake by this much makes all earlier results small beside the next.
RESTART = 3.0
DUST = RESTART**-15


def stakes(
    gains: Floats, made: Int64, known: Int64, passing_t: float, *, restarts: bool, least: float = DUST
) -> Floats:
    """Each bet's stake, at most 1, from the unit `gains` of the bets known before its period.

    A bet is `made` in one period, and its outcome is `known` by the end of that or a later one. With
    `restarts` the first stake is `least`, and it is raised whenever the total so far is a loss.
    """
    count = int(made.max(initial=0)) + 1
    table = np.zeros((count, count + 1))
    np.add.at(table, (made, np.minimum(known, count)), gains)
    found, stake = np.zeros(count), least if restarts else 1.0
    for period in range(count):
        totals = found * table[:, :period].sum(axis=1)
        if totals.sum() > passing_t * totals.std(ddof=1) * np.sqrt(count):
            break
        if totals.sum() < 0:
            stake = min(stake * RESTART, 1.0)
        found[period] = stake
    return found[made]
