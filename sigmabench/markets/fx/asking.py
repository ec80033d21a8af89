"""Questions at bar closes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from sigmabench.lazy import pl
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.markets.fx.settings import FxSeason
from sigmabench.protocol import Question, Questions

# What a question at a bar close is made from. It holds no price and nothing unknown at the close.
BAR_COLUMNS = ("contract", "close_ts", "session", "warmup", "break_ts", "leg_end_ts")
_BAR_FIELDS = ("contract", "time", "session", "warmup", "break_time", "leg_end_time")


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
    answers = np.zeros((len(calls), len(columns)))
    for row, bar in enumerate(bar_subjects(season, calls)):
        answer = yield Question("on_bar", bar, bar["time"])
        if not bar["warmup"]:
            answers[row] = check(answer)
    return pl.DataFrame(answers, schema=list(columns), orient="row")
