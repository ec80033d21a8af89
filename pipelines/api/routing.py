"""What the routes share: the server's state, who is calling, paging, and the bound on JSON's nesting."""

import re
import secrets
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.routing import APIRoute

from pipelines.api.problems import Problem
from pipelines.service.hosting.entering import entrant_viewer
from pipelines.service.hosting.quotas import JSON_DEPTH
from pipelines.service.hosting.server import Server
from pipelines.service.texts import check_idempotency_key
from pipelines.service.views.viewer import Viewer

T = TypeVar("T")

MOST_ITEMS = 1000
_MOST_OFFSET = 10**9


async def _server(request: Request) -> Server:
    server: Server = request.app.state.server
    return server


async def _viewer(request: Request) -> Viewer:
    key = request.state.key
    return entrant_viewer(request.app.state.server.home, key.entrant, key.seasons)


async def _idempotency_key(
    idempotency_key: Annotated[
        str | None, Header(description="Makes the request safe to repeat. Percent-encode what is not ASCII.")
    ] = None,
) -> str:
    if idempotency_key is None:
        return secrets.token_hex(16)
    return check_idempotency_key(unquote(idempotency_key))


TheServer = Annotated[Server, Depends(_server)]
Caller = Annotated[Viewer, Depends(_viewer)]
IdempotencyKey = Annotated[str, Depends(_idempotency_key)]


@dataclass(frozen=True)
class Page:
    """Of a list. Without a `limit`, the list comes whole."""

    request: Request
    response: Response
    limit: Annotated[int | None, Query(ge=1, le=MOST_ITEMS, description="The most items to return.")] = None
    offset: Annotated[int, Query(ge=0, le=_MOST_OFFSET, description="How many to leave out first.")] = 0

    def of(self, items: Sequence[T]) -> list[T]:
        return self.fetch(lambda offset, limit: items[offset:][:limit])

    def fetch(self, read: Callable[[int, int | None], Sequence[T]]) -> list[T]:
        """`read` gets an offset and a limit. One more is asked for, to see whether a page follows."""
        items = read(self.offset, self.limit and self.limit + 1)
        if self.limit and len(items) > self.limit:
            following = self.request.url.include_query_params(offset=self.offset + self.limit)
            self.response.headers["Link"] = f'<?{following.query}>; rel="next"'
        return list(items[: self.limit])


Paged = Annotated[Page, Depends()]


def json_depth(text: bytes) -> int:
    """Measured without parsing, as parsers recurse."""
    outside_strings = re.sub(rb'"(?:[^"\\]|\\.)*+"?', b"", text, flags=re.DOTALL)
    steps = (1 if mark in b"[{" else -1 for mark in re.findall(rb"[][{}]", outside_strings))
    return max(accumulate(steps), default=0)


class _ShallowRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def checked(request: Request) -> Response:
            if self.body_field and json_depth(await request.body()) > JSON_DEPTH:
                raise Problem(400, f"the JSON is nested more than {JSON_DEPTH} deep")
            return await handle(request)

        return checked


def new_router(tag: str) -> APIRouter:
    return APIRouter(prefix="/v1", tags=[tag], route_class=_ShallowRoute)


def file_reply(*media_types: str) -> dict[str, Any]:
    """How the spec describes a reply that is a file."""
    return {"description": "The file.", "content": {media_type: {} for media_type in media_types}}
