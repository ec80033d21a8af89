"""Where an evaluation's results are stored, how the ledger vouches for them, and how two differ."""

from collections.abc import Callable, Mapping
from typing import Any

from assets.engine.context import Context
from sigmabench.home import StoredSeason
from sigmabench.records.artifact import damage
from sigmabench.records.events import EvaluationScored
from sigmabench.records.hashing import hash_value
from sigmabench.records.ids import ArtifactKey, artifact_key
from sigmabench.records.state import FINAL, Run
from sigmabench.records.store import Artifact

KINDS = ("answers", "scorecard")
FEEDBACK_DIGITS = 4


def result_step(task: str, window: str, kind: str) -> str:
    return f"{task}_{window}_{kind}"


def result_window(run: Run, evaluation: str) -> str:
    return run.window if evaluation == FINAL else "validation"


def result_key(run: Run, evaluation: str, kind: str) -> ArtifactKey:
    """Where an evaluation's `answers` or `scorecard` is stored."""
    step = result_step(run.task, result_window(run, evaluation), kind)
    return artifact_key(step, f"{run.id}/{evaluation}")


def ledger_entry(context: Context, run: Run, evaluation: str, card: Artifact) -> EvaluationScored:
    """Of a final, nothing in it tells how the final went."""
    # Without a salt, a sealed final's hashes would equal those of a trial that failed alike.
    earlier = run.payloads(EvaluationScored)
    salt = f"{run.id}/{evaluation} {len(earlier)} "
    answers = card.manifest.inputs[result_key(run, evaluation, "answers")]
    entry: dict[str, Any] = {
        "evaluation": evaluation,
        "salt": salt,
        "answers": context.stored_season.blind(salt + answers),
        "scorecard": context.stored_season.blind(salt + card.manifest.content),
    }
    if run.evaluation(evaluation).result:
        entry["lost"] = [
            kind for kind in KINDS if vouched_version(context.stored_season, run, evaluation, kind) is None
        ]
    if evaluation != FINAL:
        figures = card["scorecard"]
        entry |= {name: rounded(figures[name]) for name in ("metric", "score")}
        entry |= {"status": figures["status"], "failure": figures.get("failure")}
        if lines := figures.get("lines"):
            rivals = [name for name in ("textbook", "polished") if name in lines] or ["naive"]
            entry["lines"] = {name: rounded(lines[name]) for name in rivals}
        if "feedback" in card:
            entry["details"] = card["feedback"]
        entry["packages"] = hash_value(figures["runtime"]["packages"])
        entry |= {"sharpe": figures.get("sharpe", {}).get("sharpe")}
    return EvaluationScored(**entry)


def rounded(value: float | None) -> float | None:
    """Submitted code sees validation ticks, so each digit of feedback could carry some out."""
    return None if value is None else float(f"{value:.{FEEDBACK_DIGITS}g}")


def held_hash(entry: EvaluationScored | None, kind: str) -> str | None:
    """The blinded hash of an evaluation's `answers` or `scorecard`, if the ledger holds one."""
    return {"answers": entry.answers, "scorecard": entry.scorecard}[kind] if entry else None


def vouches(stored_season: StoredSeason, entry: EvaluationScored | None, kind: str, content: str) -> bool:
    """Whether a ledger entry names this content as the evaluation's `answers` or `scorecard`."""
    return entry is not None and held_hash(entry, kind) == stored_season.blind(entry.salt + content)


def vouched_version(stored_season: StoredSeason, run: Run, evaluation: str, kind: str) -> Artifact | None:
    """The kept version that the ledger holds now, unless it has been lost."""
    entry = run.evaluation(evaluation).result
    for version in stored_season.store.versions(result_key(run, evaluation, kind)):
        if vouches(stored_season, entry, kind, version.manifest.content) and not version.altered():
            return version
    return None


def disclosed_card(
    context: Context, run: Run, evaluation: str, read: Callable[[ArtifactKey], Artifact] | None = None
) -> Artifact | None:
    """A scorecard, if there is one that may be seen. After the close it must be the ledger's."""
    found = run.evaluation(evaluation)
    if found.state != "scored" or not context.disclosure.result(run, evaluation):
        return None
    card = (read or context.stored_season.store.get)(result_key(run, evaluation, "scorecard"))
    fixed = context.record.closed and held_hash(found.result, "scorecard")
    if fixed and not vouches(context.stored_season, found.result, "scorecard", card.manifest.content):
        raise damage(card.folder)
    return card


def verdict_change(run: Run, evaluation: str, was: Artifact | None, now: Artifact) -> dict[str, Any] | None:
    """None if the status, the verdict and each clause's outcome are the same. A lost scorecard has none."""
    before, after = {} if was is None else was.manifest.summary, now.manifest.summary
    old, new = _outcomes(before), _outcomes(after)
    clauses = [name for name in old | new if old.get(name) != new.get(name)]
    if not clauses and all(before.get(name) == after[name] for name in ("status", "passed")):
        return None
    return {
        "evaluation": f"{run.id}/{evaluation}",
        "window": result_window(run, evaluation),
        "passed_before": before.get("passed"),
        "passed": after["passed"],
        "metric_before": before.get("metric"),
        "metric": after["metric"],
        "changed_clauses": clauses,
    }


def _outcomes(summary: Mapping[str, Any]) -> dict[str, bool]:
    return {clause["name"]: clause["passed"] for clause in summary.get("clauses", ())}
