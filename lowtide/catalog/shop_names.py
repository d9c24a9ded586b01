"""A link keeps its shop's name, so it must follow when the settings name that shop anew."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from lowtide.catalog.model import Catalog, Item, Link
from lowtide.ids import digest
from lowtide.settings import Settings
from lowtide.urls import host_of


class Rename(NamedTuple):
    """Of one link's shop."""

    old: str
    new: str
    own: bool


def names_digest(settings: Settings) -> str:
    hosts = sorted((name, sorted(settings.hosts_of(name))) for name in settings.shops)
    return digest(repr(hosts)) if hosts else ""


def renamed(item: Item, settings: Settings) -> tuple[Item, list[Rename]]:
    def named(link: Link) -> Link:
        return replace(link, shop=settings.shop_name_at(host_of(link.url)))

    own = item.own_link and named(item.own_link)
    new = replace(item, links=tuple(map(named, item.links)), own_link=own)
    pairs = zip(item.fetched, new.fetched, strict=True)
    return new, [Rename(a.shop, b.shop, b is own) for a, b in pairs if a.shop != b.shop]


def recounted(catalog: Catalog, renames: Iterable[Rename]) -> Catalog:
    """A shop's fee and its place in the schedule go with its links."""
    rivals, own = Counter(catalog.listings), Counter(catalog.own_listings)
    fees, schedule = dict(catalog.comparison.shipping_fees), catalog.schedule
    scope, left = list(schedule.shops if schedule else ()), set[str]()
    for (old, new, is_own), count in Counter(renames).items():
        (own if is_own else rivals).update({old: -count, new: count})
        left.add(old)
        if old in fees:
            fees.setdefault(new, fees[old])
        if old in scope and new not in scope:
            scope.append(new)
    gone = left - (rivals + own).keys()
    fees = {shop: fee for shop, fee in fees.items() if shop not in gone}
    return replace(
        catalog,
        listings=dict(+rivals),
        own_listings=dict(+own),
        comparison=replace(catalog.comparison, shipping_fees=fees),
        schedule=schedule and replace(schedule, shops=tuple(s for s in scope if s not in gone)),
    )


def with_past_renamed(catalog: Catalog, renames: Iterable[Rename]) -> Catalog:
    """After earlier editions have followed, so that past days have the same columns."""
    names = {each.old: each.new for each in renames if not each.own}
    former = dict.fromkeys(names.get(shop, shop) for shop in catalog.former_shops)
    return replace(catalog, former_shops=tuple(former))
