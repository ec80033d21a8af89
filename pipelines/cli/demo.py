"""`sigmabench demo`."""

from pathlib import Path

import click

from pipelines.cli.common import Output, command, open_home
from pipelines.cli.printing import show_leaderboard
from pipelines.progress import Progress


@click.command()
@click.option("--size", type=click.Choice(["tiny", "demo"]), default="demo", show_default=True)
@click.option("--market", type=click.Choice(["fx", "stocks"]), help="Only this market's season.")
@command
def demo(home: Path, size: str, market: str | None) -> Output:
    """Build and release the simulated seasons "demo" and "demo-stocks", entered by the example bundles."""
    from pipelines.demo import run_demo
    from pipelines.service.views.boards import season_leaderboard
    from scoring.pages.words import PLANTED_EDGES

    seasons = run_demo(open_home(home), size, Progress(), market)
    boards = {season.name: season_leaderboard(season) for season in seasons}
    example = "demo-stocks-R1-1" if market == "stocks" else "demo-H1-1"

    def print_demo() -> None:
        for name, rows in boards.items():
            click.echo(f"Season {name}")
            show_leaderboard(rows)
            click.echo()
        click.echo(PLANTED_EDGES)
        click.echo(f"It is all in {home}. Next:")
        for name in boards:
            click.echo(f"  sigmabench site {name}    # the results as web pages")
        click.echo(f"  sigmabench scorecard {example}\n  sigmabench ui")

    return Output([row for rows in boards.values() for row in rows], print_demo)
