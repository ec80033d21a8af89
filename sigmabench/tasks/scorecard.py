"""An evaluation's scorecard: a pure function of its answers and the season."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from sigmabench import stats
from sigmabench.lazy import pl
from sigmabench.tasks.task import Case, Judgement, Task

# Raised whenever the same answers could get another scorecard. It is part of the frozen digest.
RULES_VERSION = 2


def verdict(case: Case, judgement: Judgement) -> tuple[bool, bool]:
    """Whether the published clauses pass, and whether the task does: guards count unless they are off."""
    published = stats.all_pass([clause for clause in judgement.clauses if not clause.guard])
    return published, stats.all_pass(judgement.clauses) if case.season.verdicts.guards else published


def score(task: Task, case: Case, answers: pl.DataFrame) -> dict[str, Any]:
    """The parts of a scorecard artifact: `scorecard`, `gains` and the task's own tables."""
    judgement = task.judge(case, answers)
    published, passed = verdict(case, judgement)
    guards, tested = case.season.verdicts.guards, judgement.tested
    card = _heading(task, case) | {
        "status": "completed",
        "metric": judgement.metric,
        "score": _normalised(judgement),
        "lines": judgement.lines,
        "effect": judgement.effect,
        "effect_error": judgement.effect_error,
        "effect_interval": judgement.effect_interval,
        "passed": passed,
        "published_passed": published,
        "provisional": judgement.provisional,
        "tested": asdict(tested) if tested and (guards or not tested.guard) else None,
        "clauses": [c.to_dict() for c in judgement.clauses if guards or not c.guard],
        "contracts": judgement.contracts,
        "sharpe": stats.sharpe_evidence(judgement.gains["gain"].to_numpy()).to_dict()
        | {"period": task.period},
        "details": judgement.details,
    }
    if judgement.validation_weight is not None:
        card["validation_weight"] = judgement.validation_weight
    optional = {"result_files": judgement.result_files, "feedback": judgement.feedback}
    parts = {name: _plain(value) for name, value in optional.items() if value}
    return {"scorecard": _plain(card), "gains": judgement.gains, **parts, **judgement.tables}


def score_failure(task: Task, case: Case, failure: Mapping[str, Any]) -> dict[str, Any]:
    """A submission's own failure is a result too."""
    card = {
        "status": "failed",
        "failure": failure,
        "metric": None,
        "score": None,
        "effect": None,
        "passed": False,
        "tested": None,
    }
    return {"scorecard": _heading(task, case) | card}


def _heading(task: Task, case: Case) -> dict[str, Any]:
    return {
        "rules": RULES_VERSION,
        "season": case.season.name,
        "data": case.season.label,
        "task": task.name,
        "window": case.window,
        "metric_name": task.metric,
        "unit": task.in_currency(case.season).unit,
        "higher_is_better": task.higher_is_better,
    }


def _normalised(judgement: Judgement) -> float | None:
    """0 at the naive line and 1 at the oracle, unclipped."""
    naive, oracle = judgement.lines.get("naive"), judgement.lines.get("oracle")
    if judgement.metric is None or naive is None or oracle is None or oracle == naive:
        return None
    return (judgement.metric - naive) / (oracle - naive) + 0.0


def _plain(value: Any) -> Any:
    """JSON values only, with null for what is not a finite number."""
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
