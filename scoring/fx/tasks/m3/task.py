"""M3: pick one strategy of the published family, and forecast its Sharpe ratio."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from scoring.fx.obstacles import too_few_sessions
from scoring.fx.trading import exposure, family
from scoring.fx.trading.book import Book, book_parts
from scoring.fx.trading.closes import CLOSE_COLUMNS, Closes, closes_by_contract, market_closes
from scoring.fx.trading.declaration import trading_presentation, trading_task
from scoring.fx.trading.engine import Orders, follow, settle
from scoring.fx.trading.family import FamilySettings, Rule, backtest, mid_ranks
from scoring.fx.trading.judge import TradeJudge, histogram
from scoring.fx.trading.steps import largest_moves, trading_parts
from scoring.wording import capital_goal, confidence, guards
from sigmabench import stats
from sigmabench.lazy import pl
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.window import FxWindow
from sigmabench.records.hashing import hash_value
from sigmabench.remembered import remembered
from sigmabench.tasks import Case, InvalidAnswer, Judgement, Parts, Question, Questions, number
from sigmabench.tasks.luck import lineup_in
from sigmabench.tasks.presentation import ClauseWords, capital_words, rivals_words

MEDIAN = 0.5


class M3Settings(FamilySettings):
    rank_resamples: Annotated[int, Field(ge=20, le=10_000)] = 200
    """The session resamples behind the effect's standard error. No clause depends on them."""


def fit(train: FxWindow, settings: M3Settings) -> Parts:
    book, rules = Book.read(book_parts(train), train.season), settings.rules()
    closes = market_closes(train)
    results = [backtest(book, contract, own, rules) for contract, own in enumerate(closes)]
    hourly, turnover, costs = map(np.concatenate, zip(*results, strict=True))
    sharpes = np.array([stats.sharpe_ratio(row) or 0.0 for row in hourly])
    trials: dict[str, Any] = {"n_trials": len(sharpes), "trial_variance": float(sharpes.var(ddof=1))}

    def deflated_z(profits: np.ndarray) -> float | None:
        found = stats.sharpe_evidence(profits, **trials)
        if found.deflated_sharpe is None or found.sharpe is None or found.skew is None or not found.kurtosis:
            return None
        return stats.deflated_sharpe_z(
            found.sharpe, n_obs=found.n_obs, skew=found.skew, kurtosis=found.kurtosis, **trials
        )

    rows = [(name, *rule) for name in train.season.scored_names for rule in rules]
    published = pl.DataFrame(rows, ["contract", *Rule._fields], orient="row")
    table = published.with_columns(
        sharpe=sharpes,
        deflated_z=pl.Series(list(map(deflated_z, hourly)), dtype=pl.Float64),
        net=hourly.sum(axis=1),
        gross=hourly.sum(axis=1) + costs,
        volatility=hourly.std(axis=1, ddof=1),
        turnover=turnover,
    )
    picks = {
        "textbook": table["deflated_z"].arg_max() or 0,
        "lowest_turnover": int(np.where(turnover > 0, turnover, np.inf).argmin()),
    }
    digest = hash_value(published.rows())
    facts = {"strategies": len(table), "family_sha256": digest, "hours": hourly.shape[1]}
    return {"facts": facts, "family": table, "picks": picks, "largest_moves": largest_moves(train)}


def label(market: FxWindow, settings: M3Settings, fitted: Parts) -> Parts:
    parts, rules = trading_parts(market, fitted), settings.rules()
    book = Book.read(parts, market.season)
    edges = np.flatnonzero(np.diff(parts["hours"]["session"].to_numpy(), prepend=-1))
    sums, squares = [], []
    for contract, closes in enumerate(market_closes(market)):
        hourly = backtest(book, contract, closes, rules)[0]
        sums.append(np.add.reduceat(hourly, edges, axis=1))
        squares.append(np.add.reduceat(hourly * hourly, edges, axis=1))
    net, square = np.vstack(sums), np.vstack(squares)
    sharpes = family.sharpes_from_sums(net.sum(axis=1), square.sum(axis=1), len(parts["hours"]))
    return parts | {
        "closes": market.calls.select(CLOSE_COLUMNS),
        "results": pl.DataFrame({"sharpe": sharpes, "rank": mid_ranks(sharpes)}),
        "session_sums": pl.DataFrame({"net": net.ravel(), "squares": square.ravel()}),
    }


def ask(case: Case) -> Questions:
    table = case.fitted["family"].fill_null(np.nan)
    columns = {c.name: c.to_list() if c.dtype == pl.String else c.to_numpy() for c in table}
    answer = yield Question("pick", {"id": np.arange(len(table)), **columns})
    if not isinstance(answer, list) or len(answer) != 2:
        raise InvalidAnswer("expected a pair: the strategy's id and a forecast of its hourly Sharpe ratio")
    strategy = number(answer[0], 0, len(table) - 1)
    if not strategy.is_integer():
        raise InvalidAnswer(f"a strategy's id is a whole number, got {strategy}")
    return pick_table(int(strategy), number(answer[1]))


def pick_table(strategy: int, sharpe: float) -> pl.DataFrame:
    return pl.DataFrame({"strategy": [strategy], "sharpe": [sharpe]})


def _line_picks(case: Case) -> dict[str, int]:
    ranks = case.baselines["results"]["rank"].to_numpy()
    naive, oracle = int(np.abs(ranks - MEDIAN).argmin()), int(ranks.argmax())
    return {"naive": naive, "oracle": oracle, **case.fitted["picks"]}


def lines(case: Case) -> dict[str, pl.DataFrame]:
    picks, train = _line_picks(case), case.fitted["family"]["sharpe"]
    hindsight = {"naive": 0.0, "oracle": case.baselines["results"]["sharpe"][picks["oracle"]]}
    return {name: pick_table(pick, hindsight.get(name, train[pick])) for name, pick in picks.items()}


@remembered
def _closes(case: Case) -> list[Closes]:
    return closes_by_contract(case.baselines["closes"], case.season)


def _orders(scorer: TradeJudge, pick: int) -> Orders:
    case, rules = scorer.case, scorer.case.settings.rules()
    contract, rule = divmod(pick, len(rules))
    closes = _closes(case)[contract]
    targets = np.zeros(len(case.baselines["closes"]))
    targets[closes.call] = family.positions(closes, [rules[rule]])[0]
    return follow(scorer.book, targets)


def betting_tests(scorer: TradeJudge, answers: pl.DataFrame) -> dict[str, stats.BettingTest]:
    orders = _orders(scorer, answers["strategy"][0])
    return {"betting_capital": scorer.bet_on(exposure.of_orders(scorer.book, orders))}


def judge(case: Case, answers: pl.DataFrame) -> Judgement:
    scorer, rules, picks = TradeJudge(case), case.settings.rules(), _line_picks(case)
    pick, forecast = answers.row(0)
    sharpes, ranks = (case.baselines["results"][name].to_numpy() for name in ("sharpe", "rank"))
    contract, rule = divmod(pick, len(rules))
    account = settle(scorer.book, _orders(scorer, pick))

    sharpe, rank, textbook = float(sharpes[pick]), float(ranks[pick]), float(ranks[picks["textbook"]])
    rivals, known = np.delete(sharpes, pick), scorer.has_evidence(account)
    random = histogram(sharpe, rivals)
    beaten = random["random"]["beaten"] if random and known else None
    error, interval = family.lead_error(case, pick, picks["textbook"], rank - textbook)
    result = {"rows": 1, "metric": rank, "textbook": textbook, "effect": rank - textbook}
    strategy = {"id": pick, "contract": scorer.names[contract]} | rules[rule]._asdict()
    forecasts = {"sharpe_forecast": forecast, "sharpe_forecast_error": abs(forecast - sharpe)}
    return scorer.judgement(
        account,
        betting_tests(scorer, answers),
        "the pick's positions",
        metric=rank,
        lines={name: float(ranks[own]) for name, own in picks.items()} | {"naive": MEDIAN},
        effect=rank - textbook,
        effect_error=error,
        effect_interval=interval,
        clauses=[
            stats.clause("beats_family", beaten, ">=", 1 - scorer.verdicts.level),
            stats.clause("net_sharpe", sharpe if known else None, ">", 0),
        ],
        contracts=[{"contract": scorer.names[contract]} | result],
        details={"strategy": strategy} | forecasts | random,
    )


def outcomes(case: Case) -> pl.DataFrame:
    """The outcome lists each strategy's rank, by id. On train, `family` gives it away."""
    results = case.baselines["results"]
    return results.select(scored=True, outcome=pl.col("rank").implode(), sharpe=pl.col("sharpe").implode())


def describe(season: FxSeason, settings: M3Settings) -> str:
    rules = len(settings.rules())
    guarded = (
        "Guard: the betting test, in which the scorer stakes a capital of 1 on the pick's gross gains, "
        f"must reach {capital_goal(season)}."
    )
    return (
        f"The family is {rules} published rules (crossover, breakout, mean reversion and order flow) on "
        f"each of {len(season.scored)} contracts: {rules // 2} signals, each followed (`direction` +1) "
        "and opposed (-1). `pick(family)` is called once, before any tick of the window. `family` has "
        "one entry for each strategy in `id`, `contract`, `kind`, `lookback`, `parameter` and "
        "`direction`, and its results on train in `sharpe`, `deflated_z`, `net`, `gross`, `volatility` "
        "and `turnover`. Return a pair: an id, and your forecast of that strategy's Sharpe ratio of "
        "hourly net profit, not annualised. The metric is the rank of that ratio within the family, "
        f"from 0.5 for the median to 1 for the best. To pass: beat {confidence(season)} of the family "
        f"with a positive net Sharpe ratio.{guards(season, guarded)}"
    )


PRESENTATION = trading_presentation(
    "Which strategy of a large family will do well?",
    "nearly all of the family, at a profit",
    rivals_by="Sharpe ratio per hour",
    beats_family=rivals_words("the family's other strategies"),
    net_sharpe=ClauseWords(
        "Net profit", "After costs its Sharpe ratio per hour is {observed}; more than {needed} is needed."
    ),
    betting_capital=capital_words("the pick's positions"),
)

TASK = trading_task(
    name="M3",
    title="Pick one of 2,000 strategies",
    presentation=PRESENTATION,
    describe=describe,
    folder=Path(__file__).parent,
    metric="rank in the family",
    unit="share of the family",
    settings=M3Settings,
    fit=fit,
    label=label,
    ask=ask,
    lines=lines,
    outcomes=outcomes,
    judge=judge,
    luck=lineup_in(__package__),
    hindsight=("naive", "oracle"),
    obstacles=too_few_sessions,
    version=2,
)
