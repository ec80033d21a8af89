"""Strategies with and without skill for E1, E2, E3 and H2."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.random import Generator

from scoring.calibration import forecast_skill as skill
from scoring.calibration.strategy import Strategy
from scoring.forecasts.rows import answer_table, contract_numbers, rows_by_contract
from scoring.task import Case
from sigmabench.market.tape import Int64
from sigmabench.market.window import Market
from sigmabench.stats.inputs import Floats

# The mean variance of the noise that is added to a forecast's logarithm.
NOISE = 0.09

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


def _perturbed(line: pl.DataFrame, variances: Floats, noise: Floats) -> pl.DataFrame:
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
            if shared:
                errors = rng.standard_normal((line.width, sessions.max(initial=0) + 1))[:, sessions]
            else:
                errors = rng.standard_normal((line.width, len(line)), dtype=np.float32)
            return _perturbed(line, noise * sizes(sessions, rng), errors)

        return replace(case, baselines={**case.baselines, "textbook": draw(other)}), draw(own)

    return Strategy(name, description, play)


_SKEWED, _PERSISTENT = _lognormal(1.0), _lognormal(0.5, keep=0.3)
PAIRS = [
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
    _pair("rare bad sessions", "Usually better than a steady rival, at times far worse.", _SKEWED, _steady),
    _pair("correlated sessions", "Both lines have good and bad spells.", _PERSISTENT, _PERSISTENT),
]


def _answering(
    name: str, description: str, values: Callable[[Case, Market, Generator], Floats], *, skilled: bool = False
) -> Strategy:
    def play(case: Case, market: Market, rng: Generator) -> tuple[Case, pl.DataFrame]:
        return case, answer_table(values(case, market, rng), case.baselines["textbook"].columns)

    return Strategy(name, description, play, skilled)


def _skilled(name: str, description: str, values: Callable[[Case, Market], Floats]) -> Strategy:
    return _answering(name, description, lambda case, market, _: values(case, market), skilled=True)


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


STRATEGIES: dict[str, list[Strategy]] = {
    "E1": [
        *PAIRS,
        _skilled("pace and releases", "Reads all contracts' pace, and the calendar.", skill.variance),
    ],
    "E2": [*PAIRS, _skilled("slow flow", "Leans the textbook towards slow signed volume.", skill.barrier)],
    "E3": [
        *PAIRS,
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
        _answering("noisy textbook", "The textbook with 1 % of noise.", _noisy_textbook),
        _skilled("slow flow", "Slow signed volume, less its mean over the contracts.", skill.forward_return),
    ],
}
