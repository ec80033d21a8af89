"""M1: size each event of the published signal."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from scoring.fx.obstacles import too_few_sessions
from scoring.fx.trading import exposure, forest, signal
from scoring.fx.trading.book import Book
from scoring.fx.trading.declaration import NET_PROFIT, trading_presentation, trading_task
from scoring.fx.trading.engine import Account, exit_slots, settle, ticket_profits, tickets
from scoring.fx.trading.judge import TradeJudge, effect_per, histogram
from scoring.fx.trading.rivals import random_filters
from scoring.fx.trading.signal import Events, SignalSettings
from scoring.fx.trading.steps import largest_moves
from scoring.streams import RandomStream
from scoring.wording import capital_goal, confidence, guards, percent
from sigmabench import stats
from sigmabench.lazy import pl
from sigmabench.markets.fx.asking import bar_subjects
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow
from sigmabench.season.sessions import HOUR
from sigmabench.stats.inputs import Floats, mean
from sigmabench.tasks import Case, Judgement, Parts, Question, Questions, number
from sigmabench.tasks.luck import lineup_in
from sigmabench.tasks.presentation import ClauseWords, capital_words, rivals_words

Share = Annotated[float, Field(ge=0, le=1)]
LeafShares = Annotated[tuple[Annotated[float, Field(gt=0, le=0.5)], ...], Field(min_length=1)]


class M1Settings(SignalSettings):
    max_bars: Annotated[int, Field(ge=1, le=1_000)] = 50
    min_taken: Share = 0.2
    min_effective_share: Share = 0.2
    min_mean_size: Share = 0.1
    trees: PositiveInt = 300
    folds: Annotated[int, Field(ge=2)] = 5
    embargo_hours: NonNegativeFloat = 12
    leaf_shares: LeafShares = (0.02, 0.05, 0.15)
    """The smallest leaf, as a share of the sample. Purged cross-validation chooses among these."""


def _tickets(market: FxWindow, facts: Parts) -> tuple[Book, Events, Int64, Floats]:
    """The book, the events, the closes that each lasts, and its net profit at full size."""
    book, events, moves = signal.find_events(market, facts)
    bars = signal.bars_until(moves, 1, 1)
    return book, events, bars, ticket_profits(book, events.slot, bars, events.side)


def fit(train: FxWindow, settings: M1Settings, facts: Parts | None = None) -> Parts:
    facts = facts or signal.signal_facts(train, settings)
    book, events, bars, profits = _tickets(train, facts)
    filled = book.quoted[events.slot] == events.slot
    nodes, chosen = forest.fit_forest(
        forest.features(train, book, events, facts["barriers"])[filled],
        profits[filled],
        events.contract[filled],
        (book.decided_ts[events.slot][filled], book.ts[exit_slots(book, events.slot, bars)][filled]),
        trees=settings.trees,
        folds=settings.folds,
        embargo=round(settings.embargo_hours * HOUR),
        leaf_shares=settings.leaf_shares,
    )
    textbook = chosen | {"features": list(forest.FEATURES)}
    return {"facts": facts, "forest": nodes, "textbook": textbook, "largest_moves": largest_moves(train)}


def refit(train: FxWindow, settings: M1Settings, fitted: Parts, held_out: Sequence[dt.date]) -> Parts:
    return fit(train.without(held_out), settings, fitted["facts"])


def label(market: FxWindow, settings: M1Settings, fitted: Parts) -> Parts:
    book, events, bars, profits = _tickets(market, fitted["facts"])
    table = forest.features(market, book, events, fitted["facts"]["barriers"])
    chances = forest.win_chances(fitted["forest"], table)
    textbook = (chances > fitted["textbook"]["break_even"]).astype(float)
    columns = {"bars": bars, "net": profits, "chance": chances, "textbook": textbook}
    return signal.signal_parts(market, fitted, events, **columns)


def ask(case: Case) -> Questions:
    events = Events.read(case.baselines)
    sides = dict(zip(events.call.tolist(), events.side.tolist(), strict=True))
    sizes: list[float] = []
    for call, bar in enumerate(bar_subjects(case.season, case.baselines["calls"])):
        yield Question("on_bar", bar, bar["time"])
        if call in sides:
            answer = yield Question("on_signal", bar | {"id": len(sizes), "side": sides[call]}, bar["time"])
            sizes.append(number(answer, 0, 1))
    return pl.DataFrame({"size": np.array(sizes)})


def _line_sizes(case: Case) -> dict[str, Floats]:
    events = case.baselines["events"]
    return {
        "naive": np.zeros(len(events)),
        "textbook": events["textbook"].to_numpy(),
        "oracle": (events["net"].to_numpy() > 0).astype(float),
        "take_all": np.ones(len(events)),
    }


def lines(case: Case) -> dict[str, pl.DataFrame]:
    return {name: pl.DataFrame({"size": sizes}) for name, sizes in _line_sizes(case).items()}


def betting_tests(scorer: TradeJudge, answers: pl.DataFrame) -> dict[str, stats.BettingTest]:
    case = scorer.case
    events, bars = Events.read(case.baselines), case.baselines["events"]["bars"].to_numpy()
    weights = exposure.choices(answers["size"].to_numpy()) / events.barriers(case.fitted["facts"]["barriers"])
    return {"choice_capital": scorer.bet_on(exposure.of_tickets(scorer.book, events, bars, weights))}


def judge(case: Case, answers: pl.DataFrame) -> Judgement:
    settings, scorer, events = case.settings, TradeJudge(case), Events.read(case.baselines)
    bars, profits = (case.baselines["events"][name].to_numpy() for name in ("bars", "net"))
    sizes, count, line_sizes = answers["size"].to_numpy(), len(profits), _line_sizes(case)

    def trade(weights: Floats) -> Account:
        return settle(scorer.book, tickets(scorer.book, events.slot, bars, weights * events.side))

    account, textbook = trade(sizes), trade(line_sizes["textbook"])
    rng = case.rng(RandomStream.M1_FILTERS)
    rivals = random_filters(profits, sizes, events.contract, scorer.verdicts.random_traders, rng)
    shares = sizes / sizes.max() if sizes.any() else None
    effective = None if shares is None else shares.sum() ** 2 / (shares**2).sum() / count
    return scorer.judgement(
        account,
        betting_tests(scorer, answers),
        "its choice of events",
        metric=mean(sizes * profits),
        lines={name: mean(weights * profits) for name, weights in line_sizes.items()},
        **effect_per(
            count, account.net - textbook.net, scorer.test(RandomStream.M1_EFFECT, account, textbook)
        ),
        clauses=[
            stats.clause("share_taken", mean((sizes > 0).astype(float)), ">=", settings.min_taken),
            scorer.profitable(account),
            scorer.beats("beats_random_filters", account, rivals),
            stats.clause("effective_share", effective, ">=", settings.min_effective_share, guard=True),
            stats.clause("mean_size", mean(sizes), ">=", settings.min_mean_size, guard=True),
        ],
        contracts=scorer.contracts(events.contract, sizes * profits, line_sizes["textbook"] * profits),
        details={"events": count} | histogram(account.net, rivals, count),
    )


def outcomes(case: Case) -> pl.DataFrame:
    """The outcome is the net profit of a full-size ticket, which lasts for `bars`."""
    events = case.baselines["events"]
    return signal.event_fields(case).with_columns(outcome=events["net"], bars=events["bars"])


def replier(case: Case, answers: pl.DataFrame) -> Callable[[Question], Any]:
    sizes = answers["size"].to_list()
    return lambda question: sizes[question.subject["id"]] if question.callback == "on_signal" else None


def describe(season: FxSeason, settings: M1Settings) -> str:
    guarded = (
        f"Guards: an effective share of events of at least {percent(settings.min_effective_share)}, a "
        f"mean size of at least {settings.min_mean_size:g}, and the betting test: the scorer stakes a "
        "capital of 1 on the events that you size above your recent mean, against the others, and it "
        f"must reach {capital_goal(season)}."
    )
    return (
        f"A published CUSUM filter on mid prices fires about {settings.events_per_session:g} times a "
        "contract and session, in the direction of the move. `on_bar(bar, ticks)` is called at every "
        "bar close and its answer is ignored. Where the filter fires, `on_signal(event, ticks)` "
        "follows, with the bar's fields, `event.id` and `event.side`. Return a size from 0 to 1, as a "
        "share of a full position (see `self.info.costs`). The ticket leaves at the first close that is "
        f"b or more from the event's mid (`self.info.task` has the barriers), after {settings.max_bars} "
        "bars, or before a weekend or roll, and pays spread and fees. The metric is net profit per "
        f"event. To pass: take at least {percent(settings.min_taken)} of the events, make a net profit, "
        f"and beat {confidence(season)} of random filters with your sizes.{guards(season, guarded)}"
    )


PRESENTATION = trading_presentation(
    "Which trading signals are worth taking?",
    "nearly all random choices of signals, at a profit",
    rivals_by="net profit per event ({unit})",
    share_taken=ClauseWords("Signals taken", "It took {observed:%} of the signals; {needed:%} is needed."),
    net_profit=NET_PROFIT,
    beats_random_filters=rivals_words("random filters with its sizes"),
    effective_share=ClauseWords(
        "Spread of its sizes", "Weighted by size, it took {observed:%} of the signals; {needed:%} is needed."
    ),
    mean_size=ClauseWords(
        "Mean size", "Its mean size is {observed:%} of a full position; {needed:%} is needed."
    ),
    choice_capital=capital_words("its choice of signals"),
)

TASK = trading_task(
    name="M1",
    title="Which signals to take",
    presentation=PRESENTATION,
    describe=describe,
    folder=Path(__file__).parent,
    metric="net profit per event",
    unit="USD",
    settings=M1Settings,
    fit=fit,
    label=label,
    ask=ask,
    lines=lines,
    outcomes=outcomes,
    judge=judge,
    luck=lineup_in(__package__),
    replier=replier,
    refit=refit,
    obstacles=too_few_sessions,
    version=2,
)
