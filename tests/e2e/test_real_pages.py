"""The main job on Ray, with pages saved from real shops and the default verification."""

import asyncio
import re
from decimal import Decimal

import pytest
from aiohttp import web

from sim.bench.saved_pages import repriced
from sim.reading_score import labelled_pages
from tests.support.fixtures import fetched_again, inbox_of, shown, track, until

# Shops of several kinds and languages, whose pages write the price in ways that `repriced` finds.
PAGES = (
    "bestbuy-anker",
    "ebay-coin-set",
    "esprit-barbecue-martinsen",
    "headphones-com-sundara",
    "ifixit-toolkit",
    "joco-cup",
    "newtwist-necklace",
    "otto-fridge",
    "steam-rdr2",
    "walmart-ninja",
)


class SavedPage:
    def __init__(self, shop, label, body):
        self.shop, self.label, self.body = shop, label, body
        self.path = "/" + label.file.partition(".")[0]
        self.cents = int(label.price[0] * 100)
        self.standing, self.once = body, []
        shop.routes[self.path] = self.answer

    async def answer(self, request):
        body = self.once.pop() if self.once else self.standing
        return web.Response(body=body, content_type="text/html")

    def times(self, factor):
        price, body = repriced(self.body, self.label.price[0], Decimal(factor))
        return int(price * 100), body


@pytest.fixture
def pages(shop, shared_pages):
    """All at one host, as a shop's several layouts would be."""
    return [
        SavedPage(shop, label, body)
        for label, body in labelled_pages(shared_pages)
        if label.file.partition(".")[0] in PAGES
    ]


@pytest.mark.slow
async def test_a_typo_tells_nothing_and_a_drop_is_told_once(start, pages):
    defaults = '[defaults]\nrequests_per_second = 20\nmin_interval = "500ms"'
    server = await start(in_process=False, top=f"[actors]\nfetchers = 1\n{defaults}")
    admin = server.admin
    assert len(pages) == len(PAGES)

    async def settle():
        await asyncio.gather(*(fetched_again(page.shop, page.path, 3) for page in pages))

    alerts = [await track(admin, page.shop.url + page.path, page.cents - 100) for page in pages]
    assert [(alert["current_cents"], alert["currency"]) for alert in alerts] == [
        (page.cents, page.label.currency) for page in pages
    ]

    for page in pages:
        page.once.append(page.times("0.1")[1])
    await until(lambda: not any(page.once for page in pages))
    await settle()
    assert await admin.all("notifications") == []
    # Each typo was read and held, and did not just spoil its page.
    held = r'lowtide_failures_total.*"(?:jump|conflict|redesign)".* (\S+)'
    counts = re.findall(held, await admin.get("/metrics"))
    assert sum(map(float, counts)) == len(pages)

    # Half of the drops are over 30%, and so need a second look.
    lowered = {}
    for number, (page, alert) in enumerate(zip(pages, alerts, strict=True)):
        lowered[alert["alert_id"]], page.standing = page.times("0.6" if number % 2 else "0.88")
    for alert in alerts:
        await shown(admin, alert["product_id"], lowered[alert["alert_id"]])
    await settle()
    inbox = await inbox_of(admin, len(pages))
    assert sorted((each["alert_id"], each["cents"]) for each in inbox) == sorted(lowered.items())
    for page, alert in zip(pages, alerts, strict=True):
        history = await admin.get(f"/products/{alert['product_id']}/history?range=all")
        prices = [segment["cents"] for segment in history["segments"]]
        assert prices == [page.cents, lowered[alert["alert_id"]]]
