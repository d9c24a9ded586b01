"""An admin's overrides reach every actor that uses a shop's settings."""

import asyncio

from actors.core.messages import Control
from actors.fetcher import reading
from actors.poller.poller import Poller
from actors.shard.products.messages import Enlist
from lowtide.alerts.rules import Below
from lowtide.products.offers import Listed
from lowtide.reading import Hints
from lowtide.scheduling.shop_state import Controls
from sim.scenarios.faults.model.events import Committed
from tests.actors.scene import directed
from tests.actors.test_long_runs import track


@directed
async def test_the_shard_uses_a_locale_that_an_admin_set(scene):
    scene.users.submit([Control("000", Controls("busy", hints=Hints(locale="en-CA")))])
    await track(scene, Below(1))
    product = scene.product()
    scene.users.submit([Enlist(product.id, Listed("000i", product.url), 0)])
    await asyncio.sleep(5)
    (told, *_) = [m for _, commit in scene.told(Committed) for m in commit.messages("Offered")]
    assert told["offer"]["market"] == "en-CA"


@directed
async def test_pages_are_fetched_while_the_poller_is_busy(scene, monkeypatch):
    monkeypatch.setattr(Poller, "_reconcile", lambda *_: asyncio.sleep(14.9))
    await track(scene, Below(1))
    assert scene.product().confirmed


@directed
async def test_the_place_that_won_on_other_pages_reaches_the_reader(scene, monkeypatch):
    told, extract = [], reading.extract

    def noting(*arguments, hints, **options):
        told.append(hints.won_places)
        return extract(*arguments, hints=hints, **options)

    monkeypatch.setattr(reading, "extract", noting)
    scene.start()
    *others, last = scene.articles
    for articles in (others, [last]):
        for article in articles:
            scene.users.track(article, [Below(1)], {})
        await asyncio.sleep(15)
    assert told[0] == ()
    assert told[-1]
