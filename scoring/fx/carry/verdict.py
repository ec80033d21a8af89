"""H3's metric and clauses."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from scoring.fx.carry.bet import Bets
from scoring.fx.carry.book import CarrySettings, earnings, scored_days, weights
from scoring.streams import RandomStream
from sigmabench import stats
from sigmabench.lazy import pl
from sigmabench.stats.inputs import Floats
from sigmabench.stats.sessions import MIN_SESSIONS
from sigmabench.tasks import Case, Judgement, Tested

NORMAL_95 = 1.959964


class Performance(NamedTuple):
    """None where there are too few days or the returns do not vary."""

    sharpe: float | None = None
    volatility: float | None = None
    tail: float | None = None
    tail_in_deviations: float | None = None


def performance(returns: Floats, settings: CarrySettings) -> Performance:
    sharpe, tail = stats.sharpe_ratio(returns), stats.expected_shortfall(returns, share=settings.tail_share)
    if len(returns) < MIN_SESSIONS or sharpe is None or tail is None:
        return Performance()
    deviation, year = float(returns.std(ddof=1)), math.sqrt(settings.days_per_year)
    return Performance(sharpe * year, deviation * year, tail, tail / deviation)


def _metric(returns: Floats, settings: CarrySettings) -> float | None:
    """A flat book has no Sharpe ratio to pass with, but is shown as 0."""
    if len(returns) >= MIN_SESSIONS and not returns.any():
        return 0.0
    return performance(returns, settings).sharpe


def _gain(ours: float | None, theirs: float | None) -> float | None:
    if ours is None or theirs is None:
        return None
    return float(stats.paired_differences([ours], [theirs])[0])


def _better(name: str, ours: float | None, theirs: float | None, *, guard: bool = False) -> stats.Clause:
    """A scaled copy of the textbook differs from it by rounding alone, which is a tie."""
    return stats.clause(name, theirs if _gain(ours, theirs) == 0 else ours, ">", theirs, guard=guard)


def judge(case: Case, answers: pl.DataFrame) -> Judgement:
    settings, verdicts = case.settings, case.season.verdicts
    book = earnings(case, answers)
    legs, textbook_legs = book.net, earnings(case, case.baselines["textbook"]).net
    net, textbook_net = legs.sum(axis=1), textbook_legs.sum(axis=1)
    agent, textbook = performance(net, settings), performance(textbook_net, settings)
    metric, line = _metric(net, settings), _metric(textbook_net, settings)
    effect = _gain(metric, line)

    error = interval = None
    if effect is not None:
        rng = case.rng(RandomStream.H3_SHARPE_TEST)
        test = stats.paired_sharpe_test(net, textbook_net, rng=rng, resamples=verdicts.resamples)
        if test.standard_error:
            error = test.standard_error * math.sqrt(settings.days_per_year)
            interval = (effect - NORMAL_95 * error, effect + NORMAL_95 * error)

    bet = Bets(case).test(weights(case, answers))
    capital = stats.clause("capital", None if agent.sharpe is None else bet.peak, ">=", bet.goal, guard=True)

    contracts = []
    for currency, ours, theirs in zip(case.season.scored_names, legs.T, textbook_legs.T, strict=True):
        own, rival = _metric(ours, settings), _metric(theirs, settings)
        figures = {"metric": own, "textbook": rival, "effect": _gain(own, rival)}
        contracts.append({"contract": currency, "rows": len(net), **figures})
    parts = {name: part.sum(axis=1) for name, part in book._asdict().items()}
    days = scored_days(case)[1:].select("date", ts="fixing_ts", **parts, net=net, textbook=textbook_net)
    return Judgement(
        metric=metric,
        lines={"naive": _metric(np.zeros(len(net)), settings), "textbook": line},
        effect=effect,
        effect_error=error,
        effect_interval=interval,
        clauses=[
            _better("sharpe_above_textbook", agent.sharpe, textbook.sharpe),
            _better("tail_above_textbook", agent.tail, textbook.tail),
            _better(
                "tail_at_equal_volatility", agent.tail_in_deviations, textbook.tail_in_deviations, guard=True
            ),
            capital,
        ],
        gains=days.select("ts", gain="net"),
        contracts=contracts,
        details={"days": len(net), "agent": agent._asdict(), "textbook": textbook._asdict()},
        tables={"days": days},
        provisional=case.window == "forward" and len(net) < settings.provisional_below_days,
        tested=Tested.capital(capital, "its book less the textbook's"),
    )
