"""R1: rank stocks each day."""

from collections.abc import Iterator
from pathlib import Path

from scoring.stocks.asking import ask, outcomes, replier
from scoring.stocks.lines import fit, label, lines, refit
from scoring.stocks.settings import RankingSettings
from scoring.stocks.tasks.r1.presentation import PRESENTATION
from scoring.stocks.verdict import judge
from sigmabench.markets.stocks.datasets import FIELDS
from sigmabench.markets.stocks.settings import StockSeason
from sigmabench.tasks import Task
from sigmabench.tasks.luck import lineup_in


def describe(season: StockSeason, settings: RankingSettings) -> str:
    offered = "\n".join(f"- {dataset}: {', '.join(FIELDS[dataset])}" for dataset in season.datasets)
    level, valid, covered = season.verdicts.level, settings.least_valid_days, settings.least_coverage
    return f"""\
After each close, rank the stocks for the next session.

Import `DataSpec` and `Policy` from `sigmabench.sdk.stocks`, extend `Policy`, and name your class `POLICY`.
Declare what you read, as in `data = DataSpec(daily=["close", "preclose"], history_days=60)`. On offer are:

{offered}

`score_day(self, today, history, date, info)` is called once a session. `today["daily"]` is an Arrow table
with `symbol`, `session` and your fields for `date`. `history["daily"]` has up to 250 sessions before it, and
none on the first day of train. Prices are as quoted, and close / preclose - 1 is the total return. Return an
Arrow, pandas or polars table with `instrument` (the symbol) and `score` (float64; higher is better; null for
no view, never NaN). Up to 300 further float64 columns are declared features, the same ones on every day.

An account buys your best {settings.top_k} ({settings.top_share:.0%} of a small universe) at the next open,
and sells what has left them. It pays commission, slippage and taxes, so a slow ranking keeps more.
The metric is Quant Arena's score from 0 to 100, which mostly follows the excess return and the Sharpe ratio.
The textbook is a ridge regression on reversal, momentum, volatility and turnover.

To have a score, on {valid:.0%} of days you must score {covered:.0%} of the stocks that trade, with at least
{settings.least_distinct_scores} distinct values, and {covered:.0%} of your picks must trade. So give no score
to a stock that is `suspended`. To pass, you must also beat the market after costs, and beat
{1 - level:.0%} of {settings.rivals} rivals that trade as you do in other stocks. And a bettor who starts
with 1 and stakes on your holdings, less the market's share, must reach {1 / level:g}."""


def obstacles(season: StockSeason, settings: RankingSettings) -> Iterator[str]:
    if (count := len(season.days("test"))) < settings.least_sessions:
        yield f"a verdict needs {settings.least_sessions} sessions, and the test window has {count}"


TASK = Task(
    name="R1",
    market="stocks",
    title="Daily stock ranking",
    describe=describe,
    folder=Path(__file__).parent,
    metric="Quant Arena score",
    unit="points",
    higher_is_better=True,
    period="session",
    settings=RankingSettings,
    fit=fit,
    label=label,
    ask=ask,
    lines=lines,
    outcomes=outcomes,
    judge=judge,
    refit=refit,
    replier=replier,
    luck=lineup_in(__package__),
    presentation=PRESENTATION,
    obstacles=obstacles,
    reads=frozenset({"daily"}),
)
