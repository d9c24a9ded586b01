"""The products that one turn works on, and the counts that follow from writing them."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from actors.core.inputs.size import RECORDS_MAX, TooLarge
from actors.core.messages import Tallied
from actors.core.turn import Turn
from actors.shard.products.memory import Memory
from lowtide.products import Product, commands, schedule
from lowtide.products.product import Conditions
from lowtide.scheduling.shop_counts import ShopCounts
from lowtide.settings import Shop
from lowtide.verification.breaker import Breaker, Tally
from storage.tables.products import PRODUCTS, SHOP_COUNTS, shop_counts_key
from storage.tables.shops import BREAKERS

_STEADY_SAVED_MAX = 20


class ProductBatch:
    def __init__(self, turn: Turn, memory: Memory, next_order: int) -> None:
        self.turn, self.memory, self.context = turn, memory, memory.context
        self.written: dict[str, Product] = {}
        self.shop_counts: dict[str, Counter[str]] = defaultdict(Counter)  # what to add, by host
        self.tallies: dict[str, Tally] = defaultdict(Tally)  # by shop
        self.lists_asked: set[str] = set()
        self._next_order = next_order
        self._products: dict[str, Product | None] = {}
        self._counted: dict[str, tuple[str, list[str]]] = {}  # host and count keys, as stored

    async def load(self, ids: Iterable[str]) -> None:
        missing = dict.fromkeys(id for id in ids if id not in self._products)
        if len(self._products) + len(missing) > RECORDS_MAX:
            raise TooLarge(2)  # at once, since finishing the turn could take minutes
        if missing:
            found = await self.turn.db.get(PRODUCTS, missing)
            self._products.update(missing, **found)
            self._counted.update((id, (p.host, p.count_keys())) for id, p in found.items())
            await self.turn.load(BREAKERS, (self.shop(each).name for each in found.values()))

    async def get(self, id: str) -> Product | None:
        """Any product may be read, but only this shard's own may be written."""
        if id not in self._products:
            await self.load((id,))
        return self._products[id]

    def owns(self, id: str) -> bool:
        return self.context.roster.owner("shard", id) == self.memory.shard

    def shop(self, product: Product) -> Shop:
        return self.context.shops.at(product.host)

    async def conditions(self, product: Product) -> Conditions:
        shop = self.shop(product)
        breaker = await self.turn.get(BREAKERS, shop.name) or Breaker(shop.name)
        return Conditions(shop, breaker, self.turn.now, self._next_order)

    def write(self, product: Product) -> None:
        self._products[product.id] = self.written[product.id] = product

    def delete(self, product: Product) -> None:
        host, counted = self._counted.pop(product.id, (product.host, []))
        if counted:
            self.shop_counts[host].subtract(counted)
        self._products[product.id] = None
        self.written.pop(product.id, None)
        self.turn.delete(PRODUCTS, product.id)

    async def close(self) -> None:
        await self.memory.load_plans((each.host for each in self.written.values()), self.turn.now)
        for product in self.written.values():
            schedule.retier(product, await self.memory.plan(product.host, self.turn.now))
            commands.keep_interval(product, self.shop(product))
            self.turn.put(PRODUCTS, product)
            host, before = self._counted.get(product.id, (product.host, []))
            after = product.count_keys()
            if (host, before) != (product.host, after):
                self.shop_counts[host].subtract(before)
                self.shop_counts[product.host].update(after)
        await self._count()
        for shop, tally in self.tallies.items():
            await self._tell_breaker(shop, tally)

    async def _count(self) -> None:
        keys = {host: shop_counts_key(host, self.memory.shard) for host in self.shop_counts}
        await self.turn.load(SHOP_COUNTS, keys.values())
        for host, counts in self.shop_counts.items():
            stored = await self.turn.get(SHOP_COUNTS, keys[host])
            counts.update(stored.counts if stored else {})
            kept = {key: count for key, count in counts.items() if count}
            self.turn.put(SHOP_COUNTS, ShopCounts(host, self.memory.shard, kept))

    async def _tell_breaker(self, shop: str, tally: Tally) -> None:
        """Ordinary readings are saved up until there is trouble, or every turn would send."""
        steady = self.memory.steady
        breaker = await self.turn.get(BREAKERS, shop)
        if tally != Tally(tally.steady) or (breaker and breaker.reason):
            tally.steady += steady.pop(shop, 0)
            self.turn.send(Tallied("000", shop, tally))
        else:
            steady[shop] = min(steady[shop] + tally.steady, _STEADY_SAVED_MAX)
