"""Agent jobs: an agent bundle, or the built-in harness, doing a run's research."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelines.cli.common import Output, command, printable, show_table
from sigmabench.errors import PlatformFault

if TYPE_CHECKING:
    from sigmabench.home import OpenSeason


@click.group("agent")
def group() -> None:
    """Let a research agent do a run. `run pause` and `run cancel` stop it."""


def _season_of(home: Path, run: str) -> "OpenSeason":
    from sigmabench.home import Home

    return Home(home).season_of(run)


def _work(opened: "OpenSeason", run: str) -> Output:
    from pipelines.service import agents

    agents.work(opened, run)
    job = agents.show_job(opened, run)
    if job["at_fault"] == "platform":
        raise PlatformFault(
            f"{job['reason']}\nThe run is paused. Go on with `sigmabench agent resume {run}`."
        )
    return Output(job, failed=job["state"] not in ("finished", "running"))


@group.command()
@click.argument("run")
@click.argument("bundle", type=click.Path(path_type=Path), required=False)
@click.option("--model", help="An endpoint from `sigmabench model list`.")
@click.option("--queue", is_flag=True, help="Only queue the job, for a worker or for `agent resume`.")
@command
def start(home: Path, run: str, bundle: Path | None, model: str | None, queue: bool) -> Output:
    """Run an agent bundle's main.py, or without BUNDLE the built-in harness, until it hands in a final."""
    from pipelines.service.agents import queue_job
    from pipelines.service.trials import take_bundle

    opened = _season_of(home, run)
    job = queue_job(opened, run, take_bundle(opened, bundle) if bundle else None, model)
    if queue:
        return Output(job)
    click.echo(f"The agent is at work; `sigmabench agent logs {run}` shows what it prints.", err=True)
    return _work(opened, run)


@group.command()
@click.argument("run")
@command
def resume(home: Path, run: str) -> Output:
    """Go on with a queued, paused or interrupted job. Recorded calls and trials are not charged again."""
    from pipelines.service.agents import show_job
    from pipelines.service.runs import resume_run

    opened = _season_of(home, run)
    if show_job(opened, run)["state"] == "paused":
        resume_run(opened, run)
    return _work(opened, run)


@group.command("show")
@click.argument("run")
@command
def show_job(home: Path, run: str) -> dict[str, Any]:
    """A job's state, model, calls and tokens."""
    from pipelines.service import agents

    return agents.show_job(_season_of(home, run), run)


@group.command()
@click.argument("run")
@command
def logs(home: Path, run: str) -> Output:
    """What the agent has printed."""
    from pipelines.service.agents import job_output

    output = job_output(_season_of(home, run), run)
    return Output({"run": run, "output": output}, lambda: click.echo(printable(output), nl=False))


@group.command()
@click.argument("run")
@click.argument("number", type=int, required=False)
@command
def calls(home: Path, run: str, number: int | None) -> Output:
    """List a job's model calls, or show one with its request and reply."""
    from pipelines.service.agents import job_call, job_calls

    if number is not None:
        return Output(job_call(_season_of(home, run), run, number))
    found = job_calls(_season_of(home, run), run)
    columns = ("number", "state", "status", "reserved", "tokens", "usage", "fault")
    return Output(found, lambda: show_table(found, columns))


COMMANDS = [group]
