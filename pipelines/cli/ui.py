"""The long-running commands of an operator: `ui` and `worker`."""

import os
from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import command
from sigmabench.errors import BadInput


@click.command()
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Beyond loopback it needs --allow-anyone."
)
@click.option("--allow-anyone", is_flag=True, help="The UI has no login: all who reach the host can use it.")
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@click.option("--read-only", is_flag=True, help="For auditors: no daemon, and nothing can be launched.")
@command
def ui(home: Path, host: str, allow_anyone: bool, port: int, read_only: bool) -> dict[str, Any]:
    """Show the seasons in Dagster, and evaluate trials and finals as they come."""
    from pipelines.client.login import is_loopback
    from pipelines.orchestration.daemon import serve_ui
    from sigmabench.home import Home

    if not (is_loopback(host) or allow_anyone):
        raise BadInput(
            f"on {host} anyone could use the UI, which has no login; give --allow-anyone if you mean that"
        )
    serve_ui(Home(home), host, port, read_only, lambda line: click.echo(line, err=True))
    return {"stopped": f"http://{host}:{port}"}


@click.command()
@click.option("--queue", type=click.Choice(["trials", "agents"]), default="trials", show_default=True)
@click.option("--slots", type=click.IntRange(1), default=1, show_default=True, help="Taken side by side.")
@command
def worker(home: Path, queue: str, slots: int) -> dict[str, Any]:
    """Work off one of a cluster's queues. It needs SIGMABENCH_BROKER_URL and SIGMABENCH_LEDGER_URL."""
    from pipelines.queue.cluster_settings import require_cluster
    from sigmabench.home import Home

    require_cluster(Home(home))
    from pipelines.queue.cluster import run_worker

    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    run_worker(Home(home), queue, slots)
    return {"stopped": queue}
