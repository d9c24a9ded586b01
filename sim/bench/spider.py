"""The baseline: `python -m sim.bench.spider PRODUCTS SECONDS ORIGIN...` reads shops with Scrapy.

It takes the JSON-LD with one selector and stores nothing. It prints a line once it is reading,
and at the end how many pages it read and how many of those had JSON-LD.
"""

import json
import random
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Any

import scrapy
from scrapy.crawler import AsyncCrawlerProcess

_AT_ONCE = 16
_GRACE_S = 60
_SETTINGS = {
    "CONCURRENT_REQUESTS": _AT_ONCE,
    "CONCURRENT_REQUESTS_PER_DOMAIN": _AT_ONCE,
    "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
    "LOG_LEVEL": "ERROR",
    # Work that this job does not need.
    "COOKIES_ENABLED": False,
    "METAREFRESH_ENABLED": False,
    "REFERER_ENABLED": False,
    "RETRY_ENABLED": False,
    # It listens on no port, and reaches nothing but the shop.
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "HTTPPROXY_ENABLED": False,
    "REDIRECT_ENABLED": False,
}


class Prices(scrapy.Spider):  # type: ignore[misc,unused-ignore]
    name = "prices"
    origins: list[str]
    products: int
    seconds: float
    read = with_data = 0
    ends_at = 0.0

    async def start(self) -> AsyncIterator[Any]:
        for _ in range(2 * _AT_ONCE):
            yield self._request()

    def parse(self, response: Any) -> Iterator[Any]:
        if not self.read:
            self.ends_at = time.monotonic() + self.seconds
            print("reading", flush=True)
        self.read += 1
        for text in response.css('script[type="application/ld+json"]::text').getall():
            with suppress(ValueError):
                json.loads(text)
                self.with_data += 1
                break
        if time.monotonic() < self.ends_at:
            yield self._request()

    def closed(self, reason: str) -> None:
        print(self.read, self.with_data, flush=True)

    def _request(self) -> Any:
        number = random.randrange(self.products)
        url = f"{self.origins[number % len(self.origins)]}/p/{number}"
        return scrapy.Request(url, dont_filter=True)


if __name__ == "__main__":
    products, seconds, origins = int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:]
    process = AsyncCrawlerProcess(_SETTINGS | {"CLOSESPIDER_TIMEOUT": seconds + _GRACE_S})
    process.crawl(Prices, origins=origins, products=products, seconds=seconds)
    process.start()
