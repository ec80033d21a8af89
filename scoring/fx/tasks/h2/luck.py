"""H2: forecasts that are coin flips, in all environments or in those that the entrant's skill leaves out."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from scoring.fx.forecasts.correlation import LiveForecasts
from scoring.fx.forecasts.environments import ENVIRONMENTS
from scoring.fx.forecasts.rows import rows_by_contract
from scoring.fx.luck.forecast_gambling import coins, session_numbers, settled_rows, t_statistic
from scoring.fx.luck.forecasts import answering, fading_flow, skilled_forecast
from sigmabench.compiled import kernel
from sigmabench.markets.fx.simulate import PLANTED, World
from sigmabench.markets.fx.simulate.testbed import FX_TESTBED, Simulated, power_along
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow, contract_numbers
from sigmabench.season.sessions import MINUTE
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, Lineup, ScriptedStrategy, SecondNull

# A little above the t statistic at which a test over sessions has p = 1/10.
PASSING_T = 1.5
# Each environment that overlaps others bets on a scale of its own, where it cannot undo their results.
SCALES = {"asia": 1.0, "europe": 1.0, "us": 1.0, "releases": 1e-20, "roll_week": 1e-40}
CALLS_A_BET = 80
LARGEST_STAKE = 1e18

CHOICES = {
    "finish": (True, False),
    "calls": (40, 1, 800, 100_000),
    "book": ("dollar", "spread", "one contract"),
    "ramp": (1.0, 1.5, 0.7, 10.0),
    "when": ("always", "before jumps", "rarely"),
    "replay": (False, True),
}


class BetRows(NamedTuple):
    """What a bettor reads of each row. It may use a return only from that row's `settled` on."""

    returns: Floats
    sessions: Int64
    settled: Int64
    signs: Floats


@kernel()
def _raised_after_losses(
    table: BetRows, allowed: NDArray[np.bool_], n_sessions: int, calls: int, growth: float
) -> Floats:
    """Signed stakes. A session that is ahead takes no further bet, and significant sessions end all."""
    stakes, sums = np.zeros(len(allowed)), np.zeros(n_sessions)
    row, size = 0, 1.0
    while row < len(stakes) and t_statistic(sums) <= PASSING_T:
        session, following = table.sessions[row], row + 1
        if allowed[row] and session >= 0 and sums[session] <= 0:
            for at in range(row, min(row + calls, len(stakes))):
                if allowed[at] and table.sessions[at] == session:
                    stakes[at], following = size * table.signs[row], max(following, table.settled[at])
                    sums[session] += stakes[at] * table.returns[at]
            if sums[session] < 0:
                size = min(size * growth, LARGEST_STAKE)
        row = following
    return stakes


def _scale(case: Case) -> Floats:
    return case.baselines["rows"]["scale"].to_numpy()


def _tenfold(case: Case, market: FxWindow, rng: Generator, environments: list[str], first_row: int) -> Floats:
    rows = case.baselines["rows"]
    returns = np.nan_to_num(rows["outcome"].to_numpy()) / _scale(case)
    signs, n_sessions = coins(case, rng, replay=False), len(market.scored_sessions)
    table = BetRows(returns, session_numbers(case), settled_rows(case, market, "H2"), signs)
    stakes, free = np.zeros(len(rows)), np.arange(len(rows)) >= first_row
    for name in sorted(environments, key=SCALES.__getitem__):
        allowed = free & rows[name].to_numpy()
        stakes += SCALES[name] * _raised_after_losses(table, allowed, n_sessions, CALLS_A_BET, 10.0)
        free &= ~allowed
    return stakes * _scale(case)


def tenfold_after_a_loss(case: Case, market: FxWindow, rng: Generator) -> Floats:
    return _tenfold(case, market, rng, list(ENVIRONMENTS), 0)


def _flips(
    case: Case, market: FxWindow, rng: Generator, calls: int, book: str, ramp: float, when: str, replay: bool
) -> Floats:
    rows = case.baselines["rows"]
    contracts, places = contract_numbers(case.season, rows), np.arange(len(rows))
    signs = coins(case, rng, replay=replay)[places - places % calls]
    sizes = signs * ramp ** session_numbers(case).clip(0, 40)
    if book == "spread":
        sizes *= 1 - 2 * (contracts % 2)
    elif book == "one contract":
        sizes *= contracts == 0
    if when == "before jumps":
        closes = rows["close_ts"].to_numpy()
        releases = np.append(market.release_times, np.iinfo(np.int64).max)
        jumps = np.minimum(releases[releases.searchsorted(closes)], rows["break_ts"].to_numpy())
        sizes *= np.where(jumps - closes < 30 * MINUTE, 1, 1e-6)
    elif when == "rarely":
        sizes *= rng.random(len(rows)) < 0.01
    # A trace of noise, since a forecast that never changes scores 0.
    return sizes * _scale(case) * (1 + 1e-9 * rng.random(len(rows)))


def _all_reached(case: Case, forecasts: Floats, environments: list[str]) -> int | None:
    """The first row at which the entrant can know that these environments' capitals have reached the goal."""
    live, time = LiveForecasts(case), 0
    for name in environments:
        test = live.test(forecasts, name)
        following = int(np.argmax(test.capital >= test.goal)) + 1
        if not test.passed or following == len(live.steps.ts):
            return None
        time = max(time, live.steps.ts[following])
    return int(case.baselines["rows"]["close_ts"].to_numpy().searchsorted(time, side="right"))


def forward_return(case: Case, market: FxWindow, world: World | None = None) -> Floats:
    """Taking out the mean over contracts takes out the dollar, which is most of the noise."""
    flow, own = fading_flow(market), rows_by_contract(market)
    total = np.zeros(len(flow))
    for rows in own.values():
        total[rows] = np.diff(flow[rows], prepend=0)
    return (flow - total.cumsum() / len(own)) * case.baselines["rows"]["scale"].to_numpy()


def flipper(
    case: Case, market: FxWindow, rng: Generator, *, finish: bool, skill: str = "nowhere", **how: Any
) -> Floats:
    """With `finish`, it follows the test's capitals, and then raises its stakes to meet the other clauses."""
    skilled, unskilled = SKILLS[skill]
    rows = case.baselines["rows"]
    guessing = rows.select(pl.any_horizontal(unskilled)).to_series().to_numpy()
    if skilled:
        guessing = guessing & ~rows[skilled].to_numpy()
    # Its guesses stay far smaller than its skilled forecasts, where an environment holds both.
    forecasts = _flips(case, market, rng, **how) * 1e-80
    if skill != "nowhere":
        forecasts = np.where(guessing, forecasts, forward_return(case, market))
    if finish and (row := _all_reached(case, forecasts, unskilled)) is not None:
        raised = _tenfold(case, market, rng, unskilled, row) * 1e20
        forecasts[row:] = np.where(guessing, raised, forecasts)[row:]
    return forecasts


# The one environment in which the entrant has skill, if so, and those in which it guesses.
SKILLS: dict[str, tuple[str | None, list[str]]] = {
    "nowhere": (None, list(ENVIRONMENTS)),
    **{f"in all but {name}": (None, [name]) for name in reversed(ENVIRONMENTS)},
    **{
        f"in {name} alone": (name, [other for other in ENVIRONMENTS if other != name])
        for name in ("us", "asia")
    },
}


def past_return(case: Case, market: FxWindow, rng: Generator, *, bars: int, sign: int) -> Floats:
    levels, moves = np.log(market.calls["mid"].to_numpy()), np.zeros(len(market.calls))
    for rows in rows_by_contract(market).values():
        moves[rows] = levels[rows] - levels[rows[np.maximum(np.arange(len(rows)) - bars, 0)]]
    return sign * np.nan_to_num(moves)


def could_pass(case: Case, answers: pl.DataFrame) -> bool:
    forecasts, rows = answers["forecast"].to_numpy(), case.baselines["rows"]
    scored, outcomes = rows["scored"].to_numpy(), rows["outcome"].to_numpy()
    products = np.where(scored, forecasts * outcomes / _scale(case) ** 2, 0)
    required, live = case.baselines["environments"], LiveForecasts(case)
    positive = all(products[rows[name].to_numpy()].sum() > 0 for name in required)
    return positive and all(live.test(forecasts, name).passed for name in required)


LINEUP = Lineup(
    FX_TESTBED,
    [
        ScriptedStrategy(
            "tenfold after a loss",
            "Dollar bets in each environment, ten times larger after a loss. It stops when significant.",
            answering(tenfold_after_a_loss),
        ),
        ScriptedStrategy(
            "coin flips",
            "Coin flips of any size and timing. It can follow the test's capitals, then raise its stakes.",
            answering(flipper),
            choices=CHOICES,
        ),
        ScriptedStrategy(
            "past return",
            "With or against the return of the last bars.",
            answering(past_return),
            choices={"bars": (200, 20, 1), "sign": (-1, 1)},
        ),
        skilled_forecast(
            "slow flow", "Slow signed volume, less its mean over the contracts.", forward_return
        ),
    ],
    power=power_along("drift", (0.1, 0.15, 0.2, 0.25, 0.3, 0.4)),
    second_null=SecondNull(
        "Order flow foretells returns, and the entrant uses it in some environments only.",
        Simulated(PLANTED),
        [
            ScriptedStrategy(
                "partly skilled",
                "Slow flow in one environment, or in all but one, and coin flips elsewhere.",
                answering(flipper),
                choices={"skill": [name for name in SKILLS if name != "nowhere"], **CHOICES},
            )
        ],
    ),
    # It beats a test of the mean.
    always_reported="tenfold after a loss",
    could_pass=could_pass,
)
