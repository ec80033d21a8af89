"""The page of the season's report."""

from collections.abc import Mapping, Sequence
from typing import Any

from scoring.pages import plots
from scoring.pages.layout import Pages

PATH = "report.html"


def add_report(
    pages: Pages,
    report: Mapping[str, Any] | None,
    missing: str | None,
    quality: Sequence[Mapping[str, Any]],
    readiness: object,
) -> None:
    """`report` is what `train_report` gave. Without one, `missing` says why.

    `readiness` is the public answer to whether the season may be frozen, or None where even that is sealed.
    """
    template, draw = _MARKETS[pages.season.market]
    drawn = draw(pages, report) if report else []
    pages.add(
        PATH, template, report=report, missing=missing, quality=quality, readiness=readiness, plots=drawn
    )


def _fx_plots(pages: Pages, report: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    contracts, shares = report["contracts"], report["factor_shares"]

    def lines(column: str, names: Sequence[object], x: str, y: str, scale: float = 1) -> str:
        series = {row["contract"]: [value and scale * value for value in row[column]] for row in contracts}
        return pages.plots(plots.by_contract, names=list(map(str, names)), series=series, x=x, y=y)

    hours, clock = [f"{hour:02}:00" for hour in report["hours"]], f"hour, {report['timezone']}"
    factor = (
        "How much of it is common",
        "Principal components of one-minute returns, each contract at unit variance.",
    )
    spread, fees = ([row[column] or 0 for row in contracts] for column in ("spread_bp", "fees_bp"))
    return [
        (
            "What a round trip costs",
            "One full spread at the fill quotes, and the fee on both sides.",
            pages.plots(plots.costs, names=[row["contract"] for row in contracts], spread=spread, fees=fees),
        ),
        (
            "The hit rate that pays for it",
            "One half, plus the round trip over twice the mean move. Above 100 % nothing pays.",
            lines("break_even_curve", report["curve_bars"], "bars held", "break-even hit rate, %", 100),
        ),
        *([(*factor, pages.plots(plots.components, shares=shares))] if len(shares) > 1 else []),
        (
            "Bars a session",
            "Complete bars under the frozen thresholds.",
            lines("bars_by_session", [day[5:] for day in report["sessions"]], "session", "bars"),
        ),
        (
            "When it trades",
            "Each hour's share of the volume.",
            lines("hourly_volume_share", hours, clock, "% of volume", 100),
        ),
        (
            "When it moves",
            "The root mean square of one-minute returns of the mid.",
            lines("hourly_volatility_bp", hours, clock, "basis points"),
        ),
    ]


def _stock_plots(pages: Pages, report: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    def lines(series: Mapping[str, Sequence[float]], y: str) -> str:
        months = [day[:7] for day in report["sessions"]]
        return pages.plots(plots.by_contract, names=months, series=series, x="session", y=y)

    return [
        (
            "The market",
            "The universe in equal weights, with dividends and before costs.",
            lines({"market": report["market_curve"]}, "value of 1"),
        ),
        (
            "How far stocks differ",
            "The standard deviation of each day’s returns. A ranking earns in proportion to it.",
            lines({"dispersion": [100 * value for value in report["dispersion_curve"]]}, "%"),
        ),
        (
            "The universe",
            "The stocks that are ranked on each day, and those among them that trade.",
            lines({"universe": report["universe_curve"], "traded": report["traded_curve"]}, "stocks"),
        ),
    ]


_MARKETS = {"fx": ("report_fx.html", _fx_plots), "stocks": ("report_stocks.html", _stock_plots)}
