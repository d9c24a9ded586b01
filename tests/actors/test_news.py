"""News that concerns every alert on a product is taken in commits of a bounded size."""

from collections import Counter

import pytest

from actors.core.messages import Create, Merged, NotRead
from lowtide.alerts.alert import Alert, alert_id
from lowtide.alerts.rules import Below
from lowtide.ids import subject_id
from lowtide.observations import Cause, Failure
from lowtide.products import Product
from lowtide.products.product import Confirmed, Price, Schedule
from lowtide.scheduling.lanes import Lane
from sim.harness.rig import Rig
from storage.adapters.memory import MemoryDatabase, MemoryLog
from storage.ports import Commit, Span
from storage.tables.alerts import ALERTS
from storage.tables.products import PRODUCTS

LINK, SURVIVOR = subject_id("p", "link"), subject_id("p", "survivor")
GONE = NotRead(LINK, Failure(Cause.GONE, "gone"))
COUNT = 2500


async def store(rig, **fields):
    product = Product(LINK, "https://shop.test/a", "shop.test", Schedule(Lane.NEW, 0), **fields)
    await rig.db.commit(Commit().put(PRODUCTS, product))


async def states(rig):
    alerts = await rig.db.scan(ALERTS, Span(), limit=3 * COUNT)
    return Counter((alert.subject, alert.state) for alert in alerts)


@pytest.fixture
async def rig():
    rig = Rig(MemoryDatabase(), MemoryLog(), 0)
    ids = (alert_id(LINK, f"{n:012x}") for n in range(COUNT))
    await rig.apply(Create(LINK, Alert(id, LINK, "000uada", Below(100), 0)) for id in ids)
    return rig


@pytest.mark.parametrize(
    ("news", "merged_into", "ends"),
    [
        (GONE, None, [(LINK, "failed")]),
        (Merged(LINK), SURVIVOR, [(LINK, "moved"), (SURVIVOR, "pending")]),
    ],
)
async def test_it_reaches_them_all_a_page_at_a_time(rig, news, merged_into, ends):
    await store(rig, merged_into=merged_into)
    await rig.post([news])
    await rig.owners[-1]._turn()
    assert 0 < (await states(rig))[ends[0]] < COUNT
    await rig.apply()
    assert await states(rig) == dict.fromkeys(ends, COUNT)


async def test_giving_up_stops_once_the_product_has_been_read(rig):
    await store(rig)
    await rig.post([GONE])
    await rig.owners[-1]._turn()
    halfway = await states(rig)
    await store(rig, price=Price(confirmed=Confirmed(200, "in_stock", 0)))
    await rig.apply()
    assert await states(rig) == halfway
