"""Model endpoints for agent jobs."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from pipelines.cli.common import Output, command, open_home, show_table
from sigmabench.errors import BadInput


@click.group("model")
def group() -> None:
    """Add, list and remove the models that agent jobs can call."""


@group.command()
@click.argument("name")
@click.option(
    "--protocol",
    type=click.Choice(["chat", "responses", "messages"], case_sensitive=False),
    required=True,
    help="OpenAI Chat Completions, OpenAI Responses or Anthropic Messages.",
)
@click.option("--url", required=True, help="The base URL, as the provider's own client takes it.")
@click.option("--model", required=True, help="The provider's name for the model.")
@click.option("--key-env", metavar="VARIABLE", help="Read the key from this environment variable.")
@click.option("--no-key", is_flag=True, help="For a local model that needs none.")
@click.option("--entrant", help="Serve this entrant's runs alone.")
@click.option("--max-output-tokens", default=16384, show_default=True, help="For a call that sets no limit.")
@click.option("--legacy-max-tokens", is_flag=True, help="The server knows no max_completion_tokens.")
@click.option("--context-tokens", type=int, help="The size of the model's context.")
@click.option("--input-price", type=float, metavar="USD", help="For a million tokens of the prompt.")
@click.option("--output-price", type=float, metavar="USD", help="For a million tokens of output.")
@click.option("--cached-price", type=float, metavar="USD", help="For a million read from the cache.")
@click.option("--cache-write-price", type=float, metavar="USD", help="For a million written to the cache.")
@click.option(
    "--allow-field", "allowed_fields", multiple=True, metavar="NAME", help="Let this field pass, unread."
)
@click.option(
    "--allow-beta", "allowed_betas", multiple=True, metavar="NAME", help="Pass on this anthropic-beta."
)
@click.option("--replace", is_flag=True, help="Overwrite an endpoint of this name, as for a new key.")
@command
def add(
    home: Path, name: str, key_env: str | None, no_key: bool, entrant: str | None, **terms: Any
) -> dict[str, Any]:
    """Register an endpoint. Its key is asked for, or read from standard input; it is never an argument."""
    from pipelines.service.agents.endpoints import add_model
    from pipelines.service.texts import entrant_name
    from sandbox.gateway.endpoint import Prices

    prices = Prices.given(
        *(terms.pop(f"{kind}_price") for kind in ("input", "output", "cached", "cache_write"))
    )
    key = "" if no_key else _read_key(key_env)
    return add_model(
        open_home(home), name, key=key, prices=prices, entrant=entrant and entrant_name(entrant), **terms
    )


def _read_key(variable: str | None) -> str:
    if variable is None:
        return click.prompt("Key", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.read(8192)
    if not (key := os.environ.get(variable)):
        # Its name is not repeated: it may be the key itself, given by mistake.
        raise BadInput("--key-env takes the name of an environment variable, and that one is not set")
    return key


@group.command("list")
@command
def list_models(home: Path) -> Output:
    """List the endpoints. Of a key, at most the last four characters are shown."""
    from pipelines.service.agents import endpoints

    entries = endpoints.list_models(open_home(home))
    columns = ("name", "protocol", "url", "model", "entrant", "key_ends", "context_tokens", "prices")
    return Output(entries, lambda: show_table(entries, columns))


@group.command()
@click.argument("name")
@command
def remove(home: Path, name: str) -> dict[str, Any]:
    """Forget an endpoint and its key. A job that uses it pauses."""
    from pipelines.service.agents.endpoints import remove_model

    return remove_model(open_home(home), name)


@group.command()
@click.argument("url", required=False)
@click.option("--remove", is_flag=True, help="Take URL off the list.")
@command
def local(home: Path, url: str | None, remove: bool) -> list[dict[str, Any]]:
    """List the local origins that endpoints may use, after adding URL's scheme, host and port."""
    from pipelines.service.agents.endpoints import list_local, set_local

    if url or remove:
        set_local(open_home(home), url or "", allowed=not remove)
    return [{"origin": origin} for origin in list_local(open_home(home))]
