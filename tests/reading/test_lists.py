import gc
import json
from decimal import Decimal

import pytest
from selectolax.lexbor import LexborHTMLParser

from lowtide import extract, extract_listing
from lowtide.reading import Hints
from sim.listing_score import score
from tests.support.site import product_page

URL = "https://shop.example/kettles"


def category(*prices, after=""):
    tiles = "".join(
        f'<li class="tile"><a href="/p/{n}"><img src="{n}.jpg"></a><a href="/acme">Acme</a>'
        f'<h3><a href="/p/{n}">Club Kettle {n}</a></h3>{price}<a href="/cart?add={n}">Add</a></li>'
        for n, price in enumerate(prices)
    )
    banner = '<div><a href="/gifts">Gifts under $50</a></div><p>Free shipping over $75</p>'
    return f"<html><body>{banner}<h1>Kettles</h1><ul>{tiles}</ul>{after}</body></html>"


def prices(listed):
    return {offer.url.removeprefix("https://shop.example"): offer.price for offer in listed.offers}


@pytest.mark.parametrize(
    "markup",
    [
        "<span>$19.99</span>",
        "<del>$30.00</del><ins>$19.99</ins>",
        "<span>$30.00</span> <span>$19.99</span>",
        '<b>Save $10</b><p class="price">$19<sup>99</sup></p>',
        "<p>$19.99</p><p>or 4 payments of $5.00</p>",
        "<p>$19.99</p><p>$2.00/kg</p>",
        "<p>Was $30.00</p><p>Now $19.99</p>",
        '<p>$19.99</p><p>Members: $17.00</p><a href="/delivery">plus delivery</a>',
    ],
)
def test_the_price_of_a_tile(markup):
    listed = extract_listing(category(markup, markup, markup), URL)
    assert prices(listed) == {f"/p/{n}": Decimal("19.99") for n in range(3)}
    assert (listed.offers[0].title, listed.offers[0].currency) == ("Club Kettle 0", "USD")


def test_ranges_and_selling_out():
    page = category("<p>From $5</p>", "<p>$5 - $9</p>", "<p>$5</p><p>Sold out</p>", "<p>Call</p>")
    found = [(o.price, o.is_from, o.availability) for o in extract_listing(page, URL).offers]
    assert found == [(5, True, None), (5, True, None), (5, False, "out_of_stock")]


def test_a_last_page_with_one_product():
    assert prices(extract_listing(category("<p>$5</p>"), URL)) == {"/p/0": 5}


def test_a_product_page_lists_only_other_products():
    assert extract_listing(product_page("5.00"), URL).problem
    page = category("<p>$5</p>", "<p>$6</p>", "<p>$7</p>")
    assert prices(extract_listing(page, "https://shop.example/p/1")) == {"/p/0": 5, "/p/2": 7}


def test_metadata_adds_products_but_does_not_overrule_tiles():
    items = [
        {"url": f"/p/{n}", "item": {"@type": "Product", "name": "K", "offers": {"price": 9}}}
        for n in (1, 2)
    ]
    data = json.dumps({"@type": "ItemList", "itemListElement": items})
    page = category("$5", "$6", after=f'<script type="application/ld+json">{data}</script>')
    assert prices(extract_listing(page, URL)) == {"/p/0": 5, "/p/1": 6, "/p/2": 9}


def test_embedded_state():
    hits = [{"name": "K", "url": f"/p/{n}", "price": p} for n, p in enumerate((5.5, 1999))]
    page = f'<script type="application/json">{json.dumps({"hits": hits})}</script>'
    # Nothing says whether 1999 counts cents.
    assert prices(extract_listing(page, URL)) == {"/p/0": Decimal("5.5")}
    meta = json.dumps({"products": [{"id": 1234567, "handle": "k", "variants": [{"price": 1999}]}]})
    page = f"<script>Shopify.shop = 'a'; var meta = {meta};</script>"
    assert prices(extract_listing(page, URL)) == {"/products/k": Decimal("19.99")}


@pytest.mark.parametrize(
    ("here", "links", "following"),
    [
        ("", '<link rel="next" href="?page=2">', "?page=2"),
        ("?p=2", '<nav><a href="?p=1">1</a><a href="?p=30">30</a><a href="?p=3">3</a>', "?p=3"),
        ("", '<a href="/pans/page/2">2</a><a href="/kettles/page/2/">2</a>', "/page/2/"),
        ("", '<a class="next" href="?start=24">More</a>', "?start=24"),
        ("?page=3", '<a class="next" href="?page=3">Next</a><a href="?page=2">2</a>', None),
        ("", '<a class="slider-next" href="#">Next</a>', None),
        ("", '<a rel="next" href="https://other.example/?page=2">2</a>', None),
    ],
)
def test_the_next_page(here, links, following):
    listed = extract_listing(category("$5", "$6", after=links), URL + here)
    assert listed.next_url == (following and URL + following)


def test_page_numbers_are_not_taken_for_a_menu():
    numbers = "".join(f'<a href="?p={n}">{n}</a>' for n in range(1, 40))
    page = category("$5", "$6", after=f"<h1>Kettles</h1><nav>{numbers}</nav>")
    assert extract_listing(page, URL).next_url == f"{URL}?p=2"


def test_shopify_list():
    variants = [{"id": n, "title": "Red", "price": "7.500", "available": n < 2} for n in (1, 2)]
    products = [{"handle": "a", "variants": variants}, {"handle": "b", "variants": variants[:1]}]
    url = "https://shop.example/de/collections/all/products.json?limit="
    body = json.dumps({"products": products})
    listed = extract_listing(body, f"{url}2", hints=Hints(currency="EUR"))
    paths = ("a?variant=1", "a?variant=2", "b")
    assert prices(listed) == {f"/de/products/{path}": Decimal("7.5") for path in paths}
    assert (listed.offers[1].availability, listed.offers[1].currency) == ("out_of_stock", "EUR")
    assert listed.next_url == f"{url}2&page=2"
    assert extract_listing(body, f"{url}250").next_url is None


def test_woocommerce_list():
    span = {"min_amount": "1500", "max_amount": "2000"}
    money = {"price": "1500", "currency_code": "JPY", "currency_minor_unit": 0, "price_range": span}
    products = [{"permalink": f"{URL}/a", "prices": each} for each in (money, {"price": "0"}, None)]
    (offer,) = extract_listing(json.dumps(products), f"{URL}?per_page=100").offers
    assert (offer.price, offer.currency, offer.is_from) == (1500, "JPY", True)


@pytest.mark.parametrize("body", ["", "[", "[1, {}]", '{"products": [{"variants": 1}]}', "{}"])
def test_what_is_no_list_says_so(body, caplog):
    assert extract_listing(body, URL).problem
    assert not caplog.records


def test_real_lists(shared_pages):
    folder = shared_pages.parent
    for each in score(folder / "listings").values():
        assert each.right >= max(0.96 * each.answered, 0.88 * each.labelled)
    for name, price in [("shopify-products-1", "7136.40"), ("woocommerce-products", "2776.66")]:
        body = (folder / "bulk" / f"{name}.json").read_bytes()
        assert extract_listing(body, URL).offers[0].price == Decimal(price)


def test_a_parsed_page_is_freed_without_waiting_for_the_cycle_collector():
    """Servers collect seldom, and each tree holds megabytes that the collector does not count."""

    def trees():
        return sum(isinstance(each, LexborHTMLParser) for each in gc.get_objects())

    gc.disable()
    try:
        before = trees()
        assert extract_listing(category("$10.00", "$12.00", "$14.00"), URL).offers
        assert extract(product_page("19.99"), URL).price
        assert trees() == before
    finally:
        gc.enable()
