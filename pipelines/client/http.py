"""Requests to a server, repeated through dropped connections, 5xx and 429. Each is safe to repeat."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential_jitter

from pipelines.client.login import Login
from sigmabench.errors import BadInput, NotFound, PlatformFault, Refused

T = TypeVar("T")

# Seconds of trouble before a command gives up: while it waits for a trial or a pack, and otherwise.
LONG_PATIENCE = 1800.0
SHORT_PATIENCE = 20.0
_BACK_OFF = wait_exponential_jitter(multiplier=0.1, max=10, jitter=0.2)
_LONGEST_PAUSE = 60
_QUIET_SECONDS = 2


class KeyNotAccepted(BadInput):
    """The server knows no such key, or it is revoked."""


class _Passing(Exception):
    """A reply that may be different later. `pause` is set where the server is well and asks us to wait."""

    def __init__(self, message: str, pause: int | None) -> None:
        super().__init__(message)
        self.pause = pause


def connect(url: str, path: str) -> httpx.Client:
    try:
        is_encrypted = httpx.URL(url).scheme == "https"
        return httpx.Client(
            base_url=f"{url}/{path}/",
            timeout=httpx.Timeout(60, connect=10),
            # A proxy named in the environment would take a plain request, key and all, off this machine.
            trust_env=is_encrypted,
            # Plain HTTP has no certificate to check, and loading the authorities' is slow.
            verify=is_encrypted,
        )
    except httpx.InvalidURL as error:
        raise BadInput(f"{url}: {error}") from None


class Connection:
    def __init__(self, login: Login) -> None:
        self.url = login.url
        self._http = connect(login.url, "v1")
        self._http.headers["Authorization"] = f"Bearer {login.key}"

    def get(self, path: str, *, patience: float | None = None, **query: str | None) -> Any:
        return self.persist(lambda: self.once("GET", path, params=given(query)), patience)

    def post(self, path: str, body: Any = None, *, key: str | None = None, seconds: float = 60) -> Any:
        """`seconds` is how long the server may work on it."""
        headers = {"Content-Type": "application/json"}
        if key is not None:
            headers["Idempotency-Key"] = quote(key, safe="", errors="replace")
        options = {"content": json.dumps(body), "timeout": httpx.Timeout(seconds, connect=10)}
        return self.persist(lambda: self.once("POST", path, headers=headers, **options))

    def content(self, path: str) -> bytes:
        def read() -> bytes:
            with self.stream("GET", path) as response:
                return response.read()

        return self.persist(read)

    def revoke_key(self) -> None:
        # A key that is not accepted is as good as revoked, perhaps by our own first attempt.
        with suppress(KeyNotAccepted):
            self.persist(lambda: self.once("DELETE", "key"))

    def once(self, method: str, path: str, **options: Any) -> Any:
        with self.stream(method, path, **options) as response:
            try:
                return json.loads(response.read())
            except ValueError:
                raise PlatformFault(f"{self.url} does not answer as a σ-Bench server") from None

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        with self._http.stream(method, path, **options) as response:
            if not response.is_success:
                raise self._error(response)
            yield response

    def persist(
        self, attempt: Callable[[], T], patience: float | None = None, progress: Callable[[], object] = tuple
    ) -> T:
        """Repeat `attempt` until trouble has lasted `patience` seconds with no change in `progress`."""
        most = SHORT_PATIENCE if patience is None else patience
        since: float | None = None
        reached, warned = progress(), False

        def give_up(state: RetryCallState) -> bool:
            nonlocal since, reached, warned
            if since is None or _pause(state) is not None or progress() != reached:
                since, reached = time.monotonic(), progress()
            if not warned and state.idle_for > _QUIET_SECONDS:
                warned = True
                print(f"{self.url}: {str(_cause(state))!r}; trying again", file=sys.stderr)
            return _pause(state) is None and time.monotonic() - since >= most

        retrying = Retrying(
            retry=retry_if_exception_type((httpx.TransportError, _Passing)),
            stop=give_up,
            wait=lambda state: max(_BACK_OFF(state), _pause(state) or 0),
            reraise=True,
        )
        try:
            return retrying(attempt)
        except (httpx.TransportError, _Passing) as error:
            raise PlatformFault(f"{self.url}: {str(error) or type(error).__name__}") from None

    def _error(self, response: httpx.Response) -> Exception:
        status = response.status_code
        try:
            problem = json.loads(response.read())
            message = str(problem["detail"])
            message += f" (request {problem['request_id']})" if status >= 500 else ""
        except (ValueError, KeyError, TypeError):
            message = f"{self.url} answered {status} {response.reason_phrase}"
        if status == 429:
            asked = response.headers.get("Retry-After", "")
            return _Passing(message, min(int(asked), _LONGEST_PAUSE) if asked.isdecimal() else 1)
        if status >= 500 or status == 408:
            return _Passing(message, None)
        if status == 401:
            return KeyNotAccepted(f"{self.url} does not accept the key; it is wrong or revoked")
        return {404: NotFound, 409: Refused}.get(status, BadInput)(message)


def _cause(state: RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _pause(state: RetryCallState) -> int | None:
    return getattr(_cause(state), "pause", None)


def given(query: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in query.items() if value}


def address(kind: str, name: str) -> str:
    """The path of a `season` or a `run`. A name cannot steer the request anywhere else."""
    if not re.fullmatch(r"[\w-]+", name):
        raise NotFound(f"there is no {kind} {name}; on a server, a {kind} goes by its name")
    return f"{kind}s/{name}"
