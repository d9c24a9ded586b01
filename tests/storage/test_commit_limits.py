"""The largest inputs that the API allows, against what one MongoDB transaction can hold."""

from contextlib import suppress

import bson
import pytest
from msgspec import json

from actors.core.inputs import size
from actors.core.messages import Add, Create, Outcome, hand_offs
from actors.core.roster import Roster
from actors.shard.catalogs.messages import Revised
from actors.shard.products import batch
from actors.shard.products.messages import Offered
from lowtide.alerts.alert import Alert, Options, alert_id
from lowtide.alerts.limits import NOTE_MAX, TAG_MAX, TAGS_MAX
from lowtide.alerts.rules import Below
from lowtide.catalog.files.importing import TEXT_MAX
from lowtide.catalog.model import LINKS_AN_ITEM_MAX, Catalog, Item, Link, catalog_id, item_id
from lowtide.catalog.prices.item_prices import ItemPrices, LinkPrice
from lowtide.ids import subject_id
from lowtide.observations import Details, Observation, Sibling
from lowtide.products.offers import Identity, Offer
from lowtide.settings import Actors, Settings
from lowtide.times import DAY, MINUTE
from lowtide.urls import URL_LENGTH_MAX
from sim.harness.rig import Rig
from storage.adapters.memory import MemoryDatabase, MemoryLog
from storage.adapters.mongo import MongoDatabase
from storage.adapters.mongo.documents import to_document
from storage.ports import Commit, Span, Unavailable
from storage.queries import read_all
from storage.tables.alerts import NOTIFICATIONS
from storage.tables.catalogs import CATALOGS, ITEM_PRICES, ITEMS, PAST_ITEM_PRICES
from storage.tables.owners import SET_ASIDE
from storage.tables.products import PRODUCTS

DOCUMENT_BYTES_MAX = 16 << 20
TRANSACTION_BYTES_MAX = 12 << 20  # as BSON, which is a little longer than what the owner counts
VARIANTS_MAX = 200
NOW = 20_000 * DAY


def widest(length):
    return "\U0001f600" * length


def longest_url(name):
    return f"https://shop.example/{name}/".ljust(URL_LENGTH_MAX, "x")


class Measured(MemoryDatabase):
    """Weighs each commit as MongoDB's documents."""

    def __init__(self):
        super().__init__()
        self.document_bytes = self.transaction_bytes = self.records = 0
        self.heaviest = None

    async def commit(self, commit):
        stored = [(swap.table, swap.key, swap.record) for swap in commit.swaps]
        stored += [
            (table, *each) for table in commit.writes for each in commit.writes[table].items()
        ]
        sizes = [len(bson.encode(to_document(*each))) for each in stored if each[2] is not None]
        self.document_bytes = max([self.document_bytes, *sizes])
        self.records = max(self.records, len(stored))
        if sum(sizes) > self.transaction_bytes:
            self.transaction_bytes, self.heaviest = sum(sizes), stored
        await super().commit(commit)

    async def assert_within_limits(self):
        assert self.document_bytes < DOCUMENT_BYTES_MAX
        assert self.transaction_bytes < TRANSACTION_BYTES_MAX
        assert await read_all(self, SET_ASIDE, Span()) == []


@pytest.fixture
def rig():
    rig = Rig(Measured(), log := MemoryLog(), NOW, Settings(database="mongodb://db.example"))
    rig.log = log
    return rig


def largest_offer(url, at, cents):
    identity = Identity(*[widest(TEXT_MAX)] * 6)
    product = subject_id("p", url)
    return Offer(product, url, at, "fetch", 1, cents=cents, currency="USD", identity=identity)


async def store_largest_items(db, count):
    id = catalog_id("largest")
    listings = {"shop.example": count * LINKS_AN_ITEM_MAX}
    catalog = Catalog(id, "owner", "Shop", "USD", NOW, items=count, listings=listings)
    await db.commit(Commit().put(CATALOGS, catalog))
    items = []
    for number in range(count):
        urls = [longest_url(f"{number}-{n}") for n in range(LINKS_AN_ITEM_MAX)]
        links = tuple(Link(url, "shop.example", decision="confirmed") for url in urls)
        items.append(item := Item(item_id(id, f"a{number}"), f"a{number}", links=links))
        offers = {url: largest_offer(url, NOW - MINUTE, 900) for url in urls}
        listed = {url: LinkPrice(offer=offer, waiting=offer) for url, offer in offers.items()}
        await db.commit(Commit().put(ITEMS, item).put(ITEM_PRICES, ItemPrices(item.id, listed)))
    return catalog, items


async def test_offers_to_many_of_the_largest_items_fit_a_transaction(rig, mongo_url, stack):
    _, items = await store_largest_items(rig.db, 6)
    urls = {item.id: item.links[0].url for item in items}
    await rig.apply(Offered(id, url, largest_offer(url, NOW, 800)) for id, url in urls.items())

    prices = await rig.db.get(ITEM_PRICES, urls)
    assert [prices[id].listings[url].offer.cents for id, url in urls.items()] == [800] * len(items)
    await rig.db.assert_within_limits()

    heaviest = Commit()
    for table, _, record in rig.db.heaviest:
        if record is not None:
            heaviest.put(table, record)
    mongo = await MongoDatabase.open(mongo_url, list(heaviest.writes))
    stack.push_async_callback(mongo.close)
    await mongo.commit(heaviest)
    assert await mongo.entries(ITEM_PRICES, Span(), limit=9) == sorted(heaviest.writes[ITEM_PRICES])


@pytest.mark.slow
async def test_a_sweep_over_the_largest_items_takes_smaller_steps(rig):
    catalog, items = await store_largest_items(rig.db, 2)
    await rig.apply([Revised(catalog.id)])
    for _ in items:
        rig.clock.time += MINUTE
        await rig.apply()

    assert len(await rig.db.entries(PAST_ITEM_PRICES, Span(), limit=9)) == len(items)
    await rig.db.assert_within_limits()


async def add(rig, urls):
    ids = [subject_id("p", url) for url in urls]
    await rig.apply(Add(id, url, NOW) for id, url in zip(ids, urls, strict=True))
    return ids


async def fetched(rig, *pages):
    """Logs them as one entry, as a fetcher does with what it has read in a tenth of a second."""
    outcomes = [Outcome(id, order, rig.clock.time, seen, 1) for id, order, seen in pages]
    await rig.log.append({0: json.encode(outcomes)})


def page(cents, siblings=()):
    details = Details(widest(TEXT_MAX), longest_url("picture"))
    return Observation(cents, "USD", "in_stock", details, support=2, siblings=siblings)


async def test_one_log_entry_with_many_whole_families_is_divided_and_keeps_its_order(
    rig, monkeypatch
):
    for module in (size, batch):
        monkeypatch.setattr(module, "RECORDS_MAX", 1000)  # or it would take 200 families
    urls = [f"https://shop.example/{number}" for number in range(4)]
    ids = await add(rig, urls)

    def family(url, cents):
        links = [url, *(f"{url}/{n}" for n in range(1, VARIANTS_MAX))]
        return page(cents, tuple(Sibling(link, link[-3:], cents=cents) for link in links))

    await fetched(rig, *((id, 1, family(url, 900)) for id, url in zip(ids, urls, strict=True)))
    await fetched(rig, *((id, 2, page(850)) for id in ids))
    await rig.apply()

    # An outcome that came after a later one would have been ignored, and its family with it.
    assert len(await read_all(rig.db, PRODUCTS, Span())) == len(ids) * VARIANTS_MAX
    assert {each.confirmed.cents for each in (await rig.db.get(PRODUCTS, ids)).values()} == {850}
    assert rig.db.records <= 1000
    await rig.db.assert_within_limits()


def largest_alerts(product, count):
    tags = tuple(f"{n:02d}{widest(TAG_MAX - 2)}" for n in range(TAGS_MAX))
    options = Options(note=widest(NOTE_MAX), tags=tags)
    ids = (alert_id(product, f"{number:012x}") for number in range(count))
    return [Create(product, Alert(id, product, "000u", Below(800), NOW, (), options)) for id in ids]


async def test_a_drop_that_fires_thousands_of_the_largest_alerts_fits_transactions(rig):
    (product,) = await add(rig, [longest_url("kettle")])
    await fetched(rig, (product, 1, page(900)))
    await rig.apply()
    for start in range(0, len(alerts := largest_alerts(product, 3500)), 500):
        await rig.apply(alerts[start : start + 500])
    await fetched(rig, (product, 2, page(790)))
    await rig.apply()

    assert len(await rig.db.entries(NOTIFICATIONS, Span(), limit=9999)) == len(alerts)
    await rig.db.assert_within_limits()


def test_long_messages_are_handed_off_in_small_documents_and_in_order():
    alerts = largest_alerts(subject_id("p", "kettle"), 501)
    posted = list(hand_offs(alerts, Roster(Actors(shards=1)), "gateway", "1"))

    assert max(len(each.messages.encode()) for each in posted) <= 1 << 20
    posted.sort(key=lambda each: each.sequence)
    assert [m for each in posted for m in json.decode(each.messages, type=list[Create])] == alerts


async def test_a_turn_that_a_slow_database_cannot_finish_is_made_smaller(rig, monkeypatch):
    commit = rig.db.commit

    async def slow(given):
        if len(given.writes.get(PRODUCTS, ())) > 150:
            raise Unavailable("no answer in time")
        await commit(given)

    monkeypatch.setattr(rig.db, "commit", slow)
    urls = [f"https://shop.example/{number}" for number in range(400)]
    await rig.post(Add(subject_id("p", url), url, NOW) for url in urls)
    for _ in range(30):
        with suppress(Unavailable):
            await rig.apply()
    assert len(await rig.db.entries(PRODUCTS, Span(), limit=999)) == len(urls)
