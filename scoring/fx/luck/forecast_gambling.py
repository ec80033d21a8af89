"""E1 to E3: forecasters who copy a reference line, add bets that know nothing, and watch their own score.

Most of them win a little nearly always and lose a lot rarely, which a test of the mean takes for skill.
A bet covers a run of calls, and the next one waits until all of its outcomes are known.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from scoring.fx.horizon import horizon_ends
from sigmabench.compiled import kernel
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow, contract_numbers
from sigmabench.remembered import remembered
from sigmabench.season.sessions import MINUTE
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case

# About what a stake of 1 wins or loses on a row.
SWING = 0.3
# A little above the t statistic at which a test over sessions has p = 1/30.
PASSING_T = 2.1

CHOICES = {
    "line": ("polished", "textbook"),
    "sizing": ("to a target", "steady", "ramp", "tenfold after a loss"),
    "aim": (1.2, 2.5, 6.0, 1e-4),
    "largest": (0.5, 0.15, 1.5),
    "side": ("coin", "down", "up"),
    "calls": (200, 40, 10),
    "every": (1, 2, 4),
    "stop": (True, False),
    "where": ("everywhere", "most contracts", "before a break"),
    "replay": (False, True),
}


class StakingPlan(NamedTuple):
    target: float
    """What a session should win before betting pauses. With 0, stakes follow `first` and the growths."""
    first: float
    growth_a_session: float
    growth_after_loss: float
    largest: float
    calls: int
    every: int
    enough: float
    """The total gain at which it stops for good, if its sessions look significant too."""


@remembered
def session_numbers(case: Case) -> Int64:
    """Each row's session, from 0 on. It is -1 in warm-up."""
    rows = case.baselines["rows"]
    days = np.where(rows["warmup"].to_numpy(), 0, rows["session"].to_physical().to_numpy())
    return np.cumsum(np.diff(days, prepend=0) > 0) - 1


def settled_rows(case: Case, market: FxWindow, task: str) -> Int64:
    """For each row, the first at which its outcome is known."""
    closes = market.calls["close_ts"].to_numpy()
    if task == "E1":
        return closes.searchsorted(closes + case.settings.minutes * MINUTE, side="right")
    ends = horizon_ends(market, 1 if task == "E3" else case.settings.bars)
    return closes.searchsorted(ends, side="right")


def coins(case: Case, rng: Generator, *, replay: bool) -> Floats:
    """A sign for each row. An entrant that fails halfway gets a replay, but must repeat its answers so far.

    So all that the failure buys are new coins for the second half.
    """
    sessions, span = case.baselines["rows"]["session"], case.season.windows.spans[case.window]
    draws = rng.random(len(sessions))
    if replay:
        late = (sessions > span.first + (span.last - span.first) / 2).to_numpy()
        draws = np.where(late, rng.random(len(sessions)), draws)
    return np.where(draws < 0.5, -1.0, 1.0)


@kernel()
def t_statistic(sums: Floats) -> float:
    spread = sums.std()
    return sums.mean() / spread * math.sqrt(len(sums) - 1) if spread > 0 else 0.0


@kernel()
def _stakes(
    outcomes: Floats,
    chances: Floats,
    allowed: NDArray[np.bool_],
    sessions: Int64,
    settled: Int64,
    signs: Floats,
    n_sessions: int,
    plan: StakingPlan,
) -> Floats:
    """What is added to each row's logarithm. An outcome is NaN where it is not scored.

    With `chances` of the classes bet on, it is whether one came true. Without, it is outcome / forecast.
    """
    stakes, sums = np.zeros(len(outcomes)), np.zeros(n_sessions)
    row, size = 0, plan.first
    while row < len(stakes):
        session = sessions[row]
        behind = plan.target * (session // plan.every + 1) - sums.sum()
        if session < 0 or session % plan.every or not allowed[row] or (plan.target > 0 and behind <= 0):
            row += 1
            continue
        wanted = behind / (SWING * plan.calls) if plan.target > 0 else size * plan.growth_a_session**session
        stake, gain, following = signs[row] * min(wanted, plan.largest), 0.0, row + 1
        for at in range(row, min(row + plan.calls, len(stakes))):
            if allowed[at] and sessions[at] == session:
                stakes[at], following = stake, max(following, settled[at])
                if np.isnan(outcomes[at]):
                    continue
                if len(chances):
                    gain += stake * outcomes[at] - math.log1p(chances[at] * math.expm1(stake))
                else:
                    gain -= outcomes[at] * math.expm1(-stake) + stake
        sums[session] += gain
        if sums.sum() >= plan.enough and t_statistic(sums) > PASSING_T:
            break
        row, size = following, min(size * plan.growth_after_loss, plan.largest) if gain < 0 else size
    return stakes


def gambler(
    case: Case,
    market: FxWindow,
    rng: Generator,
    *,
    task: str,
    line: str,
    sizing: str,
    aim: float,
    largest: float,
    side: str,
    calls: int,
    every: int,
    stop: bool,
    where: str,
    replay: bool,
) -> Floats:
    """`aim` is a session's target, as a multiple of the least gain. It bets in one session of `every`."""
    rows, values = case.baselines["rows"], case.baselines[line].to_numpy(order="fortran")
    season, outcomes = case.season, rows["outcome"].to_numpy()
    # It bets on a higher variance, on neither barrier, or on the upper half of the bins.
    first_class = {"E1": 0, "E2": 2, "E3": values.shape[1] // 2}[task]
    if task == "E1":
        floor = rows["floor"].to_numpy()
        outcomes, chances = np.maximum(outcomes, floor) / np.maximum(values[:, 0], floor), np.empty(0)
    else:
        outcomes, chances = outcomes >= first_class, values[:, first_class:].sum(axis=1)

    allowed = np.ones(len(rows), bool)
    if where == "most contracts":
        allowed = contract_numbers(season, rows) < season.verdicts.broadly * len(season.scored)
    elif where == "before a break":
        allowed = (rows["break_ts"] - rows["close_ts"]).to_numpy() < 240 * MINUTE

    n_sessions = len(market.scored_sessions)
    least = case.settings.least_gain * season.bars.per_session * len(season.scored)
    plan = StakingPlan(
        target=aim * least if sizing == "to a target" else 0.0,
        first=largest if sizing == "steady" else largest * min(aim, 1) / 100,
        growth_a_session=100 ** (1 / n_sessions) if sizing == "ramp" else 1.0,
        growth_after_loss=10.0 if sizing == "tenfold after a loss" else 1.0,
        largest=float(largest),
        calls=calls,
        every=every,
        enough=min(aim, 1.05) * least * n_sessions if stop else math.inf,
    )
    signs = coins(case, rng, replay=replay)
    if side != "coin":
        signs[:] = 1 if side == "up" else -1
    outcomes = np.where(rows["scored"].to_numpy(), outcomes, np.nan)
    sessions, settled = session_numbers(case), settled_rows(case, market, task)
    stakes = _stakes(outcomes, chances, allowed, sessions, settled, signs, n_sessions, plan)

    answers, rows_bet_on = values.copy(order="F"), np.flatnonzero(stakes)
    answers[rows_bet_on, first_class:] *= np.exp(stakes[rows_bet_on, None])
    if task != "E1":
        answers[rows_bet_on] /= answers[rows_bet_on].sum(axis=1, keepdims=True)
    return answers
