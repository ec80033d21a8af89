"""`season report`, which joins the `season` group."""

from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import PATH, Output, command, printable, show, show_table
from pipelines.progress import Progress

_MOST_FINDINGS = 40


@click.command()
@click.argument("season")
@click.option("--output", "-o", type=PATH, help="The folder for the page.")
@command
def report(home: Path, season: str, output: Path | None) -> Output:
    """Say whether the season may be frozen, and what train allows. Exits 1 if something blocks or fails."""
    from pipelines.cli.season import stored_season
    from pipelines.service.views.season_report import season_report

    found = season_report(stored_season(home, season, reread=True), output, Progress())
    return Output(found, lambda: _print(found), failed=not found["sound"])


def show_readiness(found: dict[str, Any]) -> None:
    for field, heading in (("blocks", "blocks"), ("warnings", "warns"), ("awaited", "awaited")):
        for message in found[field]:
            click.echo(f"  {heading}: {printable(message)}")


def _print(found: dict[str, Any]) -> None:
    click.echo(printable(found["verdict"]))
    show_readiness(found)
    if listed := found["findings"][:_MOST_FINDINGS]:
        title = f"Findings: the first {len(listed)} of {len(found['findings']):,}; --json has all"
        columns = ("window", "severity", "check", "session", "contract", "series", "message")
        show_table(listed, columns, title if listed != found["findings"] else "Findings")
    if found["missing"]:
        click.echo(found["missing"])
    elif found["market"] == "stocks":
        _print_stocks(found)
    else:
        _print_fx(found)
    for grid in found["quality"]:
        noted = [row for row in grid["rows"] if set(row.values()) - {row["session"], "ok", "pass"}]
        total = len(grid["rows"])
        # A hidden window's sessions tell only whether they have an error.
        free_of = "no error" if grid["sealed"] else "neither an error nor a warning"
        click.echo(f"quality of {grid['window']}: {total - len(noted)} of {total} sessions have {free_of}")
    click.echo(f"page: {found['page']}")


def _print_fx(found: dict[str, Any]) -> None:
    from scoring.pages.words import number, percent

    rows = [
        {
            "contract": row["contract"],
            "spread, ticks": number(row["spread_ticks"]),
            "round trip, bp": number(row["round_trip_bp"]),
            "break-even, 1 bar": percent(row["break_even_1"]),
            "break-even, 20 bars": percent(row["break_even_20"]),
            "bars a session": number(row["bars_a_session"]),
            "trades a session": number(row["trades_a_session"]),
            "same millisecond": percent(row["same_millisecond_share"]),
        }
        for row in found["contracts"]
    ]
    show_table(rows, title=f"Train of {found['season']} ({found['data']})")
    click.echo(
        "A round trip is the cost of buying and selling once. Break-even is the share of calls on the\n"
        "direction that must be right to pay it. Same millisecond is the share of trades that share the\n"
        "time of the one before."
    )
    if len(rows) > 1:
        show({"common_factor_share": percent(found["dollar_factor_share"])})


def _print_stocks(found: dict[str, Any]) -> None:
    from scoring.pages.words import percent

    rows = [
        {
            "year": str(row["year"]),
            **{name: round(row[name]) for name in ("sessions", "stocks", "joined", "left")},
            "market's return": percent(row["market_return"]),
            "dispersion": percent(row["dispersion"]),
            "suspended": percent(row["suspended_share"]),
            "opens at a limit": percent(row["locked_share"]),
        }
        for row in found["years"]
    ]
    show_table(rows, title=f"Train of {found['season']} ({found['data']})")
