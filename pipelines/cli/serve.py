"""The commands that run until they are stopped: `serve`, `ui` and `worker`."""

import os
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import command, open_home
from pipelines.service.hosting.quotas import Quotas
from sigmabench.errors import BadInput

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_COUNT = click.IntRange(1)
_GRACE_SECONDS = 5


@click.command(context_settings={"show_default": True})
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes any free port.")
@click.option("--host", default="127.0.0.1", help="Beyond loopback it needs TLS, or --allow-plain-http.")
@click.option("--tls-cert", type=_FILE, help="The certificate chain, as PEM.")
@click.option("--tls-key", type=_FILE, help="Its private key, unless that is in the same file.")
@click.option("--allow-plain-http", is_flag=True, help="For use behind a proxy that does the TLS.")
@click.option("--url", help="The address that entrants type, for links. By default it follows from --host.")
@click.option("--rate", type=_COUNT, default=Quotas.rate, help="Requests a second, for each entrant.")
@click.option("--checks", type=_COUNT, default=Quotas.checks, help="Free checks at a time, for each entrant.")
@click.option("--bundles", type=_COUNT, default=Quotas.bundles, help="Stored for each entrant and season.")
@click.option("--stored-mb", type=_COUNT, default=Quotas.stored_mb, help="Their size in all, unpacked.")
@click.option("--agent-jobs", type=_COUNT, help="At work at a time, in all [SIGMABENCH_AGENTS].")
@command
def serve(
    home: Path,
    port: int,
    host: str,
    tls_cert: Path | None,
    tls_key: Path | None,
    allow_plain_http: bool,
    url: str | None,
    **quotas: Any,
) -> dict[str, Any]:
    """Serve the home's frozen seasons in a portal and an API, until interrupted."""
    import ipaddress
    import logging
    import socket

    from pipelines.client.login import base_url, is_loopback

    public_url = url and base_url(url, allow_plain_http=True)
    if tls_key and not tls_cert:
        raise BadInput("--tls-key needs --tls-cert")
    if not (is_loopback(host) or tls_cert or allow_plain_http):
        raise BadInput(f"on {host} keys would travel unencrypted; give --tls-cert, or --allow-plain-http")

    import uvicorn

    from pipelines.api.problems import log
    from pipelines.orchestration.daemon import check_dispatcher
    from pipelines.server import create_app
    from pipelines.service.accounts.address import note_server_url

    check_dispatcher(open_home(home))
    config = uvicorn.Config(
        create_app(open_home(home), Quotas(**quotas), public_url),
        ssl_certfile=tls_cert,
        ssl_keyfile=tls_key,
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    try:
        config.load()
    except OSError as error:
        raise BadInput(f"{tls_cert}: not a PEM certificate that goes with its key: {error}") from None
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise BadInput(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    # asyncio sets this only on sockets of its own making. Without it each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    scheme, port = "https" if tls_cert else "http", listener.getsockname()[1]
    url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"
    on_every_address = ipaddress.ip_address(listener.getsockname()[0]).is_unspecified
    own_url = f"{scheme}://{socket.gethostname()}:{port}" if on_every_address else url
    note_server_url(open_home(home), public_url or own_url)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    # uvicorn raises the signal again once it has stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    click.echo(f"Serving {url} (the portal; the API is under /v1). Stop with Ctrl-C.", err=True)
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
    return {"url": url, "state": "stopped"}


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

    if not (is_loopback(host) or allow_anyone):
        raise BadInput(
            f"on {host} anyone could use the UI, which has no login; give --allow-anyone if you mean that"
        )
    serve_ui(open_home(home), host, port, read_only, lambda line: click.echo(line, err=True))
    return {"stopped": f"http://{host}:{port}"}


@click.command()
@click.option("--queue", type=click.Choice(["trials", "agents"]), default="trials", show_default=True)
@click.option("--slots", type=click.IntRange(1), default=1, show_default=True, help="Taken side by side.")
@command
def worker(home: Path, queue: str, slots: int) -> dict[str, Any]:
    """Work off one of a cluster's queues. It needs SIGMABENCH_BROKER_URL and SIGMABENCH_LEDGER_URL."""
    from pipelines.queue.cluster_settings import require_cluster

    require_cluster(open_home(home))
    from pipelines.queue.cluster import run_worker

    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    run_worker(open_home(home), queue, slots)
    return {"stopped": queue}
