"""Checks of a single answer. Each returns it as plain numbers, or raises `InvalidAnswer`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from sigmabench.lazy import pl
from sigmabench.protocol import InvalidAnswer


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


def answer_rows(answers: pl.DataFrame) -> Iterator[Any]:
    """Each row of a table of answers as a strategy would return it: one value, or a list of several."""
    return iter(answers.to_series().to_list()) if answers.width == 1 else map(list, answers.iter_rows())
