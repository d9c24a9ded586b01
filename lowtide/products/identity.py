"""Whether a page shows a given product, and which of the variants that it lists."""

from msgspec import Struct
from msgspec.structs import replace

from lowtide.ids import digest, variant_id
from lowtide.observations import Cause, Failure, Observation, Sibling
from lowtide.products.offers import is_plain
from lowtide.products.product import Product

_ALIKE_SHARE = 0.2


class Family(Struct, frozen=True, omit_defaults=True):
    """The sizes and colours of one parent."""

    parent: str
    members: dict[str, str]  # product id: the variant's name
    incomplete: bool = False  # the page's selectors offer more or fewer


def url_name(url: str) -> str:
    return f"url:{digest(url, 12)}"


def has_shops_link(product: Product) -> bool:
    """Its link came from a sitemap or a list of variants, so it is no user's own."""
    is_variant = product.id == variant_id(product.url, product.id) and is_plain(product.url)
    return is_variant or product.discovered


def own_sibling(product: Product, seen: Observation) -> Sibling | None:
    sku = product.details.sku or seen.details.sku
    by_link = (sibling for sibling in seen.siblings if sibling.url == product.url)
    by_sku = [sibling for sibling in seen.siblings if sku and sibling.sku == sku]
    return next(by_link, by_sku[0] if len(by_sku) == 1 else None)


def as_sibling(seen: Observation, sibling: Sibling) -> Observation | None:
    """What the page's list says about one variant, if it says enough."""
    if sibling.cents is None and sibling.availability != "out_of_stock":
        return None
    return replace(
        seen,
        cents=sibling.cents,
        availability=sibling.availability,
        details=replace(seen.details, sku=sibling.sku, gtin=sibling.gtin, mpn=None),
        support=1,
        conflict=False,
        former=(),
        stock_raw=None,  # it is about the variant that the page shows first
    )


def own_view(product: Product, seen: Observation) -> Observation | Failure:
    """The page as an observation of this very product. A shop may show another variant first."""
    known, found = product.details, seen.details
    own = own_sibling(product, seen)
    if (
        own is not None
        and own.sku
        and own.sku != found.sku
        and (known.sku or own.url == product.url)
    ):
        listed = as_sibling(seen, own)
        if listed or found.sku:
            return listed or Failure(Cause.UNREADABLE, "the page gives no price for this variant")
    other_sku = known.sku != found.sku if known.sku and found.sku else None
    if other_sku and own is None and any(found.sku == each.sku for each in seen.siblings):
        return Failure(Cause.MISMATCH, "the page no longer lists this variant")
    if _is_another(product, seen, other_sku):
        return Failure(Cause.MISMATCH, f"the link now shows another product: {found.title}")
    return seen


def _is_another(product: Product, seen: Observation, other_sku: bool | None) -> bool:
    """Shops reword titles and renumber goods, so no one difference is proof."""
    known, found = product.details, seen.details
    gtins = {gtin.lstrip("0") for gtin in (known.gtin, found.gtin) if gtin}
    both_gtins = bool(known.gtin and found.gtin)
    if other_sku is False or (both_gtins and len(gtins) == 1):
        return False
    # A shop may redirect every request, only to add parameters of its own.
    moved = other_sku or seen.redirected_to not in (None, product.url)
    if moved and known.title is not None and known.title != found.title:
        return True
    last = product.confirmed.cents if product.confirmed else None
    if last is None or seen.cents in (None, last) or seen.hints != product.verification.hints:
        return False
    return both_gtins or _unrelated(known.title, found.title)


def _unrelated(title: str | None, other: str | None) -> bool:
    # By runs of letters, since not every script has spaces between words.
    left, right = (
        {text[at : at + 3] for at in range(len(text) - 2)}
        for text in ((title or "").casefold(), (other or "").casefold())
    )
    return len(left & right) < _ALIKE_SHARE * min(len(left), len(right))
