"""Agent jobs: an agent bundle, or the built-in harness, doing a run's research."""

from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import Output, command, printable, show_table
from pipelines.cli.desk import desk
from sigmabench.errors import PlatformFault


@click.group("agent")
def group() -> None:
    """Let a research agent do a run. `run pause` and `run cancel` stop it."""


def _work(home: Path, run: str, *, resume: bool = False) -> Output:
    job = desk(home).await_agent(run, resume=resume)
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
    job = desk(home).start_agent(run, bundle, model)
    if queue:
        return Output(job)
    click.echo(f"The agent is at work; `sigmabench agent logs {run}` shows what it prints.", err=True)
    return _work(home, run)


@group.command()
@click.argument("run")
@command
def resume(home: Path, run: str) -> Output:
    """Go on with a queued, paused or interrupted job. Recorded calls and trials are not charged again."""
    return _work(home, run, resume=True)


@group.command("show")
@click.argument("run")
@command
def show_job(home: Path, run: str) -> dict[str, Any]:
    """A job's state, model, calls and tokens."""
    return desk(home).show_agent(run)


@group.command()
@click.argument("run")
@command
def logs(home: Path, run: str) -> Output:
    """What the agent has printed."""
    output = desk(home).agent_output(run)
    return Output({"run": run, "output": output}, lambda: click.echo(printable(output), nl=False))


@group.command()
@click.argument("run")
@click.argument("number", type=int, required=False)
@command
def calls(home: Path, run: str, number: int | None) -> Output:
    """List a job's model calls, or show one with its request and reply."""
    found = desk(home).agent_calls(run, number)
    if number is not None:
        return Output(found)
    columns = ("number", "state", "status", "reserved", "tokens", "usage", "fault")
    return Output(found, lambda: show_table(found, columns))


COMMANDS = [group]
