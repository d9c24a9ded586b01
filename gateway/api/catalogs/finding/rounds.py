"""One round of a search, a step at a time. All that it knows is stored, so any step may repeat.

Pages are fetched through the budget, which gives back their links. Products are added as any
other, untracked, so one that is known already costs the shop no request.
"""

import asyncio
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from actors.budget.checks import CHECK_WAIT_S
from actors.core.messages import Add
from actors.core.roster import BUDGET
from gateway.api.catalogs.editing import open_catalog
from gateway.api.catalogs.finding.linking import Linker, index_items
from gateway.api.operation import Caller, Problem
from gateway.server.service import Service
from lowtide.accounts import User
from lowtide.catalog.finding import search as rules
from lowtide.catalog.finding.item_index import ItemIndex
from lowtide.catalog.finding.reading import Next, next_for
from lowtide.catalog.finding.search import Address, Progress, Search
from lowtide.catalog.finding.survey import Pointer, Survey
from lowtide.observations import Cause, Failure
from lowtide.products import Product
from lowtide.products.identity import has_shops_link
from lowtide.settings import Shop
from lowtide.times import Duration
from storage.ports import Commit, Database, Span
from storage.queries import find
from storage.tables.accounts import USERS
from storage.tables.products import FAMILIES, current_products, ids_of_links
from storage.tables.searches import ADDRESSES, ADDRESSES_IN_QUEUE, SEARCHES
from storage.tables.shops import LiveShop, read_shop

_PER_COMMIT = 1000
_PAGE_TRIES = 3
# Products are asked for a few seconds ahead, so that stopping a search stops its requests.
_AHEAD_S, _AHEAD_MIN, _AHEAD_MAX = 4, 4, 100
_REST_MIN_S, _REST_MAX_S = 0.2, 2.0


class _Starter(NamedTuple):
    service: Service
    user: User


def require_allowed(caller: Caller, shop: Shop) -> None:
    if not caller.user.searches:
        raise Problem(
            403,
            f"an admin must let {caller.user.name} search shops, with `lowtide users allow-search`",
        )
    if reason := caller.service.settings.shop_refusal(shop):
        raise Problem(422, reason)


async def shop_of(service: Service, search: Search) -> LiveShop:
    """By its address, since the settings may have renamed the shop."""
    return await read_shop(service.db, service.settings, service.settings.shop_for(search.url).name)


async def forget_addresses(db: Database, search: str) -> None:
    while keys := await db.entries(ADDRESSES, Span.under(search), limit=_PER_COMMIT):
        commit = Commit()
        for key in keys:
            commit.delete(ADDRESSES, key)
        await db.commit(commit)


class Round:
    """Its methods raise Conflict once the search has been stopped, restarted or taken over."""

    def __init__(self, service: Service, search: Search) -> None:
        self._service, self._db, self.search = service, service.db, search
        self._index: ItemIndex | None = None

    async def save(self, addresses: Sequence[Address] = ()) -> None:
        search, commit = self.search, Commit()
        for address in addresses:
            commit.put(ADDRESSES, address)
        search.version += 1
        await self._db.commit(commit.swap(SEARCHES, search.id, search.version - 1, search))

    async def step(self) -> None:
        service, search = self._service, self.search
        shop, state = await shop_of(service, search)
        try:
            linker = await self._linker(shop)
            if search.state != "searching":
                return await self._begin(shop)
            if shop.paused or state.backoff.until > service.clock.now():
                return await asyncio.sleep(_REST_MAX_S)
            rate = state.rate(shop)
            ahead = int(min(max(rate * _AHEAD_S, _AHEAD_MIN), _AHEAD_MAX))
            queue = await self._db.scan(ADDRESSES_IN_QUEUE, Span.under(search.id), limit=ahead)
            if not queue:
                return await self._end(shop, None)
            if products := list(takewhile(lambda each: each.kind == "product", queue)):
                await self._read_products(products, shop, linker, rate)
            else:
                await self._read_page(queue[0], shop)
        except Problem as problem:
            await self._end(shop, problem.detail)

    async def _linker(self, shop: Shop) -> Linker:
        """Raises Problem if whoever started the search could no longer do so."""
        user = await find(self._db, USERS, self.search.user)
        if user is None:
            raise Problem(403, "whoever started it has left; start it again")
        starter = _Starter(self._service, user)
        require_allowed(starter, shop)
        try:
            catalog = await open_catalog(starter, self.search.catalog, "editor")
        except Problem:
            raise Problem(403, f"{user.name}, who started it, can no longer edit this") from None
        self._index = self._index or await index_items(self._db, catalog.id)
        return Linker(starter, catalog, self._index)

    async def _begin(self, shop: Shop) -> None:
        search = self.search
        await forget_addresses(self._db, search.id)
        first = rules.first_addresses(search, shop)
        search.state, search.progress, search.problem = "searching", Progress(len(first)), None
        search.started_at, search.finished_at = self._service.clock.now(), None
        await self.save(first)

    async def _end(self, shop: Shop, problem: str | None) -> None:
        search, now = self.search, self._service.clock.now()
        search.state, search.problem = "done", problem or rules.fruitless(search.progress)
        search.finished_at, search.due_at = now, now + Duration.parse(shop.discover_interval)
        search.gateway = ""
        await self.save()
        await forget_addresses(self._db, search.id)

    async def _read_page(self, page: Address, shop: Shop) -> None:
        found: Survey | Failure | None = await self._service.peers.call(
            BUDGET, "survey", page.url, page.kind, timeout_s=CHECK_WAIT_S + 5
        )
        if found is None:  # the shop's limit has left no room yet
            await asyncio.sleep(_REST_MAX_S)
            return
        progress = self.search.progress
        if isinstance(found, Failure):
            if not found.cause.lasting and page.tries + 1 < _PAGE_TRIES:
                await self.save([replace(page, tries=page.tries + 1)])
                await asyncio.sleep(_REST_MAX_S * page.tries)
                return
            found = Survey([], found.reason)
        if found.problem and not page.is_guess:
            progress.note(page.url, found.problem)
        progress.listed |= page.kind == "list" and bool(found.pointers)
        pointers = found.pointers
        while len(pointers) > _PER_COMMIT:
            await self._queue(page, pointers[:_PER_COMMIT], shop, [])
            del pointers[:_PER_COMMIT]
        progress.pages_read += 1
        await self._queue(page, pointers, shop, [replace(page, place=None)])

    async def _queue(
        self, source: Address, pointers: list[Pointer], shop: Shop, changed: list[Address]
    ) -> None:
        """Stores the addresses that are new, in one commit with those that have changed."""
        assert self._index is not None
        settings, likelihood = self._service.settings, self._index.likelihood
        found = rules.addresses_from(self.search, source, pointers, shop, settings, likelihood)
        new = await asyncio.to_thread(list, found)
        stored = await self._db.get(ADDRESSES, [each.key for each in new])
        written = {each.key: each for each in changed}
        for each in new:
            if rules.admit(self.search.progress, each, written.get(each.key, stored.get(each.key))):
                written[each.key] = each
        await self.save(list(written.values()))

    async def _read_products(
        self, addresses: list[Address], shop: Shop, linker: Linker, rate: float
    ) -> None:
        service, progress = self._service, self.search.progress
        ids = await ids_of_links(self._db, [each.url for each in addresses])
        products = await current_products(self._db, ids)
        now = service.clock.now()
        read: list[tuple[str, Product]] = []
        asks: list[Add] = []
        changed: list[Address] = []
        for id, address in zip(ids, addresses, strict=True):
            product = products.get(id)
            step = next_for(product, address.tries)
            if step is Next.ASK:
                rank = now + len(asks)  # keeps the likeliest first
                asks.append(Add(product.id if product else id, address.url, rank))
                changed.append(replace(address, tries=address.tries + 1))
            elif step is not Next.WAIT:
                progress.products_read += 1
                if step is Next.JUDGE and product:
                    read.append((address.url, product))
                    changed.append(replace(address, place=None))
                else:
                    changed.append(self._unread(address, product))
        if asks and not await service.command_sender.submit(asks):
            raise TimeoutError  # the shards are behind, and no try has been made yet
        for _, choice in await linker.link(read):
            progress.linked += choice.mapping.matched
            progress.in_review += not choice.mapping.matched
        if changed:
            await self._queue(addresses[0], await self._variants(read, linker), shop, changed)
        if asks or len(changed) < len(addresses):
            await asyncio.sleep(min(max(1 / rate, _REST_MIN_S), _REST_MAX_S))

    def _unread(self, address: Address, product: Product | None) -> Address:
        progress = self.search.progress
        if product and product.failure and product.failure.cause is Cause.NOT_A_PRODUCT:
            return rules.as_page(progress, address) or replace(address, place=None)
        progress.unreadable += 1
        progress.note(address.url, (product and product.problem) or "it could not be read")
        return replace(address, place=None)

    async def _variants(self, read: list[tuple[str, Product]], linker: Linker) -> list[Pointer]:
        """The other sizes and colours on these products' pages whose rows suggest an item."""
        families = await self._db.get(FAMILIES, {p.parent for _, p in read if p.parent})
        ids = {id for each in families.values() for id in each.members} - {p.id for _, p in read}
        return [
            Pointer("product", member.url, f"{member.name} {member.details.gtin or ''}")
            for member in (await current_products(self._db, sorted(ids))).values()
            if has_shops_link(member) and await linker.choices(member.url, member)
        ]
