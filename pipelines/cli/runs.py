"""An entrant's run: start, submit, final, result."""

import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelines.cli import run_printing
from pipelines.cli.common import PATH, Output, command
from pipelines.client.base import Claimed, client_for
from sigmabench.errors import BadInput, PlatformFault
from sigmabench.records.files import replacing

if TYPE_CHECKING:
    from sigmabench.views.runs import RunView, Trial

run_argument = click.argument("run")
_SCORECARD = "scorecard.json"


def _run(run: "RunView") -> Output:
    return Output(run, lambda: run_printing.show_run(run))


@click.group("run")
def group() -> None:
    """Start, list, show, pause, resume and cancel runs."""


@group.command()
@click.argument("season")
@click.argument("task")
@click.option("--entrant", help="Who makes the attempt. After `login`, the key says it.")
@click.option("--track", help="By default the season's first.")
@command
def start(home: Path, season: str, task: str, entrant: str | None, track: str | None) -> Output:
    """Begin one attempt at one task."""
    return _run(client_for(home).start_run(season, task, entrant, track))


@group.command("list")
@click.argument("season", required=False)
@click.option("--entrant")
@command
def list_runs(home: Path, season: str | None, entrant: str | None) -> Output:
    """List the runs of one season, or of all."""
    return Output(client_for(home).list_runs(season, entrant))


@group.command("show")
@run_argument
@command
def show_run(home: Path, run: str) -> Output:
    """A run's state, trials, charges and next command."""
    return _run(client_for(home).show_run(run))


@group.command()
@run_argument
@command
def pause(home: Path, run: str) -> Output:
    """Hold back a run's queued trials."""
    return _run(client_for(home).pause(run))


@group.command()
@run_argument
@command
def resume(home: Path, run: str) -> Output:
    """Continue a paused or interrupted run."""
    return _run(client_for(home).resume(run))


@group.command()
@run_argument
@command
def cancel(home: Path, run: str) -> Output:
    """End a run for good. It still counts as an attempt."""
    return _run(client_for(home).cancel(run))


def _outcome(result: "Trial") -> Output:
    return Output(result, lambda: run_printing.show_trial(result), failed=result["status"] != "completed")


@click.command()
@run_argument
@click.argument("bundle", type=PATH)
@click.option("--key", help="Repeating a submission with the same key is charged once.")
@click.option(
    "--timeout",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="Stop waiting after so long, with exit code 3.",
)
@command
def submit(home: Path, run: str, bundle: Path, key: str | None, timeout: float | None) -> Output:
    """Spend one trial on validation, and wait for its feedback."""
    result = client_for(home).submit(run, bundle, key, math.inf if timeout is None else timeout)
    if result["status"] == "faulted":
        raise PlatformFault(
            f"trial {result['trial']} met a platform fault; run `sigmabench run resume {run}`"
        )
    return _outcome(result)


@click.command()
@run_argument
@click.argument("trial", type=int, required=False)
@click.option("--bundle", type=PATH, help="In place of TRIAL, on a track without trials.")
@click.option("--claim", type=click.Choice(["edge", "no-edge"], case_sensitive=False), required=True)
@click.option("--effect", type=float, required=True, help="Your estimate of the gain over the textbook line.")
@click.option(
    "--interval", type=(float, float), required=True, metavar="LOW HIGH", help="95 %, for the hidden value."
)
@command
def final(
    home: Path, run: str, trial: int | None, bundle: Path | None, claim: str, **estimate: Any
) -> Output:
    """Declare the run's final and its claim. Neither can be changed."""
    client = client_for(home)
    claimed = Claimed(edge=claim == "edge", effect=estimate["effect"], interval=estimate["interval"])
    if rejection := client.final(run, trial, bundle, claimed):
        return _outcome(rejection)
    return _run(client.show_run(run))


@click.command("result")
@run_argument
@click.option("--output", "-o", type=PATH, help="The folder. By default the run's name.")
@command
def download_result(home: Path, run: str, output: Path | None) -> dict[str, Any]:
    """Write a run's scorecard and result files into a folder. Repeat it after the release, for the rest."""
    files, folder = client_for(home).result_files(run), output or Path(run)
    _write_results(run, files, folder)
    released = json.loads(files[_SCORECARD])["released"]
    return {"run": run, "released": released, "folder": str(folder), "files": list(files)}


def _write_results(run: str, files: Mapping[str, bytes], folder: Path) -> None:
    """An earlier download of the same run is overwritten, and nothing else is."""
    for name in files:
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise PlatformFault(f"the server lists a result file outside the folder: {name!r}")
    taken = [name for name in files if (folder / name).exists()]
    if taken and _run_in(folder) != run:
        raise BadInput(f"{folder / taken[0]} exists already, and is not of run {run}; give another --output")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The scorecard first: it tells a repeated command whose folder this is.
        for name in sorted(files, key=lambda name: name != _SCORECARD):
            with replacing(folder / name) as draft:
                draft.write_bytes(files[name])
    except OSError as error:
        raise BadInput(f"{folder}: {error.strerror}") from None


def _run_in(folder: Path) -> str | None:
    try:
        return str(json.loads((folder / _SCORECARD).read_bytes())["run"])
    except (OSError, ValueError, LookupError, TypeError):
        return None
