"""Taking back an edit of one item: a decision on a link, a changed field, or its deletion."""

from itertools import pairwise

from gateway.api.catalogs.editing import Edition, open_catalog
from gateway.api.catalogs.items import ItemDetail, get_item
from gateway.api.operation import Call, Input, Problem, operation, refusing
from lowtide.catalog.editing import removed, undone
from lowtide.catalog.model import Item, catalog_of
from storage.ports import Span
from storage.queries import find
from storage.tables.catalogs import ITEMS, PAST_ITEMS

_EDITIONS_BACK = 100


class Undo(Input):
    edition: int | None = None  # that the edit gave the item; by default, its latest


@operation("POST", "/items/{id}/undo")
async def undo_edit(call: Call, id: str, body: Undo) -> ItemDetail:
    """Take back one edit, and keep what has changed since. The undoing is an edit too."""
    db = call.service.db
    catalog = await open_catalog(call, catalog_of(id), "editor")
    if (item := await find(db, ITEMS, id)) is None:
        raise Problem(404, f"you have no item {id}")
    past = await db.scan(PAST_ITEMS, Span.under(id), reverse=True, limit=_EDITIONS_BACK)
    edits = (
        (before, after)
        for after, before in pairwise([item, *(each.item for each in past)])
        if body.edition in (None, after.edition)
    )
    if (edit := next(edits, None)) is None or edit[0].removed:
        raise Problem(409, f"{item.sku} has no such edit to undo")

    def change(stored: dict[str, Item]) -> list[Item]:
        return [undone(stored.get(id) or removed(item), *edit)]

    with refusing():
        await Edition(call, catalog).change([id], change)
    return await get_item(call, id)
