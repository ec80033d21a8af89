"""What one server process keeps for the API and the portal alike, so that a limit holds over both."""

import ipaddress
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import anyio
from starlette.types import Scope

from pipelines.service.accounts.accounts import Accounts
from pipelines.service.accounts.api_keys import Keys
from pipelines.service.accounts.pairing import Pairings
from pipelines.service.accounts.signing_in import PasswordChecks
from pipelines.service.hosting.quotas import Quotas
from pipelines.service.hosting.rates import Rate, Slots
from pipelines.service.hosting.waiting_line import WaitingLine
from pipelines.service.views.pages import ReleasedPages
from sandbox.slots import FREE_CHECKS
from sigmabench.home import Home

T = TypeVar("T")

_BURST_SECONDS = 10


class Server:
    def __init__(self, home: Home, quotas: Quotas, url: str | None = None) -> None:
        """`url` is where entrants reach it, if that is not where each request says it went."""
        self.home, self.quotas, self.url = home, quotas, url
        self.keys, self.accounts = Keys(home), Accounts(home)
        self.passwords = PasswordChecks(self.accounts)
        self.pairings = Pairings(home, self.accounts, self.keys)
        self.line = WaitingLine(home)
        self.released = ReleasedPages()
        self.uploads = Slots(quotas.checks, "upload(s)")
        self._checks = Slots(quotas.checks, "free check(s)")
        self._open = Slots(quotas.open_requests, "request(s)")
        self._rate = Rate(
            quotas.rate, quotas.rate * _BURST_SECONDS, f"the limit is {quotas.rate} requests a second"
        )
        # Threads of their own, so that slow bundles hold up no other request. One entrant never has all.
        self._sandboxes = anyio.CapacityLimiter(max(FREE_CHECKS, quotas.checks + 1))

    @contextmanager
    def admitted(self, caller: Hashable) -> Iterator[None]:
        """Count a request against its caller's rate and open requests."""
        self._rate.spend(caller)
        with self._open.taken(caller):
            yield

    async def checking(self, owner: str, work: Callable[[], T]) -> T:
        """Do work that may replay a bundle on train for free."""
        with self._checks.taken(owner):
            return await anyio.to_thread.run_sync(work, limiter=self._sandboxes)


def caller_of(scope: Scope, owner: str | None) -> Hashable:
    """An entrant counts as one wherever they are. Strangers are told apart by their address."""
    return owner or ("stranger", address_of(scope))


def address_of(scope: Scope) -> str:
    """Where a request comes from. One IPv6 subscriber has a whole /64."""
    host = scope["client"][0] if scope.get("client") else ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return "an unknown address"
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
