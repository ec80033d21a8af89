"""The organizer's commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelines.cli.common import PATH, Output, command, open_home, printable, show, show_table
from pipelines.cli.report import report, show_readiness
from pipelines.client.base import client_for
from pipelines.progress import Progress
from sigmabench.errors import BadInput

if TYPE_CHECKING:
    from sigmabench.home import StoredSeason

_READINESS = ("verdict", "may_freeze", "blocks", "warnings", "awaited")
_SHOWN_APART = ("assets", "quality", "unpassable", *_READINESS, "next")

season_argument = click.argument("season")
window_option = click.option(
    "--window", type=click.Choice(["test", "forward"]), help="Only this hidden window."
)


def stored_season(home: Path, season: str, *, reread: bool = False) -> "StoredSeason":
    from pipelines.service.seasons.registry import open_season

    return open_season(open_home(home), season, reread=reread)


@click.group("season")
def group() -> None:
    """Build, freeze, close, score and release a season.

    SEASON is a season file, or the name of a season in the home.
    """


@group.command()
@click.argument("season", type=PATH)
@click.option("--template", type=click.Choice(["fx", "spot", "stocks"]), default="fx", show_default=True)
@command
def init(season: Path, template: str) -> dict[str, Any]:
    """Write a season file, to edit. SEASON is the new file, or a folder for it.

    The template fx is for CME's currency futures, spot for a market that never closes, such as bitcoin's,
    and stocks for daily stock ranking.
    """
    from pipelines.examples_folder import SEASONS
    from sigmabench.markets.fx.settings import TEMPLATE
    from sigmabench.records.files import write_text

    path = season if season.suffix == ".toml" else season / "season.toml"
    if path.exists():
        raise BadInput(f"{path} exists already")
    source = TEMPLATE if template == "fx" else SEASONS / f"{template}.toml"
    write_text(path, source.read_text(encoding="utf-8"))
    then = f"put the data in {path.with_name('vendor')} or edit [data], then: sigmabench season build {path}"
    return {"season_file": str(path), "next": then}


@group.command("list")
@command
def list_(home: Path) -> Output:
    """List the seasons in the home."""
    from pipelines.service.seasons.listing import list_seasons

    rows = list_seasons(open_home(home))
    columns = [name for name in (rows[0] if rows else ()) if any(row[name] is not None for row in rows)]
    return Output(rows, lambda: show_table(rows, columns))


def _status_output(status: dict[str, Any], *, everything: bool = False) -> Output:
    def print_status() -> None:
        click.echo(printable(status["verdict"]))
        show_readiness(status)
        names = {"built": "artifacts_built", "evaluated": "trials_and_finals_evaluated"}
        show({names.get(name, name): value for name, value in status.items() if name not in _SHOWN_APART})
        behind = [asset for asset in status["assets"] if everything or asset["state"] != "fresh"]
        sealed = [asset for asset in behind if "sealed until" in asset["why"] and not everything]
        fresh = sum(asset["state"] == "fresh" for asset in status["assets"])
        click.echo(f"assets: {fresh} fresh, {len(sealed)} sealed")
        if rows := [asset for asset in behind if asset not in sealed]:
            show_table(rows, title="Assets")
        click.echo(f"next: {status['next']}")

    return Output(status, print_status, failed=any(row["severity"] == "error" for row in status["quality"]))


@group.command()
@season_argument
@command
def build(home: Path, season: str) -> Output:
    """Build all that is missing or stale and not sealed. Exits 1 if the data fails a check."""
    from pipelines.service.seasons.lifecycle import build_season

    return _status_output(build_season(stored_season(home, season, reread=True), Progress()))


@group.command()
@season_argument
@click.option("--all", "everything", is_flag=True, help="List fresh and sealed assets too.")
@command
def status(home: Path, season: str, everything: bool) -> Output:
    """Say what is stale and why, and what to do next."""
    from assets.engine.graph import Graph
    from pipelines.service.seasons.status import season_status

    graph = Graph(stored_season(home, season, reread=True))
    return _status_output(season_status(graph), everything=everything)


@group.command()
@season_argument
@click.argument("window", type=click.Choice(["train", "validation", "test", "forward"]))
@click.option("--reason", required=True, help="Goes into the ledger.")
@command
def accept(home: Path, season: str, window: str, reason: str) -> dict[str, Any]:
    """Use a window although its data fails a quality check."""
    from pipelines.service.seasons.readiness import accept_quality

    return accept_quality(stored_season(home, season, reread=True), window, reason)


@group.command()
@season_argument
@command
def freeze(home: Path, season: str) -> dict[str, Any]:
    """Build, then fix settings, train data and fitted lines under one digest. Runs can start after it."""
    from pipelines.service.seasons import lifecycle as seasons

    return seasons.freeze(stored_season(home, season, reread=True), Progress())


@group.command()
@season_argument
@click.option("--output", "-o", type=PATH, help="Copy the pack to this new folder.")
@click.option("--run", help="The run whose pack it is, in a season with a null twin.")
@command
def pack(home: Path, season: str, output: Path | None, run: str | None) -> dict[str, Any]:
    """Make the entrants' public data."""
    if output and output.exists():
        raise BadInput(f"{output} exists already")
    return client_for(home).pack(season, run, output)


@group.command()
@season_argument
@click.option("--name", help="By default the season's name with -placebo.")
@command
def placebo(home: Path, season: str, name: str | None) -> dict[str, Any]:
    """Write, beside the season file, that of its placebo: the same ticks with no edge in prices."""
    from pipelines.service.seasons.registry import write_placebo

    path = write_placebo(stored_season(home, season, reread=True), name)
    return {"season_file": str(path), "next": f"sigmabench season build {path}"}


@group.command()
@season_argument
@window_option
@click.option("--force", is_flag=True, help="Go on although trials or agent jobs are under way.")
@click.option("--dry-run", is_flag=True, help="List the runs that it would end, and close nothing.")
@command
def close(home: Path, season: str, window: str | None, force: bool, dry_run: bool) -> dict[str, Any]:
    """Take no more entries, and end each run without a final. Publish the head hash that it prints."""
    from pipelines.service.seasons import lifecycle as seasons

    return seasons.close(stored_season(home, season, reread=True), window, force=force, dry_run=dry_run)


@group.command()
@season_argument
@command
def score(home: Path, season: str) -> dict[str, Any]:
    """Replay each final in its hidden window. The results stay sealed."""
    from pipelines.service.seasons import lifecycle as seasons

    return seasons.score(stored_season(home, season, reread=True), Progress())


@group.command()
@season_argument
@window_option
@command
def release(home: Path, season: str, window: str | None) -> Output:
    """Lift the seal. Publish the head hash that it prints."""
    from pipelines.service.seasons import lifecycle as seasons

    released = seasons.release(stored_season(home, season, reread=True), window, Progress())

    def print_release() -> None:
        show(released)
        if released["secret"]:
            click.echo("Publish the head, and the secret too unless another season uses it.")

    return Output(released, print_release)


group.add_command(report)
