"""Lists are paged by a cursor, newest first."""

from typing import Annotated

from msgspec import Meta

from gateway.api.operation import Call, Input, S
from lowtide.errors import matching
from storage.ports import Index, Span
from storage.queries import page_backwards

Cursor = Annotated[str, matching(r"^[0-9a-z.-]{1,200}(?!\n)$", "the `next` of an earlier answer")]


class Paging(Input):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    cursor: Cursor | None = None

    async def read(self, call: Call, index: Index[S], span: Span) -> tuple[list[S], str | None]:
        return await page_backwards(call.service.db, index, span, self.cursor, self.limit)
