"""One request to the provider, over a connection to an address that was checked."""

import ssl
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache

import httpx

from sandbox.gateway.addresses import checked_addresses, parse_url
from sandbox.gateway.protocols import PROTOCOLS, Endpoint
from sigmabench.errors import Refused

LARGEST_REPLY = 64 * 2**20
# A reasoning model can be silent for many minutes.
_TIMEOUT = httpx.Timeout(1800, connect=15)
_ANTHROPIC_VERSION = "2023-06-01"


class Unreachable(Exception):
    """Nothing was sent, so nothing can have been billed."""


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


@contextmanager
def post(
    endpoint: Endpoint, local: Collection[str], body: bytes, given: Mapping[str, str]
) -> Iterator[httpx.Response]:
    """Yields the reply with its body unread. Of the agent's headers, `given`, one is passed on."""
    url = parse_url(endpoint.url.rstrip("/") + PROTOCOLS[endpoint.protocol].path)
    try:
        addresses = checked_addresses(url, local)
    except (Refused, OSError):
        raise Unreachable("its address is not allowed or cannot be looked up") from None
    headers = {"host": url.netloc.decode(), "content-type": "application/json", "accept-encoding": "identity"}
    if endpoint.protocol == "messages":
        headers |= {"x-api-key": endpoint.key, "anthropic-version": _ANTHROPIC_VERSION}
        if (beta := given.get("anthropic-beta")) and beta.isascii() and beta.isprintable():
            headers["anthropic-beta"] = beta.strip()
    elif endpoint.key:
        headers["authorization"] = f"Bearer {endpoint.key}"
    # A proxy from the environment would get round the address rule, as would a redirect.
    with httpx.Client(verify=_tls(), trust_env=False, follow_redirects=False, timeout=_TIMEOUT) as client:
        for address in addresses:
            request = client.build_request(
                "POST",
                url.copy_with(host=address),
                headers=headers,
                content=body,
                extensions={"sni_hostname": url.raw_host.decode()},
            )
            try:
                response = client.send(request, stream=True)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                continue
            with closing(response):
                yield response
            return
    raise Unreachable("no connection could be made, or its certificate is not valid")


def pieces(response: httpx.Response) -> Iterator[bytes]:
    size = 0
    for piece in response.iter_raw():
        if (size := size + len(piece)) > LARGEST_REPLY:
            raise httpx.ReadError("the reply is too large")
        yield piece


def events(response: httpx.Response) -> Iterator[bytes]:
    """Whole server-sent events, each with its closing blank line."""
    event, line = bytearray(), bytearray()
    for piece in pieces(response):
        *ends, rest = piece.split(b"\n")
        for end in ends:
            text, line = (line + end).removesuffix(b"\r"), bytearray()
            event += text + b"\n"
            if not text:
                yield bytes(event)
                event.clear()
        line += rest
    if event or line:
        yield bytes(event + line + b"\n\n")
