"""Where the gateway may connect: public https addresses, and the local origins that the operator lists."""

import re
import socket
from collections.abc import Collection
from ipaddress import IPv6Address, ip_address, ip_network

import httpx

from sigmabench.errors import BadInput, Refused

_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(rb"[\w.:-]{1,253}")
_GLOBAL_UNICAST = ip_network("2000::/3")
_NOT_PUBLIC = tuple(
    map(
        ip_network,
        (
            # Protocol assignments and tunnels. Some Python releases call parts of them global.
            *("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20"),
            # Azure's host services, at an address from public space.
            "168.63.129.16/32",
        ),
    )
)


def is_public(text: str) -> bool:
    address = ip_address(text)
    # This also rules out the forms that wrap an IPv4 address: mapped, compatible and NAT64.
    if isinstance(address, IPv6Address) and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in n for n in _NOT_PUBLIC)


def parse_url(text: str) -> httpx.URL:
    """No message quotes the text: people paste keys into URLs."""
    try:
        url = httpx.URL(text.strip())
    except (httpx.InvalidURL, UnicodeError):
        raise BadInput("the URL cannot be read; it looks like https://HOST/v1") from None
    if url.scheme not in _PORTS or not _HOST.fullmatch(url.raw_host) or not 0 < port_of(url) < 2**16:
        raise BadInput("the URL must look like https://HOST/v1")
    if url.userinfo or url.query or url.fragment:
        raise BadInput("the URL must hold no user name, password, query or fragment")
    return url


def port_of(url: httpx.URL) -> int:
    return _PORTS[url.scheme] if url.port is None else url.port


def origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def check_url(url: httpx.URL, local: Collection[str]) -> None:
    """Refuse what can be told without a look-up."""
    if origin(url) in local:
        return
    if url.scheme != "https":
        raise _not_allowed(url, "is not https")
    name = url.raw_host.decode().rstrip(".")
    try:
        # The resolver's own parser, since it also takes 127.1 and 0x7f000001 for addresses.
        addresses = _resolve(name, port_of(url), socket.AI_NUMERICHOST)
    except OSError:
        addresses = []
    if name.rpartition(".")[2] == "localhost" or not all(map(is_public, addresses)):
        raise _not_allowed(url, "is not a public address")


def checked_addresses(url: httpx.URL, local: Collection[str]) -> list[str]:
    """The host's addresses. Connect to these and not to the name, which may resolve otherwise next time."""
    check_url(url, local)
    addresses = _resolve(url.raw_host.decode(), port_of(url))
    if origin(url) not in local and not all(map(is_public, addresses)):
        raise _not_allowed(url, "resolves to an address that is not public")
    return addresses


def _resolve(host: str, port: int, flags: int = 0) -> list[str]:
    found = socket.getaddrinfo(host.encode(), port, type=socket.SOCK_STREAM, flags=flags)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def _not_allowed(url: httpx.URL, cause: str) -> Refused:
    advice = f"an operator can allow a local model with `sigmabench model local {origin(url)}`"
    return Refused(f"{origin(url)} {cause}; {advice}")
