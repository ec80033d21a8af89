"""An entrant's run: start, submit, final."""

from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import Output, command, show
from pipelines.cli.desk import desk
from pipelines.cli.printing import show_diagnostics
from sigmabench.errors import PlatformFault

run_argument = click.argument("run")
bundle_path = click.Path(path_type=Path)


@click.group("run")
def group() -> None:
    """Start, list, show, pause, resume and cancel runs."""


@group.command()
@click.argument("season")
@click.argument("task")
@click.option("--entrant", help="Who makes the attempt. After `login`, the key says it.")
@click.option("--track", help="By default the season's first.")
@command
def start(home: Path, season: str, task: str, entrant: str | None, track: str | None) -> dict[str, Any]:
    """Begin one attempt at one task."""
    return desk(home).start_run(season, task, entrant, track)


@group.command("list")
@click.argument("season", required=False)
@click.option("--entrant")
@command
def list_runs(home: Path, season: str | None, entrant: str | None) -> list[dict[str, Any]]:
    """List the runs of one season, or of all."""
    return desk(home).list_runs(season, entrant)


@group.command("show")
@run_argument
@command
def show_run(home: Path, run: str) -> dict[str, Any]:
    """A run's state, trials, charges and next command."""
    return desk(home).show_run(run)


@group.command()
@run_argument
@command
def pause(home: Path, run: str) -> dict[str, Any]:
    """Hold back a run's queued trials."""
    return desk(home).pause(run)


@group.command()
@run_argument
@command
def resume(home: Path, run: str) -> dict[str, Any]:
    """Continue a paused or interrupted run."""
    return desk(home).resume(run)


@group.command()
@run_argument
@command
def cancel(home: Path, run: str) -> dict[str, Any]:
    """End a run for good. It still counts as an attempt."""
    return desk(home).cancel(run)


def _outcome(result: dict[str, Any], failed: bool) -> Output:
    def print_outcome() -> None:
        show({name: value for name, value in result.items() if name != "diagnostics"})
        show_diagnostics(result.get("diagnostics"))

    return Output(result, print_outcome, failed)


@click.command()
@run_argument
@click.argument("bundle", type=bundle_path)
@click.option("--key", help="Repeating a submission with the same key is charged once.")
@command
def submit(home: Path, run: str, bundle: Path, key: str | None) -> Output:
    """Spend one trial on validation, and wait for its feedback."""
    result = desk(home).submit(run, bundle, key)
    if result["status"] == "faulted":
        raise PlatformFault(
            f"trial {result['trial']} met a platform fault; run `sigmabench run resume {run}`"
        )
    return _outcome(result, failed=result["status"] != "completed")


@click.command()
@run_argument
@click.argument("trial", type=int, required=False)
@click.option("--bundle", type=bundle_path, help="In place of TRIAL, on a track without trials.")
@click.option("--claim", type=click.Choice(["edge", "no-edge"], case_sensitive=False), required=True)
@click.option("--effect", type=float, required=True, help="Your estimate of the gain over the textbook line.")
@click.option(
    "--interval", type=(float, float), required=True, metavar="LOW HIGH", help="95 %, for the hidden value."
)
@command
def final(
    home: Path,
    run: str,
    trial: int | None,
    bundle: Path | None,
    claim: str,
    effect: float,
    interval: tuple[float, float],
) -> Output:
    """Declare the run's final and its claim. Neither can be changed."""
    result = desk(home).final(run, trial, bundle, claim == "edge", effect, interval)
    return _outcome(result, failed=result.get("status") == "rejected")


COMMANDS = [group, submit, final]
