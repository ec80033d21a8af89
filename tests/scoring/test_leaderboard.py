import json
import math
from types import SimpleNamespace

import pytest
from scipy.stats import norm

from scoring.board_order import column_named, ranked_by, ties_in_order
from scoring.leaderboard import leaderboard, uniform_model
from scoring.luck import Measured, passes_against_luck, with_luck
from scoring.pages.sentences import clause_lines
from scoring.run_card import Setting, run_card, score_claim
from sigmabench import stats
from sigmabench.disclosure import ORGANIZER, Disclosure
from sigmabench.errors import BadInput
from sigmabench.records.events import EvaluationScored
from sigmabench.records.ledger import Event
from sigmabench.records.state import Evaluation, SeasonRecord
from sigmabench.tasks import Presentation
from sigmabench.views.boards import BoardRow
from tests.support.calibration import rate


def card(entrant, effect, *, validation=0.0, passed=False, **more):
    heading = {
        "task": "T",
        "track": "t",
        "entrant": entrant,
        "run": f"{entrant}{effect}",
        "data": "simulated data",
    }
    state = {"state": "completed", "released": True, "twin": False, "disqualified": None, "bundle": "b"}
    state |= {"amendments": [], "model": None, "tokens": None, "metric": None, "score": None}
    state |= {"over_budget": False}
    figures = {"effect": effect, "passed": passed, "validation": {"effect": validation}}
    return heading | state | figures | {"claim": {"timing": "prospective"}} | more


def test_ties_share_a_rank_and_missing_values_come_last():
    rows = leaderboard([card("none", None), card("low", -1.0), card("a", 2.0), card("b", 2.0)])
    assert [(row["entrant"], row["rank"]) for row in rows] == [("a", 1), ("b", 1), ("low", 3), ("none", None)]


def test_passes_rank_first_except_on_a_board_that_the_first_rules_ranked():
    def order(*rules):
        cards = [card("lucky", 9.0), card("weak", -0.1, passed=True), card("strong", 1.0, passed=True)]
        rows = leaderboard([each | {"rules": its} for each, its in zip(cards, rules, strict=True)])
        assert [row["rank"] for row in rows] == [1, 2, 3] and "claim_rank" not in rows[0]
        return [row["entrant"] for row in rows]

    assert order(2, 2, 2) == order(1, 2, 1) == ["strong", "weak", "lucky"]
    assert order(1, 1, 1) == ["lucky", "strong", "weak"]


def test_beating_the_textbook_is_told_apart_from_passing():
    lines = {"lines": {"textbook": 0.0}}
    cards = [card("a", -0.009, passed=True, **lines), card("b", 2.0, **lines), card("c", 1.0)]
    assert [row["beats_textbook"] for row in leaderboard(cards)] == [False, True, None]


def test_a_row_names_the_clauses_that_were_not_met():
    clauses = [{"name": name, "passed": name == "capital"} for name in ("capital", "positive_blocks")]
    assert leaderboard([card("ada", 1.0, clauses=clauses)])[0]["unmet"] == ["positive_blocks"]


def test_luck_is_counted_over_all_attempts_and_only_under_the_rules_it_was_measured_on():
    measured = Measured(SimpleNamespace(luck=rate("T", 0.08)), rules=2)
    cards = [card("ada", 1.0, passed=True, rules=2), card("ada", 0.5, rules=2), card("bob", 0.1, rules=2)]
    rows = [with_luck(row, measured) for row in leaderboard(cards)]
    assert [(row["luck_rate"], row["placebo_rate"], row["luck_passes"]) for row in rows] == [
        (0.08, 0.08, 0.16),
        (0.08, 0.08, 0.08),
    ]
    assert passes_against_luck(rows).startswith(
        "1 of 3 attempts passed. Luck alone would give 0.24 (0.18 to 0.33)"
    )

    rows = [with_luck(row, measured) for row in leaderboard([*cards, card("bob", 0.2, rules=1)])]
    assert [row["luck_interval"] is None for row in rows] == [False, True]
    assert "not been measured" in passes_against_luck(rows)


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
    assert (scored["interval_score"], scored["covered"]) == (pytest.approx(score), covered)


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
    (summary,) = leaderboard(card("ada", 0.0, claim=claim | {"timing": ""}) for claim in claims)
    assert (summary["false_alarms"], summary["detections"]) == (0.25, 1.0)


# The three ratios have a deviation of 0.1, and a ratio without skill over seven periods one of 1/√7.
@pytest.mark.parametrize(("rules", "deviation"), [(1, 0.1), (2, 7**-0.5)])
def test_the_sharpe_ratio_is_deflated_by_all_of_an_entrants_trials_on_the_task(rules, deviation):
    def started(run, entrant):
        terms = {"task": "T", "entrant": entrant, "track": "t", "budget": 20, "window": "test"}
        return Event("s", int(run), 0, "run_started", run, json.dumps(terms), "", "")

    record = SeasonRecord([started("1", "ada"), started("2", "ADA"), started("3", "bob")])
    for name, sharpes in (("1", [0.1, 0.3]), ("2", [0.2, None]), ("3", [5.0])):
        trials = [
            Evaluation(name, "1", "b", state="scored", result=EvaluationScored(evaluation="1", sharpe=sharpe))
            for sharpe in sharpes
        ]
        record.runs[name].trials.extend(trials)
    own = stats.sharpe_evidence([0.3, -0.1, 0.4, 0.2, -0.2, 0.5, 0.1]).to_dict()
    shown = run_card(
        Disclosure(record, ORGANIZER),
        record.runs["1"],
        setting=Setting("s", "simulated data", None, None, []),
        validation={"sharpe": own, "rules": rules},
        hidden=None,
        edge_in_placebo=bool,
    )
    gamma, sharpe = 0.5772156649015329, own["sharpe"]
    threshold = deviation * ((1 - gamma) * norm.ppf(1 - 1 / 4) + gamma * norm.ppf(1 - 1 / (4 * math.e)))
    spread = math.sqrt(1 - own["skew"] * sharpe + (own["kurtosis"] - 1) / 4 * sharpe**2)
    expected = norm.cdf((sharpe - threshold) * math.sqrt(6) / spread)
    assert shown["validation"]["sharpe"]["deflated_sharpe"] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("given", "uniform"),
    [
        ("anthropic/claude-haiku-4-5-20251001", "claude-haiku-4-5"),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5"),
        ("claude-haiku-4-5@20251001", "claude-haiku-4-5"),
        (" OpenRouter/Anthropic/Claude-Haiku-4.5", "claude-haiku-4-5"),
        ("gpt-4.1-2025-04-14", "gpt-4.1"),
        ("qwen2.5-coder:7b", "qwen2.5-coder:7b"),
        ("deepseek-v3", "deepseek-v3"),
        ("/models/SmolLM2-360M.gguf", "smollm2-360m"),
        ("/", "/"),
    ],
)
def test_a_model_has_one_name(given, uniform):
    assert uniform_model(given) == uniform_model(uniform) == uniform


def test_an_entrant_has_a_row_for_each_model_and_none_for_a_run_over_its_budget():
    cards = [
        card("ada", 1.0, model="vendor/big-20260101", validation=1.0),
        card("ada", 2.0, model="big", passed=True),
        card("ada", 3.0, model="small"),
        card("ada", 4.0),
        card("ada", 9.0, model="small", validation=9.0, passed=True, over_budget=True),
        card("bob", 9.0, model="big", passed=True, over_budget=True),
    ]
    shown = ("model", "effect", "track_passes", "track_attempts", "passes", "attempts")
    assert [tuple(row[name] for name in shown) for row in leaderboard(cards)] == [
        (None, 4.0, 0, 1, 1, 5),
        ("small", 3.0, 0, 1, 1, 5),
        ("big", 1.0, 1, 2, 1, 5),
    ]
    rows = [with_luck(row, None) for row in leaderboard(cards)]
    assert passes_against_luck(rows).startswith("1 of 4 attempts passed")
    as_released = leaderboard([each | {"rules": 1} for each in cards])
    assert [(row["entrant"], row["effect"], row["passes"]) for row in as_released] == [
        ("ada", 9, 2),
        ("bob", 9, 1),
    ]


def test_ranks_follow_the_chosen_column_and_ties_stand_in_the_order_of_their_finals():
    given = {"a": (1.0, 30, 0.3), "b": (2.0, None, 0.1), "c": (3.0, 10, 0.2), "d": (3.0, 30, None)}
    cards = [card(name, e, tokens=tokens, metric=m, task="E1") for name, (e, tokens, m) in given.items()]
    rows, finished = leaderboard(cards), {"a1.0": 2, "b2.0": 0, "c3.0": 3, "d3.0": 1}

    def order(column):
        return [(row["entrant"], row["rank"]) for row in ranked_by(rows, column_named(column), finished)]

    assert [row["entrant"] for row in ties_in_order(rows, finished)] == list("dcba")
    assert order("Tokens") == [("c", 1), ("d", 2), ("a", 2), ("b", None)]
    assert order("-tokens") == [("d", 1), ("a", 1), ("c", 3), ("b", None)]
    assert order("metric") == [("b", 1), ("c", 2), ("a", 3), ("d", None)], "E1's metric is a loss"
    assert order("entrant") == [("a", 1), ("b", 2), ("c", 3), ("d", 4)]
    headings = ("verdict", "beats textbook", "ahead of textbook", "first missed")
    assert all(len(order(column)) == 4 for column in (*BoardRow.__annotations__, *headings))
    with pytest.raises(BadInput, match=r"no column 'sharp'.*effect"):
        column_named("sharp")


def test_a_final_that_failed_misses_its_interval_except_under_the_first_rules():
    claim, failed = {"edge": True, "interval": [0.0, 1.0]}, {"effect": None, "status": "failed"}
    assert score_claim(claim, failed, True)["covered"] is False
    assert score_claim(claim, failed, True, first_rules=True)["covered"] is None


@pytest.mark.parametrize(("observed", "text"), [(0.09996, "0.09996"), (0.1, "0.1"), (0.012345, "0.0123")])
def test_a_near_miss_is_not_rounded_to_its_threshold(observed, text):
    result = {"clauses": [stats.clause("p", observed, "<", 0.1).to_dict()], "unit": "", "contracts": []}
    assert clause_lines(result, Presentation())[0].sentence == f"It is {text}; below 0.1 is needed."
