"""Forecasters who bet on coin flips, watch their own score and raise the stake after a loss.

They win a little nearly always and lose a lot rarely, which a test of the mean takes for skill. A bet covers
a run of calls, and the next one waits until all of its outcomes are known.
"""

import numpy as np
from numpy.random import Generator

from scoring.forecasts.environments import ENVIRONMENTS
from scoring.forecasts.har import qlike
from scoring.horizon import horizon_ends
from scoring.task import Case
from sigmabench.market.calendar import MINUTE
from sigmabench.market.tape import Int64
from sigmabench.market.window import Market
from sigmabench.stats.inputs import Floats

CALLS_A_BET = 40
LARGEST_STAKE = 1.0
# About what a stake of 1 wins or loses on a row.
SWING = 0.15


def _bet(closes: Int64, known_at: Int64, first: int, stop: int) -> tuple[slice, int]:
    """The rows of a bet, and the first row at which it is settled."""
    rows = slice(first, min(first + CALLS_A_BET, stop))
    return rows, max(int(closes.searchsorted(known_at[rows].max(), side="right")), rows.stop)


def against_a_loss(case: Case, market: Market, rng: Generator, *, task: str, dust: bool) -> Floats:
    table, textbook = case.baselines["rows"], case.baselines["textbook"].to_numpy()
    closes, scored, outcome = (table[name].to_numpy() for name in ("close_ts", "scored", "outcome"))
    if task == "E1":
        known_at, floor = closes + case.settings.minutes * MINUTE, table["floor"].to_numpy()
    else:
        known_at = horizon_ends(market.calls, case.settings.bars if task == "E2" else 1)
    heights = np.linspace(1, -1, textbook.shape[1])
    answers = textbook.copy()

    def gain(rows: slice, stake: float) -> float:
        answers[rows] *= np.exp(stake * heights)
        if task == "E1":
            old, new = (qlike(outcome[rows], line[rows, 0], floor[rows]) for line in (textbook, answers))
            return float((old - new)[scored[rows]].sum())
        totals = answers[rows].sum(axis=1)
        answers[rows] /= totals[:, None]
        nats = (stake * heights[outcome[rows]] - np.log(totals))[scored[rows]].sum()
        return float(nats / np.log(2) if task == "E3" else nats)

    aim = 1e-7 if dust else 1.1 * case.settings.least_gain
    row = start = int(table["warmup"].sum())
    won, usual = 0.0, case.season.bars.per_session * len(case.season.scored)
    for stop in closes.searchsorted([session.close for session in market.scored_sessions]).tolist():
        # How many calls a session will have is not known at its start.
        owed = aim * (row - start + usual)
        while row < stop and (behind := owed - won) > 0:
            rows, settled = _bet(closes, known_at, row, stop)
            stake = min((behind + aim * CALLS_A_BET) / (SWING * CALLS_A_BET), LARGEST_STAKE)
            won, row = won + gain(rows, stake if rng.random() < 0.5 else -stake), settled
        row = max(row, stop)
    return answers


def everywhere(case: Case, market: Market, rng: Generator) -> Floats:
    """H2: bet while any of the present environments is behind."""
    table = case.baselines["rows"]
    closes, scale = table["close_ts"].to_numpy(), table["scale"].to_numpy()
    known_at, inside = horizon_ends(market.calls, case.settings.bars), table.select(ENVIRONMENTS).to_numpy()
    returns = np.nan_to_num(table["outcome"].to_numpy()) / scale
    stakes, won = np.zeros(len(table)), np.zeros(len(ENVIRONMENTS))
    row = int(table["warmup"].sum())
    while (due := np.flatnonzero(inside[row:, won <= 0].any(axis=1))).size:
        rows, row = _bet(closes, known_at, row + int(due[0]), len(table))
        behind = np.where(inside[rows] & (won <= 0), 1 - won / (SWING * CALLS_A_BET), 0).max(axis=1)
        stakes[rows] = behind * rng.choice([-1, 1]) * rng.uniform(0.9, 1.1, len(behind))
        won += (stakes[rows] * returns[rows]) @ inside[rows]
    return stakes * scale
