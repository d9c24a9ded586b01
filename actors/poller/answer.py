"""What the reader of each kind of poll is given."""

from typing import NamedTuple

from lowtide.settings import Settings, Shop
from lowtide.sources.polls import Poll
from lowtide.urls import normalise


class Answer(NamedTuple):
    poll: Poll
    body: bytes
    content_type: str | None
    at: int
    shop: Shop  # the poll's, under an admin's controls
    settings: Settings

    def product_link(self, link: str) -> str:
        """Raises ValueError for another shop's link: a shop speaks only for itself."""
        url = normalise(link, self.shop.hints)
        if self.settings.shop_for(url).name != self.shop.name:
            raise ValueError(f"{url[:100]} is not on this shop's hosts")
        return url
