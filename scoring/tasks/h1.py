"""H1: name a position at every close, and earn more than it costs."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field, NonNegativeInt, PositiveInt

from scoring.asking import BAR_COLUMNS, ask_each_bar, number
from scoring.obstacles import too_few_sessions
from scoring.task import Case, Judgement, Task
from scoring.trading.book import book_parts
from scoring.trading.desk import Desk, effect_per, histogram
from scoring.trading.engine import follow, settle
from scoring.trading.rivals import random_traders
from sigmabench import stats
from sigmabench.market.calendar import Calendar
from sigmabench.market.window import Market
from sigmabench.protocol import Questions
from sigmabench.records.store import Parts
from sigmabench.season import Season
from sigmabench.settings import Settings


class H1Settings(Settings):
    min_bets: PositiveInt = 150
    block_days: PositiveInt = 14
    positive_blocks: NonNegativeInt = 2
    of_blocks: PositiveInt = 3
    """With another number of blocks, the same share must be positive, rounded down."""
    min_bet_size: Annotated[float, Field(ge=0, le=1)] = 0.1
    min_bet_bars: PositiveInt = 20
    guard_looks: Annotated[float, Field(ge=1)] = 3
    """The guard's session test is made at the season's level divided by this."""
    time_shifts: Annotated[int, Field(ge=1, le=10_000)] = 100
    """The guard's random traders move a session's bets by one of this many equal steps."""


def fit(train: Market, settings: H1Settings) -> Parts:
    return {"facts": settings.model_dump(include={"min_bets", "min_bet_size", "min_bet_bars"})}


def label(market: Market, settings: H1Settings, fitted: Parts) -> Parts:
    return book_parts(market) | {"calls": market.calls.select(BAR_COLUMNS)}


def ask(case: Case) -> Questions:
    return ask_each_bar(case.baselines["calls"], lambda answer: number(answer, -1, 1), ["target"])


def lines(case: Case) -> dict[str, pl.DataFrame]:
    return {"naive": pl.DataFrame({"target": np.zeros(len(case.baselines["calls"]))})}


def obstacles(season: Season, settings: H1Settings) -> Iterator[str]:
    yield from too_few_sessions(season, settings)
    sessions, days = Calendar(season).sessions("test"), settings.block_days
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
    if bars < settings.min_bets and not season.bars.thresholds_usd:
        yield f"it asks for {settings.min_bets:,} bets, and the test window is set to have {bars:,} bars"


def judge(case: Case, answers: pl.DataFrame) -> Judgement:
    settings, desk = case.settings, Desk(case)
    account = settle(desk.book, follow(desk.book, answers["target"].to_numpy()))
    tables, count = desk.tables(account), len(account.first)
    bets = tables["bets"]
    alone, together = random_traders(
        account, desk.sessions, settings.time_shifts, desk.verdicts.random_traders, case.rng("H1 traders")
    )
    lasting = (bets["bars"] >= settings.min_bet_bars) | bets["forced"]
    substantial = int((lasting & (bets["size"] >= settings.min_bet_size)).sum())

    hourly = account.hourly.sum(axis=0)
    days = desk.sessions["session"].to_physical().to_numpy()
    block = (days - days[0]) // settings.block_days
    blocks = np.bincount(block, desk.by_session(hourly))
    whole = len(blocks) > 1 and np.bincount(block, desk.sessions["closes"].to_numpy()).all()
    positive = int((blocks > 0).sum()) if whole and desk.has_evidence(account) else None
    needed = len(blocks) * settings.positive_blocks // settings.of_blocks

    gross = desk.test("H1 gross", account.hourly[0])
    # Staying flat makes no bet and is the task's 0.
    divisor = max(count, 1)
    contract = desk.book.contract[account.orders.slot[account.first]]
    return Judgement(
        metric=account.net / divisor,
        lines={"naive": 0.0},
        **effect_per(divisor, account.net, desk.test("H1 net", hourly)),
        clauses=[
            desk.profitable(account),
            desk.beats("beats_random_traders", account, alone),
            stats.clause("bets", count, ">=", settings.min_bets),
            stats.clause("positive_blocks", positive, ">=", needed),
            stats.clause("substantial_bets", substantial, ">=", settings.min_bets, guard=True),
            desk.beats("beats_shifted_books", account, together, guard=True),
            desk.significant("gross_profit_p_value", gross, guard=True, looks=settings.guard_looks),
        ],
        gains=desk.gains(account),
        contracts=[
            row | {"textbook": None}
            for row in desk.contracts(contract, bets["net"].to_numpy(), np.zeros(count))
        ],
        details=desk.details(account)
        | {"blocks": blocks.tolist()}
        | histogram(account.net / divisor, alone / divisor),
        tables=tables,
    )


TASK = Task(
    name="H1",
    title="Net profit after costs",
    description=(
        "`on_bar(bar, ticks)` is called at every bar close. Return the position that you want in "
        "`bar.contract`, from -1 (USD 1M short) to +1 (USD 1M long). An order fills at the bid or ask of the "
        "first quote at least 250 ms later and pays fees; positions are closed before weekends and rolls. "
        "A bet is a stretch of same-sign position in one contract, and the metric is net profit per bet. "
        "To pass: net profit above zero, at least 150 bets, profit in two of the three two-week blocks, and "
        "more than 90 % of random traders with your sizes and holding times. Guards: 150 bets must reach "
        "size 0.1 and last 20 bars or be forced closed; you must beat 90 % of randomly shifted and signed "
        "copies of your whole book; and gross profit must pass the session test with p < 1/30."
    ),
    metric="net profit per bet",
    unit="USD",
    higher_is_better=True,
    period="hour",
    settings=H1Settings,
    fit=fit,
    label=label,
    ask=ask,
    lines=lines,
    judge=judge,
    obstacles=obstacles,
    fit_ignores=frozenset({"tape", "bars"}),
)
