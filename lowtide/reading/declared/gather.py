"""Collects a page's claims, and marks in each the variant that the link selects."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

from lowtide.reading.declared import open_graph, platforms, state
from lowtide.reading.declared.claims import Claim, DeclaredOffer
from lowtide.reading.declared.json_ld import JsonLd
from lowtide.reading.declared.microdata import Microdata
from lowtide.reading.declared.schema_org import claim_of, own_products
from lowtide.reading.parsing.page import Page, path_of
from lowtide.reading.words import words_of

_PRODUCTS_MAX = 300


@dataclass(slots=True)
class Declared:
    claims: list[Claim]  # the more trustworthy first
    names: list[set[str]]  # the words of each name that the page goes by
    is_product: bool
    is_listing: bool
    is_article: bool
    link_has_choices: bool  # a query or fragment, which a server may leave to scripts

    @property
    def own_names(self) -> list[set[str]]:
        """The words of each name that the metadata gives the product."""
        return [words_of(c.details["title"]) for c in self.claims if "title" in c.details]


def gather(page: Page) -> Declared:
    names = [*page.names, *(words_of(heading.text()) for heading in page.headings[:3])]
    names = [name for name in names if name]
    json_ld, microdata = JsonLd(page), Microdata(page)
    claims = []
    if own := own_products(json_ld.products[:_PRODUCTS_MAX], page, names):
        claims.append(claim_of(own, "json-ld", page))
    if own := own_products(microdata.products[:_PRODUCTS_MAX], page, names):
        claims.append(claim_of(own, "microdata", page))
        microdata.note_landmarks(own)
    if platform := platforms.read(page):
        claims.append(platform)
    is_whole = claims and all(len(claim.offers) < 2 for claim in claims)
    if is_whole and (sizes := state.read_variants(page, names)):
        claims.append(sizes)
    is_product = bool(claims) or page.meta.get("og:type", "").lower().endswith(("product", ".item"))
    claims.append(open_graph.read(page))
    for claim in claims:
        _select(claim.offers, page.url)
    _share_selection(claims)
    is_listing = not is_product and (
        len(json_ld.products) > 2 or bool(json_ld.types & {"collectionpage", "searchresultspage"})
    )
    is_article = not is_product and bool(json_ld.types & {"article", "newsarticle", "blogposting"})
    return Declared(claims, names, is_product, is_listing, is_article, bool(_choices(page.url)))


def _select(offers: list[DeclaredOffer], url: str) -> None:
    if len(offers) < 2 or any(offer.selected for offer in offers):
        return
    asked, path = _choices(url), path_of(url)
    values = {value for _, value in asked}
    path_words = set(re.split(r"[/.]", path))

    def fit(offer: DeclaredOffer) -> int:
        ids = {each.lower() for each in (offer.key, offer.sku, offer.gtin) if each}
        choices = _choices(offer.url) if offer.url else set()
        if (choices and choices <= asked) or ids & values:
            return 2 + len(choices & asked)
        return bool(ids & path_words or (offer.url and not choices and path_of(offer.url) == path))

    fits = [fit(offer) for offer in offers]
    if (best := max(fits)) > min(fits):
        for offer, score in zip(offers, fits, strict=True):
            offer.selected = score == best


def _share_selection(claims: list[Claim]) -> None:
    """Once one signal knows the variant, another may give its SKU, or be about the default one."""
    chosen = [offer for claim in claims for offer in claim.offers if offer.selected]
    skus = {offer.sku for offer in chosen if offer.sku}
    for claim in claims:
        if len({offer.sku for offer in claim.offers}) > 1 and not any(
            o.selected for o in claim.offers
        ):
            for offer in claim.offers:
                offer.selected = offer.sku in skus


def _choices(url: str) -> set[tuple[str, str]]:
    parts = urlsplit(url.lower())
    pairs = parse_qsl(f"{parts.query}&{parts.fragment}")
    route = [("#", unquote(parts.fragment))] if parts.fragment.startswith("/") else []
    return {*pairs, *route}
