"""What is fixed on train, and each window's labels and reference lines."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scoring.stocks.days import ScoredDays
from scoring.stocks.diversity import feature_table
from scoring.stocks.play import Play
from scoring.stocks.settings import RankingSettings
from scoring.stocks.textbook import factor_ranks, fit_weights, textbook_columns
from scoring.stocks.verdict import summary
from sigmabench.errors import BadInput
from sigmabench.keys import derive
from sigmabench.lazy import pl
from sigmabench.markets.stocks.settings import StockSeason
from sigmabench.markets.stocks.window import StockWindow
from sigmabench.tasks import Case, Parts

LINES = ("naive", "textbook")


def fit(train: StockWindow, settings: RankingSettings) -> Parts:
    days = _days(train, settings)
    facts = {
        "k": settings.k(int(train.daily.universe[-1].sum())),
        **settings.model_dump(include={"cash", "groups"}),
    }
    return {"facts": facts, "textbook": fit_weights(factor_ranks(train.daily, days), days.labels)}


def refit(train: StockWindow, settings: RankingSettings, fitted: Parts, held_out: Sequence[dt.date]) -> Parts:
    days = _days(train, settings)
    labels = np.where(days.calendar["session"].is_in(held_out).to_numpy()[:, None], np.nan, days.labels)
    return {**fitted, "textbook": fit_weights(factor_ranks(train.daily, days), labels)}


def label(data: StockWindow, settings: RankingSettings, fitted: Parts) -> Parts:
    days = _days(data, settings)
    # From each symbol alone, so that a later listing moves nobody.
    drawn = [
        int.from_bytes(derive(data.season.original_name.encode(), "naive", symbol)[:6])
        for symbol in days.symbols
    ]
    answers = {
        "naive": days.answers(score=np.broadcast_to(np.array(drawn) / 2**48, days.asked.shape)),
        "textbook": days.answers(**textbook_columns(factor_ranks(data.daily, days), fitted["textbook"])),
    }
    parts: dict[str, Any] = days.to_parts() | answers | {"lines": {}}
    for name, table in answers.items():
        play = Play(days, days.spread(table["score"]), settings, fitted["facts"]["k"])
        clusters = int(feature_table(days, table)["counted"].sum())
        parts["lines"][name] = summary(play, clusters, data.season.sessions_a_year)
        parts[f"{name}_days"] = play.daily
    return parts


def lines(case: Case[StockSeason]) -> Mapping[str, pl.DataFrame]:
    return {name: case.baselines[name] for name in LINES}


def _days(data: StockWindow, settings: RankingSettings) -> ScoredDays:
    if len(data.daily.sessions) < 2 or not data.daily.symbols:
        raise BadInput(
            f"R1 needs stocks and two sessions, since one is scored on the eve; {data.window} lacks them"
        )
    return ScoredDays.of(data, settings)
