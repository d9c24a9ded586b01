"""What tiles may and may not do, and when lists are read."""

from collections import Counter
from decimal import Decimal
from random import Random
from types import SimpleNamespace

import pytest

from lowtide.catalog.prices.item_prices import LinkPrice, Price, series
from lowtide.changes import PRICE, STOCK
from lowtide.lists import pages, weighing
from lowtide.lists.finding import links_of, lists_named
from lowtide.products import leads, schedule
from lowtide.products.events import PriceConfirmed, TileJudged
from lowtide.products.offers import Offer
from lowtide.products.product import Row, Sighting
from lowtide.reading import Hints, ListedOffer
from lowtide.scheduling.coverage import plan
from lowtide.scheduling.lanes import Lane, due_after
from lowtide.scheduling.list_counts import DOUBT, RIGHT, WRONG, Proof, Reach
from lowtide.scheduling.pacing import SchedulePlan
from lowtide.sources.polls import Worth
from lowtide.times import DAY, HOUR, MINUTE
from sim.scenarios.schedule.compare import compare
from sim.scenarios.schedule.coverage import FirstRun
from sim.scenarios.schedule.world import WORLDS
from tests.support.products import SHOP, Watched, seen

PAGE = "https://shop.test/kettles/blue"
PROVEN = Proof(True, True)


def tile(kettle, cents, *, page="1", proof=PROVEN, after=10 * MINUTE, stock=None, is_from=False):
    kettle.now += after
    sighting = Sighting(Row(cents, stock), "USD", kettle.now, is_from, page=page, paced=True)
    sighting.until = kettle.now + HOUR
    events = leads.on_tile(kettle.product, sighting, proof, kettle.conditions)
    assert not any(isinstance(event, PriceConfirmed) for event in events)
    return events


def is_ordered(kettle):
    return kettle.product.schedule.lane in (Lane.PRIORITY, Lane.NEW)


@pytest.mark.parametrize(
    "html",
    [
        '<nav aria-label="Breadcrumb"><a href="/">Home</a><a href="/kettles?utm_source=x">K</a>'
        '<a href="/kettles/blue">Blue</a></nav><a href="/other">Other</a>',
        '<div class="breadcrumb-bar"></div><ol class="breadcrumbs"><li><a href="../kettles">K</a>',
        '{"@type":"BreadcrumbList","itemListElement":[{"item":"https:\\/\\/shop.test\\/"},'
        '{"item":{"@id":"https:\\/\\/shop.test\\/kettles"}},{"item":"https://else.test/x"}]}',
    ],
)
def test_a_trail_names_the_narrowest_category_on_the_same_host(html):
    assert lists_named(html.encode(), PAGE, Hints()) == ("https://shop.test/kettles",)


def test_a_platform_names_its_list_whose_links_are_matched_to_plain_ones():
    named = lists_named(b'<script>Shopify.shop = "x"</script>', PAGE, Hints())
    assert named == ("https://shop.test/products.json?limit=250",)
    offer = ListedOffer("https://shop.test/collections/all/products/a?variant=1", Decimal(1))
    assert "https://shop.test/products/a" in dict(links_of([offer], Hints()))


def test_a_tile_that_moves_orders_a_fetch_and_only_that_confirms():
    kettle = Watched(10_000, 9000)
    tile(kettle, 8000)
    assert kettle.product.schedule.lane is Lane.PRIORITY and kettle.product.shown.value == 10_000
    assert not kettle.product.is_fresh(SHOP, kettle.now)
    kettle.fetch(seen(8000))
    assert kettle.confirmed == [8000] and TileJudged(missed=False) in kettle.events


def test_a_frozen_tile_hides_a_drop_for_less_than_the_tracked_interval_and_only_once():
    kettle = Watched(10_000, 9000)
    product, read_at = kettle.product, kettle.now
    while tile(kettle, 10_000) is not None and product.covered:
        assert product.confirmed.at == read_at
    assert product.schedule.since + due_after(Lane.TRACKED, SHOP) < read_at + DAY
    kettle.fetch(seen(8000))
    assert tile(kettle, 10_000) == [TileJudged(missed=True)] and not is_ordered(kettle)
    kettle.fetch(seen(10_000))
    tile(kettle, 10_000)
    assert not product.covered
    tile(kettle, 9500)
    kettle.fetch(seen(9500))
    tile(kettle, 9500)
    assert product.covered


def test_a_product_that_leaves_its_list_is_due_from_its_own_fetch_again():
    kettle = Watched(10_000, 9000)
    tile(kettle, 10_000)
    assert kettle.product.schedule.wake_at == kettle.now + HOUR
    schedule.wake(kettle.product, kettle.now + HOUR)
    assert kettle.product.schedule.since == kettle.product.confirmed.at
    assert not kettle.product.covered


def test_a_tile_stands_in_neither_at_an_unproven_shop_nor_for_stock_that_it_does_not_show():
    kettle = Watched(10_000, 9000)
    for counts in ({RIGHT: 4}, {RIGHT: 100, DOUBT: 1}):
        tile(kettle, 10_000, proof=Proof.of(counts))
        assert not kettle.product.covered
    kettle.product.watch.falls[STOCK] = 0
    tile(kettle, 10_000)
    assert not kettle.product.covered
    tile(kettle, 10_000, stock="in_stock")
    assert kettle.product.covered


@pytest.mark.parametrize("page", ["1", ""])
@pytest.mark.parametrize(("spread", "most"), [(0, 1), (3000, 10)])
def test_wrong_tiles_order_few_fetches_in_three_days(page, spread, most):
    kettle, dice, fetches = Watched(10_000, 9000), Random(0), 0
    while kettle.now < 3 * DAY:
        tile(kettle, 8000 - dice.randint(0, spread), page=page)
        if is_ordered(kettle):
            fetches += 1
            kettle.fetch(seen(10_000))
    assert 1 <= fetches <= most and kettle.confirmed == []


def test_sitemap_dates_order_a_tracked_products_fetch_until_they_prove_empty():
    kettle, fetches = Watched(10_000, 9000), 0
    assert not leads.on_date(kettle.product, kettle.now, kettle.conditions)
    while kettle.now < 3 * DAY:
        kettle.now += 10 * MINUTE
        if leads.on_date(kettle.product, kettle.now, kettle.conditions):
            fetches += 1
            assert is_ordered(kettle)
            kettle.fetch(seen(10_000))
    assert 2 <= fetches <= 10


def test_history_takes_a_believed_tile_for_a_product_with_no_alert():
    kettle = Watched(10_000, 9000)
    kettle.product.watch.watchers = 0
    tile(kettle, 9400, after=DAY, proof=Proof.of({RIGHT: 50, WRONG: 50}))
    tile(kettle, 9300, is_from=True)
    tile(kettle, 930)
    assert kettle.product.shown.value == 10_000
    tile(kettle, 9200)
    assert (kettle.product.shown.value, kettle.product.shown.source) == (9200, "list")
    assert kettle.product.confirmed.cents == 10_000


def test_a_lists_price_gives_an_items_alerts_no_value():
    def values(source):
        offer = Offer("p", PAGE, 0, source, 1, cents=500, currency="USD")
        price = Price(None, LinkPrice(offer=offer), total=500)
        return series(SimpleNamespace(own_cents=None, map_cents=None), [price])

    assert (values("fetch"), values("list")) == ({PRICE: 500}, {})


def test_tiles_in_another_currency_or_at_odds_with_each_other_are_left_out():
    product = Watched(10_000, 9000).product
    one, other = (ListedOffer(PAGE, Decimal(amount), "USD") for amount in (80, 90))
    assert len(weighing.sightings([(product, one), (product, one)], 5)) == 1
    assert weighing.sightings([(product, one), (product, other)], 5) == []
    assert weighing.sightings([(product, ListedOffer(PAGE, Decimal(80), "EUR"))], 5) == []


def test_a_list_is_read_only_where_it_saves_more_than_it_costs():
    counts = {Lane.TRACKED: 10_000, "keen:tracked:30": 10_000}
    tight, ample = (SchedulePlan.of(counts, SHOP, rate) for rate in (0.25, 100))
    alike, unlike = [(Lane.TRACKED, 30)] * 48, [(Lane.TRACKED, 40), (Lane.TRACKED, 1)]
    assert tight.list_interval(alike, Lane.TRACKED, 41, SHOP) < tight.intervals[alike[0]] / 6
    assert tight.list_interval(unlike, Lane.TRACKED, 40, SHOP) is None
    assert ample.list_interval(alike, Lane.TRACKED, 41, SHOP) is None


def test_three_products_start_no_crawl_and_a_fruitless_one_soon_ends():
    state = None
    for _ in range(10):
        state = pages.named(state, PAGE, "abc", SHOP, 0, asked=True)
    assert state.ended
    state, read = pages.named(state, PAGE, "de", SHOP, 0, asked=False), 0
    while state is not None and not state.ended:
        read += 1
        state = pages.following(state, Worth(next_url=f"{PAGE}?p={read}"), None, SHOP, 0)
    assert read == 3


def test_a_next_link_that_differs_at_every_visit_is_still_one_page():
    first = pages.given(None, PAGE, SHOP, 0)
    second = pages.following(first, Worth(next_url=f"{PAGE}?t=1"), None, SHOP, 0)
    again = pages.following(first, Worth(next_url=f"{PAGE}?t=2"), second, SHOP, 9)
    assert (again.poll.id, again.poll.url) == (second.poll.id, f"{PAGE}?t=2")


def test_a_first_run_is_covered_no_later_than_its_plan_says():
    found = FirstRun(4800, 48, 2000, 0).run()
    assert Counter(found.by_source).total() == 4800 and found.wrong_prices == 0
    assert found.list_requests + found.product_requests < 4800 / 8
    large = plan(180_000, 0.5, deadline=DAY, lists=Reach(171_000, 3750, 180_000))
    assert large.feasible and found.hours / 4800 < 1.2 * large.takes_s / 3600 / 180_000


@pytest.mark.slow
def test_lists_that_lag_and_lie_still_beat_the_tiers_within_the_promise():
    _, tiers, lowtide = compare(WORLDS[-1], 1000, 8, 0, lambda day: None)
    assert lowtide.fetches_a_day <= tiers.fetches_a_day and lowtide.longest_wait_h <= 24
    assert lowtide.mean_delay_h < tiers.mean_delay_h
