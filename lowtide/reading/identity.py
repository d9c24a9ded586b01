"""Which variant a page is about: its canonical link and its siblings."""

import math
import re
from urllib.parse import parse_qsl, urlsplit

from lowtide.reading.declared.claims import Claim, DeclaredOffer
from lowtide.reading.model import Variant
from lowtide.reading.parsing.page import Page
from lowtide.reading.words import words_of
from lowtide.urls import normal_or_none, shop_id

_CHOICE = re.compile(r"variant|variation|attribute|option|size|colou?r|group\[|^id$", re.IGNORECASE)
_NOT_A_CHOICE = re.compile(r"qty|quantity|sort|country|currency|review|rating", re.IGNORECASE)


def variants_of(claims: list[Claim], page: Page) -> tuple[Variant, ...]:
    """The fullest list that any signal gives. A link that several variants share selects none."""
    lists = [_distinct(claim) for claim in claims]
    offers = max(lists, key=lambda each: (len({o.url for o in each}), len(each)), default=[])
    if len(offers) < 2:
        return ()
    urls = [normal_or_none(offer.url, page.hints) for offer in offers]
    stock = {o.sku: o.availability for each in lists for o in each if o.sku and o.availability}
    return tuple(
        Variant(
            url if urls.count(url) == 1 else None,
            offer.name,
            offer.sku,
            offer.gtin,
            (offer.amounts[0] or None) if offer.amounts else None,
            offer.availability or stock.get(offer.sku or ""),
        )
        for offer, url in zip(offers, urls, strict=True)
    )


def selector_sizes(page: Page) -> list[int]:
    """How many choices each of the page's size, colour and like selectors offers."""
    sizes: dict[str, set[str]] = {}
    radios = [node for node in page.by_tag["input"][:1000] if node.attrs.get("type") == "radio"]
    for control in [*page.by_tag["select"][:30], *radios]:
        name = control.attrs.get("name") or control.attrs.get("id") or ""
        if _CHOICE.search(name) and not _NOT_A_CHOICE.search(name):
            choices = control.css("option") if control.tag == "select" else [control]
            values = {choice.attrs.get("value", choice.text()) or "" for choice in choices[:500]}
            sizes.setdefault(name, set()).update(values - {"", "-1", "0"})
    return [len(values) for values in sizes.values() if len(values) > 1]


def variants_incomplete(listed: int, sizes: list[int]) -> bool:
    """Not every combination need exist, but each choice in a selector is at least one variant."""
    return bool(sizes) and not max(sizes) <= listed <= math.prod(sizes)


def trusted_canonical(page: Page) -> str | None:
    """The canonical link, unless it may name another product, a parent, or a whole category."""
    canonical = normal_or_none(page.canonical, page.hints)
    if canonical is None or page.canonical == page.url:
        return canonical
    if (own := normal_or_none(page.url, page.hints)) is None:
        return None
    here, there = urlsplit(own), urlsplit(canonical)
    if here.netloc.removeprefix("www.") != there.netloc.removeprefix("www."):
        return None
    if here.fragment != there.fragment or not {*parse_qsl(here.query)} <= {*parse_qsl(there.query)}:
        return None
    if here.scheme == "https" and there.scheme == "http":
        return None
    if identifier := shop_id(own, page.hints):
        return canonical if identifier == shop_id(canonical, page.hints) else None
    if here.path.rstrip("/") == there.path.rstrip("/"):
        return canonical
    # "/collections/hats/products/cap" may become "/products/cap", but neither the last part of
    # the path nor a market such as "/de/" may be lost.
    last = words_of(here.path.rstrip("/").rpartition("/")[2])
    market = re.match(r"/[a-z]{2}(?:[-_][a-zA-Z]{2})?/", here.path)
    keeps_market = market is None or there.path.startswith(market[0])
    numbers = set(re.findall(r"\d{4,}", here.path)) <= set(re.findall(r"\d{4,}", there.path))
    return canonical if last and last <= words_of(there.path) and keeps_market and numbers else None


def _distinct(claim: Claim) -> list[DeclaredOffer]:
    # Offers that differ only by seller or price are one variant.
    found: dict[tuple[str | None, ...], DeclaredOffer] = {}
    for offer in claim.offers:
        if offer.label == "current":
            found.setdefault((offer.url, offer.sku, offer.gtin, offer.name), offer)
    return list(found.values())
