"""Joins a task's questions to a market's data. This is the one place that decides what a strategy sees."""

from collections import deque
from collections.abc import Generator, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
import polars as pl

from sigmabench.markets.fx.asking import EachBar
from sigmabench.markets.fx.replay.columns import Stream
from sigmabench.markets.fx.replay.data_spec import read_declaration
from sigmabench.markets.fx.sources import DAILY_SERIES
from sigmabench.markets.fx.tape import empty_ticks, minute_bars
from sigmabench.markets.fx.window import FxWindow
from sigmabench.protocol import Message, Questions, answered
from sigmabench.sdk import DataSpec, runner
from sigmabench.sdk.ticks import CallLayout
from sigmabench.tasks import Case, Task
from sigmabench.tasks.answers import answer_rows


class Feed:
    """A `Dialogue` for one replay. `answers` is the task's table once the last question is answered."""

    runner = runner.__name__
    answers: pl.DataFrame

    def __init__(
        self,
        market: FxWindow,
        questions: Questions,
        *,
        task: str,
        facts: Mapping[str, Any] = MappingProxyType({}),
        ticks: bool = True,
        textbook: pl.DataFrame | None = None,
    ) -> None:
        """`textbook` has a row for each question, where the task offers it."""
        self._market, self._questions = market, questions
        self._task, self._facts, self._ticks = task, facts, ticks
        self._textbook = textbook

    def messages(self, declaration: Any) -> Generator[Message, Any, None]:
        season = self._market.season
        spec = read_declaration(declaration, season, ticks=self._ticks, textbook=self._textbook is not None)
        data = _Data(self._market, spec, self._textbook if spec.textbook else None)
        contracts = [
            {"name": c.name, "tick": float(c.tick), "size": c.size, "scored": c.scored}
            for c in season.contracts
        ]
        yield Message((self._task, contracts, season.costs.model_dump(), dict(self._facts), data.layout))
        given = self._questions
        asked = given.checking(given.changes()) if isinstance(given, EachBar) else given
        try:
            question = next(asked)
            while True:
                question = answered(asked, (yield data.message(*question)))
        except StopIteration as finished:
            self.answers = finished.value


def feed_for(task: Task, case: Case, data: FxWindow) -> Feed:
    return Feed(
        data,
        task.ask(case),
        task=task.name,
        facts=case.fitted.get("facts", {}),
        # A side task reads ticks only for its fit.
        ticks="ticks" in task.reads and not task.is_side_task,
        textbook=task.lines(case)["textbook"] if task.shows_textbook else None,
    )


class _Data:
    """The declared data that the strategy has not had yet."""

    def __init__(self, market: FxWindow, spec: DataSpec, textbook: pl.DataFrame | None) -> None:
        self._market = market
        self._textbook = None if textbook is None else answer_rows(textbook)
        trades, quotes = empty_ticks(market.season.fractional)
        kinds: dict[str, dict[str, Any]] = {
            kind: {name: getattr(empty, name).dtype for name in ("ts", *names)}
            for kind, names, empty in (("trades", spec.trades, trades), ("quotes", spec.quotes, quotes))
            if names
        }
        if spec.minute_bars:
            kinds["minute_bars"] = {name: c.dtype for name, c in minute_bars(trades)._asdict().items()}
        streams = {(c, kind): Stream(kinds[kind]) for c in spec.contracts or () for kind in kinds}
        self._from_tape = {
            (c, kind): stream for (c, kind), stream in streams.items() if kind != "minute_bars"
        }
        self._unread = deque(market.sessions if self._from_tape else ())
        # All at once. Made as a session opens, their pause would tell how many trades it will have.
        for session in market.sessions if spec.minute_bars else ():
            tape = market.tape(session.date)
            for contract in spec.contracts or ():
                streams[contract, "minute_bars"].add(minute_bars(tape[contract].trades)._asdict())
        self._streams = [*streams.values(), *([_daily(market, spec)] if spec.daily else [])]
        numbers = {key: number for number, key in enumerate(streams)}
        self.layout = CallLayout(
            tables=[stream.fields for stream in self._streams],
            contracts={c: {kind: numbers[c, kind] for kind in kinds} for c in spec.contracts or ()},
            daily=len(numbers) if spec.daily else None,
            releases=_releases(market) if spec.releases else None,
        )

    def message(self, callback: str | None, subject: Mapping[str, Any], time: int | None) -> Message:
        # Nothing is cut ahead of its time: a strategy can measure our pauses, and they would tell what comes.
        subject = dict(subject)
        if self._textbook:
            subject["textbook"] = next(self._textbook)
        if time is None:
            return Message((callback, subject, None))
        time = int(time)
        while self._unread and self._unread[0].open <= time:
            self._read_session()
        blocks: list[Any] = []
        places, size = [], 0
        for stream in self._streams:
            rows, taken = stream.take(time, blocks)
            places.append((size, rows))
            size += taken
        return Message((callback, subject, places), blocks, size)

    def _read_session(self) -> None:
        tape = self._market.tape(self._unread.popleft().date)
        for (contract, kind), stream in self._from_tape.items():
            stream.add(getattr(tape[contract], kind)._asdict())


def _daily(market: FxWindow, spec: DataSpec) -> Stream:
    values = market.daily().filter(pl.col("series").is_in(spec.daily)).sort("ts", maintain_order=True)
    series = f"U{max(map(len, DAILY_SERIES))}"
    currency = f"U{max(map(len, ['USD', *values['currency'].unique()]))}"
    stream = Stream({"ts": "i8", "date": "M8[D]", "value": "f8", "currency": currency, "series": series})
    stream.add({name: values[name].to_numpy() for name in stream.fields})
    return stream


def _releases(market: FxWindow) -> dict[str, Any]:
    schedule = market.calendar.releases
    return {
        "ts": np.array([time for time, _ in schedule], np.int64),
        "name": np.array([name for _, name in schedule], str),
    }
