"""Written by the shard that owns the subject's slot."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Unpack

from msgspec import Struct
from msgspec.structs import replace

from lowtide.crowd.trust import Trust
from lowtide.ids import product_id
from lowtide.importing.entries import PastPrice
from lowtide.products import Product, format1
from lowtide.products.identity import Family, url_name
from lowtide.reading import Candidate
from lowtide.scheduling.lanes import Lane
from lowtide.scheduling.shop_counts import ShopCounts
from storage.ports import Reader, Scan, Span, Table, from_sortable, sortable
from storage.tables.accounts import ALIASES
from storage.tables.history import segment_key


class Evidence(Struct, frozen=True):
    """Every amount on a watched product's page, from the last reading worth keeping."""

    product: str
    at: int
    candidates: tuple[Candidate, ...]


class WaitingImport(Struct, frozen=True):
    """Past prices of a product that has not been read yet."""

    product: str
    user: str
    prices: tuple[PastPrice, ...]


def _due(product: Product) -> str | None:
    lane, since = product.schedule.lane, product.schedule.since
    return f"{product.host}|{lane}|{sortable(since)}|{product.id}" if product.fetched else None


def _extra(product: Product) -> str | None:
    since = product.schedule.place_in(Lane.EXTRA) if product.fetched else None
    return None if since is None else f"{product.host}|{Lane.EXTRA}|{sortable(since)}|{product.id}"


def shop_counts_key(host: str, shard: str) -> str:
    return f"{host}|{shard}"


PRODUCTS = Table("products", Product, lambda p: p.id, format1.upgrade)
PRODUCTS_BY_DUE = PRODUCTS.index("due", _due)
_BY_EXTRA = PRODUCTS.index("extra", _extra)
PRODUCTS_BY_WAKE = PRODUCTS.time_index("wake", lambda p: p.schedule.wake_at)
PRODUCTS_BY_OWNER = PRODUCTS.index("owner", lambda p: p.owner and f"{p.owner}|{p.id}")
HELD_PRODUCTS = PRODUCTS.time_index("held", lambda p: p.hold.at if p.hold else None)
FAMILIES = Table("families", Family, lambda f: f.parent)
EVIDENCE = Table("evidence", Evidence, lambda e: e.product)
TRUST = Table("trust", Trust, lambda t: t.install)
WAITING_IMPORTS = Table(
    "waiting_imports", WaitingImport, lambda w: segment_key(w.product, w.prices[0].at)
)
SHOP_COUNTS = Table("census", ShopCounts, lambda c: shop_counts_key(c.host, c.shard))


async def in_lane(db: Reader, host: str, lane: Lane, **how: Unpack[Scan]) -> list[tuple[str, int]]:
    """The id of each product in a lane, and since when it has waited, longest first."""
    index = _BY_EXTRA if lane is Lane.EXTRA else PRODUCTS_BY_DUE
    entries = await db.entries(index, Span.under(host, lane), **how)
    return [(id, from_sortable(since)) for _, since, id in (e.rsplit("|", 2) for e in entries)]


async def read_shop_counts(db: Reader, host: str) -> Counter[str]:
    """How many products a host has in each tier, over all shards."""
    total: Counter[str] = Counter()
    for each in await db.scan(SHOP_COUNTS, Span.under(host), limit=1024):
        total.update(each.counts)
    return total


async def current_products(db: Reader, ids: Iterable[str]) -> dict[str, Product]:
    """Follows merges, which are never more than one step. Keyed by the ids asked for."""
    found = await db.get(PRODUCTS, ids)
    moved = {id: product.merged_into for id, product in found.items() if product.merged_into}
    if moved:
        targets = await db.get(PRODUCTS, moved.values())
        for id, target in moved.items():
            # Show this product's own link: the target may still have one from another user.
            found[id] = replace(targets[target], url=found[id].merged_as or targets[target].url)
    return found


async def ids_of_links(db: Reader, urls: Sequence[str]) -> list[str]:
    """The id that each normalised link has, or will have once it is added."""
    names = [url_name(url) for url in urls]
    aliases = await db.get(ALIASES, names)
    return [
        aliases[name].id if name in aliases else product_id(url)
        for name, url in zip(names, urls, strict=True)
    ]
