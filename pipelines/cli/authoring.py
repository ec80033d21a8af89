"""Writing a bundle: a starter, and free replays on train."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from pipelines.cli.common import FOLDER, PATH, Output, command, show, show_table
from sigmabench.errors import BadInput

if TYPE_CHECKING:
    from sigmabench.views.scorecards import EvaluationCard


@click.command()
@click.argument("task")
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--example", is_flag=True, help="Copy the worked example in place of the starter.")
@command
def init(task: str, folder: Path, example: bool) -> dict[str, Any]:
    """Write a working bundle to start from."""
    from sigmabench.registry import get_task

    found = get_task(task)
    name, source = found.name, found.example if example else found.starter
    files = [path.name for path in source.iterdir() if path.is_file()]
    if folder.is_file() or (taken := [file for file in files if (folder / file).exists()]):
        raise BadInput(f"{folder if folder.is_file() else folder / taken[0]} exists already")
    shutil.copytree(source, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    return {
        "task": name,
        "bundle": str(folder),
        "files": sorted(files),
        "next": f"sigmabench try SEASON {name} {folder}",
    }


@click.command("try")
@click.argument("season")
@click.argument("task")
@click.argument("bundle", type=PATH)
@click.option(
    "--sessions",
    help="Score only these of train's sessions: the first N, or FIRST:LAST by date or by number.",
)
@click.option(
    "--output",
    type=FOLDER,
    help="Write the rows, the scorecard and its page into this folder.",
)
@click.option("--run", help="The run whose pack to use, in a season with a null twin.")
@command
def try_bundle(
    home: Path,
    season: str,
    task: str,
    bundle: Path,
    sessions: str | None,
    output: Path | None,
    run: str | None,
) -> Output:
    """Score a bundle on train: free, with tracebacks and prints. SEASON can be a pack's folder."""
    from pipelines.cli.printing import show_diagnostics, show_evaluation
    from pipelines.client.base import client_for
    from pipelines.service.runs import dry_run
    from sigmabench.pack import load_pack
    from sigmabench.records.pack_folder import INDEX

    folder = Path(season) if Path(season, INDEX).is_file() else client_for(home).pack_folder(season, run)
    if output:
        from pipelines.service.runs import try_output

        try_output.prepare_folder(output, bundle)
    tried = dry_run.replay_on_train(load_pack(folder.resolve()), task, bundle, sessions)
    result = tried.report | ({"output": try_output.write_output(tried, output)} if output else {})

    def print_result() -> None:
        show_evaluation(cast("EvaluationCard", result))
        if result.get("out_of_fold"):
            _show_out_of_fold(result)
        checks = ("deterministic", "usage", "projected_seconds", "allowed_seconds", "output")
        show({name: result[name] for name in checks if name in result})
        show_diagnostics(result["diagnostics"])
        if result.get("deterministic") is False:
            click.echo("Two replays gave different answers. Seed every random generator, and read no clock.")

    return Output(result, print_result, failed=not result.get("deterministic"))


def _show_out_of_fold(result: dict[str, Any]) -> None:
    from scoring.pages.words import number, signed

    held_out = result["out_of_fold"]
    rows = [
        {"line": name, "fitted on train": number(result["lines"][name]), "out of fold": number(metric)}
        | {"your gain over that": signed(held_out["gains"][name])}
        for name, metric in held_out["lines"].items()
    ]
    click.echo(
        "The lines above were fitted on these sessions, which flatters them. Compare with those out of\n"
        "fold, which were fitted on other sessions. If you fitted on these, your figure is flattered too."
    )
    show_table(rows)
