"""M2: every event of the published signal is taken. Choose when each position leaves."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from scoring.fx.obstacles import no_session_test
from scoring.fx.trading import exposure, ou, signal
from scoring.fx.trading.book import Book
from scoring.fx.trading.declaration import trading_presentation, trading_task
from scoring.fx.trading.engine import settle, ticket_profits, tickets
from scoring.fx.trading.judge import TradeJudge, effect_per, histogram
from scoring.fx.trading.rivals import random_exits
from scoring.fx.trading.signal import Events, SignalSettings
from scoring.fx.trading.steps import largest_moves
from scoring.streams import RandomStream
from scoring.wording import capital_goal, confidence, guards
from sigmabench import stats
from sigmabench.lazy import pl
from sigmabench.markets.fx.asking import bar_subjects
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow
from sigmabench.stats.inputs import Floats, mean
from sigmabench.tasks import Case, InvalidAnswer, Judgement, Parts, Question, Questions, number
from sigmabench.tasks.luck import lineup_in
from sigmabench.tasks.presentation import capital_words, p_value_words, rivals_words


class M2Settings(SignalSettings):
    max_bars: Annotated[int, Field(ge=2, le=1_000)] = 100
    simulated_paths: Annotated[int, Field(ge=100, le=200_000)] = 20_000
    """The paths on which the textbook compares its pairs of take-profit and stop."""

    retired: ClassVar[Mapping[str, str]] = {
        "guard_looks": "the betting test holds its level however often an entrant looks"
    }


def fit(train: FxWindow, settings: M2Settings, facts: Parts | None = None) -> Parts:
    facts = facts or signal.signal_facts(train, settings)
    book, events, moves = signal.find_events(train, facts)
    process, filled = ou.fit_process(moves), book.quoted[events.slot] == events.slot
    round_trips = 2 * book.unit_cost[events.slot[filled]] / book.mid[events.slot[filled]]
    cost = mean(round_trips / events.barriers(facts["barriers"])[filled]) or 0.0
    rule = ou.best_rule(process, settings.max_bars, cost, settings.simulated_paths)
    take_profit, stop = (level if math.isfinite(level) else None for level in rule)
    textbook = process._asdict() | {"cost": cost, "take_profit": take_profit, "stop": stop}
    return {"facts": facts, "textbook": textbook, "largest_moves": largest_moves(train)}


def _profits(book: Book, events: Events, max_bars: int) -> Floats:
    """Positions × holding times from 1 bar."""
    return ticket_profits(book, events.slot[:, None], np.arange(1, max_bars + 1), events.side[:, None])


def refit(train: FxWindow, settings: M2Settings, fitted: Parts, held_out: Sequence[dt.date]) -> Parts:
    return fit(train.without(held_out), settings, fitted["facts"])


def label(market: FxWindow, settings: M2Settings, fitted: Parts) -> Parts:
    book, events, moves = signal.find_events(market, fitted["facts"])
    rule = fitted["textbook"]
    textbook = signal.bars_until(moves, rule["take_profit"] or np.inf, rule["stop"] or np.inf)
    oracle = _profits(book, events, settings.max_bars).argmax(axis=1) + 1
    return signal.signal_parts(market, fitted, events, textbook=textbook, oracle=oracle)


def ask(case: Case) -> Questions:
    book, events = Book.read(case.baselines, case.season), Events.read(case.baselines)
    longest = case.settings.max_bars
    opening = {call: event for event, call in enumerate(events.call.tolist())}
    sides, closeouts = events.side.tolist(), book.decided_ts[book.end[events.slot]].tolist()
    bars = np.full(len(sides), longest)
    open_in: dict[str, list[dict[str, Any]]] = {contract.name: [] for contract in case.season.scored}
    for call, bar in enumerate(bar_subjects(case.season, case.baselines["calls"])):
        yield Question("on_bar", bar, bar["time"])
        still_open = []
        for position in open_in[bar["contract"]]:
            position["bars_held"] += 1
            if position["bars_held"] == longest or bar["time"] >= closeouts[position["id"]]:
                continue
            answer = yield Question("on_position", bar | position, bar["time"])
            if answer == "exit":
                bars[position["id"]] = position["bars_held"]
            elif answer == "hold":
                still_open.append(position)
            else:
                raise InvalidAnswer(f'expected "hold" or "exit", got {answer!r:.40}')
        if (event := opening.get(call)) is not None:
            still_open.append({"id": event, "side": sides[event], "signal_time": bar["time"], "bars_held": 0})
        open_in[bar["contract"]] = still_open
    return pl.DataFrame({"bars": bars})


def lines(case: Case) -> dict[str, pl.DataFrame]:
    events = case.baselines["events"]
    naive = pl.DataFrame({"bars": np.full(len(events), case.settings.max_bars)})
    return {
        "naive": naive,
        "textbook": events.select(bars="textbook"),
        "oracle": events.select(bars="oracle"),
    }


def betting_tests(scorer: TradeJudge, answers: pl.DataFrame) -> dict[str, stats.BettingTest]:
    """Where the signal pays, holding on beats the textbook without any skill in timing. So both must show."""
    case, book, bars = scorer.case, scorer.book, answers["bars"].to_numpy(writable=True)
    events = Events.read(case.baselines)
    own = exposure.of_tickets(book, events, bars, np.ones(len(bars)))
    textbook_bars = case.baselines["events"]["textbook"].to_numpy()
    textbook = exposure.of_tickets(book, events, textbook_bars, np.ones(len(bars)))
    weights = 1 / events.barriers(case.fitted["facts"]["barriers"])
    timing = exposure.of_timing(book, events, bars, weights, case.settings.max_bars)
    return {"lead_capital": scorer.bet_on(own - textbook), "timing_capital": scorer.bet_on(timing)}


def judge(case: Case, answers: pl.DataFrame) -> Judgement:
    scorer, events = TradeJudge(case), Events.read(case.baselines)
    line_bars = {name: line["bars"].to_numpy() for name, line in lines(case).items()}
    book, count = scorer.book, len(events.slot)
    bars = np.minimum(answers["bars"].to_numpy(), book.end[events.slot] - events.slot)
    profits = _profits(book, events, case.settings.max_bars)

    def earned(holds: Int64) -> Floats:
        return profits[np.arange(count), holds - 1]

    account = settle(book, tickets(book, events.slot, bars, events.side.astype(float)))
    textbook = settle(book, tickets(book, events.slot, line_bars["textbook"], events.side.astype(float)))
    lead = scorer.test(RandomStream.M2_TEXTBOOK_TEST, account, textbook)
    rng = case.rng(RandomStream.M2_EXITS)
    rivals = random_exits(profits, bars, events.contract, scorer.verdicts.random_traders, rng)
    details = {"events": count, "mean_bars_held": mean(bars.astype(float))}
    return scorer.judgement(
        account,
        betting_tests(scorer, answers),
        "its exits (the lower of two)",
        metric=mean(earned(bars)),
        lines={name: mean(earned(holds)) for name, holds in line_bars.items()},
        **effect_per(count, account.net - textbook.net, lead),
        clauses=[
            stats.clause("beats_textbook_p_value", lead.p_value, "<", scorer.verdicts.level),
            scorer.beats("beats_random_exits", account, rivals),
        ],
        contracts=scorer.contracts(events.contract, earned(bars), earned(line_bars["textbook"])),
        details=details | histogram(account.net, rivals, count),
    )


def outcomes(case: Case) -> pl.DataFrame:
    """The outcome lists the position's net profit for each holding time, from one bar on."""
    book, events = Book.read(case.baselines, case.season), Events.read(case.baselines)
    longest = case.settings.max_bars
    last_time = book.decided_ts[np.minimum(events.slot + longest, book.end[events.slot])]
    return signal.event_fields(case).with_columns(
        last_time=last_time, outcome=_profits(book, events, longest)
    )


def replier(case: Case, answers: pl.DataFrame) -> Callable[[Question], Any]:
    def reply(question: Question) -> str | None:
        if question.callback != "on_position":
            return None
        position = question.subject
        return "exit" if position["bars_held"] >= number(answers["bars"][position["id"]], low=1) else "hold"

    return reply


def describe(season: FxSeason, settings: M2Settings) -> str:
    guarded = (
        "Guards: two betting tests, in each of which the scorer's capital of 1 must reach "
        f"{capital_goal(season)}. One stakes on your positions less the textbook's, and one on your "
        "positions less your recent habit of holding those of the same age."
    )
    return (
        "Every event of a published CUSUM filter opens a full position (see `self.info.costs`) in the "
        "direction of the move. `on_bar(bar, ticks)` is called at every bar close and its answer is "
        "ignored. Then `on_position(position, ticks)` is called for each open position of that "
        "contract, with the bar's fields and `id`, `side`, `signal_time` and `bars_held`. Return "
        f'"hold" or "exit". A position leaves by itself after {settings.max_bars} bars and before a '
        "weekend or roll, and pays spread and fees. The metric is net profit per trade. To pass: beat "
        "the best take-profit and stop of an Ornstein–Uhlenbeck fit in the session test, and beat "
        f"{confidence(season)} of random exits with your holding times.{guards(season, guarded)}"
    )


PRESENTATION = trading_presentation(
    "When should a position be closed?",
    "the best fixed take-profit and stop, and nearly all random exits",
    rivals_by="net profit per trade ({unit})",
    beats_textbook_p_value=p_value_words("Beats the textbook", "its gain over the textbook's exits"),
    beats_random_exits=rivals_words("random exits with its holding times"),
    lead_capital=capital_words("its positions less the textbook's", "Betting test of its lead"),
    timing_capital=capital_words("its departures from its own habit", "Betting test of its timing"),
)

TASK = trading_task(
    name="M2",
    title="When to exit",
    presentation=PRESENTATION,
    describe=describe,
    folder=Path(__file__).parent,
    metric="net profit per trade",
    unit="USD",
    settings=M2Settings,
    fit=fit,
    label=label,
    ask=ask,
    lines=lines,
    outcomes=outcomes,
    judge=judge,
    luck=lineup_in(__package__),
    replier=replier,
    refit=refit,
    obstacles=no_session_test,
    version=2,
)
