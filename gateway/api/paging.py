"""Lists are paged by a cursor, newest first."""

from typing import Annotated

from msgspec import Meta

from gateway.api.operation import Input
from storage.ports import Index, R, Reader, Span


class Paging(Input):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    cursor: Annotated[str, Meta(pattern=r"^[0-9a-z.-]{1,200}(?!\n)$")] | None = None


async def page(
    db: Reader, index: Index[R], prefix: str, paging: Paging
) -> tuple[list[R], str | None]:
    """The records whose entries start with `prefix`, and the cursor for the next page."""
    span = Span.prefix(prefix).before(paging.cursor and prefix + paging.cursor.replace(".", "|"))
    records = await db.scan(index, span, reverse=True, limit=paging.limit + 1)
    if len(records) <= paging.limit:
        return records, None
    last = index.entry(records[-2]) or ""
    return records[:-1], last.removeprefix(prefix).replace("|", ".")
