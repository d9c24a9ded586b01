"""Written by the shard that owns the subject's slot."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from lowtide.crowd.trust import Trust
from lowtide.ids import SLOTS, product_id
from lowtide.importing.entries import PastPrice
from lowtide.products import Product, format1
from lowtide.products.identity import Family, url_name
from lowtide.reading import Candidate
from lowtide.scheduling.lanes import Lane
from lowtide.scheduling.shop_counts import ShopCounts
from storage.ports import Range, Reader, Span, Table, from_sortable, sortable
from storage.queries import scan_each
from storage.tables.accounts import ALIASES
from storage.tables.history import segment_key

_HOSTS_PER_READ = 20_000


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


def _by_gtin(product: Product) -> str | None:
    shared = product.owner is None and product.merged_into is None
    return f"{product.public.gtin}|{product.id}" if shared and product.public.gtin else None


def _discovered(product: Product) -> str | None:
    return product.id if product.discovered and product.shown and product.fetched else None


def _is_cold(product: Product) -> bool:
    return product.owner is None and not product.watchers


def shop_counts_key(host: str, shard: str) -> str:
    return f"{host}|{shard}"


PRODUCTS = Table("products", Product, lambda p: p.id, format1.upgrade, _is_cold)
PRODUCTS_BY_DUE = PRODUCTS.index("due", _due)
_BY_EXTRA = PRODUCTS.index("extra", _extra)
LANE_INDEXES = (PRODUCTS_BY_DUE, _BY_EXTRA)
PRODUCTS_BY_WAKE = PRODUCTS.time_index("wake", lambda p: p.schedule.wake_at)
PRODUCTS_BY_OWNER = PRODUCTS.index("owner", lambda p: p.owner and f"{p.owner}|{p.id}")
PRODUCTS_BY_GTIN = PRODUCTS.index("gtin", _by_gtin)
DISCOVERED_PRODUCTS = PRODUCTS.index("discovered", _discovered)
HELD_PRODUCTS = PRODUCTS.time_index("held", lambda p: p.hold.at if p.hold else None)
FAMILIES = Table("families", Family, lambda f: f.parent)
EVIDENCE = Table("evidence", Evidence, lambda e: e.product)
TRUST = Table("trust", Trust, lambda t: t.install)
WAITING_IMPORTS = Table(
    "waiting_imports", WaitingImport, lambda w: segment_key(w.product, w.prices[0].at)
)
SHOP_COUNTS = Table("census", ShopCounts, lambda c: shop_counts_key(c.host, c.shard))


class Place(NamedTuple):
    product: str
    since: int


class LaneRange(NamedTuple):
    limit: int
    earliest: int = -(2**63)
    latest: int = 2**63 - 1


def lane_and_place(entry: str) -> tuple[tuple[str, Lane], Place]:
    host, lane, _ = entry.split("|", 2)
    return (host, Lane(lane)), _place(entry)


def _place(entry: str) -> Place:
    _, since, id = entry.rsplit("|", 2)
    return Place(id, from_sortable(since))


async def in_lanes(
    db: Reader,
    ranges: Mapping[tuple[str, Lane], LaneRange],
    *,
    reverse: bool = False,
    keys: Span | None = None,
) -> dict[tuple[str, Lane], list[Place]]:
    """The products in each of these hosts' lanes, longest waiting first."""
    found: dict[tuple[str, Lane], list[Place]] = {}
    for index in LANE_INDEXES:
        wanted = {}
        for (host, lane), (limit, earliest, latest) in ranges.items():
            if (lane is Lane.EXTRA) == (index is _BY_EXTRA):
                start = Span.under(host, lane).start
                span = Span.through(start + sortable(earliest), start + sortable(latest))
                wanted[host, lane] = Range(span, limit)
        if wanted:
            each = await db.entries_each(index, list(wanted.values()), reverse=reverse, keys=keys)
            found |= {key: list(map(_place, e)) for key, e in zip(wanted, each, strict=True)}
    return {key: found[key] for key in ranges}


async def counts_by_host(db: Reader, hosts: Iterable[str]) -> dict[str, Counter[str]]:
    """How many products each host has in each tier, over all shards."""
    totals = {host: Counter[str]() for host in hosts}
    for stored in await scan_each(db, SHOP_COUNTS, [Span.under(host) for host in totals], SLOTS):
        for each in stored:
            totals[each.host].update(each.counts)
    return totals


async def read_shop_counts(db: Reader, host: str) -> Counter[str]:
    return (await counts_by_host(db, [host]))[host]


async def counted_hosts(db: Reader) -> set[str]:
    """Every host that has had a product."""
    hosts: set[str] = set()
    span = Span()
    while keys := await db.entries(SHOP_COUNTS, span, limit=_HOSTS_PER_READ):
        hosts.update(key.partition("|")[0] for key in keys)
        span = span.after(keys[-1])
    return hosts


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
