"""Campaigns: comparing agents with one command."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelines.cli.common import PATH, Output, command, open_home, printable, show_table
from pipelines.progress import Progress
from sigmabench.errors import PlatformFault

if TYPE_CHECKING:
    from pipelines.service.campaigns.file import Campaign
    from pipelines.service.campaigns.status import Status

file_argument = click.argument("file", type=PATH)


@click.group("campaign")
def group() -> None:
    """Compare agents over tasks, worlds and repeats."""


@group.command()
@file_argument
@click.option("--market", type=click.Choice(["fx", "stocks"]), default="fx", show_default=True)
@command
def init(file: Path, market: str) -> dict[str, Any]:
    """Write a campaign file, and beside it two example agents that need no model."""
    from pipelines.service.campaigns.examples import write_example

    return {
        "file": str(file),
        "agents": str(write_example(file, market)),
        "next": f"sigmabench campaign run {file}",
    }


@group.command()
@file_argument
@click.option("--dry-run", is_flag=True, help="Only check the file, and print the most that it can spend.")
@command
def run(home: Path, file: Path, dry_run: bool) -> Output:
    """Do the runs that are missing, and print the report. It can be stopped and repeated at no cost."""
    from pipelines.service.campaigns.agents import ready_agents
    from pipelines.service.campaigns.file import load_campaign
    from pipelines.service.campaigns.plan import running_lease
    from pipelines.service.campaigns.running import run_campaign
    from pipelines.service.campaigns.spending import most_spending
    from pipelines.service.campaigns.status import campaign_status

    opened, campaign = open_home(home), load_campaign(file)
    agents = ready_agents(opened, campaign, file)
    spending = most_spending(opened, campaign, agents)
    if dry_run:
        return Output(asdict(spending), lambda: click.echo(printable(str(spending))))
    click.echo(printable(str(spending)), err=True)
    if opened.ledger.is_leased(running_lease(campaign)):
        click.echo("Another command is running this campaign. This one waits for it to end.", err=True)
    run_campaign(opened, campaign, agents, Progress())
    if paused := campaign_status(opened, campaign).paused:
        causes = "\n".join(f"{each.run}: {each.reason}" for each in paused[:10])
        raise PlatformFault(
            f"paused runs: {len(paused):,}. Their worlds have no results yet.\n{causes}\n"
            "Mend the cause and repeat the command. `run resume` lifts a pause that somebody asked for."
        )
    return _report(home, campaign, None)


@group.command()
@file_argument
@command
def status(home: Path, file: Path) -> Output:
    """How far each agent is, what it has spent, and what is paused."""
    from pipelines.service.campaigns.file import load_campaign
    from pipelines.service.campaigns.status import campaign_status

    found = campaign_status(open_home(home), load_campaign(file))
    return Output(asdict(found), lambda: _show_status(found))


@group.command()
@file_argument
@click.option("--output", "-o", type=PATH, help="The page's folder [HOME/campaigns/NAME/report].")
@command
def report(home: Path, file: Path, output: Path | None) -> Output:
    """Pass rates with intervals, paired differences, false claims, failures and costs, also as a page."""
    from pipelines.service.campaigns.file import load_campaign

    return _report(home, load_campaign(file), output)


def _report(home: Path, campaign: "Campaign", output: Path | None) -> Output:
    from pipelines.service.campaigns.report import campaign_report, write_page
    from scoring.campaigns.tables import report_tables

    found = campaign_report(open_home(home), campaign)
    page = write_page(open_home(home), campaign, found, output)

    def show() -> None:
        click.echo(f"Campaign {found.name} ({found.data})\n")
        for table in report_tables(found):
            click.echo(f"{table.title}. {table.note}")
            show_table(table.rows)
        for line in (*found.notes, f"The page, with every run: {page}"):
            click.echo(printable(line))

    return Output(asdict(found) | {"page": str(page)}, show)


def _show_status(found: "Status") -> None:
    click.echo(
        f"Campaign {found.name} is {found.state}: {found.finished:,} of {found.runs:,} runs have a result."
    )
    show_table(
        [{key.replace("_", " "): value for key, value in asdict(agent).items()} for agent in found.agents]
    )
    if found.paused:
        show_table([asdict(each) for each in found.paused], title="Paused")
    if found.lost_calls:
        title = "Calls that were in flight at a kill. Each is charged the most that it could have cost."
        click.echo(title)
        show_table([asdict(call) for call in found.lost_calls])
