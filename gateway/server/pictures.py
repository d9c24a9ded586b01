"""Products' pictures, fetched by the server so that a shop never sees who is looking."""

import asyncio
from base64 import b64decode, b64encode
from contextlib import suppress
from functools import lru_cache
from io import BytesIO

from actors.core.context import Unreachable
from actors.fetcher.visit import VISIT_DEADLINE_S
from gateway.server.service import Service
from lowtide.ids import digest
from lowtide.observations import Failure
from lowtide.products import Product
from lowtide.times import DAY, HOUR, MINUTE, SECOND
from storage.ports import Commit, Span, Unavailable
from storage.queries import find, keys_by_time
from storage.tables.pictures import PICTURES, PICTURES_BY_EXPIRY, Picture
from storage.tables.shops import read_shop

_BYTES_MAX = 5 * 1024 * 1024
_PIXELS_MAX = 25_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF")
_SIDE = 400
_KEPT_MAX = 10_000
_KEPT_FOR = 180 * DAY
_WAITING_MAX = 200
_SHARE_OF_LIMIT = 0.1
_SHARE_WINDOW = 15 * MINUTE


def thumbnail(body: bytes) -> bytes:
    """Drawn afresh as WebP, so only pixels reach a browser. Empty if it is no raster picture."""
    from PIL import Image, ImageOps

    try:
        with Image.open(BytesIO(body), formats=_FORMATS) as image:
            if image.width * image.height > _PIXELS_MAX:
                return b""
            image.thumbnail((_SIDE, _SIDE))
            drawn = BytesIO()
            ImageOps.exif_transpose(image).convert("RGBA").save(drawn, "WEBP", quality=80)
    except Exception:  # each decoder has its own ways to fail on a damaged file
        return b""
    return drawn.getvalue()


class Gallery:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting: dict[str, dict[str, Product]] = {}  # by shop, then by picture
        self._workers: set[asyncio.Task[None]] = set()
        self._drawing = asyncio.Lock()  # a decoded picture can take 100 MB

    async def picture_of(self, product: Product) -> bytes | None:
        """Empty if there is none to show, and None while it is on its way."""
        url = product.details.image
        if not url or not product.fetched:
            return b""
        try:
            shop = self._service.settings.shop_for(url).name
        except ValueError:
            return b""
        kept = await find(self._service.db, PICTURES, digest(url, 16))
        if kept is None or kept.expires_at <= self._service.clock.now():
            self._want(shop, url, product)
        return b64decode(kept.webp) if kept else None

    def _want(self, shop: str, url: str, product: Product) -> None:
        if sum(map(len, self._waiting.values())) >= _WAITING_MAX:
            return
        if shop not in self._waiting:
            worker = asyncio.create_task(self._work(shop))
            self._workers.add(worker)
            worker.add_done_callback(self._workers.discard)
        self._waiting.setdefault(shop, {})[url] = product

    async def _work(self, name: str) -> None:
        """One at a time and within a share of the limit, since prices matter more."""
        service, waiting = self._service, self._waiting[name]
        try:
            with suppress(Unreachable, Unavailable):  # the next look asks again
                shop, state = await read_shop(service.db, service.settings, name)
                rate = state.rate(shop)
                share = max(rate * _SHARE_OF_LIMIT * _SHARE_WINDOW / SECOND, 1)
                while waiting and not shop.paused and await self._spend(name) <= share:
                    url = next(iter(waiting))
                    await self._fetch(url, waiting[url])
                    await asyncio.sleep(2 / rate)  # leaves the next token to a page
                    del waiting[url]
        finally:
            del self._waiting[name]

    async def _spend(self, shop: str) -> int:
        now = self._service.clock.now()
        return await self._service.log.count(f"pictures:{shop}", 1, now=now, window=_SHARE_WINDOW)

    async def _fetch(self, url: str, product: Product) -> None:
        service = self._service
        fetcher = service.roster.owner("fetcher", product.id)
        body: bytes | Failure = await service.peers.call(
            fetcher, "picture", product.url, url, _BYTES_MAX, timeout_s=VISIT_DEADLINE_S + 5
        )
        if isinstance(body, Failure):
            webp, lifetime = b"", 7 * DAY if body.cause.lasting else HOUR
        else:
            async with self._drawing:
                webp = await asyncio.to_thread(thumbnail, body)
            lifetime = _KEPT_FOR if webp else 7 * DAY
        commit = Commit()
        kept = await keys_by_time(service.db, PICTURES_BY_EXPIRY, Span(), limit=_KEPT_MAX + 10)
        for id in kept[: max(len(kept) + 1 - _KEPT_MAX, 0)]:
            commit.delete(PICTURES, id)
        picture = Picture(digest(url, 16), service.clock.now() + lifetime, b64encode(webp).decode())
        await service.db.commit(commit.put(PICTURES, picture))


gallery_of = lru_cache(maxsize=1)(Gallery)  # a process serves one service
