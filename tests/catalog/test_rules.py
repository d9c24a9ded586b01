"""Matching, ranking and planning, which need no server."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lowtide
from lowtide.catalog import runs
from lowtide.catalog.deadlines import next_deadline
from lowtide.catalog.gtin import read_gtin
from lowtide.catalog.mapping import Mapping, judge
from lowtide.catalog.model import Catalog, Comparison, Item, Link, Rate, Schedule, Thresholds
from lowtide.catalog.prices.item_prices import (
    ItemPrices,
    LinkPrice,
    compare,
    firing_level,
    ranked,
    series,
)
from lowtide.catalog.prices.sizes import quantity
from lowtide.changes import UNIT, Watch
from lowtide.observations import observe
from lowtide.products.offers import Amount, Identity, Offer, Terms, terms_of
from lowtide.reading import Hints
from lowtide.times import DAY, HOUR, from_datetime, to_datetime
from sim.scenarios.catalog import matching
from tests.support.site import product_page

GTIN, OTHER_GTIN = "4006381333931", "036000291452"
KETTLE = Item(
    "", "K", title="Trail Kettle", brand="Acme", size="1.5 l", mpn="TK-150", gtin=read_gtin(GTIN)
)
NOW = from_datetime(datetime(2027, 3, 10, tzinfo=UTC))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("4.00638E+12", "scientific notation"),
        ("4,00638E+12", "scientific notation"),
        ("4006380000000", "to zeros"),
        ("36000291452", "leading zeros"),
        ("4006381333932", "check digit"),
        ("kettle", "not 8, 12, 13 or 14"),
    ],
)
def test_a_mangled_gtin_is_named(text, cause):
    with pytest.raises(ValueError, match=cause):
        read_gtin(text)


def test_spellings_of_one_gtin():
    spellings = (OTHER_GTIN, "0036000291452", "'036000291452", '="036000291452"', "0 36000 29145 2")
    assert set(map(read_gtin, spellings)) == {"00036000291452"}


@pytest.mark.parametrize(
    ("page", "decision", "state", "method"),
    [
        (Identity("Wasserkocher", gtin=GTIN), None, "exact", "gtin"),
        (Identity("Wasserkocher", gtin=GTIN, gtin_shared=True), None, "unmatched", "likeness"),
        (Identity("Trail Kettle 2-pack", gtin=GTIN), "confirmed", "unmatched", "attributes"),
        (
            Identity("Kettle 1500 ml", brand="ACME", mpn="tk150"),
            None,
            "deterministic",
            "part_number",
        ),
        (Identity("Acme Trail Kettle, 1.5l"), None, "deterministic", "attributes"),
        (Identity("Acme Trail Kettle 1.5 l", gtin=OTHER_GTIN), None, "unmatched", "gtin"),
        (Identity("Acme Trail Kettle Pro 1.5 l"), None, "review", "likeness"),
        (Identity("Acme Trail Kettle Pro 1.5 l"), "confirmed", "exact", "person"),
        (Identity("Wasserkocher", gtin=GTIN), "rejected", "unmatched", "person"),
    ],
)
def test_evidence_in_order(page, decision, state, method):
    mapping = judge(KETTLE, page, decision)
    assert (mapping.state, mapping.method) == (state, method)


@pytest.mark.parametrize(
    "page",
    [
        Identity("Trail Kettle 2 l", brand="Acme", mpn="TK-150"),
        Identity("Trail Kettle", "Large", brand="Acme", mpn="TK-150"),
        Identity("Acme lid for TK-150 1.5 l"),
        Identity("Trail Kettle 1.5 l", brand="Other", mpn="TK-150"),
    ],
)
def test_a_part_number_alone_is_not_a_match(page):
    assert not judge(KETTLE, page).matched


@given(
    st.sampled_from(["{}-pack", "pack of {}", "{} pk", "{} x 1.5 l", "({} Pack)"]),
    st.integers(2, 12),
)
def test_a_multipack_never_matches_a_single(form, count):
    single = "Acme Trail Kettle TK-150"
    pack = f"{single} {form.format(count)}"
    assert lowtide.match_score({"title": single}, {"title": pack}) < 0.5
    for ours, theirs in ((single, pack), (pack, single)):
        item = Item("", "K", title=ours, brand="Acme", mpn="TK-150", gtin=KETTLE.gtin)
        assert not judge(item, Identity(theirs, brand="Acme", mpn="TK-150", gtin=GTIN)).matched


LISTINGS = st.dictionaries(
    st.sampled_from(["title", "brand", "mpn", "price", "pack", "gtin", "description"]),
    st.none() | st.floats() | st.text("aÉß²×中\n 1", max_size=9) | st.text("ab12 -.x", max_size=30),
)


@given(LISTINGS, LISTINGS)
def test_a_score_is_a_share_and_the_same_either_way(left, right):
    score = lowtide.match_score(left, right)
    assert 0 <= score <= 1
    assert score == pytest.approx(lowtide.match_score(right, left))


def test_matching_on_labelled_pairs(shared_pages):
    scores = [
        matching.score(*each) for each in matching.sets(shared_pages.parent / "matching", "valid")
    ]
    assert min(score.f1 for score in scores) >= 0.85
    assert sum(s.automatic_right for s in scores) >= 0.98 * sum(s.automatic for s in scores) > 0


def priced(catalog, **offers):
    item = Item("", "K", own_cents=1000, map_cents=950, links=tuple(Link(n, n) for n in offers))
    matched = Mapping("exact", "gtin", 100, "")
    given = {"at": NOW, "source": "fetch", "reader": 1, "currency": "USD"}
    listings = {n: LinkPrice(matched, offer=Offer(n, n, **given | o)) for n, o in offers.items()}
    return item, compare(catalog, item, ItemPrices("", listings), NOW)


@pytest.mark.parametrize("order", [("old", "new"), ("new", "old")])
@pytest.mark.parametrize(
    ("later", "ranks"),
    [
        ({"cents": 800}, [800]),
        ({"cents": 990}, [990]),
        ({"cents": 900, "availability": "out_of_stock"}, []),
    ],
)
def test_of_two_links_to_one_product_the_later_offer_counts(order, later, ranks):
    item = Item("", "K", links=tuple(Link(url, "shop") for url in order))
    matched = Mapping("exact", "gtin", 100, "")
    offers = {
        "old": Offer("p", "old", NOW - HOUR, "fetch", 1, currency="USD", cents=900),
        "new": Offer("p", "new", NOW, "fetch", 1, currency="USD", **later),
    }
    listings = {url: LinkPrice(matched, offer=offer) for url, offer in offers.items()}
    prices = compare(Catalog("", "", "", "USD", 0), item, ItemPrices("", listings), NOW)
    assert [price.total for price in ranked(prices)] == ranks


def test_only_prices_that_meet_the_rule_are_ranked():
    rates = (
        Rate("EUR", date(2027, 3, 1), Decimal("1.1")),
        Rate("EUR", date(2027, 4, 1), Decimal(9)),
    )
    item, prices = priced(
        Catalog("", "", "", "USD", 0, rates=rates),
        home={"cents": 990},
        euro={"cents": 800, "currency": "EUR"},
        yen={"cents": 1, "currency": "JPY"},
        old={"cents": 1, "at": NOW - 3 * DAY},
        gone={"cents": 1, "availability": "out_of_stock"},
        worn={"cents": 1, "identity": Identity("Kettle (Refurbished)")},
    )
    assert [(price.link.shop, price.total) for price in ranked(prices)] == [
        ("euro", 880),
        ("home", 990),
    ]
    reasons = ["no exchange rate", "too old", "out of stock", "other condition"]
    assert [price.excluded for price in prices[2:]] == reasons
    assert series(item, prices) == {"price": 880, "undercut": 12 * UNIT, "under_map": 1}


def test_a_product_hears_an_alerts_level_in_its_own_currency_and_without_shipping():
    rates = (Rate("EUR", date(2027, 3, 1), Decimal(2)),)
    rule = Comparison(with_shipping=True, shipping_fees={"home": 100, "euro": 0, "worn": 0})
    catalog = Catalog("", "", "", "USD", 0, comparison=rule, rates=rates)
    item, prices = priced(
        catalog,
        home={"cents": 990},
        euro={"cents": 800, "currency": "EUR"},
        worn={"cents": 1, "identity": Identity("Kettle (Refurbished)")},
    )
    for watch, levels in (
        (Watch(falls={"price": 700}), [600, 350, None]),
        (Watch(falls={"price": 700}, rises={"undercut": 10 * UNIT}), [800, 450, None]),
        (Watch(rises={"price": 700}), [None, None, None]),
    ):
        assert [firing_level(catalog, item, watch, price) for price in prices] == levels


def test_unknown_shipping_is_not_free():
    rule = Comparison(with_shipping=True, shipping_fees={"flat": 50})
    _, prices = priced(
        Catalog("", "", "", "USD", 0, comparison=rule),
        says={"cents": 900, "terms": Terms(shipping=Amount(200, "2.00"))},
        flat={"cents": 1000},
        silent={"cents": 1},
    )
    assert [price.total for price in ranked(prices)] == [1050, 1100]
    assert prices[2].excluded == "shipping unknown"


def test_terms_come_from_the_page():
    declared = (
        '"itemCondition": "https://schema.org/RefurbishedCondition", "shippingDetails": ['
        '{"shippingRate": {"value": 9.5, "currency": "USD"}}, {"shippingRate": {"value": "4.95"}}],'
    )
    page = product_page("59.00").replace('"price":', declared + '"price":')
    page = page.replace("<button>", "<s>Was $79.00</s><p>Free shipping over $35</p><button>")
    seen = observe(
        lowtide.extract(page.encode(), "https://a.example/k"), "https://a.example/k", Hints()
    )
    terms = terms_of(seen)
    assert (seen.cents, terms.raw, terms.list.cents, terms.shipping.cents) == (
        5900,
        "59.00",
        7900,
        495,
    )
    assert (terms.promotion(seen.cents), seen.details.condition) == ("sale", "refurbished")
    assert (terms.promotion_raw, terms.stock_raw) == ("Was $79.00", "https://schema.org/InStock")


def test_unit_prices_count_the_pack():
    assert quantity(Item("", "", size="500 g", pack=4)) == (2, "kg")
    assert quantity(Item("", "", title="Cola 6 x 330ml")) == (Decimal("1.98"), "l")
    assert quantity(Item("", "", title="Socks, pack of 3")) == (3, "piece")


def test_a_plan_works_back_from_the_deadline():
    plan = runs.plan({"a": 720, "b": 10}, {"a": 0.5, "b": 0.5}, NOW, NOW + 12 * HOUR)
    assert all(shop.fits for shop in plan.shops)
    assert NOW + 10 * HOUR < plan.start < plan.deadline - 720 * 2000
    late = runs.plan({"a": 100_000, "b": 10}, {"a": 0.5, "b": 0.5}, NOW, NOW + 12 * HOUR)
    assert ([shop.fits for shop in late.shops], late.start) == ([False, True], NOW)


def test_a_deadline_keeps_to_its_time_zone():
    weekdays, at, hours = Schedule("07:00", (0, 1, 2, 3, 4)), NOW + 2 * DAY, []
    for _ in range(2):  # a Friday, and the Monday after the clocks change
        at = next_deadline(weekdays, "America/New_York", at)
        hours.append((to_datetime(at).day, to_datetime(at).hour))
    assert hours == [(12, 12), (15, 11)]


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [
        ({"observed": 90, "fields": {"gtin": 45}}, "accepted"),
        ({"observed": 89, "fields": {"gtin": 89}}, "quarantined"),
        ({"observed": 90, "fields": {"gtin": 44}}, "quarantined"),
        ({"observed": 80, "fields": {"gtin": 80}, "missed": {"gone": 20}}, "accepted"),
        ({"observed": 80, "fields": {"gtin": 80}, "missed": {"gone": 5}}, "quarantined"),
        ({"observed": 50, "fields": {"gtin": 50}, "missed": {"gone": 50}}, "quarantined"),
        ({"observed": 20, "fields": {"gtin": 20}, "capacity": 20}, "accepted"),
        (
            {"observed": 20, "fields": {"gtin": 20}, "capacity": 20, "missed": {"shell": 5}},
            "quarantined",
        ),
    ],
)
def test_acceptance(counts, verdict):
    coverage = runs.Coverage(expected=100, **counts)
    runs.decide(coverage, Thresholds(90, 50, ("gtin",)))
    assert coverage.verdict == verdict
