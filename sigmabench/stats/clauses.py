"""Clauses: the parts of every gate and verdict. Without evidence, a clause fails."""

import math
import operator
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from numbers import Integral
from typing import Any

from sigmabench.errors import BadInput

MISSING_EVIDENCE = "missing_evidence"

_RELATIONS = {
    ">": (operator.gt, "not_above_threshold"),
    ">=": (operator.ge, "below_threshold"),
    "<": (operator.lt, "not_below_threshold"),
    "<=": (operator.le, "above_threshold"),
}


@dataclass(frozen=True)
class Clause:
    """One comparison and its outcome. A guard is a clause added to a task's published rule."""

    name: str
    observed: float | None
    relation: str
    threshold: float | None
    passed: bool
    reason: str
    guard: bool = False

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def clause(
    name: str, observed: float | None, relation: str, threshold: float | None, *, guard: bool = False
) -> Clause:
    """Judge `observed relation threshold`. None, NaN or an infinity on either side is missing evidence."""
    if relation not in _RELATIONS:
        raise BadInput(f"relation must be one of {', '.join(_RELATIONS)}, not {relation!r}")
    holds, failure = _RELATIONS[relation]
    observed, threshold = _evidence(observed), _evidence(threshold)
    if observed is None or threshold is None:
        return Clause(name, observed, relation, threshold, False, MISSING_EVIDENCE, guard)
    passed = holds(observed, threshold)
    return Clause(name, observed, relation, threshold, passed, "ok" if passed else failure, guard)


def all_pass(clauses: Iterable[Clause]) -> bool:
    """Whether there is at least one clause and every one passed."""
    outcomes = [item.passed for item in clauses]
    return bool(outcomes) and all(outcomes)


def _evidence(value: float | None) -> float | None:
    """A plain Python number, so that numpy's scalars never reach JSON."""
    if value is None or not math.isfinite(value):
        return None
    return int(value) if isinstance(value, Integral) else float(value)
