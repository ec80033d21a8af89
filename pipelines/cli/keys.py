"""The organizer's API keys."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelines.cli.common import command

if TYPE_CHECKING:
    from pipelines.service.accounts.api_keys import Keys


def _keys(home: Path) -> "Keys":
    from pipelines.service.accounts.api_keys import Keys
    from sigmabench.home import Home

    return Keys(Home(home))


@click.group("key")
def group() -> None:
    """Issue, list and revoke entrants' API keys."""


@group.command()
@click.argument("entrant")
@click.option("--read-only", is_flag=True, help="Give the scope read, and not submit.")
@click.option("--season", "seasons", multiple=True, help="Open this season alone. Repeat it for more.")
@command
def issue(home: Path, entrant: str, read_only: bool, seasons: tuple[str, ...]) -> dict[str, Any]:
    """Make a key for an entrant. It is shown this once."""
    from pipelines.service.accounts.seasons import season_limit
    from pipelines.service.runs.lifecycle import entrant_name
    from sigmabench.home import Home

    scopes = ["read"] if read_only else ["read", "submit"]
    key, text = _keys(home).issue(entrant_name(entrant), scopes, season_limit(Home(home), seasons))
    return {"id": key.id, "entrant": key.entrant, "scopes": key.scopes, "seasons": key.seasons, "key": text}


@group.command("list")
@command
def list_keys(home: Path) -> list[dict[str, Any]]:
    """List the keys ever issued, by id."""
    from pipelines.service.accounts.api_keys import all_keys
    from sigmabench.home import Home

    return [key._asdict() for key in all_keys(Home(home))]


@group.command()
@click.argument("key_id", metavar="ID")
@command
def revoke(home: Path, key_id: str) -> dict[str, Any]:
    """Refuse a key from the next request on. The entrant's runs stay."""
    return _keys(home).revoke(key_id)._asdict()
