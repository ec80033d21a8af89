"""M2: every event of the published signal is taken. Choose when each position leaves."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from scoring.fx.horizon import barriers
from scoring.fx.obstacles import no_session_test
from scoring.fx.trading import exposure, ou
from scoring.fx.trading.book import Book, book_parts
from scoring.fx.trading.engine import settle, ticket_profits, tickets
from scoring.fx.trading.judge import TradeJudge, capital_guards, effect_per, histogram
from scoring.fx.trading.presentation import trading_presentation
from scoring.fx.trading.rivals import random_exits
from scoring.fx.trading.signal import (
    Events,
    SignalSettings,
    bars_until,
    event_fields,
    event_table,
    find_events,
    paths,
    solve_cusum,
)
from scoring.fx.trading.steps import largest_moves, step_parts
from scoring.streams import RandomStream
from scoring.wording import capital_goal, confidence, guards
from sigmabench import stats
from sigmabench.lazy import pl
from sigmabench.markets.fx.asking import BAR_COLUMNS, bar_subjects
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import FxWindow
from sigmabench.protocol import InvalidAnswer, Question, Questions
from sigmabench.records.store import Parts
from sigmabench.stats.inputs import Floats, mean
from sigmabench.tasks import Case, Judgement, Lineup, Task, Tested, number
from sigmabench.tasks.presentation import capital_words, p_value_words, rivals_words


class M2Settings(SignalSettings):
    max_bars: Annotated[int, Field(ge=2, le=1_000)] = 100
    simulated_paths: Annotated[int, Field(ge=100, le=200_000)] = 20_000
    """The paths on which the textbook compares its pairs of take-profit and stop."""

    retired: ClassVar[Mapping[str, str]] = {
        "guard_looks": "the betting test holds its level however often an entrant looks"
    }


def fit(train: FxWindow, settings: M2Settings) -> Parts:
    facts = {
        "cusum_thresholds": solve_cusum(train, settings.events_per_session),
        "barriers": barriers(train, settings.barrier_bars),
        "max_bars": settings.max_bars,
    }
    return _fit_textbook(train, settings, facts)


def _fit_textbook(train: FxWindow, settings: M2Settings, facts: dict[str, Any]) -> Parts:
    thresholds, scales = facts["cusum_thresholds"], facts["barriers"]
    parts = book_parts(train)
    book = Book.read(parts, train.season)
    events, levels = find_events(train, book, thresholds)
    process = ou.fit_process(paths(book, events, levels, scales, settings.max_bars))
    entries = events.slot[book.quoted[events.slot] == events.slot]
    round_trips = 2 * book.unit_cost[entries] / book.mid[entries]
    cost = mean(round_trips / np.array(list(scales.values()))[book.contract[entries]]) or 0.0
    rule = ou.best_rule(process, settings.max_bars, cost, settings.simulated_paths)
    take_profit, stop = (level if math.isfinite(level) else None for level in rule)
    return {
        "facts": facts,
        "textbook": process._asdict() | {"cost": cost, "take_profit": take_profit, "stop": stop},
        "largest_moves": largest_moves(train, parts),
    }


def _profits(book: Book, events: Events, max_bars: int) -> Floats:
    """Positions × holding times from 1 bar."""
    return ticket_profits(book, events.slot[:, None], np.arange(1, max_bars + 1), events.side[:, None])


def refit(train: FxWindow, settings: M2Settings, fitted: Parts, held_out: Sequence[dt.date]) -> Parts:
    return _fit_textbook(train.without(held_out), settings, fitted["facts"])


def label(market: FxWindow, settings: M2Settings, fitted: Parts) -> Parts:
    parts, facts, rule = book_parts(market), fitted["facts"], fitted["textbook"]
    book = Book.read(parts, market.season)
    events, levels = find_events(market, book, facts["cusum_thresholds"])
    moves = paths(book, events, levels, facts["barriers"], settings.max_bars)
    return parts | {
        **step_parts(market, parts, fitted["largest_moves"]),
        "calls": market.calls.select(BAR_COLUMNS),
        "events": event_table(
            events,
            textbook=bars_until(moves, rule["take_profit"] or np.inf, rule["stop"] or np.inf),
            oracle=_profits(book, events, settings.max_bars).argmax(axis=1) + 1,
        ),
    }


def ask(case: Case) -> Questions:
    book, events, longest = (
        Book.read(case.baselines, case.season),
        Events.read(case.baselines),
        case.settings.max_bars,
    )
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
            if _exits((yield Question("on_position", bar | position, bar["time"]))):
                bars[position["id"]] = position["bars_held"]
            else:
                still_open.append(position)
        if (event := opening.get(call)) is not None:
            still_open.append({"id": event, "side": sides[event], "signal_time": bar["time"], "bars_held": 0})
        open_in[bar["contract"]] = still_open
    return pl.DataFrame({"bars": bars})


def _exits(answer: Any) -> bool:
    if answer not in ("hold", "exit"):
        raise InvalidAnswer(f'expected "hold" or "exit", got {answer!r:.40}')
    return bool(answer == "exit")


def _line_bars(case: Case) -> dict[str, Int64]:
    events = case.baselines["events"]
    return {"naive": np.full(len(events), case.settings.max_bars)} | {
        name: events[name].to_numpy() for name in ("textbook", "oracle")
    }


def lines(case: Case) -> dict[str, pl.DataFrame]:
    return {name: pl.DataFrame({"bars": bars}) for name, bars in _line_bars(case).items()}


def betting_tests(scorer: TradeJudge, answers: pl.DataFrame) -> dict[str, stats.BettingTest]:
    """Where the signal pays, holding on beats the textbook without any skill in timing. So both must show."""
    case, book, bars = scorer.case, scorer.book, answers["bars"].to_numpy(writable=True)
    events = Events.read(case.baselines)
    own, textbook = (
        exposure.of_tickets(book, events, holds, np.ones(len(bars)))
        for holds in (bars, _line_bars(case)["textbook"])
    )
    weights = 1 / events.barriers(case.fitted["facts"]["barriers"])
    return {
        "lead_capital": scorer.bet_on(own - textbook),
        "timing_capital": scorer.bet_on(
            exposure.of_timing(book, events, bars, weights, case.settings.max_bars)
        ),
    }


def judge(case: Case, answers: pl.DataFrame) -> Judgement:
    scorer, events, line_bars = TradeJudge(case), Events.read(case.baselines), _line_bars(case)
    book, count = scorer.book, len(events.slot)
    bars = np.minimum(answers["bars"].to_numpy(), book.end[events.slot] - events.slot)
    profits = _profits(book, events, case.settings.max_bars)

    def earned(holds: Int64) -> Floats:
        return profits[np.arange(count), holds - 1]

    account, textbook = (
        settle(book, tickets(book, events.slot, holds, events.side.astype(float)))
        for holds in (bars, line_bars["textbook"])
    )
    hourly = account.hourly.sum(axis=0)
    lead = scorer.test(RandomStream.M2_TEXTBOOK_TEST, hourly, textbook.hourly.sum(axis=0))
    tests = betting_tests(scorer, answers)
    capitals = capital_guards(tests)
    lower = min(capitals, key=lambda clause: clause.observed or 0)
    rivals = random_exits(
        profits, bars, events.contract, scorer.verdicts.random_traders, case.rng(RandomStream.M2_EXITS)
    )
    return Judgement(
        metric=mean(earned(bars)),
        lines={name: mean(earned(holds)) for name, holds in line_bars.items()},
        **effect_per(count, account.net - textbook.net, lead),
        clauses=[
            stats.clause("beats_textbook_p_value", lead.p_value, "<", scorer.verdicts.level),
            scorer.beats("beats_random_exits", account, rivals),
            *capitals,
        ],
        tested=Tested.capital(lower, "its exits (the lower of two)"),
        gains=scorer.gains(account),
        contracts=scorer.contracts(events.contract, earned(bars), earned(line_bars["textbook"])),
        details=scorer.details(account)
        | {"events": count, "mean_bars_held": mean(bars.astype(float))}
        | histogram(account.net / max(count, 1), rivals / max(count, 1)),
        tables={**scorer.tables(account), **scorer.capital_table(tests)},
    )


def outcomes(case: Case) -> pl.DataFrame:
    """The outcome lists the position's net profit for each holding time, from one bar on."""
    book, events = Book.read(case.baselines, case.season), Events.read(case.baselines)
    longest = case.settings.max_bars
    return event_fields(case.season, case.baselines).with_columns(
        last_time=book.decided_ts[np.minimum(events.slot + longest, book.end[events.slot])],
        outcome=_profits(book, events, longest),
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


def lineup() -> Lineup:
    from scoring.fx.tasks.m2.luck import LINEUP

    return LINEUP


PRESENTATION = trading_presentation(
    "When should a position be closed?",
    "the best fixed take-profit and stop, and nearly all random exits",
    rivals_by="net profit per trade ({unit})",
    beats_textbook_p_value=p_value_words("Beats the textbook", "its gain over the textbook's exits"),
    beats_random_exits=rivals_words("random exits with its holding times"),
    lead_capital=capital_words("its positions less the textbook's", "Betting test of its lead"),
    timing_capital=capital_words("its departures from its own habit", "Betting test of its timing"),
)

TASK = Task(
    name="M2",
    market="fx",
    title="When to exit",
    presentation=PRESENTATION,
    describe=describe,
    folder=Path(__file__).parent,
    metric="net profit per trade",
    unit="USD",
    higher_is_better=True,
    period="hour",
    settings=M2Settings,
    reads=frozenset({"ticks"}),
    fit=fit,
    label=label,
    ask=ask,
    lines=lines,
    outcomes=outcomes,
    judge=judge,
    luck=lineup,
    replier=replier,
    refit=refit,
    obstacles=no_session_test,
    version=2,
)
