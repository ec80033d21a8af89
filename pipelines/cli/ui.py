"""`sigmabench ui`."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import command
from sigmabench.errors import PlatformFault


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=3000, show_default=True)
@click.option("--read-only", is_flag=True, help="For auditors: nothing can be launched.")
@command
def ui(home: Path, host: str, port: int, read_only: bool) -> dict[str, Any]:
    """Show the home's seasons in Dagster: lineage, checks and history."""
    from pipelines.instance import dagster_home
    from sigmabench.home import Home

    environment = os.environ | {"DAGSTER_HOME": str(dagster_home(Home(home)))}
    arguments = ["-m", "pipelines.definitions", "-h", host, "-p", str(port), *["--read-only"] * read_only]
    if subprocess.run([sys.executable, "-m", "dagster_webserver", *arguments], env=environment).returncode:
        raise PlatformFault("Dagster's web server stopped with an error")
    return {"url": f"http://{host}:{port}"}


COMMANDS = [ui]
