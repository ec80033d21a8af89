"""Who may use the server: invitations, accounts, API keys, and the seasons that need none."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelines.cli.common import command, open_home
from sigmabench.errors import BadInput

if TYPE_CHECKING:
    from pipelines.service.accounts.accounts import Accounts


def _accounts(home: Path) -> "Accounts":
    from pipelines.service.accounts.accounts import Accounts

    return Accounts(open_home(home))


@click.command()
@click.argument("name")
@click.option("--organizer", is_flag=True, help="Also let them invite, revoke and watch the queue.")
@click.option("--season", "seasons", multiple=True, help="Open this season alone. Repeat it for more.")
@click.option("--days", type=click.IntRange(1, 365), default=7, show_default=True, help="Until it expires.")
@click.option("--url", help="The server's address. By default the one that `serve` last had.")
@command
def invite(
    home: Path, name: str, organizer: bool, seasons: tuple[str, ...], days: int, url: str | None
) -> dict[str, Any]:
    """Make a link with which somebody sets their password for the portal, once.

    For a name that has an account, the link resets the password.
    """
    from pipelines.client.login import base_url
    from pipelines.service.accounts.address import invitation_link, server_url
    from pipelines.service.accounts.seasons import season_limit
    from pipelines.service.texts import entrant_name

    url = base_url(url, allow_plain_http=True) if url else server_url(open_home(home))
    account, token = _accounts(home).invite(
        entrant_name(name), organizer=organizer, seasons=season_limit(open_home(home), seasons), days=days
    )
    return {
        "name": account.name,
        "organizer": organizer or account.organizer,
        "seasons": account.seasons,
        "resets_password": account.state == "active",
        "expires": account.invited_until,
        "link": invitation_link(url, token),
    }


@click.group("account")
def group() -> None:
    """List, limit and revoke the portal's accounts."""


@group.command("list")
@command
def list_accounts(home: Path) -> list[dict[str, Any]]:
    """List everyone who was ever invited."""
    return [account.summary() for account in _accounts(home).listed()]


@group.command()
@click.argument("name")
@click.argument("seasons", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="In place of SEASONS: lift the limit.")
@command
def limit(home: Path, name: str, seasons: tuple[str, ...], everything: bool) -> dict[str, Any]:
    """Open only these seasons to an account and all its keys."""
    from pipelines.service.accounts.seasons import season_limit

    if bool(seasons) == everything:
        raise BadInput("name the seasons, or give --all")
    return _accounts(home).limit(name, season_limit(open_home(home), seasons)).summary()


@group.command()
@click.argument("name")
@command
def revoke(home: Path, name: str) -> dict[str, Any]:
    """End an account's password, sessions, invitation and keys. Its runs stay."""
    return _accounts(home).revoke(name).summary()


@click.command()
@click.argument("season", required=False)
@click.option("--remove", is_flag=True, help="Take SEASON off the list.")
@command
def public(home: Path, season: str | None, remove: bool) -> list[dict[str, Any]]:
    """List the seasons whose tasks and released leaderboards anyone may read, after adding SEASON."""
    from pipelines.service.accounts.seasons import public_seasons, set_public
    from pipelines.service.accounts.tables import create_tables

    create_tables(open_home(home))
    if season or remove:
        set_public(open_home(home), season or "", public=not remove)
    return [{"season": name} for name in public_seasons(open_home(home))]


@click.group("key")
def key_group() -> None:
    """Issue, list and revoke entrants' API keys."""


@key_group.command("issue")
@click.argument("entrant")
@click.option("--read-only", is_flag=True, help="Give the scope read, and not submit.")
@click.option("--season", "seasons", multiple=True, help="Open this season alone. Repeat it for more.")
@command
def issue_key(home: Path, entrant: str, read_only: bool, seasons: tuple[str, ...]) -> dict[str, Any]:
    """Make a key for an entrant. It is shown this once."""
    from pipelines.service.accounts.api_keys import Keys
    from pipelines.service.accounts.seasons import season_limit
    from pipelines.service.texts import entrant_name

    opened, scopes = open_home(home), ["read"] if read_only else ["read", "submit"]
    key, text = Keys(opened).issue(entrant_name(entrant), scopes, season_limit(opened, seasons))
    return {"id": key.id, "entrant": key.entrant, "scopes": key.scopes, "seasons": key.seasons, "key": text}


@key_group.command("list")
@command
def list_keys(home: Path) -> list[dict[str, Any]]:
    """List the keys ever issued, by id."""
    from pipelines.service.accounts.api_keys import all_keys

    return [key._asdict() for key in all_keys(open_home(home))]


@key_group.command("revoke")
@click.argument("key_id", metavar="ID")
@command
def revoke_key(home: Path, key_id: str) -> dict[str, Any]:
    """Refuse a key from the next request on. The entrant's runs stay."""
    from pipelines.service.accounts.api_keys import Keys

    return Keys(open_home(home)).revoke(key_id)._asdict()
