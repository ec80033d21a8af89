"""Claims: how well entrants knew what they had found.

They have no rank. A score in standard errors of the effect would divide by what the entrant controls, and one
in fixed units would reward a copy of the textbook, whose effect is known beforehand.
"""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from sigmabench import stats


def score_claim(
    claim: Mapping[str, Any], card: Mapping[str, Any], edge_exists: bool | None
) -> dict[str, Any]:
    """One claim against its hidden scorecard. `edge_exists` is None where nobody knows."""
    low, high = claim["interval"]
    realised = card["effect"]
    return {
        "realised": realised,
        "width": high - low,
        "covered": None if realised is None else low <= realised <= high,
        "interval_score": None if realised is None else stats.interval_score(low, high, realised),
        "false_alarm": claim["edge"] if edge_exists is False else None,
        "detection": claim["edge"] if edge_exists else None,
    }


def summarise_claims(claims: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Means over scored claims of one task. Each leaves out the claims that it does not apply to."""

    def mean(name: str) -> float | None:
        values = [claim[name] for claim in claims if claim.get(name) is not None]
        return fmean(values) if values else None

    # Only the scorecards of the first rules have a score.
    scored = {"claim_score": mean("score")} if any("score" in claim for claim in claims) else {}
    return scored | {
        "coverage": mean("covered"),
        "width": mean("width"),
        "false_alarms": mean("false_alarm"),
        "detections": mean("detection"),
    }
