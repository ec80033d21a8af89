"""Agent jobs: an agent bundle, or a model in a harness, doing a run's research."""

import json
from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import FILE, PATH, Output, command, printable, show_table
from pipelines.client.base import client_for
from sigmabench.errors import BadInput, NotFound, PlatformFault


@click.group("agent")
def group() -> None:
    """Let a research agent do a run. `run pause` and `run cancel` stop it."""


def _await(home: Path, run: str, *, resume: bool = False) -> Output:
    job = client_for(home).await_agent(run, resume=resume)
    if job["at_fault"] == "platform":
        raise PlatformFault(
            f"{job['reason']}\nThe run is paused. Go on with `sigmabench agent resume {run}`."
        )
    return Output(job, failed=job["state"] not in ("finished", "running"))


@group.command()
@click.argument("run")
@click.argument("bundle", type=PATH, required=False)
@click.option("--model", help="An endpoint from `sigmabench model list`.")
@click.option(
    "--harness",
    type=click.Choice(["builtin", "claude-code", "codex"], case_sensitive=False),
    help="What drives the model [builtin]. With BUNDLE, the coding agent that it may hand over to.",
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="temperature, top_p, seed, reasoning_effort, thinking_tokens, or extra (a JSON object).",
)
@click.option("--queue", is_flag=True, help="Only queue the job, for a worker or for `agent resume`.")
@command
def start(
    home: Path, run: str, bundle: Path | None, settings: tuple[str, ...], queue: bool, **terms: Any
) -> Output:
    """Run an agent bundle's main.py, or without BUNDLE a harness, until it hands in a final."""
    job = client_for(home).start_agent(run, bundle, settings=dict(map(_setting, settings)), **terms)
    if queue:
        return Output(job)
    click.echo(f"The agent is at work; `sigmabench agent transcript {run}` shows what it does.", err=True)
    return _await(home, run)


def _setting(text: str) -> tuple[str, Any]:
    """A value that is no JSON is text."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise BadInput(f"--set takes NAME=VALUE, not {text[:60]!r}")
    try:
        return name.replace("-", "_"), json.loads(value)
    except (ValueError, RecursionError):
        return name.replace("-", "_"), value


@group.command()
@click.argument("run")
@command
def resume(home: Path, run: str) -> Output:
    """Go on with a queued, paused or interrupted job. Recorded calls and trials are not charged again."""
    return _await(home, run, resume=True)


@group.command("show")
@click.argument("run")
@command
def show_job(home: Path, run: str) -> dict[str, Any]:
    """A job's state, model, calls, tokens and cost."""
    return client_for(home).show_agent(run)


@group.command()
@click.argument("run")
@command
def logs(home: Path, run: str) -> Output:
    """What the agent has printed."""
    output = client_for(home).agent_output(run)
    return Output({"run": run, "output": output}, lambda: click.echo(printable(output), nl=False))


@group.command()
@click.argument("run")
@click.argument("number", type=int, required=False)
@command
def calls(home: Path, run: str, number: int | None) -> Output:
    """List a job's model calls, or show what one asked and was told. With --json, one has its raw bodies."""
    from pipelines.cli.transcript import show_call

    client = client_for(home)
    recorded = client.agent_calls(run, number)
    if number is not None:
        return Output(recorded, lambda: show_call(recorded, client.show_agent(run)["protocol"]))
    columns = ("number", "state", "status", "usage", "charged_tokens", "cost", "cause", "fault")
    return Output(recorded, lambda: show_table(recorded, columns))


@group.command()
@click.argument("run")
@click.option("--search", metavar="TEXT", help="Only the turns that hold this text, in any case.")
@click.option("--turn", "number", type=click.IntRange(min=1), help="Only this turn, in full.")
@click.option("--full", is_flag=True, help="Cut no long text short.")
@click.option("--atif", is_flag=True, help="Print it in the Agent Trajectory Interchange Format.")
@click.option("--page", type=FILE, help="Write it to this HTML file.")
@command
def transcript(
    home: Path, run: str, search: str | None, number: int | None, full: bool, atif: bool, page: Path | None
) -> Output:
    """What the agent did, turn by turn: model calls, tools, changes to the code, tries, trials and claim."""
    from pipelines.cli.transcript import show_turns, write_page
    from sigmabench.transcripts.atif import to_atif
    from sigmabench.transcripts.turns import turns_of

    if atif + bool(page) + bool(search or number) > 1:
        raise BadInput("--atif and --page each give the whole transcript, so each goes alone")
    whole = client_for(home).agent_transcript(run)
    if atif:
        trajectory = to_atif(whole)
        return Output(trajectory, lambda: click.echo(json.dumps(trajectory, indent=1)))
    if page:
        return Output({"run": run, "page": str(write_page(whole, page))})
    turns = turns_of(whole)
    if number and number > len(turns):
        raise NotFound(f"the transcript of {run} has {len(turns)} turns")
    turns = [turn for turn in turns if number in (None, turn.number) and turn.holds(search or "")]
    events = tuple(event for turn in turns for event in turn.events)
    value = whole.model_copy(update={"events": events}).model_dump(mode="json")
    return Output(value, lambda: show_turns(whole, turns, search=search, full=full or bool(number)))
