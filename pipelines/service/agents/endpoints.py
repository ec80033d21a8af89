"""The home's model endpoints. Keys are encrypted under a master key that lies outside the home."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cryptography.fernet import Fernet, InvalidToken

from sandbox.gateway.addresses import check_url, origin, parse_url
from sandbox.gateway.endpoint import Endpoint, Prices
from sandbox.gateway.protocols import PROTOCOLS
from sigmabench.errors import BadHomeFile, BadInput, NotFound, Refused
from sigmabench.home import Home
from sigmabench.records.files import write_secret
from sigmabench.records.formats import Format

FORMAT = Format(1)
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")
_ALLOWED = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_KEY = re.compile(r"[!#-\[\]-~]{1,4096}")
# The last four characters are shown only where they are a small part of the key.
_SHORTEST_HINTED = 20
# What an endpoint that was stored without these means.
_DEFAULTS: dict[str, Any] = {
    "by_entrant": False,
    "context_tokens": None,
    "prices": None,
    "allowed_fields": [],
    "allowed_betas": [],
}


def add_model(
    home: Home,
    name: str,
    *,
    entrant: str | None = None,
    replace: bool = False,
    by_entrant: bool = False,
    max_output_tokens: int = 16384,
    **terms: Any,
) -> dict[str, Any]:
    """Register an endpoint. `terms` are those of `Endpoint`. With `entrant`, it serves their runs alone.

    One that is added `by_entrant` is called ENTRANT/NAME, so that nobody can take or probe another's names.
    """
    given = Endpoint(max_output_tokens=max_output_tokens, **terms)
    name, model, protocol = name.strip().lower(), given.model.strip(), given.protocol.lower()
    allowed = (*given.allowed_fields, *given.allowed_betas)
    if not _NAME.fullmatch(name):
        raise BadInput("an endpoint's name has 1 to 64 letters, digits, dots, dashes or underscores")
    if by_entrant and entrant:
        name = own_name(entrant, name)
    if protocol not in PROTOCOLS:
        raise BadInput(f"the protocol is one of {', '.join(PROTOCOLS)}")
    if not 0 < len(model) <= 200 or not model.isprintable():
        raise BadInput("a model's name has 1 to 200 printable characters")
    if not 0 < max_output_tokens < 2**31:
        raise BadInput("the output limit must be a positive number of tokens")
    if given.context_tokens is not None and not 1024 <= given.context_tokens < 2**31:
        raise BadInput("a model's context has at least 1024 tokens")
    if by_entrant and allowed:
        raise Refused("only the organizer can let further fields or betas pass the gateway")
    if odd := [each for each in allowed if not _ALLOWED.fullmatch(each)]:
        raise BadInput(f"{odd[0][:64]!r} is not the name of one field or one beta")
    check_url(base := parse_url(given.url), list_local(home))
    # Providers print their URL with or without the path that the protocol adds.
    path = PROTOCOLS[protocol].path
    url = str(base).rstrip("/").removesuffix(path).removesuffix("/v1" if path.startswith("/v1") else "")
    entry = asdict(given) | {"protocol": protocol, "url": url, "model": model, "by_entrant": by_entrant}
    del entry["key"]
    entry |= _sealed(home, given.url, given.key)
    with _editing(home) as stored:
        if (old := stored["endpoints"].get(name)) and not _is_of(old, entrant):
            raise Refused(f"the name {name!r} is taken")
        if old and not replace:
            raise Refused(f"there is an endpoint {name!r} already; --replace overwrites it")
        # A new key must not throw an entrant's endpoint open to everyone.
        stored["endpoints"][name] = entry | {"entrant": entrant or (old["entrant"] if old else None)}
    return find_model(home, name)


def replace_key(home: Home, name: str, key: str) -> None:
    with _editing(home) as stored:
        entry = stored["endpoints"][find_model(home, name)["name"]]
        entry.update(_sealed(home, entry["url"], key))


def _sealed(home: Home, url: str, key: str) -> dict[str, str | None]:
    """The fields that stand for a key. Only a local model may have none."""
    key = key.strip()
    if not _KEY.fullmatch(key) and (key or origin(parse_url(url)) not in list_local(home)):
        raise BadInput("the key is empty, or holds spaces, quotes or characters outside ASCII")
    return {
        "key_ends": key[-4:] if len(key) >= _SHORTEST_HINTED else None,
        "sealed_key": _cipher(create=True).encrypt(key.encode()).decode(),
    }


def own_name(entrant: str, name: str) -> str:
    return f"{entrant.casefold()}/{name}"


def list_models(home: Home, entrant: str | None = None) -> list[dict[str, Any]]:
    return [
        {"name": name} | {field: value for field, value in entry.items() if field != "sealed_key"}
        for name, entry in sorted(_load(home)["endpoints"].items())
        if _is_of(entry, entrant)
    ]


def find_model(home: Home, name: str, entrant: str | None = None) -> dict[str, Any]:
    """An entrant may leave their own name out of the name of an endpoint that they added."""
    entries = {entry["name"]: entry for entry in list_models(home, entrant)}
    normalised = name.strip().lower()
    for spelling in (name, normalised, entrant and own_name(entrant, normalised)):
        if spelling in entries:
            return entries[spelling]
    raise NotFound(f"there is no model endpoint {name[:64]!r}; see `sigmabench model list`")


def remove_model(home: Home, name: str, *, keep_record: bool = False) -> dict[str, Any]:
    """Forget an endpoint and its key. A job that uses it pauses; the calls that it made stay on record."""
    with _editing(home) as stored:
        removed = find_model(home, name)
        del stored["endpoints"][removed["name"]]
        if keep_record:
            stored.setdefault("removed", []).append(removed | {"key_ends": None})
    return removed


def removed_models(home: Home, entrant: str) -> list[dict[str, Any]]:
    return [entry for entry in _load(home).get("removed", []) if _is_of(entry, entrant)]


def open_endpoint(home: Home, name: str) -> Endpoint:
    entry = _load(home)["endpoints"][find_model(home, name)["name"]]
    check_url(parse_url(entry["url"]), list_local(home))
    try:
        key = _cipher().decrypt(entry["sealed_key"]).decode()
    except InvalidToken:
        raise BadHomeFile(
            f"{master_key_file()}: it is not the master key that {name!r} was added with"
        ) from None
    return endpoint_of(entry, key)


def endpoint_of(entry: dict[str, Any], key: str = "") -> Endpoint:
    """One of `list_models`, typed."""
    fields = ("protocol", "url", "model", "max_output_tokens", "legacy_max_tokens", "context_tokens")
    return Endpoint(
        key=key,
        prices=Prices(**entry["prices"]) if entry["prices"] else None,
        allowed_fields=tuple(entry["allowed_fields"]),
        allowed_betas=tuple(entry["allowed_betas"]),
        **{field: entry[field] for field in fields},
    )


def list_local(home: Home) -> list[str]:
    return list(_load(home)["local"])


def set_local(home: Home, url: str, *, allowed: bool) -> None:
    """Exempt one scheme, host and port from the address rule, or end that. It is for the operator alone."""
    listed = origin(parse_url(url))
    with _editing(home) as stored:
        if not allowed and listed not in stored["local"]:
            raise NotFound(f"{listed} is not listed")
        others = set(stored["local"]) - {listed}
        stored["local"] = sorted(others | {listed} if allowed else others)


def master_key_file() -> Path:
    config = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    named = os.environ.get("SIGMABENCH_MASTER_KEY_FILE")
    return Path(named or f"{config}/sigmabench/master.key").expanduser()


def _cipher(*, create: bool = False) -> Fernet:
    path = master_key_file()
    try:
        if create and not path.exists():
            # Homes share this file, so another may be making it too. A link never overwrites.
            draft = path.with_name(f"{path.name}.{os.getpid()}")
            write_secret(draft, Fernet.generate_key().decode())
            try:
                path.hardlink_to(draft)
            except FileExistsError:
                pass
            finally:
                draft.unlink()
        return Fernet(path.read_bytes().strip())
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it holds no key"
        raise BadHomeFile(f"{path}: the master key cannot be used: {cause}") from None


def _is_of(entry: dict[str, Any], entrant: str | None) -> bool:
    return entrant is None or (entry["entrant"] or "").casefold() == entrant.casefold()


def _load(home: Home) -> dict[str, Any]:
    path = home.root / "models.json"
    stored = FORMAT.read(path) if path.exists() else {"endpoints": {}, "local": []}
    for entry in stored["endpoints"].values():
        entry |= {field: value for field, value in _DEFAULTS.items() if field not in entry}
    return stored


@contextmanager
def _editing(home: Home) -> Iterator[dict[str, Any]]:
    with home.ledger.lease("models"):
        yield (stored := _load(home))
        write_secret(home.root / "models.json", json.dumps(FORMAT.stamped(stored), indent=1))
