"""H1: name a position at every close, and earn more than it costs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from scoring.fx.obstacles import too_few_sessions
from scoring.fx.trading import exposure
from scoring.fx.trading.book import FORCED, Book
from scoring.fx.trading.declaration import NET_PROFIT, trading_presentation, trading_task
from scoring.fx.trading.engine import Account, follow, settle
from scoring.fx.trading.judge import TradeJudge, effect_per, histogram
from scoring.fx.trading.rivals import random_traders
from scoring.fx.trading.steps import largest_moves, trading_parts
from scoring.pages.words import in_words
from scoring.streams import RandomStream
from scoring.wording import capital_goal, confidence, guards
from sigmabench import stats
from sigmabench.lazy import pl
from sigmabench.markets.fx.asking import BAR_COLUMNS, ask_each_bar, bar_fields
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.window import FxWindow
from sigmabench.tasks import Case, Judgement, Parts, Questions, Settings, number
from sigmabench.tasks.luck import lineup_in
from sigmabench.tasks.presentation import ClauseWords, capital_words, rivals_words


class H1Settings(Settings):
    min_bets: PositiveInt = 150
    block_days: PositiveInt = 14
    positive_blocks: NonNegativeInt = 2
    of_blocks: PositiveInt = 3
    """With another number of blocks, the same share must be positive, rounded down."""
    min_bet_size: Annotated[float, Field(ge=0, le=1)] = 0.1
    min_bet_bars: PositiveInt = 20

    retired: ClassVar[Mapping[str, str]] = {
        "guard_looks": "the betting test holds its level however often an entrant looks",
        "time_shifts": "the betting test took the place of the shifted books",
    }


def fit(train: FxWindow, settings: H1Settings) -> Parts:
    facts = settings.model_dump(include={"min_bets", "min_bet_size", "min_bet_bars"})
    return {"facts": facts, "largest_moves": largest_moves(train)}


def label(market: FxWindow, settings: H1Settings, fitted: Parts) -> Parts:
    return trading_parts(market, fitted) | {"calls": market.calls.select(BAR_COLUMNS)}


def ask(case: Case) -> Questions:
    return ask_each_bar(case.season, case.baselines["calls"], partial(number, low=-1, high=1), ["target"])


def lines(case: Case) -> dict[str, pl.DataFrame]:
    return {"naive": pl.DataFrame({"target": np.zeros(len(case.baselines["calls"]))})}


def obstacles(season: FxSeason, settings: H1Settings) -> Iterator[str]:
    yield from too_few_sessions(season, settings)
    sessions, days = season.sessions("test"), settings.block_days
    filled = {(session.date - sessions[0].date).days // days for session in sessions}
    blocks = max(filled) + 1
    if blocks == 1:
        yield f"profit is judged over two or more blocks of {days} days, and the test window has one"
    elif len(filled) < blocks:
        yield f"one of the test window's blocks of {days} days has no session"
    if (needed := blocks * settings.positive_blocks // settings.of_blocks) > blocks:
        yield f"it asks for profit in {needed} blocks, and the test window has {blocks}"
    # A threshold given outright says nothing of how many bars there will be.
    bars = len(sessions) * len(season.scored) * season.bars.per_session
    # A bet that is forced closed counts however short it is. A contract has at most one a session.
    lasting = max(settings.min_bets - len(sessions) * len(season.scored), 0) if season.verdicts.guards else 0
    given = season.bars.thresholds or season.bars.thresholds_usd
    if bars < settings.min_bets + lasting * (settings.min_bet_bars - 1) and not given:
        yield f"{bars:,} bars in the test window are too few for {settings.min_bets:,} bets that count"


def betting_tests(scorer: TradeJudge, answers: pl.DataFrame) -> dict[str, stats.BettingTest]:
    orders = follow(scorer.book, answers["target"].to_numpy())
    return {"betting_capital": scorer.bet_on(exposure.of_orders(scorer.book, orders))}


def _substantial_bets(account: Account, settings: H1Settings) -> int:
    """Those held at size for enough bars or, if forced closed sooner, for all of their bars."""
    slots, positions = account.orders
    at_size = (np.abs(positions) >= settings.min_bet_size) & (positions != 0)
    bars_at_size = np.diff(slots, append=0) * at_size
    entries, exits = slots[account.first], slots[account.last]
    forced = account.book.call[exits] == FORCED
    needed = np.where(forced, np.clip(exits - entries, 1, settings.min_bet_bars), settings.min_bet_bars)
    return int((np.add.reduceat(bars_at_size, account.first) >= needed).sum())


def judge(case: Case, answers: pl.DataFrame) -> Judgement:
    settings, scorer = case.settings, TradeJudge(case)
    account = settle(scorer.book, follow(scorer.book, answers["target"].to_numpy()))
    count, substantial = len(account.first), _substantial_bets(account, settings)
    rng = case.rng(RandomStream.H1_TRADERS)
    rivals = random_traders(account, len(scorer.sessions), scorer.verdicts.random_traders, rng)

    days = scorer.sessions["session"].to_physical().to_numpy()
    block = (days - days[0]) // settings.block_days
    blocks = np.bincount(block, scorer.by_session(account.hourly_net))
    whole = len(blocks) > 1 and np.bincount(block, scorer.sessions["closes"].to_numpy()).all()
    positive = int((blocks > 0).sum()) if whole and scorer.has_evidence(account) else None
    needed = len(blocks) * settings.positive_blocks // settings.of_blocks

    # Staying flat makes no bet and is the task's 0.
    divisor = max(count, 1)
    contract = scorer.book.contract[account.orders.slot[account.first]]
    contracts = scorer.contracts(contract, account.by_bet.sum(axis=0), np.zeros(count))
    return scorer.judgement(
        account,
        betting_tests(scorer, answers),
        "its positions",
        metric=account.net / divisor,
        lines={"naive": 0.0},
        **effect_per(divisor, account.net, scorer.test(RandomStream.H1_EFFECT, account)),
        clauses=[
            scorer.profitable(account),
            scorer.beats("beats_random_traders", account, rivals),
            stats.clause("bets", count, ">=", settings.min_bets),
            stats.clause("positive_blocks", positive, ">=", needed),
            stats.clause("substantial_bets", substantial, ">=", settings.min_bets, guard=True),
        ],
        contracts=[row | {"textbook": None} for row in contracts],
        details={"blocks": blocks.tolist()} | histogram(account.net, rivals, count),
    )


def outcomes(case: Case) -> pl.DataFrame:
    """The outcome is the mid's return from this close's fill to the next one's. `cost` is of one fill."""
    book, bars = Book.read(case.baselines, case.season), bar_fields(case.season, case.baselines["calls"])
    slots = np.flatnonzero(book.call != FORCED)
    fills, following = book.live[slots], book.live[slots + 1]
    returns, costs = np.full((2, len(bars)), np.nan)
    returns[book.call[slots]] = book.mid[following] / book.mid[fills] - 1
    costs[book.call[slots]] = book.unit_cost[fills] / book.mid[fills]
    return bars.with_columns(scored=np.isfinite(returns), outcome=returns, cost=costs)


def describe(season: FxSeason, settings: H1Settings) -> str:
    guarded = (
        f"Guards: {settings.min_bets} bets must be held at size {settings.min_bet_size:g} or more for "
        f"{settings.min_bet_bars} bars, or from entry to a forced close; and the betting test, in which "
        "the scorer stakes a capital of 1 on your positions' gross gains, must reach "
        f"{capital_goal(season)}. No way of sizing or stopping makes that likelier without an edge, and "
        "an even level of risk shows an edge best."
    )
    return (
        "`on_bar(bar, ticks)` is called at every bar close. Return the position that you want in "
        "`bar.contract`, from -1 to +1: a full position (see `self.info.costs`), short or long. An "
        f"order fills at the bid or ask of the first quote at least {season.costs.latency_ms} ms later "
        "and pays fees; positions are closed before weekends and rolls. A bet is a stretch of same-sign "
        "position in one contract, and the metric is net profit per bet. To pass: net profit above "
        f"zero, at least {settings.min_bets} bets, profit in {settings.positive_blocks} of every "
        f"{settings.of_blocks} blocks of {settings.block_days} days, and more than {confidence(season)} "
        f"of random traders with your sizes and holding times.{guards(season, guarded)}"
    )


PRESENTATION = trading_presentation(
    "Can trading pay its costs?",
    "nearly all random traders, at a profit",
    rivals_by="net profit per bet ({unit})",
    net_profit=NET_PROFIT,
    beats_random_traders=rivals_words("random traders with its sizes and holding times"),
    bets=ClauseWords("Number of bets", "It made {observed} bets; {needed} {are} needed."),
    positive_blocks=ClauseWords(
        "Steady profit",
        "It made a profit in {observed} of the window's blocks of days; {needed} {are} needed.",
    ),
    substantial_bets=ClauseWords(
        "Substantial bets",
        "{observed} of its bets were large and long enough to count; {needed} {are} needed.",
    ),
    betting_capital=capital_words("its positions"),
)


def _figures(details: Mapping[str, Any]) -> dict[str, str]:
    names = {"gross": "Profit before costs", "spread": "Spreads", "fees": "Fees"}
    names |= {"net": "Net profit", "blocks": "Net profit in each block of days"}
    return {name: in_words(details[key]) for key, name in names.items()}


TASK = trading_task(
    name="H1",
    title="Net profit after costs",
    presentation=replace(PRESENTATION, figures=_figures),
    describe=describe,
    folder=Path(__file__).parent,
    metric="net profit per bet",
    unit="USD",
    settings=H1Settings,
    fit=fit,
    label=label,
    ask=ask,
    lines=lines,
    outcomes=outcomes,
    judge=judge,
    luck=lineup_in(__package__),
    obstacles=obstacles,
    version=2,
)
