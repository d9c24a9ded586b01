"""Lists are paged by a cursor, newest first."""

from typing import Annotated

from msgspec import Meta

from gateway.api.operation import Input
from lowtide.errors import matching

Cursor = Annotated[str, matching(r"^[0-9a-z.-]{1,200}(?!\n)$", "the `next` of an earlier answer")]


class Paging(Input):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    cursor: Cursor | None = None
