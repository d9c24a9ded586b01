"""Corrects the times in a product's record after the clock has gone back."""

from msgspec.structs import replace

from lowtide.products import schedule, verification
from lowtide.products.product import Product
from lowtide.rewinding import Rewind, is_ahead
from lowtide.settings import Shop


def rewind(product: Product, clock: Rewind, shop: Shop) -> None:
    """All but its history, most of which is outside the record."""
    now, price, listings = clock.now, product.price, product.listings
    if (confirmed := price.confirmed) is not None:
        price.confirmed = replace(confirmed, at=clock.aged(confirmed.at, shop.min_interval))
    schedule.rewind(product, clock, shop, aged=price.confirmed != confirmed)
    verification.rewind(product, clock)
    product.leads.claims = tuple(c for c in product.leads.claims if not is_ahead(c.at, now))
    listings.links = tuple(replace(x, since=clock.stamp(x.since)) for x in listings.links)
    if (offer := listings.offer) is not None and is_ahead(offer.at, now):
        listings.offer = replace(offer, at=clock.aged(offer.at, shop.min_interval))
