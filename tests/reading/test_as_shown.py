"""Prices that only a style sheet, an attribute or a script's state shows as a shopper sees them."""

import json
from decimal import Decimal

import pytest

from lowtide.reading import extract

STATE = json.dumps({"product": {"name": "Kettle", "price": "$30.50"}})
OFFERS = [{"sku": "S", "price": "20.00"}, {"sku": "L", "price": "30.50"}]
SIZES = json.dumps({"@type": "Product", "name": "Kettle", "offers": OFFERS})


def read(box, button="<button>Add to cart</button>"):
    html = f"<title>Kettle</title><main><h1>Kettle</h1><div>{box}{button}</div></main>"
    return extract(html, "https://shop.example/p/1")


@pytest.mark.parametrize(
    ("css", "price"),
    [
        (".a{visibility:hidden}", 30),
        (".a {\n display : none !important }", 30),
        ('[data-tier="trade"]{display:none}', 30),
        (".price:not(.b){display:none}", 30),
        ("x-trade{display:none}", 30),
        ('@charset "utf-8";.a{display:none}', 30),
        (".price{display:none}[data-tier]{display:block}", 20),
        (".a:hover{display:none}.b{display:none}", 20),
    ],
)
def test_style_rules(css, price):
    box = "<x-trade><p class='price a' data-tier=trade>$20</p></x-trade><p class='price b'>$30</p>"
    assert read(f"<style>{css}</style>{box}").price == price


@pytest.mark.parametrize(
    "box",
    [
        "<input type=radio id=s><input type=radio id=l checked>"
        "<label for=s>S <b>$20</b></label><label for=l>L <b>$30.50</b></label>",
        "<input type=radio data-price=20.00><input type=radio data-price=30.50 checked>",
        '<select><option data-price="$20">S<option data-price="$30.50" selected>L</select>',
        f'<script type="application/ld+json">{SIZES}</script>'
        "<select><option value=S>Small<option value=L selected>Large</select>",
        "<span class=price data-cents=50>$30</span>",
        "<p class=price aria-label='$30.50'>3050</p>",
        "<p class=price>30,50<sup>1</sup> €</p>",
        "<shop-price amount=30.50 currency=EUR></shop-price>",
        "<img class=price alt='$30.50'>",
        "<shop-price whole=30 fraction=50 currency=EUR></shop-price>",
        f"<div x-data='{STATE}'></div>",
        """<astro-island props='{"product":[0,{"price":[0,30.5]}]}'></astro-island>""",
        f"<script type=application/json>{STATE.replace(chr(34), '&q;')}</script>",
        f"<script type=application/json>{STATE.replace(chr(34), '&quot;')}</script>",
        f"<script type=application/json>{json.dumps({'cache': STATE})}</script>",
        f"<script>window.S = {json.dumps(STATE)};</script>",
        "<script>var product = {name: 'Kettle', price: 30.5};</script>",
        "<p class=price>30,50 € <span>(59,65 лв.)</span></p>",
    ],
)
def test_where_the_price_may_stand(box):
    assert read(box).price == Decimal("30.50")


@pytest.mark.parametrize(
    ("box", "amount", "currency"),
    [
        ("<p class=price><b>3</b>万<b>9800</b>円</p>", "39800", "JPY"),
        ("<p class=price><b>12.8</b><span>万円</span></p>", "128000", "JPY"),
        ("<div class=price><div>1</div><div>299</div><div>zł</div></div>", "1299", "PLN"),
        ("<p class=price>85p</p><p>£1.70/kg</p>", "0.85", "GBP"),
        ('<style>.price::before{content:"\\a3"}</style><p class=price>30.00</p>', "30", "GBP"),
        ("<p>$30</p><p>All orders are charged in NZD.</p>", "30", "NZD"),
        ("<p class=price>30.00</p><p>All prices in EUR</p>", "30", "EUR"),
        ("<select name=currency><option>USD<option selected>CAD</select><p>$30</p>", "30", "CAD"),
    ],
)
def test_amount_and_currency(box, amount, currency):
    reading = read(box)
    assert (reading.price, reading.currency) == (Decimal(amount), currency)


@pytest.mark.parametrize(
    "box",
    [
        "<p class=price>$1XX.XX</p>",
        "<p class='price skeleton'>$999.99</p>",
        "<p class=price>$<span>0123456789</span></p>",
    ],
)
def test_a_placeholder_is_no_price(box):
    assert read(box).price is None


def test_an_old_layout_with_a_drawn_button():
    html = "<title>Acme</title><table><td>Price: $30.00<input type=image src=addtocart.gif>"
    reading = extract(html, "https://shop.example/p/1")
    assert (reading.price, reading.availability) == (30, "in_stock")


@pytest.mark.parametrize(
    "notice",
    [
        "<p x-cloak>Out of stock</p>",
        "<p v-if='!left'>Out of stock</p>",
        "<div role=dialog><p>Sold out</p></div>",
        "<blockquote>Was sold out for months</blockquote>",
        "<details><summary>More</summary><p>Out of stock</p></details>",
    ],
)
def test_a_notice_that_is_not_shown_as_the_status_is_not_believed(notice):
    assert read(f"<p class=price>$30</p>{notice}", button="").availability is None


def test_an_offer_to_pay_later_is_no_buy_button() -> None:
    body = "<h1>Kettle</h1><p class=price>$79.99</p><p>Buy now, pay later</p><div>Sold out</div>"
    assert extract(body, "https://shop.example/kettle").availability == "out_of_stock"


def test_the_amount_in_an_advertisement_is_not_the_price() -> None:
    advertisement = '<div class="ad-slot"><a href="/ad">Wall hook</a> <span>$6.95</span></div>'
    body = f"<h1>Kettle</h1>{advertisement}<p>$79.99</p><button>Add to cart</button>"
    assert str(extract(body, "https://shop.example/kettle").price) == "79.99"


@pytest.mark.parametrize(
    "box",
    [
        "<p>Buy now, pay later</p><p class=price>$79.99</p><button>Add to cart</button>",
        "<p class=price>$79.99</p><button>Add to cart or pay in 4</button>",
        '<div class="advertisement has-ad-slot"><p>$79.99</p><button>Add to cart</button></div>',
    ],
)
def test_such_words_do_not_hide_the_products_own_offer(box: str) -> None:
    reading = extract(f"<h1>Kettle</h1>{box}", "https://shop.example/kettle")
    assert (str(reading.price), reading.availability) == ("79.99", "in_stock")
