"""After a start with shops named anew, moves each catalog's links to their shops' new names."""

import asyncio

from msgspec.structs import replace

from actors.shard.catalogs.messages import Revised, Tend
from gateway.api.catalogs.editing import save
from gateway.server.service import Service
from lowtide.catalog.model import Catalog, items_prefix
from lowtide.catalog.shop_names import Rename, names_digest, recounted, renamed, with_past_renamed
from storage.ports import Commit, Conflict, Span, Unavailable
from storage.queries import find, pages
from storage.tables.catalogs import CATALOGS, ITEMS, PAST_ITEMS

_LISTINGS_PER_COMMIT = 1000
_RETRY_S = 1
_UNFINISHED = "unfinished"  # no settings have this digest, so any later start goes on


async def follow_shop_names(service: Service) -> None:
    wanted = names_digest(service.settings)
    while True:
        try:
            async for page in pages(service.db, CATALOGS, Span(), size=50):
                for catalog in page:
                    if catalog.shop_names != wanted and not catalog.deleted:
                        await _rename(service, catalog, wanted)
        except (Conflict, Unavailable):  # what has been renamed stays so
            await asyncio.sleep(_RETRY_S)
        else:
            return


async def _rename(service: Service, catalog: Catalog, wanted: str) -> None:
    """Each commit swaps the catalog, so that an edit in between is never overwritten."""
    db, id, size = service.db, catalog.id, catalog.items_holding(_LISTINGS_PER_COMMIT)
    whole = span = Span.prefix(items_prefix(id))
    while True:
        catalog = await _current(service, id)
        if not (items := await db.scan(ITEMS, span, limit=size)):
            break
        commit, renames = Commit(), list[Rename]()
        for item, moved in (renamed(each, service.settings) for each in items):
            if moved:
                commit.put(ITEMS, item)
                renames += moved
        if renames:
            changed = replace(recounted(catalog, renames), shop_names=_UNFINISHED)
            await save(service, commit, changed, Revised(id))
        span = span.after(items[-1].id)
        await asyncio.sleep(0)
    async for page in pages(db, PAST_ITEMS, whole, size=size):
        commit, renames = Commit(), []
        for past in page:
            item, moved = renamed(past.item, service.settings)
            if moved:
                commit.put(PAST_ITEMS, replace(past, item=item))
                renames += moved
        if renames:
            changed = with_past_renamed(await _current(service, id), renames)
            await save(service, commit, replace(changed, shop_names=_UNFINISHED), Tend(id))
        await asyncio.sleep(0)
    await save(service, Commit(), replace(await _current(service, id), shop_names=wanted), Tend(id))


async def _current(service: Service, id: str) -> Catalog:
    catalog = await find(service.db, CATALOGS, id)
    if catalog is None or catalog.deleted:
        raise Conflict(id)
    return catalog
