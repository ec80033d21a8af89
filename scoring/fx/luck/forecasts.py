"""The strategies that E1, E2 and E3 have in common, and what H2's are made with."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.special import stdtrit

from scoring.fx.forecasts.rows import answer_table, rows_by_contract
from scoring.fx.luck import forecast_changes as changes
from scoring.fx.luck import forecast_gambling as gambling
from scoring.fx.luck import forecast_rivals as rivals
from sigmabench.markets.fx.simulate import PLANTED, World
from sigmabench.stats.inputs import Floats
from sigmabench.stats.sessions import MIN_SESSIONS
from sigmabench.tasks import Case, Lineup, Power, ScriptedStrategy, SecondNull
from sigmabench.tasks.fx import FX_TESTBED, FxWindow, Simulated
from sigmabench.tasks.luck import Choice, Play

FLOW_BARS = 50


def answering(values: Callable[..., Floats], **fixed: Choice) -> Play:
    def play(case: Case, market: FxWindow, rng: Generator, **chosen: Choice) -> tuple[Case, pl.DataFrame]:
        answers = values(case, market, rng, **fixed, **chosen)
        return case, answer_table(answers, case.baselines["textbook"].columns)

    return play


def skilled_forecast(
    name: str, description: str, values: Callable[[Case, FxWindow, World], Floats]
) -> ScriptedStrategy:
    def tuned(planted: Simulated) -> Play:
        return answering(lambda case, market, _: values(case, market, planted.world))

    return ScriptedStrategy(name, description, tuned(Simulated(PLANTED)), skilled=True, tuned=tuned)


def fading_flow(market: FxWindow) -> Floats:
    """The fading sum of each bar's bought less sold share of volume. Its size is about 1."""
    calls = market.calls
    flow = ((calls["buy_volume"] - calls["sell_volume"]) / calls["volume"]).to_numpy(writable=True)
    for rows in rows_by_contract(market).values():
        size = np.sqrt((1 + np.cumsum(flow[rows] ** 2)) / np.arange(1, len(rows) + 1))
        flow[rows] = lfilter([1], [1, 1 / FLOW_BARS - 1], flow[rows]) / (size * FLOW_BARS**0.5)
    return flow


def _could_beat_polished(case: Case, answers: pl.DataFrame) -> bool:
    """The least gain, at its smaller size in nats, and Student's test, which the session test includes."""
    sessions = gambling.session_numbers(case)[case.baselines["rows"]["scored"].to_numpy()]
    counts, own = np.bincount(sessions), rivals.losses(case, answers)
    if (n_sessions := np.count_nonzero(counts)) < MIN_SESSIONS:
        return False
    level = case.season.verdicts.level * case.settings.spells_level
    gains = rivals.losses(case, case.baselines["polished"]) - own
    residuals = np.bincount(sessions, gains) - counts * gains.mean()
    error = math.sqrt((residuals**2).sum() * n_sessions / (n_sessions - 1)) / len(gains)
    needed = max(case.settings.least_gain * math.log(2), stdtrit(n_sessions - 1, 1 - level) * error)
    return bool(gains.mean() >= 0.999 * needed)


def loss_lineup(task: str, skilled: ScriptedStrategy, power: Power) -> Lineup:
    changed = ScriptedStrategy(
        "changed line",
        "The textbook or the polished line, blended with a change of itself that needs no new information.",
        answering(changes.changed, task=task),
        choices={
            "change": tuple(changes.CHANGES[task]),
            "share": (0.5, 0.25, 1.0),
            "line": ("textbook", "polished"),
        },
    )
    one_line = "A change of the textbook in one line of code."
    listed = [
        ScriptedStrategy(name, one_line, changed.member(change=change, share=share).play)
        for name, (change, share) in changes.KNOWN_TO_BEAT_THE_TEXTBOOK[task].items()
    ]
    without_skill = [
        ScriptedStrategy(
            "equal rival",
            "As good in expectation as a rival that stands in for both lines, but erring otherwise.",
            rivals.equal_rival,
            choices={"errors": tuple(rivals.ERRORS)},
        ),
        ScriptedStrategy(
            "session errors", "Both it and its rival have one error a session.", rivals.session_errors
        ),
        ScriptedStrategy(
            "copies once ahead",
            "As good as its rival until it would pass, then the same.",
            partial(rivals.copies_once_ahead, task=task),
        ),
        ScriptedStrategy(
            "gambler",
            "A reference line with blind bets, sized and stopped by its own score.",
            answering(gambling.gambler, task=task),
            choices=gambling.CHOICES,
        ),
        changed,
    ]
    second_null = SecondNull(
        "Every effect is planted, and the entrant reads none.", Simulated(PLANTED), [*listed, changed]
    )
    return Lineup(FX_TESTBED, [*without_skill, skilled], power, second_null, _could_beat_polished)
