"""The static site."""

from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import command
from pipelines.cli.season import stored_season
from pipelines.progress import Progress


@click.command()
@click.argument("season")
@click.option("--output", "-o", type=click.Path(path_type=Path), help="The folder [HOME/sites/SEASON].")
@command
def site(home: Path, season: str, output: Path | None) -> dict[str, Any]:
    """Write leaderboards, scorecards and reports as a static site. It holds nothing sealed."""
    from pipelines.service.views.site import write_site

    return write_site(stored_season(home, season), output, Progress())
