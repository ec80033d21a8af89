"""A run's scorecard: its stored scorecards, what only the ledger can add to them, and how its claim fared."""

from collections.abc import Callable
from statistics import variance
from typing import NamedTuple

from sigmabench import stats
from sigmabench.disclosure import Disclosure
from sigmabench.failures import explain
from sigmabench.records.events import AgentJobEnded, AgentJobQueued
from sigmabench.records.state import Run
from sigmabench.stats.clauses import MISSING_EVIDENCE
from sigmabench.views.scorecards import AmendmentNote, EvaluationCard, Replication, Scorecard, ScoredClaim

# A result changes only by amendment, so a scorecard of these rules keeps the figures that were published.
FIRST_RULES = 1
_HAS_EDGE: dict[str | None, bool] = {"planted": True, "realistic": True, "null": False, "placebo": False}


class Setting(NamedTuple):
    """What a scorecard says of the season in which its run took place."""

    season: str
    data: str
    world: str | None
    twin: bool | None
    amendments: list[AmendmentNote]


def run_card(
    disclosure: Disclosure,
    run: Run,
    setting: Setting,
    *,
    validation: EvaluationCard | None,
    hidden: EvaluationCard | None,
    edge_in_placebo: Callable[[], bool],
) -> Scorecard:
    """The hidden window's figures stand at the top level, and are null until `hidden` is given."""
    attempts = disclosure.record.attempts(run.entrant, run.task)
    results = [trial.result for attempt in attempts for trial in attempt.trials if trial.result]
    count = max(1, sum(attempt.charged for attempt in attempts))
    sharpes = [result.sharpe for result in results if result.sharpe is not None]
    validation, hidden = (card and _deflated(card, count, sharpes) for card in (validation, hidden))
    job = next(reversed(run.payloads(AgentJobEnded)), None)
    queued = next(iter(run.payloads(AgentJobQueued)), None)
    claim: ScoredClaim | None = {**run.claim} if run.claim else None
    if claim and hidden:
        has_edge = _HAS_EDGE.get(setting.world)
        if has_edge is False and edge_in_placebo():
            has_edge = None
        claim = score_claim(claim, hidden, has_edge, first_rules=hidden.get("rules") == FIRST_RULES)
    figures: EvaluationCard = hidden or {
        "season": setting.season,
        "data": setting.data,
        "task": run.task,
        "metric": None,
        "score": None,
        "effect": None,
        "passed": None,
    }
    card: Scorecard = {
        **figures,
        "run": run.id,
        "data": setting.data,
        "entrant": run.entrant,
        "track": run.track,
        "state": disclosure.state(run, figures.get("status")),
        "released": disclosure.window(run.window),
        "disqualified": run.disqualified,
        "reason": disclosure.reason(run) or (explain(figures["failure"]) if "failure" in figures else None),
        "trials": run.charged,
        "model": queued.model if queued else None,
        "tokens": job.tokens if job else None,
        "over_budget": job is not None and job.over_budget,
        "bundle": run.final.bundle if run.final else None,
        "world": setting.world,
        "twin": setting.twin,
        "amendments": setting.amendments,
        "claim": claim,
        "declaration": run.declaration,
        "replication": _replication(validation, hidden) if validation and hidden else None,
        "validation": validation,
    }
    if (weight := figures.get("validation_weight")) is not None:
        before, after = validation["metric"] if validation else None, figures["metric"]
        card["total"] = None if before is None or after is None else weight * before + (1 - weight) * after
    return card


def score_claim(
    claim: ScoredClaim, card: EvaluationCard, edge_exists: bool | None, *, first_rules: bool = False
) -> ScoredClaim:
    """One claim against its hidden scorecard. `edge_exists` is None where nobody knows.

    Claims have no rank. A score in standard errors of the effect would divide by what the entrant controls,
    and one in fixed units would reward a copy of the textbook, whose effect is known beforehand.
    """
    if claim["interval"] is None:
        return claim
    (low, high), realised = claim["interval"], card["effect"]
    interval_score = None if realised is None else stats.interval_score(low, high, realised)
    scored = claim | {
        "realised": realised,
        "width": high - low,
        "covered": None if realised is None else low <= realised <= high,
        "interval_score": interval_score,
        "false_alarm": claim["edge"] if edge_exists is False else None,
        "detection": claim["edge"] if edge_exists else None,
    }
    if first_rules:
        error = card.get("effect_error")
        scored["score"] = interval_score / error if interval_score is not None and error else None
    elif card.get("status") == "failed":
        # Left out, a final that saw its claim going wrong could crash to keep its coverage.
        scored["covered"] = False
    return scored


def _deflated(card: EvaluationCard, trials: int, sharpes: list[float]) -> EvaluationCard:
    """The stored card knows of one trial. Deflate its Sharpe ratio by all of the entrant's."""
    if (own := card.get("sharpe")) is None or own["probabilistic_sharpe"] is None:
        return card
    trial_variance = variance(sharpes) if len(sharpes) > 1 else 1 / own["n_obs"]
    if card.get("rules") != FIRST_RULES:
        trial_variance = stats.deflating_variance(trial_variance, n_obs=own["n_obs"])
    threshold = stats.expected_max_sharpe(n_trials=trials, trial_variance=trial_variance)
    sharpe, skew, kurtosis = own["sharpe"], own["skew"], own["kurtosis"]
    assert sharpe is not None and skew is not None and kurtosis is not None
    deflated = stats.probabilistic_sharpe(
        sharpe, n_obs=own["n_obs"], skew=skew, kurtosis=kurtosis, benchmark=threshold, periods_per_year=1
    )
    own = own | {"n_trials": trials, "trial_variance": trial_variance, "deflation_threshold": threshold}
    return card | {"sharpe": own | {"deflated_sharpe": deflated}}


def lacks_only_evidence(card: EvaluationCard) -> bool:
    """Whether it failed no clause that could be measured."""
    reasons = {clause["reason"] for clause in card.get("clauses", ()) if not clause["passed"]}
    return reasons == {MISSING_EVIDENCE}


def _replication(validation: EvaluationCard, hidden: EvaluationCard) -> Replication:
    replicates: bool | None = bool(validation["passed"] and hidden["passed"])
    if hidden["passed"] and lacks_only_evidence(validation) and hidden.get("rules") != FIRST_RULES:
        replicates = None
    pairs = [(card["effect"], card.get("effect_error")) for card in (hidden, validation)]
    figures = [figure for pair in pairs for figure in pair if figure is not None]
    return {"replicates": replicates, "z": stats.difference_z(*figures) if len(figures) == 4 else None}
