"""A shard's work on a catalog, a turn at a time, over days."""

from datetime import UTC, date, datetime
from types import SimpleNamespace

from msgspec.structs import replace

from actors.core.roster import Roster
from actors.core.turn import Turn
from actors.shard.catalogs.handler import Catalogs
from actors.shard.catalogs.messages import Revised, Tend
from actors.shard.products.messages import Offered
from lowtide.catalog.model import Catalog, Item, Link, Schedule, catalog_id, item_id
from lowtide.catalog.prices.item_prices import compare
from lowtide.ids import product_id
from lowtide.observations import Cause, Failure
from lowtide.products import commands, listings
from lowtide.products.offers import Listed, Offer, Public
from lowtide.products.product import Confirmed
from lowtide.scheduling.lanes import Lane
from lowtide.settings import Settings, Shop
from lowtide.times import DAY, HOUR, from_datetime
from sim.harness.rig import Rig
from storage.adapters.memory import MemoryDatabase, MemoryLog
from storage.ports import Commit, Span
from storage.tables import catalogs as tables
from storage.tables.alerts import NOTIFICATIONS
from storage.tables.catalogs import items_with_prices
from storage.tables.products import PRODUCTS

MARCH_1 = from_datetime(datetime(2027, 3, 1, tzinfo=UTC))
CATALOG = Catalog(
    catalog_id("a"), "000u1", "Gear", "USD", 0, "Asia/Tokyo", items=1, listings={"s": 1}
)
ITEM = Item(
    item_id(CATALOG.id, "K"), "K", MARCH_1, links=(Link("http://s/k", "s", None, "confirmed"),)
)


async def stored(catalog):
    db = MemoryDatabase()
    await db.commit(Commit().put(tables.CATALOGS, catalog).put(tables.ITEMS, ITEM))
    return db


async def apply(db, now, message):
    context = SimpleNamespace(db=db, settings=Settings(), roster=Roster(Settings().actors))
    turn = Turn(db, now)
    await Catalogs("shard-0", context).apply(turn, [message])
    await db.commit(turn.commit)
    return turn


async def observe(db, at, cents):
    offer = Offer(
        product_id("http://s/k"), "http://s/k", at, "fetch", 1, cents=cents, currency="USD"
    )
    await apply(db, at, Offered(ITEM.id, offer.url, offer))


async def test_the_matrix_of_a_past_day_has_that_days_prices_and_items():
    db = await stored(CATALOG)
    await observe(db, MARCH_1 + HOUR, 100)
    await observe(db, MARCH_1 + 2 * HOUR, 90)
    await observe(db, MARCH_1 + 2 * DAY + 16 * HOUR, 80)  # the 4th, in Tokyo
    edited = replace(ITEM, own_cents=5, since=MARCH_1 + 2 * DAY)
    await db.commit(Commit().put(tables.PAST_ITEMS, tables.PastItem(ITEM, edited.since)))
    assert await items_with_prices(db, CATALOG, [edited], date(2027, 2, 28)) == []
    for day, expected in {1: (None, 90), 2: (None, 90), 3: (5, 90), 4: (5, 80)}.items():
        ((item, board),) = await items_with_prices(db, CATALOG, [edited], date(2027, 3, day))
        assert (item.own_cents, board.listings["http://s/k"].offer.cents) == expected


async def test_a_rebuild_restores_a_board_from_the_observations_that_were_shown():
    db, id = await stored(CATALOG), product_id("http://s/k")
    await db.commit(Commit().put(PRODUCTS, commands.create(id, "http://s/k", Lane.NEW, 0)))
    await observe(db, MARCH_1, 100)
    await db.commit(Commit().put(tables.CATALOGS, replace(CATALOG, continuous=False)))
    await observe(db, MARCH_1 + HOUR, 90)
    (board,) = await db.scan(tables.ITEM_PRICES, Span(), limit=1)
    board.listings["http://s/k"].offer = None
    await db.commit(Commit().put(tables.ITEM_PRICES, board))
    await apply(db, MARCH_1 + DAY, Revised(CATALOG.id, rebuild=True))
    ((_, board),) = await items_with_prices(db, CATALOG, [ITEM], None)
    assert board.listings["http://s/k"].offer.cents == 100


async def test_a_deadline_that_passed_while_lowtide_was_off_is_told_with_the_reason():
    db = await stored(replace(CATALOG, schedule=Schedule("07:00")))
    await apply(db, MARCH_1, Tend(CATALOG.id))
    for later in range(3):
        await apply(db, MARCH_1 + 3 * DAY + later, Tend(CATALOG.id))
    (told,) = await db.scan(NOTIFICATIONS, Span(), limit=9)
    assert "was not running" in told.about.text


async def test_runs_and_offers_go_on_after_a_clock_that_ran_ahead_is_corrected():
    db = await stored(replace(CATALOG, schedule=Schedule("07:00")))
    rig = Rig(db, MemoryLog(), MARCH_1 + 300 * DAY)
    await observe(db, rig.clock.time, 100)
    await rig.apply([Tend(CATALOG.id)])
    rig.clock.time += DAY
    await rig.apply([Tend(CATALOG.id)])
    runs = len(await db.scan(tables.RUNS, Span(), limit=9))

    rig.clock.time = MARCH_1
    await rig.apply()
    ((item, board),) = await items_with_prices(db, CATALOG, [ITEM], None)
    assert compare(CATALOG, item, board, MARCH_1)[0].excluded == "too old"
    await observe(db, MARCH_1 + HOUR, 90)
    ((_, board),) = await items_with_prices(db, CATALOG, [ITEM], None)
    assert board.listings["http://s/k"].offer.cents == 90
    for later in (HOUR, DAY):
        rig.clock.time += later
        await rig.apply()
    assert len(await db.scan(tables.RUNS, Span(), limit=9)) == runs + 1


async def test_a_price_is_unranked_only_while_its_link_is_known_to_be_dead():
    db, url = await stored(CATALOG), "http://s/k"
    await observe(db, MARCH_1, 100)
    steps = [("blocked", None), ("gone", "delisted"), ("unreachable", "delisted"), (None, None)]
    for at, (cause, excluded) in enumerate(steps, MARCH_1 + 1):
        if cause:
            offer = Offer(product_id(url), url, at, "fetch", 1, quality="rejected", cause=cause)
            await apply(db, at, Offered(ITEM.id, url, offer))
        else:
            await observe(db, at, 100)
        ((item, prices),) = await items_with_prices(db, CATALOG, [ITEM], None)
        assert compare(CATALOG, item, prices, at)[0].excluded == excluded


def test_a_quarantine_ends_with_its_shops_last_link():
    state = tables.CatalogState(CATALOG.id, quarantined={"s": "why", "unlinked": "why"})
    assert state.held(replace(CATALOG, continuous=False)) == {"s": "why"}


def test_a_product_brings_the_shipping_that_was_read_before_it_was_listed():
    product = commands.create("000p1", "http://s/k", Lane.NEW, 0)
    product.price.confirmed, product.public = Confirmed(100, None, MARCH_1), Public(shipping=495)
    (made,) = listings.enlist(product, Listed(ITEM.id, "k", True), 0, Shop())
    assert made.offer.terms.shipping.cents == 495


def test_an_order_that_was_issued_twice_is_one_observation():
    product = commands.create("000p1", "http://s/k", Lane.NEW, 0)
    product.listings.links = (Listed(ITEM.id, "k", run=1),)
    offers = [
        (made.listed.run, made.offer.at - MARCH_1)
        for later in (1, 2, HOUR)
        for made in listings.fetched(product, Failure(Cause.GONE, "404"), MARCH_1 + later, Shop())
    ]
    assert offers == [(1, 1), (None, HOUR)]


async def test_a_deleted_catalog_leaves_nothing():
    db = await stored(CATALOG)
    await observe(db, MARCH_1, 100)
    await db.commit(Commit().put(tables.CATALOGS, replace(CATALOG, deleted=True)))
    for _ in range(2):
        await apply(db, MARCH_1, Tend(CATALOG.id))
    for table in vars(tables).values():
        if isinstance(table, tables.Table):
            assert await db.scan(table, Span(), limit=1) == [], table.name
