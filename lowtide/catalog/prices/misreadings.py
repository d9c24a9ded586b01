"""When a product's page was misread. Stored offers never change, so they are masked as read."""

from msgspec import Struct
from msgspec.structs import replace

from lowtide.products.offers import Offer, Terms

_PERIODS_MAX = 100


class Misreadings(Struct, frozen=True):
    catalog: str
    product: str
    periods: tuple[tuple[int, int], ...] = ()  # from, and up to but not including

    def including(self, since: int, until: int) -> "Misreadings":
        periods = (*(each for each in self.periods if each[0] < since), (since, until))
        return replace(self, periods=periods[-_PERIODS_MAX:])

    def covers(self, offer: Offer | None) -> bool:
        """A feed's price or a list's was not read from the page."""
        if offer is None or offer.product != self.product or offer.source in ("feed", "list"):
            return False
        return bool(offer.cents) and any(start <= offer.at < end for start, end in self.periods)


def masked(offer: Offer) -> Offer:
    return replace(
        offer,
        quality="rejected",
        reason="the price was misread, and the reading has since been corrected",
        cents=None,
        availability=None,
        terms=Terms(),
    )
