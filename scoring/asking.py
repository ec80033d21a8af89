"""Questions at bar closes, and the checks that every answer passes at once."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from sigmabench.protocol import InvalidAnswer, Question, Questions

# What a question at a bar close is made from. It holds no price and nothing unknown at the close.
BAR_COLUMNS = ("contract", "close_ts", "session", "warmup", "break_ts", "leg_end_ts")
_BAR_FIELDS = ("contract", "time", "session", "warmup", "break_time", "leg_end_time")


def bar_subjects(calls: pl.DataFrame) -> Iterator[dict[str, Any]]:
    """The `bar` argument of each call."""
    return (dict(zip(_BAR_FIELDS, row, strict=True)) for row in calls.select(BAR_COLUMNS).iter_rows())


def ask_each_bar(calls: pl.DataFrame, check: Callable[[Any], Any], columns: Sequence[str]) -> Questions:
    """Call `on_bar` at every close. The answers have one row a call; in warm-up they are ignored and 0."""
    answers = np.zeros((len(calls), len(columns)))
    for row, bar in enumerate(bar_subjects(calls)):
        answer = yield Question("on_bar", bar, bar["time"])
        if not bar["warmup"]:
            answers[row] = check(answer)
    return pl.DataFrame(answers, schema=list(columns), orient="row")


def number(answer: Any, low: float = -1e100, high: float = 1e100) -> float:
    """A finite number from `low` to `high`. The default bounds keep sums of squares finite."""
    if type(answer) not in (int, float):
        raise InvalidAnswer(f"expected a number, got {type(answer).__name__}")
    if not low <= answer <= high:
        raise InvalidAnswer(f"expected a finite number from {low:g} to {high:g}, got {answer}")
    return float(answer)


def listed(answer: Any, length: int, what: str) -> list[Any]:
    if not isinstance(answer, list) or len(answer) != length:
        got = len(answer) if isinstance(answer, list) else type(answer).__name__
        raise InvalidAnswer(f"expected {length} {what}, got {got}")
    return answer


def numbers(answer: Any, length: int, low: float = -1e100, high: float = 1e100) -> list[float]:
    return [number(item, low, high) for item in listed(answer, length, "numbers")]


def probabilities(answer: Any, length: int) -> list[float]:
    values = numbers(answer, length, 0, 1)
    # The tolerance admits single-precision models.
    if not math.isclose(total := sum(values), 1, abs_tol=1e-5):
        raise InvalidAnswer(f"probabilities must sum to 1, got {total}")
    return values
