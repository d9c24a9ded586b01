"""Written by the shard that owns the subject's slot."""

from msgspec import Struct

from lowtide.crowd.trust import Trust
from lowtide.history import Rollup, Segment
from lowtide.importing.entries import PastPrice
from lowtide.products import Product, format1
from lowtide.products.identity import Family
from lowtide.reading import Candidate
from lowtide.scheduling.lanes import Lane
from lowtide.scheduling.shop_counts import ShopCounts
from lowtide.times import DAY
from storage.ports import Table, sortable


class Evidence(Struct, frozen=True):
    """Every amount on a watched product's page, from the last reading that was of interest."""

    product: str
    at: int
    candidates: tuple[Candidate, ...]


class WaitingImport(Struct, frozen=True):
    """Past prices of a product that has not been read yet."""

    product: str
    user: str
    prices: tuple[PastPrice, ...]


def segment_key(subject: str, time: int) -> str:
    return f"{subject}|{sortable(time)}"


def day_key(subject: str, time: int) -> str:
    return segment_key(subject, time - time % DAY)


def _due(product: Product) -> str | None:
    lane, since = product.schedule.lane, product.schedule.since
    return f"{product.host}|{lane}|{sortable(since)}|{product.id}" if product.fetched else None


def _wake(product: Product) -> str | None:
    at = product.schedule.wake_at
    return None if at is None else f"{sortable(at)}|{product.id}"


def _extra(product: Product) -> str | None:
    since = product.schedule.place_in(Lane.EXTRA) if product.fetched else None
    return None if since is None else f"{product.host}|{Lane.EXTRA}|{sortable(since)}|{product.id}"


PRODUCTS = Table(
    "products",
    Product,
    lambda p: p.id,
    {
        "due": _due,
        "extra": _extra,
        "wake": _wake,
        "owner": lambda p: p.owner and f"{p.owner}|{p.id}",
        "held": lambda p: f"{sortable(p.hold.at)}|{p.id}" if p.hold else None,
    },
    format1.upgrade,
)
SEGMENTS = Table("segments", Segment, lambda s: segment_key(s.subject, s.first_seen))
ROLLUPS = Table("rollups", Rollup, lambda r: day_key(r.subject, r.first_seen))
FAMILIES = Table("families", Family, lambda f: f.parent)
EVIDENCE = Table("evidence", Evidence, lambda e: e.product)
TRUST = Table("trust", Trust, lambda t: t.install)
WAITING_IMPORTS = Table(
    "waiting_imports", WaitingImport, lambda w: segment_key(w.product, w.prices[0].at)
)
CENSUS = Table("census", ShopCounts, lambda c: f"{c.host}|{c.shard}")
