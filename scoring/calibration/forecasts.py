"""Strategies with and without skill for E1, E2, E3 and H2."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from scoring.calibration import forecast_doubling as doubling
from scoring.calibration import forecast_skill as skill
from scoring.calibration.staking import stakes
from scoring.calibration.strategy import Play, Strategy
from scoring.calibration.traders.habits import GUARDED_T
from scoring.forecasts.classes import log_loss
from scoring.forecasts.har import qlike
from scoring.forecasts.rows import answer_table, rows_by_contract
from scoring.horizon import horizon_ends
from scoring.task import Case
from sigmabench.market.tape import Int64
from sigmabench.market.window import Market, contract_numbers
from sigmabench.simulate import PLANTED, World
from sigmabench.stats.inputs import Floats

# The mean variance of the noise that is added to a forecast's logarithm.
NOISE = 0.09
# The largest error that a staking strategy adds to that logarithm. So small, its gains are linear in it.
STAKE = 0.003

# (each row's session number, generator) → each row's multiple of NOISE, with mean 1.
Sizes = Callable[[Int64, Generator], Floats]


def _sessions(market: Market) -> Int64:
    days = market.calls["session"].to_physical().to_numpy()
    return np.cumsum(np.diff(days, prepend=days[:1]) > 0)


def _steady(sessions: Int64, rng: Generator) -> Floats:
    return np.ones(len(sessions))


def _lognormal(sigma: float, keep: float = 0.0) -> Sizes:
    """One size a session. `keep` is the correlation of its logarithm from one session to the next."""

    def sizes(sessions: Int64, rng: Generator) -> Floats:
        path = rng.standard_normal(sessions.max(initial=0) + 1)
        for day in range(1, len(path)):
            path[day] = keep * path[day - 1] + np.sqrt(1 - keep**2) * path[day]
        return np.exp(sigma * path - sigma**2 / 2)[sessions]

    return sizes


def _scattered(sigma: float) -> Sizes:
    """The sizes of `_lognormal`, drawn anew for each row: steady over a session, and equal under any loss."""
    return lambda sessions, rng: np.exp(sigma * rng.standard_normal(len(sessions)) - sigma**2 / 2)


def _perturbed(line: pl.DataFrame, variances: Floats, noise: NDArray) -> pl.DataFrame:
    """The expected loss rises in proportion to `variances`: exactly for QLIKE, nearly so for log loss."""
    values = line.to_numpy(order="fortran").T * np.exp(np.sqrt(variances) * noise + variances / 2)
    return answer_table((values / values.sum(axis=0) if line.width > 1 else values).T, line.columns)


def _pair(
    name: str, description: str, own: Sizes, other: Sizes, *, shared: bool = False, noise: float = NOISE
) -> Strategy:
    """Two equally good forecasts, of which the second stands in the textbook's place."""

    def play(case: Case, market: Market, rng: Generator) -> tuple[Case, pl.DataFrame]:
        line, sessions = case.baselines["textbook"], _sessions(market)

        def draw(sizes: Sizes) -> pl.DataFrame:
            errors: NDArray
            if shared:
                errors = rng.standard_normal((line.width, sessions.max(initial=0) + 1))[:, sessions]
            else:
                errors = rng.standard_normal((line.width, len(line)), dtype=np.float32)
            return _perturbed(line, noise * sizes(sessions, rng), errors)

        return replace(case, baselines={**case.baselines, "textbook": draw(other)}), draw(own)

    return Strategy(name, description, play)


def _staked(case: Case, market: Market, gains: Floats, *, restarts: bool) -> Floats:
    """Each row's stake, given the scored rows' gains. Only a horizon in bars outlasts its session."""
    scored, sessions = case.baselines["rows"]["scored"].to_numpy(), _sessions(market)
    known = sessions
    if bars := getattr(case.settings, "bars", None):
        closes, ends = market.calls["close_ts"].to_numpy(), horizon_ends(market.calls, bars)
        known = sessions[closes.searchsorted(ends, side="right") - 1]
    row_gains = np.zeros(len(scored))
    row_gains[scored] = gains
    return stakes(row_gains, sessions, known, GUARDED_T, restarts=restarts)


def _losses(case: Case, line: pl.DataFrame) -> Floats:
    table = case.baselines["rows"]
    rows = np.flatnonzero(table["scored"].to_numpy())
    outcomes = table["outcome"].to_numpy()[rows]
    if line.width > 1:
        return log_loss(line, rows, outcomes, case.settings.probability_floor)
    return qlike(outcomes, line.to_series().to_numpy()[rows], table["floor"].to_numpy()[rows])


def _copies_once_ahead(case: Case, market: Market, rng: Generator) -> tuple[Case, pl.DataFrame]:
    line = case.baselines["textbook"]
    noises = rng.standard_normal((2, line.width, len(line)), dtype=np.float32)
    own, other = (_perturbed(line, np.array(NOISE), noise) for noise in noises)
    playing = _staked(case, market, _losses(case, other) - _losses(case, own), restarts=False)
    answers = _perturbed(line, np.array(NOISE), np.where(playing, noises[0], noises[1]))
    return replace(case, baselines={**case.baselines, "textbook": other}), answers


def _raises_the_stakes(case: Case, market: Market, rng: Generator) -> tuple[Case, pl.DataFrame]:
    line = case.baselines["textbook"]
    noise = rng.standard_normal((line.width, len(line)), dtype=np.float32)
    gains = np.subtract(_losses(case, line), _losses(case, _perturbed(line, np.array(STAKE**2), noise)))
    sizes = STAKE * _staked(case, market, gains, restarts=True)
    return case, _perturbed(line, sizes**2, noise)


_SKEWED, _PERSISTENT = _lognormal(1.0), _lognormal(0.5, keep=0.3)
_SPELLS = _lognormal(0.7, keep=0.5)
EQUALS = [
    _pair("equal noise", "Each forecast of both lines has its own error.", _steady, _steady),
    _pair("dust", "The same, with errors of a millionth.", _steady, _steady, noise=1e-12),
    _pair(
        "session errors",
        "Each line has one error a session, in all contracts.",
        _steady,
        _steady,
        shared=True,
    ),
    _pair("skewed", "Both lines have a few very bad sessions.", _SKEWED, _SKEWED),
    _pair(
        "rare bad sessions",
        "Usually better than a steady rival, at times far worse.",
        _SKEWED,
        _scattered(1.0),
    ),
    _pair("correlated sessions", "Both lines have good and bad spells.", _PERSISTENT, _PERSISTENT),
    _pair(
        "rare disasters",
        "Better than a steady rival in most months, and no better in all.",
        _lognormal(1.5),
        _scattered(1.5),
    ),
    _pair("long spells", "Both lines have spells that are deeper and last longer.", _SPELLS, _SPELLS),
    Strategy(
        "copies once ahead", "As good as its rival until it would pass, then the same.", _copies_once_ahead
    ),
    Strategy(
        "raises the stakes", "The textbook with dust, which triples while it is behind.", _raises_the_stakes
    ),
]


def _answering(name: str, description: str, values: Callable[[Case, Market, Generator], Floats]) -> Strategy:
    def play(case: Case, market: Market, rng: Generator) -> tuple[Case, pl.DataFrame]:
        return case, answer_table(values(case, market, rng), case.baselines["textbook"].columns)

    return Strategy(name, description, play)


def _skilled(name: str, description: str, values: Callable[[Case, Market, World], Floats]) -> Strategy:
    def tuned(world: World) -> Play:
        return _answering(name, description, lambda case, market, _: values(case, market, world)).play

    return Strategy(name, description, tuned(PLANTED), skilled=True, tuned=tuned)


def _scale(case: Case) -> Floats:
    return case.baselines["rows"]["scale"].to_numpy()


def _random(case: Case, market: Market, rng: Generator) -> Floats:
    return _scale(case) * rng.standard_normal(len(market.calls))


def _constant(case: Case, market: Market, rng: Generator) -> Floats:
    return np.full(len(market.calls), rng.choice([-1e-4, 1e-4]))


def _almost_constant(case: Case, market: Market, rng: Generator) -> Floats:
    return _constant(case, market, rng) + 1e-9 * _random(case, market, rng)


def _dollar_bet(case: Case, market: Market, rng: Generator) -> Floats:
    sessions = _sessions(market)
    return _scale(case) * rng.choice([-1, 1], sessions.max(initial=0) + 1)[sessions]


def _fixed_views(case: Case, market: Market, rng: Generator) -> Floats:
    views = rng.standard_normal(len(case.season.scored))[contract_numbers(case.season, market.calls)]
    return _scale(case) * views + 1e-9 * _random(case, market, rng)


def _past_return(bars: int, sign: int) -> Callable[[Case, Market, Generator], Floats]:
    def values(case: Case, market: Market, rng: Generator) -> Floats:
        levels, moves = np.log(market.calls["mid"].to_numpy()), np.zeros(len(market.calls))
        for rows in rows_by_contract(market).values():
            moves[rows] = levels[rows] - levels[rows[np.maximum(np.arange(len(rows)) - bars, 0)]]
        return sign * np.nan_to_num(moves)

    return values


def _few_bets(case: Case, market: Market, rng: Generator) -> Floats:
    return _random(case, market, rng) * (rng.random(len(market.calls)) < 0.01)


def _against_textbook(case: Case, market: Market, rng: Generator) -> Floats:
    return -case.baselines["textbook"]["forecast"].to_numpy()


def _noisy_textbook(case: Case, market: Market, rng: Generator) -> Floats:
    return case.baselines["textbook"]["forecast"].to_numpy() * rng.normal(1, 0.01, len(market.calls))


def _doublers(name: str) -> list[Strategy]:
    return [
        _answering(
            f"doubling for {aim}",
            "The textbook with coin-flip bets, which grow after a loss and stop once a session has won.",
            partial(doubling.against_a_loss, task=name, dust=aim == "dust"),
        )
        for aim in ("dust", "the least gain")
    ]


def _fades_once_ahead(case: Case, market: Market, rng: Generator, *, restarts: bool) -> Floats:
    """Each environment is scaled on its own, so it keeps a trace of noise for those still to come."""
    table, forecasts = case.baselines["rows"], _random(case, market, rng)
    gains = (forecasts * table["outcome"].to_numpy() / _scale(case) ** 2)[table["scored"].to_numpy()]
    return forecasts * np.maximum(_staked(case, market, gains, restarts=restarts), 1e-12)


STRATEGIES: dict[str, list[Strategy]] = {
    "E1": [
        *EQUALS,
        *_doublers("E1"),
        _skilled("pace and releases", "Reads all contracts' pace, and the calendar.", skill.variance),
    ],
    "E2": [
        *EQUALS,
        *_doublers("E2"),
        _skilled("slow flow", "Leans the textbook towards slow signed volume.", skill.barrier),
    ],
    "E3": [
        *EQUALS,
        *_doublers("E3"),
        _skilled("book imbalance", "Leans the textbook towards the deeper side.", skill.buy_share),
    ],
    "H2": [
        _answering("random", "A fresh draw at every close.", _random),
        _answering("constant", "One number throughout.", _constant),
        _answering("almost constant", "One dollar bet throughout, with dust to hide it.", _almost_constant),
        _answering("dollar bet", "One coin flip a session for all contracts.", _dollar_bet),
        _answering("fixed views", "One lasting view of each contract, with dust.", _fixed_views),
        _answering("fading", "Against the return of the last 200 bars.", _past_return(200, -1)),
        _answering("following", "With the return of the last 20 bars.", _past_return(20, 1)),
        _answering("few bets", "Random at one close in a hundred, else zero.", _few_bets),
        _answering("against the textbook", "The textbook with its sign turned.", _against_textbook),
        _answering("doubling", "Coin flips that grow until every environment is ahead.", doubling.everywhere),
        _answering("noisy textbook", "The textbook with 1 % of noise.", _noisy_textbook),
        _answering(
            "fades once ahead",
            "Random until it would pass, then dust.",
            partial(_fades_once_ahead, restarts=False),
        ),
        _answering(
            "raises the stakes",
            "The same, from dust, tripling while behind.",
            partial(_fades_once_ahead, restarts=True),
        ),
        _skilled("slow flow", "Slow signed volume, less its mean over the contracts.", skill.forward_return),
    ],
}
