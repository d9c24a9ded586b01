"""Makes many links one product, but only when the shop says that they are.

It says so by a redirect, by a canonical link, or in a page's list of variants. A link is judged at
its first accepted reading, and only ever merged into a product that has been read already. So no
history has to be merged, and no chain or cycle of redirects can form.

Everyone who tracks a product sees its link. So a product is shared only under a link that all of
them gave, or one that the shop published.
"""

from collections.abc import Mapping
from typing import NamedTuple

from lowtide.ids import digest
from lowtide.observations import VARIANT_MARK, Observation
from lowtide.products import verification
from lowtide.products.events import (
    Events,
    LinkMerged,
    LinkSeparated,
    NameClaimed,
    NameReleased,
    NameWasFree,
)
from lowtide.products.identity import own_sibling, url_name
from lowtide.products.product import Product
from lowtide.urls import host_of


class _Links(NamedTuple):
    url: str  # where the product is fetched from now on
    own: list[str]  # every link that leads to this page
    canonical: str | None  # if the page names another link as its own


def is_unjudged(product: Product) -> bool:
    """A user's copy is never judged: it would merge back into the product that it corrects."""
    return product.shown is None and product.confirmed is None and product.copy_of is None


def names_to_look_up(product: Product, seen: Observation) -> list[str]:
    to_judge = is_unjudged(product) or product.names_in_doubt
    return _names(_links(product, seen)) if to_judge else []


def judge(product: Product, seen: Observation, namesakes: Mapping[str, Product]) -> Events:
    """Afterwards its links lead to the survivor, which is itself unless it has `merged_into`."""
    links, former = _links(product, seen), product.merged_into
    product.merge_in_doubt = False
    others = {name: each for name, each in namesakes.items() if each.id != product.id}
    events: Events = []
    if former is not None:
        urls = {each.url for each in others.values() if each.id == former}
        if not urls.isdisjoint((*links.own, links.canonical)):
            return []
        others = {name: each for name, each in others.items() if each.id != former}
        events.append(LinkSeparated(former, product.url))

    survivor, relink = find_survivor(seen, links, others)
    claims = [*map(url_name, links.own)]
    if survivor is None:
        product.merged_into, product.url, product.host = None, links.url, host_of(links.url)
        claims += [_canonical_name(links.canonical)] if links.canonical else []
    else:
        product.merged_into, product.price.announce = survivor.id, False
        product.merged_as = relink
        claims += [url_name(relink)] if relink else []
        events.append(LinkMerged())
    for name in dict.fromkeys(claims):
        holder = namesakes[name].id if name in namesakes else None
        if holder in (None, former):
            events.append(NameClaimed(name, product.merged_into or product.id))
    free = (name for name in _names(links) if name not in namesakes and name not in claims)
    return [*events, *map(NameWasFree, free)]


def release_names(product: Product, seen: Observation, namesakes: Mapping[str, Product]) -> Events:
    """Whoever adds the page's canonical link must not be shown the link that somebody else gave."""
    product.names_in_doubt = False
    canonical = _links(product, seen).canonical
    found = namesakes.get(name := url_name(canonical)) if canonical else None
    return [NameReleased(name)] if found and found.id == product.id else []


def find_survivor(
    seen: Observation, links: _Links, others: Mapping[str, Product]
) -> tuple[Product | None, str | None]:
    """The product that the page is, and the link that this product must first take, if any."""
    usable = {
        name: each
        for name, each in others.items()
        if each.merged_into is None and each.currency in (None, seen.currency or each.currency)
    }
    for link in links.own:
        if found := usable.get(url_name(link)):
            return found, None
    if links.canonical:
        found = usable.get(url_name(links.canonical))
        if found and _sells_the_same(found, seen):
            return found, None
    canonical = links.canonical or links.url
    found = usable.get(_canonical_name(canonical))
    if found and _sells_the_same(found, seen):
        return found, canonical
    return None, None


def take_link(product: Product, canonical: str) -> None:
    product.url, product.host = canonical, host_of(canonical)
    verification.read_in_full(product)


def _sells_the_same(other: Product, seen: Observation) -> bool:
    """Two markets, two sellers or two colours can share a canonical link."""
    skus = {other.details.sku, seen.details.sku} - {None}
    return other.last_price == seen.cents and len(skus) < 2


def _links(product: Product, seen: Observation) -> _Links:
    url, sibling = seen.redirected_to or product.url, own_sibling(product, seen)
    own = list(dict.fromkeys((product.url, url)))
    if sibling is None or host_of(sibling.url) != host_of(url):
        # A variant's link on another host is not taken as its own, so it is only a claim.
        named = sibling.url if sibling else seen.canonical
        return _Links(url, own, None if named in own else named)
    # The canonical link can be the parent's, which every variant shares.
    own = list(dict.fromkeys((*own, sibling.url)))
    return _Links(url if VARIANT_MARK in sibling.url else sibling.url, own, None)


def _names(links: _Links) -> list[str]:
    names = [*map(url_name, links.own), _canonical_name(links.canonical or links.url)]
    return [*names, url_name(links.canonical)] if links.canonical else names


def _canonical_name(url: str) -> str:
    """Names the first product whose page gave this canonical link; the link is not its alias."""
    return f"canonical:{digest(url, 12)}"
