"""Who may do what to a catalog, and the one way in which its items are changed."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from actors.core.messages import Message, hand_offs
from actors.shard.catalogs.messages import Revised, Tend
from gateway.api.operation import Caller, Problem
from gateway.server.service import Service
from lowtide.catalog.editing import apply_edit
from lowtide.catalog.model import SHOPS_MAX, Catalog, Item, Role, catalog_of
from lowtide.ids import kind_of
from storage.ports import Commit, Conflict, Reader, Span, sortable
from storage.queries import find, pages
from storage.tables.accounts import USERS
from storage.tables.catalogs import CATALOGS, ITEMS, MEMBERS, PAST_ITEMS, PastItem
from storage.tables.owners import HAND_OFFS

_RANKS: list[Role] = ["viewer", "editor", "owner"]
_TRIES = 20


async def open_catalog(call: Caller, id: str, role: Role = "viewer") -> Catalog:
    catalog = await find(call.service.db, CATALOGS, id)
    held = catalog.role_of(call.user.id) if catalog else None
    if catalog is None or held is None:
        raise Problem(404, f"you have no catalog {id}")
    if _RANKS.index(held) < _RANKS.index(role):
        raise Problem(403, f"this needs the role {role} in the catalog, and yours is {held}")
    return catalog


async def open_item(call: Caller, id: str, role: Role = "viewer") -> tuple[Catalog, Item]:
    db = call.service.db
    item = await find(db, ITEMS, id) if kind_of(id) == "i" else None
    catalog = await find(db, CATALOGS, catalog_of(id)) if item else None
    if item is None or item.removed or not (catalog and catalog.role_of(call.user.id)):
        raise Problem(404, f"you have no item {id}")
    return await open_catalog(call, catalog.id, role), item


async def catalogs_of(db: Reader, user: str) -> list[Catalog]:
    ids = [m.catalog async for page in pages(db, MEMBERS, Span.under(user)) for m in page]
    return [each for each in (await db.get(CATALOGS, ids)).values() if each.role_of(user)]


async def save(service: Service, commit: Commit, catalog: Catalog, news: Message) -> Catalog:
    """Swaps the catalog, and tells its shard in the same commit. Raises Conflict."""
    saved = replace(catalog, version=catalog.version + 1)
    sequence = f"{sortable(service.clock.now())}.{secrets.token_hex(4)}"
    (hand_off,) = hand_offs([news], service.roster, "gateway", sequence)
    commit.put(HAND_OFFS, hand_off).swap(CATALOGS, catalog.id, catalog.version, saved)
    await service.db.commit(commit)
    service.peers.wake(hand_off.receiver)
    return saved


class Edition:
    """One import or edit. It may take many commits, and keeps each item's earlier version once."""

    def __init__(self, call: Caller, catalog: Catalog, *, bulk: bool = False) -> None:
        self._call, self._bulk = call, bulk
        self.catalog, self.number, self._at = catalog, catalog.edition + 1, call.service.clock.now()
        self.counts: Counter[str] = Counter()  # items added, changed and removed

    async def change(
        self, ids: Iterable[str], edit: Callable[[dict[str, Item]], Iterable[Item]]
    ) -> None:
        """`edit` is given those that exist, and is called again if another request gets between."""
        ids = list(ids)
        for _ in range(_TRIES):
            self.catalog = await open_catalog(self._call, self.catalog.id, "editor")
            stored = await self._call.service.db.get(ITEMS, ids)
            try:
                await self._commit(
                    stored, edit({id: i for id, i in stored.items() if not i.removed})
                )
            except Conflict:
                continue
            if not self._bulk:  # this waits for the shard, so that the answer shows the effect
                await self._call.service.command_sender.submit([Tend(self.catalog.id)])
            return
        raise Conflict(self.catalog.id)

    async def _commit(self, stored: dict[str, Item], items: Iterable[Item]) -> None:
        edit, commit = apply_edit(self.catalog, stored, items, self.number, self._at), Commit()
        if not edit.items:
            return
        for item in edit.items:
            commit.put(ITEMS, item)
        for old in edit.replaced:
            commit.put(PAST_ITEMS, PastItem(old, self._at))
        if edit.grew:
            await self._check_size(edit.catalog)
        news = Revised(self.catalog.id, () if self._bulk else tuple(commit.writes[ITEMS]))
        self.catalog = await save(self._call.service, commit, edit.catalog, news)
        self.counts += edit.counts

    async def _check_size(self, changed: Catalog) -> None:
        if len(changed.fetched) > SHOPS_MAX:
            raise Problem(422, f"a catalog can have links to {SHOPS_MAX} shops at most")
        db, quota = self._call.service.db, self._call.service.settings.quotas.products
        owner = await find(db, USERS, changed.owner)
        if owner is not None and not owner.admin:
            own = {each.id: each for each in await catalogs_of(db, owner.id)} | {
                changed.id: changed
            }
            sizes = (max(c.items, c.fetched.total()) for c in own.values() if c.owner == owner.id)
            if sum(sizes) > quota:
                raise Problem(403, f"this would pass the owner's quota of {quota:,} listings")
