"""Sending a home's entrant commands to a server, and back."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import command, open_home, printable
from sigmabench.errors import BadInput

_LONGEST_LINE = 1000


def _given_key(ask: bool) -> str:
    """Never an argument: those show in the shell's history and in the list of processes."""
    if key := os.environ.get("SIGMABENCH_API_KEY"):
        return key
    if sys.stdin.isatty():
        return str(click.prompt("API key", hide_input=True, err=True)) if ask else ""
    return sys.stdin.buffer.readline(_LONGEST_LINE).decode("utf-8-sig", errors="replace")


def _show_code(link: str, code: str) -> None:
    click.echo(printable(f"Open {link} in a browser, and enter the code {code}\nWaiting for you…"), err=True)


@click.command()
@click.argument("url")
@click.option("--ask-key", is_flag=True, help="Type a key that you have, in place of using the browser.")
@click.option("--allow-plain-http", is_flag=True, help="Send the key unencrypted to another machine.")
@command
def login(home: Path, url: str, ask_key: bool, allow_plain_http: bool) -> dict[str, Any]:
    """Enter a season on a server. It shows a code, which you confirm in the server's portal.

    A key in SIGMABENCH_API_KEY or on stdin is used instead. From then on run, submit, final, scorecard,
    result, leaderboard, try and season pack use that server.
    """
    from pipelines.client.http import Connection
    from pipelines.client.login import Login, base_url, login_file, save_login
    from pipelines.client.pairing import pair

    url = base_url(url, allow_plain_http)
    text = _given_key(ask_key).strip() or pair(url, _show_code)
    offered = Login(url, text, allow_plain_http=allow_plain_http)
    client = Connection(offered)
    key = client.get("key", patience=0)
    seasons = client.get("seasons") if "read" in key["scopes"] else []
    save_login(open_home(home).root, replace(offered, entrant=key["entrant"]))
    return {
        "url": url,
        "entrant": key["entrant"],
        "scopes": key["scopes"],
        "key_file": str(login_file(home)),
        "seasons": [
            {name: season[name] for name in ("season", "data", "state", "tasks")} for season in seasons
        ],
    }


@click.command()
@click.option("--revoke", is_flag=True, help="Also make the key useless, for good.")
@command
def logout(home: Path, revoke: bool) -> dict[str, Any]:
    """Forget the server and its key."""
    from pipelines.client.http import Connection
    from pipelines.client.login import load_login, login_file

    logged_in = login_file(home).exists()
    if revoke:
        if not logged_in:
            raise BadInput(f"{home} is not logged in, so there is no key to revoke")
        Connection(load_login(home)).revoke_key()
    login_file(home).unlink(missing_ok=True)
    return {"logged_out": logged_in, "revoked": revoke}
