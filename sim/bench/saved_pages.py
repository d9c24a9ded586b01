"""A shop that serves pages saved from real shops, some of them at a second price."""

import gzip
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import NamedTuple
from urllib.parse import urlsplit

from actors.core.web import Response
from lowtide.errors import UserError
from lowtide.observations import Failure, Observation, observe
from lowtide.reading import Hints, Reading, extract
from sim.shop import Catalog, Product, Served, Shop, splice
from sim.shop.hosting import PLAIN, Hosting
from sim.shop.restless import notices, stirred, under_title

_BYTES_MIN = 20_000  # anything smaller is a fragment, and would flatter the figures
_CONTENT_TYPE = "text/html; charset=utf-8"
_HEADERS = {"content-type": _CONTENT_TYPE, "content-encoding": "gzip"}
_URL = "http://127.0.0.1/p/0"


def saved_pages(folder: Path) -> list[bytes]:
    bodies = []
    for path in sorted([*folder.glob("*.html"), *folder.glob("*.html.gz")]):
        try:
            body = path.read_bytes()
            bodies.append(gzip.decompress(body) if path.suffix == ".gz" else body)
        except (OSError, EOFError) as error:
            raise UserError(f"{path}: {error}") from None
    if whole := [body for body in bodies if len(body) >= _BYTES_MIN]:
        return whole
    raise UserError(f"{folder} has no .html or .html.gz page of {_BYTES_MIN:,} bytes or more")


class Version(NamedTuple):
    cents: int
    to_title: splice.Fixed
    rest: splice.Fixed


class SavedShop(Shop):
    """Its products share the pages in turn. New notices stand under the title at every visit."""

    def __init__(self, catalog: Catalog, folder: Path, hosting: Hosting = PLAIN) -> None:
        super().__init__(catalog, hosting=hosting)
        bodies, kinds = map(_homeless, saved_pages(folder)), self._pages.restless
        self.versions = [found for body in bodies if (found := _versions(body, kinds))]
        self.repriced = sum(len(versions) > 1 for versions in self.versions)
        if not self.repriced:
            raise UserError(f"{folder} has no page whose price can be both read and rewritten")
        self._shown = [0] * len(catalog.products)

    def maybe_reprice(self, product: Product, chance: float) -> None:
        number, versions = product.number, self.versions[product.number % len(self.versions)]
        # The pages that can change do so more often, to make up for those that cannot.
        if self.random.random() < chance * len(self.versions) / self.repriced:
            self._shown[number] = (self._shown[number] + 1) % len(versions)

    def serve(self, product: Product, headers: Mapping[str, str]) -> Response:
        number = product.number
        cents, to_title, rest = self.versions[number % len(self.versions)][self._shown[number]]
        self.observer.served(Served(self.clock(), number, cents))
        parts = to_title, notices(self._pages.restless, self.random), rest
        return Response(200, _HEADERS, splice.gzipped(parts))


def _homeless(body: bytes) -> bytes:
    """Without its own address, by which Lowtide would merge the products that share the page."""
    own = urlsplit(extract(body, _URL).canonical or "")
    if len(own.path) > 1:
        origins = (f"https://{own.netloc}", f"http://{own.netloc}", "")
        for link in (f"{origin}{own.path}".encode() for origin in origins):
            body = body.replace(link, b"").replace(link.replace(b"/", rb"\/"), b"")
    return re.sub(rb"""rel=["']?canonical["']?""", b"", body)


def _versions(body: bytes, kinds: Sequence[str]) -> list[Version]:
    """The page if it has a price, and a cheaper copy if rewriting its digits gives one."""
    reading = _read_as_served(body, kinds)
    seen = observe(reading, _URL, Hints())
    if isinstance(seen, Failure) or not (reading.price and seen.cents):
        return []
    pages = {seen.cents: body}
    lower, changed = repriced(body, reading.price, Decimal("0.88"))
    reading = _read_as_served(changed, kinds)
    cheaper = observe(reading, _URL, Hints())
    if (
        isinstance(cheaper, Observation)
        and cheaper.cents
        and reading.price == lower
        and cheaper.basis == seen.basis  # or it would be quarantined as a redesign
    ):
        pages[cheaper.cents] = changed
    return [
        Version(cents, splice.Fixed(page[:at]), splice.Fixed(page[at:]))
        for cents, page in pages.items()
        for at in [under_title(page)]
    ]


def _read_as_served(body: bytes, kinds: Sequence[str]) -> Reading:
    return extract(stirred(body, kinds, Random(0)), _URL, content_type=_CONTENT_TYPE)


def repriced(body: bytes, price: Decimal, factor: Decimal) -> tuple[Decimal, bytes]:
    """A new price and its page. Only the whole units are multiplied."""
    whole, fraction = divmod(price, 1)
    new_whole = int(whole * factor)
    return new_whole + fraction, _rewritten(body, int(whole), int(fraction * 100), new_whole)


def _rewritten(body: bytes, whole: int, cents: int, new_whole: int) -> bytes:
    """The amount may be written as 1299.50, 1,299.5, 1.299,50 or 129950, or with tags inside."""
    digits = f"{whole:,}".replace(",", "([,. ]?)")
    ending = f"[.,]?{cents:02d}|[.,]{str(cents).zfill(2).rstrip('0') or 0}|<"
    pattern = rf"(?<![\w.,#-]){digits}(?=(?:{ending})(?!\d){'' if cents else r'|[^0-9a-z%.,]'})"

    def write(found: re.Match[bytes]) -> bytes:
        return f"{new_whole:,}".encode().replace(b",", found[1] if found.lastindex else b"")

    return re.sub(pattern.encode(), write, body)
