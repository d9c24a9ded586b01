"""Whatever a shop sends, the reader answers; and what is written well is read back exactly."""

import json
from decimal import Decimal

import pytest
from babel.numbers import format_currency
from hypothesis import given, settings
from hypothesis import strategies as st

from lowtide.reading import PageKind, extract, fingerprint, unchanged

URL = "https://shop.example/products/kettle"
quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)

FRAGMENTS = [
    *("<h1>", "</h1>", "Kettle", "<div class=price>", "</div>", "<del>", "<sup>", "<button>"),
    *("$", "€", "12", ".", ",", "99", "1.299", "0", "-", "%", "²", "٣", "Buy now", "Sold out"),
    *("<table><td>", "<select>", "<svg>", "<nav>", "<frameset>", "<input type=submit value=Buy>"),
    *("<p itemprop=price>", "<div itemscope itemtype=Product>", "<p itemprop=offers itemscope>"),
    *("<meta property=og:price:amount content=1e999>", "<link rel=canonical href=//[>"),
    *("<a href='http://['>", "\x00", "\ud800", "\u200b"),
]
KEYS = "@type @id @graph offers price name url sku hasVariant priceSpecification lowPrice product"
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.sampled_from(["Product", "Offer", "9.99", "", "http://[", "NaN", "Kettle"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5)
    ),
    max_leaves=15,
)


def test_a_page_cut_off_inside_its_first_tag():
    assert extract(b"<meta", URL).price is None


def assert_sound(html: str | bytes) -> None:
    reading = extract(html, URL)
    assert "reader failed" not in (reading.problem or "")
    assert (reading.price is None) == (reading.problem is not None)
    assert reading.price is None or (reading.price > 0 and reading.kind is PageKind.PRODUCT)
    body = html if isinstance(html, bytes) else html.encode("utf-8", "replace")
    if found := fingerprint(body, reading, URL):
        assert unchanged(body, found, URL)


@quick
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join) | st.binary())
def test_any_markup(html: str | bytes) -> None:
    assert_sound(html)


@quick
@given(json_values, json_values, st.sampled_from(["ld+json", "json"]))
def test_any_metadata(offers: object, price: object, kind: str) -> None:
    product = {"@type": "Product", "name": "Kettle", "offers": [offers, {"price": price}]}
    assert_sound(f'<h1>Kettle</h1><script type="application/{kind}">{json.dumps(product)}</script>')


MARKETS = (
    "en_US:USD de_DE:EUR fr_FR:EUR de_CH:CHF pt_BR:BRL pl_PL:PLN sv_SE:SEK en_IN:INR ja_JP:JPY"
)
MARKETS += (
    " ru_RU:RUB tr_TR:TRY cs_CZ:CZK nl_NL:EUR en_GB:GBP da_DK:DKK ko_KR:KRW vi_VN:VND he_IL:ILS"
)


@quick
@given(st.integers(1, 10**7), st.integers(0, 99), st.sampled_from(MARKETS.split()))
def test_prices_as_each_locale_writes_them(whole: int, cents: int, market: str) -> None:
    locale, currency = market.split(":")
    amount = whole + (Decimal(0) if currency in ("JPY", "KRW", "VND") else Decimal(cents) / 100)
    written = format_currency(amount, currency, locale=locale)
    html = f'<html lang="{locale}"><h1>Kettle</h1><p>{written}</p><button>Buy now</button>'
    reading = extract(html, URL)
    assert (reading.price, reading.currency) == (amount, currency)


BOMBS = {
    "large": "x" * (11 << 20),
    "many tags": "<br>" * 300_000,
    "unclosed": "<div>" * 100_000,
    "a little deep": "<div>" * 3_000 + "</div>" * 3_000,
    "balanced": "<div>" * 50_000 + "</div>" * 50_000,
    "wrong end tags": "<div></span>" * 50_000,
    "end tags first": "</div>" * 50_000 + "<div>" * 50_000,
    "end tags in comments": "<div><!--</div>-->" * 50_000,
    "lists": "<li><dd>" * 50_000,
    "shapes": "<svg>" + "<path>" * 50_000,
    "attributes": "<div " + " ".join(f"a{n}=1" for n in range(100_000)) + ">",
    "attribute names": "".join(f"<br a{n} b{n} c{n}>" for n in range(100_000)),
    "reopened": "<p>" + "".join(f"<b id={n}>" for n in range(1500)) + "<p>x" * 10_000,
}


@pytest.mark.parametrize("name", BOMBS)
def test_bombs_are_refused(name: str) -> None:
    assert extract(BOMBS[name], URL).kind is PageKind.REFUSED
