"""Questions at bar closes."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from sigmabench.lazy import pl
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.protocol import Question, Questions

T = TypeVar("T")

# What a question at a bar close is made from. It holds no price and nothing unknown at the close.
BAR_COLUMNS = ("contract", "close_ts", "session", "warmup", "break_ts", "leg_end_ts")
_BAR_FIELDS = ("contract", "time", "session", "warmup", "break_time", "leg_end_time")
# The other fields stay as they are from one break to the next.
_MOVING_FIELDS = ("contract", "time", "leg_end_time")


def bar_fields(season: FxSeason, calls: pl.DataFrame) -> pl.DataFrame:
    """The table with its `BAR_COLUMNS` as a strategy knows them, and when the market last opened."""
    sessions = Calendar(season).between(calls["session"][0], calls["session"][-1]) if len(calls) else ()
    opens = {segment.close: segment.open for session in sessions for segment in session.segments}
    bars = calls.rename(dict(zip(BAR_COLUMNS, _BAR_FIELDS, strict=True)))
    opened = bars["break_time"].replace_strict(opens, return_dtype=pl.Int64).alias("market_open_time")
    return bars.select(*_BAR_FIELDS, opened, pl.exclude(_BAR_FIELDS))


def bar_subjects(season: FxSeason, calls: pl.DataFrame) -> Iterator[dict[str, Any]]:
    """The `bar` argument of each call."""
    return bar_fields(season, calls.select(BAR_COLUMNS)).iter_rows(named=True)


def ask_each_bar(
    season: FxSeason, calls: pl.DataFrame, check: Callable[[Any], Any], columns: Sequence[str]
) -> Questions:
    """Call `on_bar` at every close. The answers have one row a call; in warm-up they are ignored and 0."""
    return EachBar(season, calls, check, columns)


class EachBar(Generator[Question, Any, "pl.DataFrame"]):
    """Questions that depend on no answer. Each mostly repeats the last, so a replay can send less."""

    callback = "on_bar"

    def __init__(
        self, season: FxSeason, calls: pl.DataFrame, check: Callable[[Any], Any], columns: Sequence[str]
    ) -> None:
        self.bars = bar_fields(season, calls.select(BAR_COLUMNS))
        self._check, self._columns = check, columns

    def checking(self, asked: Iterable[T]) -> Generator[T, Any, pl.DataFrame]:
        """Yield one of `asked` for each bar, be sent its answer, and return the table of answers."""
        answers, check = np.zeros((len(self.bars), len(self._columns))), self._check
        for row, (question, warmup) in enumerate(zip(asked, self.bars["warmup"].to_list(), strict=True)):
            answer = yield question
            if not warmup:
                answers[row] = check(answer)
        return pl.DataFrame(answers, schema=list(self._columns), orient="row")

    def changes(self) -> Iterator[tuple[str | None, dict[str, Any], int]]:
        """Each question's callback, subject and time. Without a callback, all else is as in the last."""
        stretches = self.bars.drop(_MOVING_FIELDS).to_struct().rle_id().to_list()
        moving = (self.bars[name].to_list() for name in _MOVING_FIELDS)
        before = None
        for row, (stretch, contract, time, leg_end) in enumerate(zip(stretches, *moving, strict=True)):
            if stretch == before:
                yield None, {"contract": contract, "time": time, "leg_end_time": leg_end}, time
            else:
                yield self.callback, self.bars.row(row, named=True), time
            before = stretch

    @cached_property
    def _one_by_one(self) -> Questions:
        bars = self.bars.iter_rows(named=True)
        return self.checking(Question(self.callback, bar, bar["time"]) for bar in bars)

    def send(self, answer: Any) -> Question:
        return self._one_by_one.send(answer)

    def throw(self, *error: Any) -> Question:
        return self._one_by_one.throw(*error)
