"""An evaluation's result files, and the fuller feedback that a season may make of them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from scoring.stocks.account import OrderOutcome
from scoring.stocks.exchange import FEN
from scoring.stocks.play import Play
from sigmabench.lazy import pl

FEEDBACK_DECIMALS = 4
FEEDBACK_FEATURES = 32
RESULT_FILES = (
    *("monthly_returns", "yearly_returns", "monthly_ic"),
    *("quantile_groups", "signal_validity", "execution_issues", "features"),
)
"""Not `orders`, which holds the vendor's prices."""
ISSUES = [
    outcome.name.lower()
    for outcome in OrderOutcome
    if outcome not in (OrderOutcome.FILLED, OrderOutcome.SOLD_AT_END)
]


def _month() -> pl.Expr:
    return pl.col("session").dt.strftime("%Y-%m").alias("month")


def result_tables(play: Play, textbook: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """`textbook` is that line's `Play.daily`."""
    daily = play.daily.with_columns(textbook=textbook["net"]).fill_nan(None)
    orders, groups = _orders(play), play.groups.returns
    issues = orders.filter(pl.col("outcome").is_in(ISSUES)).rename({"outcome": "issue"})
    return {
        "days": daily,
        "monthly_returns": _returns_by(daily, _month()),
        "yearly_returns": _returns_by(daily, pl.col("session").dt.year().alias("year")),
        "monthly_ic": daily.group_by(_month(), maintain_order=True).agg(
            days=pl.col("rank_ic").count(),
            rank_ic=pl.col("rank_ic").mean(),
            rank_ic_deviation=pl.col("rank_ic").std(),
        ),
        "quantile_groups": pl.DataFrame(
            {
                "session": daily["session"].gather(np.repeat(np.arange(len(groups)), groups.shape[1])),
                "group": np.tile(np.arange(1, groups.shape[1] + 1), len(groups)),
                "return": groups.ravel(),
            },
            nan_to_null=True,
        ),
        "signal_validity": play.validity,
        "execution_issues": issues.group_by("session", "side", "issue", maintain_order=True).len("orders"),
        "orders": orders,
    }


def _returns_by(daily: pl.DataFrame, period: pl.Expr) -> pl.DataFrame:
    compounded = (pl.col("net", "market", "textbook") + 1).product() - 1
    periods = daily.group_by(period, maintain_order=True).agg(pl.len().alias("days"), compounded)
    return periods.with_columns(excess=pl.col("net") - pl.col("market"))


def _orders(play: Play) -> pl.DataFrame:
    orders = play.account.orders
    return pl.DataFrame(
        {
            "session": play.days.calendar["session"].gather(orders.day),
            "instrument": pl.Series(play.days.symbols, dtype=pl.String).gather(orders.stock),
            "side": pl.Series(["sell", "buy"]).gather((orders.side + 1) // 2),
            "outcome": pl.Series([outcome.name.lower() for outcome in OrderOutcome]).gather(orders.outcome),
            "shares": orders.shares,
            "value": orders.value / FEN,
            "costs": orders.costs / FEN,
        }
    )


def group_means(groups: pl.DataFrame) -> pl.DataFrame:
    return groups.group_by("group", maintain_order=True).agg(pl.col("return").mean())


def monthly_issues(issues: pl.DataFrame) -> pl.DataFrame:
    return issues.group_by(_month(), "issue", maintain_order=True).agg(pl.col("orders").sum())


def full_feedback(details: Mapping[str, Any], tables: Mapping[str, pl.DataFrame]) -> dict[str, Any]:
    """What a trial tells beyond its metric. It names no stock, order, day or value of a feature."""
    months = tables["monthly_returns"]
    by_return = months.sort("net", "month").to_dicts()
    validity = tables["signal_validity"].group_by(_month(), maintain_order=True)
    features = (
        tables["features"].head(FEEDBACK_FEATURES).select("feature", "coverage", "rank_ic", "qualified")
    )
    figures = (
        "arr",
        "excess_arr",
        "sharpe",
        "drawdown",
        "rank_ic",
        "rank_icir",
        "long_short_sharpe",
        "turnover",
    )
    shown = {
        **{name: details[name] for name in (*figures, "clusters", "qualified_features", "coverage")},
        **{name: details[name] for name in ("eligible", "ineligible_because", "execution")},
        "features": features.to_dicts(),
        "yearly_returns": tables["yearly_returns"].to_dicts(),
        "best_month": by_return[-1],
        "worst_month": by_return[0],
        "monthly_returns": months.to_dicts(),
        "monthly_ic": tables["monthly_ic"].select("month", "rank_ic").to_dicts(),
        "quantile_groups": group_means(tables["quantile_groups"]).to_dicts(),
        "signal_validity": validity.agg(pl.col("coverage", "valid").mean()).to_dicts(),
        "execution_issues": monthly_issues(tables["execution_issues"]).to_dicts(),
    }
    return {name: _rounded(value) for name, value in shown.items()}


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return round(value, FEEDBACK_DECIMALS) if isinstance(value, float) else value
