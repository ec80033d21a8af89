"""Looking at results."""

from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import PATH, Output, command
from pipelines.cli.printing import show_leaderboard, show_query, show_scorecard
from pipelines.cli.season import stored_season
from pipelines.client.base import client_for
from pipelines.progress import Progress


@click.command()
@click.argument("run")
@command
def scorecard(home: Path, run: str) -> Output:
    """A run's verdict, clause by clause. The hidden result appears at release."""
    card = client_for(home).scorecard(run)
    return Output(card, lambda: show_scorecard(card))


@click.command()
@click.argument("season")
@click.option("--task")
@click.option("--track")
@click.option("--model", help="Only this model's rows, however it is spelt.")
@click.option("--sort", metavar="COLUMN", help="Rank by any column, the best first. -COLUMN reverses it.")
@command
def leaderboard(
    home: Path, season: str, task: str | None, track: str | None, model: str | None, sort: str | None
) -> Output:
    """Entrants and their models by task and track, with passes over attempts."""
    rows = client_for(home).leaderboard(season, task, track, model, sort)
    return Output(rows, lambda: show_leaderboard(rows))


@click.command()
@click.argument("season")
@click.argument("query")
@command
def sql(home: Path, season: str, query: str) -> Output:
    """Query what is not sealed.

    Views: sessions, trades, quotes, thresholds, bars, daily, fills, scorecards and ledger.
    """
    from pipelines.service.views import sql

    rows = sql.query(stored_season(home, season), query)
    return Output(rows, lambda: show_query(rows))


@click.command()
@click.argument("season")
@click.option("--output", "-o", type=PATH, help="The folder [HOME/sites/SEASON].")
@command
def site(home: Path, season: str, output: Path | None) -> dict[str, Any]:
    """Write leaderboards, scorecards and reports as a static site. It holds nothing sealed."""
    from pipelines.service.views.site import write_site

    return write_site(stored_season(home, season), output, Progress())
