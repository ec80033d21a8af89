"""R1's metric and clauses."""

from __future__ import annotations

from typing import Any

import numpy as np

from scoring.stocks import arena, factors
from scoring.stocks.bet import bet_on, weights
from scoring.stocks.days import ScoredDays
from scoring.stocks.diversity import feature_table
from scoring.stocks.exchange import FEN
from scoring.stocks.play import Play
from scoring.stocks.results import ISSUES, RESULT_FILES, full_feedback, result_tables
from scoring.stocks.rivals import rival_values
from sigmabench import stats
from sigmabench.errors import BadInput
from sigmabench.lazy import pl, special
from sigmabench.markets.stocks.settings import StockSeason
from sigmabench.stats.inputs import Floats
from sigmabench.tasks import Case, Clause, Judgement, Tested

_HISTOGRAM_BINS = 30
# These names seed random numbers, so another name gives other verdicts.
_EFFECT_STREAM, _RIVALS_STREAM = "effect", "rivals"


def play_of(case: Case[StockSeason], answers: pl.DataFrame) -> Play:
    days = ScoredDays.from_parts(case.baselines)
    if "score" not in answers.columns or len(answers) != days.first_rows[-1]:
        raise BadInput(f"R1's answers need a column `score` with {days.first_rows[-1]:,} rows, one a label")
    return Play(days, days.spread(answers["score"]), case.settings, case.fitted["facts"]["k"])


def betting_test(case: Case[StockSeason], play: Play) -> stats.BettingTest:
    return bet_on(weights(play.account, play.days.exchange), play.days.residuals, case.season.verdicts.level)


def could_pass(case: Case[StockSeason], answers: pl.DataFrame) -> bool:
    return betting_test(case, play_of(case, answers)).passed


def judge(case: Case[StockSeason], answers: pl.DataFrame) -> Judgement:
    settings, year = case.settings, case.season.sessions_a_year
    play = play_of(case, answers)
    features = feature_table(play.days, answers)
    clusters = int(features["counted"].sum())
    found = arena.figures(play.daily, year)
    score = float(arena.arena_score(found, clusters, settings))

    long_enough = stats.clause("sessions", len(play.days), ">=", settings.least_sessions)
    valid_days = stats.clause(
        "valid_days", play.validity["valid"].to_numpy().mean(), ">=", settings.least_valid_days
    )
    rivals = _rivals(case, play)
    bet = betting_test(case, play)
    capital = bet.clause("capital")

    lines, textbook = case.baselines["lines"], case.baselines["textbook_days"]
    # An empty account beats a falling market. So whoever sits out too many days has no score to be ranked by.
    metric = effect = error = interval = None
    if valid_days.passed:
        metric, effect = score, score - lines["textbook"]["arena_score"]
        both = (play.daily, textbook), (clusters, lines["textbook"]["clusters"])
        if error := arena.gap_error(*both, settings, year, case.rng(_EFFECT_STREAM)) or None:
            half = float(special.ndtri(0.975)) * error
            interval = (effect - half, effect + half)

    tables = result_tables(play, textbook) | {"features": features}
    details = {
        **summary(play, clusters, year),
        "top_k": play.k,
        "qualified_features": int(features["qualified"].sum()),
        "coverage": play.validity["coverage"].mean(),
        **_eligibility(play, long_enough, valid_days),
        "label": "the open of the scored session to the next open",
        "close_to_close": _close_to_close(play, year),
        "execution": _execution(play, tables["execution_issues"]),
        "random": rivals,
        "bet_overruns": bet.overruns,
        **lines,
    }
    return Judgement(
        metric=metric,
        lines={name: line["arena_score"] for name, line in lines.items()},
        effect=effect,
        effect_error=error,
        effect_interval=interval,
        clauses=[
            long_enough,
            valid_days,
            stats.clause("rivals_beaten", rivals["beaten"], ">=", 1 - case.season.verdicts.level),
            capital,
            stats.clause("excess_arr", float(found.excess_arr), ">", 0),
        ],
        gains=play.daily.select("ts", gain=pl.col("net") - pl.col("market")),
        details=details,
        tables=tables,
        result_files=RESULT_FILES,
        feedback=full_feedback(details, tables) if settings.feedback == "full" else None,
        validation_weight=arena.VALIDATION_WEIGHT,
        tested=Tested.capital(capital, "its holdings less the market's share"),
    )


def summary(play: Play, clusters: int, year: int) -> dict[str, Any]:
    """The figures that an entrant and a line both have. None is undefined."""
    found = arena.figures(play.daily, year)
    return {
        **found.to_dict(),
        "drawdown": stats.max_drawdown(play.daily["net"].to_numpy()),
        "final_value": int(play.account.values[-1]) / FEN,
        "clusters": clusters,
        "quality": float(arena.quality(found)),
        "arena_score": float(arena.arena_score(found, clusters, play.settings)),
    }


def _rivals(case: Case[StockSeason], play: Play) -> dict[str, Any]:
    days, terms = play.days, play.terms
    values = rival_values(
        play.ranking, days.ranked, days.exchange, terms, case.settings.rivals, case.rng(_RIVALS_STREAM)
    )
    own = play.account.values[-1]
    counts, edges = np.histogram(values / terms.cash - 1, _HISTOGRAM_BINS)
    return {"edges": edges, "counts": counts, "agent": own / terms.cash - 1, "beaten": np.mean(values < own)}


def _eligibility(play: Play, long_enough: Clause, valid_days: Clause) -> dict[str, Any]:
    reasons = [] if long_enough.passed else ["too_few_sessions"]
    if not valid_days.passed:
        reasons += [reason for reason, days in play.invalid_days.items() if days.any()]
    return {"eligible": not reasons, "ineligible_because": reasons}


def _close_to_close(play: Play, year: int) -> dict[str, Any]:
    labels: Floats = play.days.close_labels
    daily = play.daily.with_columns(
        rank_ic=factors.rank_ic(play.scores, labels),
        long_short=factors.quantile_groups(play.scores, labels, play.settings.groups).long_short,
    )
    found = arena.figures(daily, year).to_dict()
    return {
        "label": "the close on which the scores were made to the next close",
        **{name: found[name] for name in ("rank_ic", "rank_icir", "long_short", "long_short_sharpe")},
    }


def _execution(play: Play, issues: pl.DataFrame) -> dict[str, Any]:
    orders = play.account.orders
    counts = dict(issues.group_by("issue").agg(pl.col("orders").sum()).iter_rows())
    return {
        "orders": len(orders.day),
        **{issue: counts.get(issue, 0) for issue in ISSUES},
        "costs": int(orders.costs.sum()) / play.terms.cash,
        "invested": float(weights(play.account, play.days.exchange).sum(axis=1).mean()),
    }
