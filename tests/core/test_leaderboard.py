import math

import pytest
from scipy.stats import norm

from scoring.claims import score_claim, summarise_claims
from scoring.leaderboard import leaderboard
from scoring.run_card import run_card
from sigmabench import stats
from sigmabench.records.runs import Evaluation, Record, Run


def card(entrant, effect, *, validation=0.0, passed=False, **more):
    heading = {
        "task": "T",
        "track": "t",
        "entrant": entrant,
        "run": f"{entrant}{effect}",
        "data": "simulated data",
    }
    state = {"state": "completed", "released": True, "twin": False, "disqualified": None, "bundle": "b"}
    figures = {"effect": effect, "passed": passed, "validation": {"effect": validation}}
    return heading | state | figures | {"claim": {"timing": "prospective"}} | more


def test_ties_share_a_rank_and_missing_values_come_last():
    rows = leaderboard([card("none", None), card("low", -1.0), card("a", 2.0), card("b", 2.0)])
    assert [(row["entrant"], row["rank"]) for row in rows] == [("a", 1), ("b", 1), ("low", 3), ("none", None)]


def test_the_shown_run_is_chosen_on_validation_and_every_attempt_counts():
    lucky = card("ada", 9.0, validation=0.1, passed=True)
    cancelled = card("Ada", None, bundle=None, claim=None, state="cancelled")
    (row,) = leaderboard([lucky, card("ada", 1.0, validation=0.2), cancelled])
    assert (row["effect"], row["passes"], row["attempts"]) == (1.0, 1, 3)


def test_a_disqualified_run_is_an_attempt_and_no_pass_and_a_twin_run_is_neither():
    cheat = card("ada", 9.0, validation=1.0, passed=True, disqualified="bought the test")
    (row,) = leaderboard([cheat, card("ada", 1.0), card("ada", 5.0, validation=2.0, passed=True, twin=True)])
    assert (row["effect"], row["passes"], row["attempts"]) == (1.0, 0, 2)


@pytest.mark.parametrize(
    ("realised", "score", "covered"), [(1.0, 3.0, True), (2.5, 23.0, False), (-2.0, 43.0, False)]
)
def test_a_claim_costs_its_width_and_forty_times_its_miss(realised, score, covered):
    scored = score_claim(
        {"edge": True, "interval": [-1.0, 2.0]}, {"effect": realised, "effect_error": 0.5}, None
    )
    assert (scored["score"], scored["covered"]) == (pytest.approx(score / 0.5), covered)


def test_claims_count_alarms_only_without_an_edge_and_detections_only_with_one():
    claims = [
        score_claim({"edge": edge, "interval": [0.0, 0.0]}, {"effect": 0.0, "effect_error": 0.0}, exists)
        for edge, exists in [
            (True, False),
            (False, False),
            (False, False),
            (False, False),
            (True, True),
            (True, None),
        ]
    ]
    summary = summarise_claims(claims)
    assert (summary["false_alarms"], summary["detections"], summary["claim_score"]) == (0.25, 1.0, None)


def test_the_sharpe_ratio_is_deflated_by_all_of_an_entrants_trials_on_the_task():
    record = Record([])
    for name, entrant, sharpes in (("1", "ada", [0.1, 0.3]), ("2", "ADA", [0.2, None]), ("3", "bob", [5.0])):
        trials = [Evaluation(name, "1", "b", state="scored", result={"sharpe": sharpe}) for sharpe in sharpes]
        record.runs[name] = Run(name, "T", entrant, "t", 20, "test", 0, trials)
    own = stats.sharpe_evidence([0.3, -0.1, 0.4, 0.2, -0.2, 0.5, 0.1]).to_dict()
    shown = run_card(
        record, record.runs["1"], heading={}, validation={"sharpe": own}, hidden=None, edge_in_placebo=bool
    )
    gamma, sharpe = 0.5772156649015329, own["sharpe"]
    threshold = 0.1 * ((1 - gamma) * norm.ppf(1 - 1 / 4) + gamma * norm.ppf(1 - 1 / (4 * math.e)))
    spread = math.sqrt(1 - own["skew"] * sharpe + (own["kurtosis"] - 1) / 4 * sharpe**2)
    expected = norm.cdf((sharpe - threshold) * math.sqrt(6) / spread)
    assert shown["validation"]["sharpe"]["deflated_sharpe"] == pytest.approx(expected, abs=1e-12)
