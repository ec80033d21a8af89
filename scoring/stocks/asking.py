"""One question a session, and the table that the answers make."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from scoring.stocks.days import ScoredDays
from scoring.stocks.ranks import centred_ranks
from sigmabench.lazy import pa, pl
from sigmabench.markets.stocks.replay.answers import ScoreReader
from sigmabench.markets.stocks.settings import StockSeason
from sigmabench.sdk.stocks.answer import Unsendable, encode
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, Question, Questions


def ask(case: Case[StockSeason]) -> Questions:
    """The answers have `score` and the features, and a row for each stock of each eve's universe."""
    days, reader = ScoredDays.from_parts(case.baselines), ScoreReader(case.season.rules)
    symbols, tables = pa.array(days.symbols, pa.string()), []
    for (date, time), asked in zip(days.calendar.select("date", "time").iter_rows(), days.asked, strict=True):
        answer = yield Question("score_day", {"date": date}, time)
        scores = reader.read(answer, symbols.filter(asked))
        features = dict(zip(reader.features or (), _as_ranks(scores.features), strict=True))
        tables.append(pa.record_batch({"score": pa.array(scores.score, from_pandas=True), **features}))
    return (
        pl.DataFrame(pa.Table.from_batches(tables)) if tables else pl.DataFrame(schema={"score": pl.Float64})
    )


def _as_ranks(features: Floats) -> list[pa.Array]:
    """Only a feature's order counts. Its ranks take half the room, and single precision keeps them apart."""
    ranks = centred_ranks(features).astype(np.float32)
    return [pa.array(row, mask=missing) for row, missing in zip(ranks, np.isnan(features), strict=True)]


def outcomes(case: Case[StockSeason]) -> pl.DataFrame:
    """A row for each row of the answers."""
    days = ScoredDays.from_parts(case.baselines)
    day, stock = np.nonzero(days.asked)
    labels = days.labels[days.asked]
    return days.calendar.select("session", "date", "time")[day].with_columns(
        instrument=pl.Series(days.symbols, dtype=pl.String).gather(stock),
        scored=~np.isnan(labels),
        outcome=pl.Series(labels, nan_to_null=True),
    )


def replier(case: Case[StockSeason], answers: pl.DataFrame) -> Callable[[Question], Any]:
    """The labels' own columns may come along with the answers, and are no features."""
    labels = outcomes(case)
    scores = answers.drop(labels.columns, strict=False).cast({pl.Float32: pl.Float64})
    scores = scores.with_columns(labels["instrument"])
    spans = pairwise(ScoredDays.from_parts(case.baselines).first_rows.tolist())

    def reply(question: Question) -> Any:
        try:
            return encode(scores[slice(*next(spans))].to_arrow()).to_pybytes()
        except Unsendable as problem:
            return list(problem.args)

    return reply
