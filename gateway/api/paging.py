"""Lists are paged by a cursor, newest first."""

from typing import Annotated

from msgspec import Meta

from gateway.api.operation import Input


class Paging(Input):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    cursor: Annotated[str, Meta(pattern=r"^[0-9a-z.-]{1,200}(?!\n)$")] | None = None
