"""`sigmabench simulate`."""

from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import command


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seed", type=int, help="Make the same files every time. The season is then a rehearsal.")
@click.option("--size", type=click.Choice(["tiny", "demo", "full"]), default="demo", show_default=True)
@click.option("--sessions", type=int, help="Sessions in all three windows together.")
@click.option("--world", type=click.Choice(["planted", "null"]), default="planted", show_default=True)
@command
def simulate(folder: Path, seed: int | None, size: str, sessions: int | None, world: str) -> dict[str, Any]:
    """Write simulated vendor files and DIR/season.toml."""
    from sigmabench.simulate import WORLDS, write_simulation

    path = write_simulation(folder, seed=seed, size=size, sessions=sessions, world=WORLDS[world])
    return {"season_file": str(path)}


COMMANDS = [simulate]
