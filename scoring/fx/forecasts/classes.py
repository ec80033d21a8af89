"""Forecasts that are probabilities of a few classes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from scoring.fx.forecasts.rows import baselines
from scoring.fx.forecasts.verdict import judge_losses
from sigmabench.lazy import pl
from sigmabench.markets.fx.asking import ask_each_bar
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, Judgement, Parts, Questions, probabilities

UNKNOWN = -1


def frequencies(outcomes: Int64, classes: int, pseudocount: float) -> Floats:
    counts = np.bincount(outcomes[outcomes != UNKNOWN], minlength=classes) + pseudocount
    return counts / counts.sum()


def class_baselines(
    market: FxWindow, outcomes: Int64, columns: Sequence[str], naive: Floats, **lines: Floats
) -> Parts:
    known = outcomes != UNKNOWN
    oracle = np.where(known[:, None], outcomes[:, None] == np.arange(len(columns)), naive)
    return baselines(market, known, {"outcome": outcomes}, columns, naive=naive, **lines, oracle=oracle)


def ask_classes(case: Case) -> Questions:
    columns = case.baselines["textbook"].columns
    check = partial(probabilities, length=len(columns))
    return ask_each_bar(case.season, case.baselines["rows"], check, columns)


def judge_classes(case: Case, answers: pl.DataFrame, base: float) -> Judgement:
    """Judge by log loss, with logarithms to `base`."""
    rows = np.flatnonzero(case.baselines["rows"]["scored"].to_numpy())
    outcomes = case.baselines["rows"]["outcome"].to_numpy()[rows]

    def loss(line: pl.DataFrame) -> Floats:
        return log_loss(line, rows, outcomes, case.settings.probability_floor) / np.log(base)

    return judge_losses(case, answers, loss, reliability=reliability(answers, rows, outcomes))


def log_loss(answers: pl.DataFrame, rows: Int64, outcomes: Int64, floor: float) -> Floats:
    """In nats, on the given rows. Probabilities are floored and then made to sum to 1 again."""
    floored = np.maximum(answers.to_numpy(order="fortran").T, floor)
    return np.log(floored.sum(axis=0)[rows] / floored[outcomes, rows])


def reliability(answers: pl.DataFrame, rows: Int64, outcomes: Int64, bins: int = 20) -> list[dict[str, Any]]:
    """How often a class came true, by the probability that it was given. All classes are pooled."""
    given = answers.to_numpy(order="fortran").T.take(rows, axis=1)
    place = (given * (bins - 1e-9)).astype(np.intp)
    counts, sums = (np.bincount(place.ravel(), weights, bins) for weights in (None, given.ravel()))
    hits = np.bincount(place[outcomes, np.arange(len(rows))], minlength=bins)
    return [
        {"forecast": total / count, "observed": hit / count, "count": count}
        for count, total, hit in zip(counts.tolist(), sums.tolist(), hits.tolist(), strict=True)
        if count
    ]
