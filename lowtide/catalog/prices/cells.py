"""The cells of a matrix: what every screen and export shows for one item at each shop."""

from msgspec import Struct

from lowtide.catalog.prices.item_prices import Price
from lowtide.times import SECOND


class Cell(Struct, frozen=True):
    url: str  # of the listing that stands for the shop
    cents: int | None  # as compared; null unless the listing is matched and can be compared
    age_seconds: int | None
    note: str | None  # why it is not ranked, and how it was converted


def cells(prices: list[Price], now: int) -> dict[str, Cell]:
    """By shop. One with no link has no cell."""
    found: dict[str, Cell] = {}
    for price in sorted(prices, key=_preference):
        if price.link.shop not in found:
            found[price.link.shop] = _cell(price, now)
    return found


def _preference(price: Price) -> tuple[int, ...]:
    """The cheapest ranked link, or else the one that is likeliest to be the item."""
    if price.excluded is None:
        return 0, price.total or 0
    listing, rejected = price.listing, price.link.decision == "rejected"
    return 1, rejected, not listing.mapping.matched, listing.delisted, listing.offer is None


def _cell(price: Price, now: int) -> Cell:
    offer, rate = price.listing.offer, price.rate
    if offer is None or not price.listing.mapping.matched:
        return Cell(price.link.url, None, None, price.excluded)
    converted = f"converted from {rate.currency} at {rate.rate} ({rate.date})" if rate else None
    note = "; ".join(filter(None, (price.excluded, converted))) or None
    return Cell(price.link.url, price.total, max(now - offer.at, 0) // SECOND, note)
