"""How R1 is put to readers."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from scoring.pages import plots, words
from scoring.stocks.results import ISSUES, group_means, monthly_issues
from sigmabench.lazy import pl
from sigmabench.tasks import ClauseWords, Gains, Parts, Plot, Presentation
from sigmabench.tasks.presentation import capital_words, rivals_words
from sigmabench.views.scorecards import EvaluationCard

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_MONTH_LABELS = 6


def _plots(card: EvaluationCard, tables: Parts) -> Iterator[Plot]:
    details, days, months = card["details"], tables["days"], tables["monthly_ic"]["month"].to_list()
    series = {"This entry": "net", "The market": "market", "Textbook": "textbook"}
    yield Plot(
        "equity",
        "The account against the market",
        f"The best {details['top_k']} stocks, after costs. The market is equal-weight, before costs.",
        _equity,
        {
            "sessions": days["session"].cast(pl.String).to_list(),
            "curves": {name: (days[column] + 1).cum_prod().to_list() for name, column in series.items()},
        },
    )
    yield Plot(
        "monthly_ic",
        "RankIC by month",
        "The rank correlation of each day's scores with the returns from that day's open to the next open.",
        _monthly_ic,
        {"months": months, "means": tables["monthly_ic"]["rank_ic"].fill_null(0).to_list()},
    )
    yield Plot(
        "quantile_groups",
        "Returns by score",
        "Each day's stocks in equal groups, with their mean return from open to open, before costs.",
        _groups,
        {"means": group_means(tables["quantile_groups"])["return"].fill_null(0).to_list()},
    )
    counts = {
        (month, issue): orders for month, issue, orders in monthly_issues(tables["execution_issues"]).rows()
    }
    yield Plot(
        "execution_issues",
        "Orders that were not filled in full",
        f"{sum(counts.values()):,} of {details['execution']['orders']:,} orders. Each retry counts.",
        _issues,
        {
            "months": months,
            "counts": {issue: [counts.get((m, issue), 0) for m in months] for issue in ISSUES},
        },
    )
    rivals = details["random"]
    yield Plot(
        "rivals",
        "Among its rivals",
        f"It beats {words.percent(rivals['beaten'], 2)} of {sum(rivals['counts'])} rivals "
        "that trade as it does, in other stocks.",
        plots.rivals,
        {
            "edges": [100 * edge for edge in rivals["edges"]],
            "counts": rivals["counts"],
            "agent": 100 * rivals["agent"],
            "name": "net return, %",
        },
    )


def _figures(details: Mapping[str, Any]) -> dict[str, str]:
    percent, number, execution = words.percent, words.number, details["execution"]
    found = {
        "Return a year, after costs": percent(details["arr"]),
        "The market's return a year": percent(details["market_arr"]),
        "Sharpe ratio a year": number(details["sharpe"]),
        "Deepest fall of the account": percent(details["drawdown"]),
        "RankIC, the daily rank correlation of scores and returns": number(details["rank_ic"]),
        "RankICIR, its steadiness as a ratio a year": number(details["rank_icir"]),
        "Best group of scores less the worst, a day": percent(details["long_short"], 2),
        "Turnover, the share of its picks that is new each day": percent(details["turnover"]),
        "Costs, as a share of the starting cash": percent(execution["costs"]),
        "Share of the account invested": percent(execution["invested"]),
        "Share of the stocks that it scored": percent(details["coverage"]),
        "K, the distinct groups of features that predict": number(details["clusters"]),
    }
    if reasons := details["ineligible_because"]:
        found["Not eligible, because of"] = "; ".join(words.label(reason).lower() for reason in reasons)
    return {name: "not measured" if text == words.MISSING else text for name, text in found.items()}


def _equity(axes: "Axes", sessions: Sequence[str], curves: Mapping[str, Sequence[float]]) -> None:
    from matplotlib import dates

    days = dates.date2num([dt.date.fromisoformat(session) for session in sessions])
    for (name, values), width in zip(curves.items(), (2, 1.2, 1.2), strict=True):
        axes.plot(days, values, label=name, linewidth=width)
    axes.xaxis.set_major_locator(dates.AutoDateLocator(minticks=3, maxticks=5))
    axes.xaxis.set_major_formatter(dates.DateFormatter("%Y-%m-%d"))
    axes.set_ylabel("value of 1 at the start")
    axes.legend()


def _monthly_ic(axes: "Axes", months: Sequence[str], means: Sequence[float]) -> None:
    axes.bar(range(len(months)), means)
    axes.set_ylabel("mean RankIC")
    _label_months(axes, months)


def _groups(axes: "Axes", means: Sequence[float]) -> None:
    axes.bar(range(1, len(means) + 1), np.multiply(means, 1e4))
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="group, lowest scores first", ylabel="basis points a day")


def _issues(axes: "Axes", months: Sequence[str], counts: Mapping[str, Sequence[int]]) -> None:
    below = np.zeros(len(months))
    for colour, (issue, orders) in enumerate(counts.items()):
        if any(orders):
            axes.bar(
                range(len(months)), orders, bottom=below, label=issue.replace("_", " "), color=f"C{colour}"
            )
            below = below + orders
    if below.any():
        axes.legend(ncols=3)
    axes.locator_params(axis="y", integer=True)
    axes.set(ylabel="orders", xlim=(-1, len(months)), ylim=(0, 1.35 * max(below.max(), 1)))
    _label_months(axes, months)


def _label_months(axes: "Axes", months: Sequence[str]) -> None:
    step = -(-len(months) // _MOST_MONTH_LABELS)
    axes.set_xticks(range(0, len(months), step), months[::step])


PRESENTATION = Presentation(
    question="Which stocks will do better than the rest, by enough to pay for trading them?",
    beats="the market, and rivals that trade alike in other stocks",
    clauses={
        "sessions": ClauseWords("Length", "The window has {observed} sessions; {needed} are needed."),
        "valid_days": ClauseWords(
            "Coverage", "It ranked enough of the stocks on {observed:%} of the days; {needed:%} is needed."
        ),
        "rivals_beaten": rivals_words("the rivals that trade as it does in other stocks"),
        "capital": capital_words("its holdings before costs, less what the market's move explains"),
        "excess_arr": ClauseWords(
            "Excess return",
            "After costs it made {observed:%} a year over the market; more than {needed:%} is needed.",
        ),
    },
    gains=Gains("net return over the market's", "%", 100),
    plots=_plots,
    figures=_figures,
)
