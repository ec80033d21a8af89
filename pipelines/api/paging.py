"""Lists in pages. Without a `limit`, a list comes whole."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Query, Request, Response

T = TypeVar("T")

MOST_ITEMS = 1000
_MOST_OFFSET = 10**9


@dataclass(frozen=True)
class Page:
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
