"""An operator's repairs: `backfill`, `season amend`, `rescore` and `disqualify`."""

import datetime as dt
from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import command, open_home
from pipelines.cli.season import group as season_group
from pipelines.cli.season import stored_season
from pipelines.progress import Progress

FAULTS = ("missing", "stale", "damaged", "interrupted", "platform")

task_option = click.option("--task", "tasks", multiple=True, help="Only this task. May be repeated.")
run_option = click.option("--run", "runs", multiple=True, help="Only this run. May be repeated.")
reason_option = click.option("--reason", required=True, help="Goes into the ledger.")


@click.command()
@click.argument("season")
@task_option
@run_option
@click.option(
    "--session",
    "sessions",
    multiple=True,
    type=click.DateTime(["%Y-%m-%d"]),
    help="Only this trade date's tape and bars. May be repeated.",
)
@click.option(
    "--fault",
    "faults",
    multiple=True,
    type=click.Choice(FAULTS, case_sensitive=False),
    help="Only what is due for this reason. May be repeated.",
)
@click.option("--dry-run", is_flag=True, help="List the work, and do none of it.")
@command
def backfill(
    home: Path, season: str, sessions: tuple[dt.datetime, ...], dry_run: bool, **chosen: tuple[str, ...]
) -> dict[str, Any]:
    """Make what is missing, stale or held up by a fault. It charges nothing and loses no result."""
    from pipelines.service.seasons import backfill

    selection = backfill.Selection(sessions=[str(day.date()) for day in sessions], **chosen)
    found = stored_season(home, season, reread=True)
    return backfill.backfill(found, selection, dry_run=dry_run, progress=Progress())


@season_group.command()
@click.argument("season")
@reason_option
@click.option("--replay", multiple=True, metavar="RUN", help="Replay this run's failure. May be repeated.")
@click.option(
    "--withdraw", multiple=True, metavar="FILE", help="Give up this absent vendor file. May be repeated."
)
@click.option(
    "--accept",
    multiple=True,
    type=click.Choice(["train", "validation", "test", "forward"]),
    help="Use this window although its amended data fails a quality check. May be repeated.",
)
@click.option("--dry-run", is_flag=True, help="Work out what would change, and change nothing.")
@command
def amend(home: Path, season: str, reason: str, **options: Any) -> dict[str, Any]:
    """Move a frozen season on to this release and today's vendor files. Publish the digest that it prints."""
    from pipelines.service.amendments.amend import amend

    return amend(stored_season(home, season, reread=True), reason, progress=Progress(), **options)


@click.command()
@click.argument("season")
@reason_option
@task_option
@run_option
@command
def rescore(home: Path, season: str, reason: str, **chosen: tuple[str, ...]) -> dict[str, Any]:
    """Score the stored answers again, keep both versions, and list the verdicts that changed."""
    from pipelines.service.amendments import rescore
    from pipelines.service.seasons import backfill

    return rescore.rescore(stored_season(home, season), reason, backfill.Selection(**chosen), Progress())


@click.command()
@click.argument("run")
@reason_option
@command
def disqualify(home: Path, run: str, reason: str) -> dict[str, Any]:
    """Take a run out of the ranking for good. It still counts as an attempt."""
    from pipelines.service.amendments.rescore import disqualify_run

    return disqualify_run(open_home(home).season_of(run), run, reason)
