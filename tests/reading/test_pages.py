"""Small invented pages, each showing one way in which shops write a price."""

import json
from decimal import Decimal

import pytest

from lowtide.reading import Hints, PageKind, Reading, extract

URL = "https://shop.example/products/kettle"
BUY = "<button>Add to cart</button>"


def page(box: str, head: str = "", lang: str = "en") -> str:
    return (
        f'<html lang="{lang}"><head><title>Copper Kettle | Shop</title>{head}</head><body>'
        f'<header><a href="/">Shop</a> Free delivery over $50</header>'
        f'<main><h1>Copper Kettle</h1><div class="summary">{box}</div></main></body></html>'
    )


def offer(price: object, **more: object) -> dict[str, object]:
    return {"@type": "Offer", "price": price, "priceCurrency": "USD", **more}


def json_ld(offers: object, **more: object) -> str:
    product = {"@type": "Product", "name": "Copper Kettle", "offers": offers, **more}
    return f'<script type="application/ld+json">{json.dumps(product)}</script>'


def price_of(reading: Reading) -> str:
    return f"{reading.price and reading.price.normalize():f} {reading.currency}"


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ("<p>$24.99</p>", "24.99 USD"),
        ('<p class="price">1.299,00 €</p>', "1299 EUR"),
        ('<p class="price">1\u202f299,50\xa0zł</p>', "1299.5 PLN"),
        ('<p class="price">CHF 1’299.–</p>', "1299 CHF"),
        ('<p class="price">₹1,29,999</p>', "129999 INR"),
        ('<p class="price">KWD 1.250</p>', "1.25 KWD"),
        ('<p class="price">3,980円(税込)</p>', "3980 JPY"),
        ('<p class="price">١٢٥ ر.س</p>', "125 SAR"),
        ('<p class="price">$30.00 CAD</p>', "30 CAD"),
        ('<p class="price">29€99</p>', "29.99 EUR"),
        ("<p><span>29</span><sup>€99</sup></p>", "29.99 EUR"),
        ("<p>29€<sup>99</sup></p>", "29.99 EUR"),
        ("<p><sup>$</sup><span>1,024</span><sup>99</sup></p>", "1024.99 USD"),
        ("<p><b>24</b><i>,</i><b>95</b> <span>€</span></p>", "24.95 EUR"),
        ("<p>€<!-- -->24.95</p>", "24.95 EUR"),
        ("<p><del>$40</del> <ins>$30</ins></p>", "30 USD"),
        ("<p><b>$30</b> <span>Shipping is added at checkout</span></p>", "30 USD"),
        ("<p>10 ft</p><p>R5</p><p>$30</p>", "30 USD"),
        ("<p>Was $40, now $30</p>", "30 USD"),
        ('<p><span class="a1">$40</span><span class="b2">$30</span></p>', "30 USD"),
        ('<p><span class="old-price">$40</span><span class="price">$30</span></p>', "30 USD"),
        (
            "<p><span>Regular price</span> <b>$40</b> <span>Sale price</span> <b>$30</b></p>",
            "30 USD",
        ),
        ("<p><span>Regular price</span> <b>$40</b></p>", "40 USD"),
        ("<p>De R$ 100,00 por R$ 80,00</p><p>ou 10x de R$ 8,00 sem juros</p>", "80 BRL"),
        ('<p>Save $10</p><p class="price">$30</p>', "30 USD"),
        ('<p>Save 25%</p><p class="price">$30</p><p>Delivery</p>', "30 USD"),
        ('<p class="price">$12.50/mo</p><p class="price">$300</p>', "300 USD"),
        ('<p>4 payments of <b>$7.50</b></p><p class="price">$30</p>', "30 USD"),
        ('<p class="price">£10.00 ex VAT</p><p class="price">£12.00 inc VAT</p>', "12 GBP"),
        ('<p>Members: <b class="price">$25</b></p><p class="price">$30</p>', "30 USD"),
        ('<p class="price">$27 with code TEN</p><p class="price">$30</p>', "30 USD"),
        ('<p class="price">9,96 €/kg</p><p class="price">2,49 €</p>', "2.49 EUR"),
        ('<p class="price">19,90 € / m²</p>', "19.9 EUR"),
        ('<p class="price" hidden>$10</p><p class="price">$30</p>', "30 USD"),
        ('<p class="price">$20.00 – $35.00</p>', "20 USD"),
        (
            "<table><tr><td>RRP:</td><td>£40</td></tr><tr><td>Price:</td><td>£30</td></table>",
            "30 GBP",
        ),
        ("<dl><dt>UVP</dt><dd>40,00 €</dd><dt>Preis</dt><dd>30,00 €</dd></dl>", "30 EUR"),
    ],
)
def test_reads_the_price_shown(box: str, expected: str) -> None:
    reading = extract(page(box + BUY), URL)
    assert reading.price is not None, reading
    assert price_of(reading) == expected


@pytest.mark.parametrize(
    ("url", "lang", "text", "currency"),
    [
        ("https://shop.example/p", "en-AU", "$20", "AUD"),
        ("https://shop.ca/p", "en-US", "$20", "CAD"),
        ("https://shop.example/en-nz/p", "en", "$20", "NZD"),
        ("https://shop.example/p", "da", "20 kr.", "DKK"),
        ("https://shop.example/p", "en", "20 kr", None),
    ],
)
def test_a_shared_mark_follows_the_market(url: str, lang: str, text: str, currency: str) -> None:
    reading = extract(page(f'<p class="price">{text}</p>{BUY}', lang=lang), url)
    assert (reading.price, reading.currency) == (20, currency)


def test_json_ld_alone_is_enough() -> None:
    reading = extract(
        json_ld(offer("19.90", availability="InStock"), sku="K1", gtin13="4006381333931"), URL
    )
    assert (price_of(reading), reading.availability) == ("19.9 USD", "in_stock")
    assert (reading.sku, reading.gtin, reading.title) == ("K1", "4006381333931", "Copper Kettle")
    assert (reading.support, reading.conflict) == (1, False)


def test_each_signal_that_agrees_adds_support() -> None:
    head = json_ld(offer(30)) + '<meta property="og:price:amount" content="30.00">'
    assert extract(page(f'<p class="price">$30</p>{BUY}', head), URL).support == 3


def test_unexplained_disagreement_is_a_conflict() -> None:
    reading = extract(page(f'<p class="price">$25</p>{BUY}', json_ld(offer(30))), URL)
    assert (reading.price, reading.conflict) == (25, True)


@pytest.mark.parametrize(
    ("declared", "box"),
    [
        (40, '<p class="price"><del>$40</del> $30</p>'),
        (40, "<style>.x1{text-decoration:line-through}</style><b class=x1>$40</b><b>$30</b>"),
        (25, '<p class="price">$30.00</p>'),  # before 20% tax
        (3000, '<p class="price">$30.00</p>'),  # in cents
        (2.5, '<p class="price">$2.50 a month</p><p class="total">$30.00</p>'),
    ],
)
def test_the_page_can_explain_wrong_metadata(declared: float, box: str) -> None:
    reading = extract(page(box + BUY, json_ld(offer(declared))), URL)
    assert (reading.price, reading.conflict) == (30, False)


def test_other_amounts_are_kept_with_their_labels() -> None:
    box = f'<p class="price"><del>$40</del> $30</p><p>Used from $18</p>{BUY}'
    found = [(c.label, c.evidence.raw, c.verdict[:4]) for c in extract(page(box), URL).candidates]
    assert found[0] == ("current", "$30", "won:")
    assert {("list", "$40", "lost"), ("used", "$18", "lost")} <= set(found)


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        (BUY, "in_stock"),
        ('<input type="submit" value="In den Warenkorb">', "in_stock"),
        ("<p>Rupture de stock</p>", "out_of_stock"),
        ("<button disabled>Sold out</button>", "out_of_stock"),
        (f"<p>Out of stock</p>{BUY}", "out_of_stock"),
        (f'<span class="badge-sold-out">Sold out</span>{BUY}', "in_stock"),
        (f"<label>XL <span>Sold out</span></label>{BUY}", "in_stock"),
        (f"<p>Not available for pickup</p>{BUY}", "in_stock"),
        ("<button disabled>Add to cart</button>", None),
    ],
)
def test_stock(box: str, expected: str | None) -> None:
    assert extract(page(f'<p class="price">$30</p>{box}'), URL).availability == expected


CARDS = "".join(
    f'<div class="tile"><a href="/p/{n}"><img src="x"></a><p class="price">${n}9</p>{BUY}</div>'
    for n in range(1, 7)
)


@pytest.mark.parametrize(
    ("html", "kind"),
    [
        ("<title>Just a moment...</title><p>Checking your browser</p>", PageKind.BLOCKED),
        ("<h1>Before you continue</h1><p>We use cookies.</p><button>OK</button>", PageKind.CONSENT),
        ('<div id="root"></div><script src="app.js"></script>', PageKind.SHELL),
        (page('<div id="app"></div><script src="app.js"></script>'), PageKind.SHELL),
        (f"<h1>Seite nicht gefunden</h1><div>{CARDS}</div>", PageKind.NOT_FOUND),
        (f"<h1>Kettles</h1><div>{CARDS}</div>", PageKind.LISTING),
        (
            "<h1>About us</h1><p>We began with $500 and a garage in a small town by the sea.</p>",
            PageKind.OTHER,
        ),
        ("", PageKind.OTHER),
    ],
)
def test_other_kinds_of_page_have_no_price(html: str, kind: PageKind) -> None:
    reading = extract(html, URL)
    assert (reading.kind, reading.price, reading.availability) == (kind, None, None)
    assert reading.problem


def test_a_sold_out_product_does_not_borrow_a_neighbours_price() -> None:
    reading = extract(page(f"<p>Sold out</p><div>{CARDS}</div>"), URL)
    assert (reading.kind, reading.price) == (PageKind.PRODUCT, None)
    assert reading.availability == "out_of_stock"


@pytest.mark.parametrize(
    "script",
    [
        '<script id="__NEXT_DATA__" type="application/json">{"props": {"product": %s}}</script>',
        '<script>window.__STATE__ = {"page": {"item": %s}};start()</script>',
    ],
)
@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"price": 64.99, "currency": "EUR"}, Decimal("64.99")),
        ({"price": {"centAmount": 6499, "currencyCode": "EUR"}}, Decimal("64.99")),
        ({"price": "79,99 €", "salePrice": "64,99 €"}, Decimal("64.99")),
        ({"price": 6499, "currency": "EUR"}, None),  # euros or cents?
    ],
)
def test_embedded_state(script: str, fields: dict[str, object], expected: Decimal | None) -> None:
    record = json.dumps({"name": "Copper Kettle", "inStock": True, **fields})
    assert (
        extract(f'<title>Copper Kettle</title><div id="root"></div>{script % record}', URL).price
        == expected
    )


SIZES = [
    offer(20, sku="S", name="Small", url="?variant=1", availability="OutOfStock"),
    offer(30, sku="L", name="Large", url="?variant=2", availability="InStock"),
]


def test_the_link_selects_the_variant_even_if_the_page_shows_another() -> None:
    html = page('<p class="price">$20</p><p>Sold out</p>', json_ld(SIZES))
    reading = extract(html, URL + "?variant=2")
    assert (reading.price, reading.sku, reading.availability) == (30, "L", "in_stock")
    assert [(v.url, v.price) for v in reading.variants] == [
        (URL + "?variant=1", 20),
        (URL + "?variant=2", 30),
    ]
    for variant in reading.variants:
        assert extract(html, variant.url or "").price == variant.price


def test_a_variant_does_not_take_its_parents_sku() -> None:
    offers = [offer(20, url="?variant=1"), offer(30, url="?variant=2")]
    assert extract(json_ld(offers, sku="PARENT"), URL + "?variant=2").sku is None


def test_microdata_on_the_shown_price_is_one_signal() -> None:
    box = '<div itemscope itemtype="https://schema.org/Offer"><b itemprop="price">$30</b></div>'
    assert extract(page(box + BUY), URL).support == 1


def test_stale_metadata_gives_no_variant_a_price() -> None:
    reading = extract(page(f"<p><del>$20</del> $15</p>{BUY}", json_ld(SIZES)), URL)
    assert (reading.price, [variant.price for variant in reading.variants]) == (15, [None, None])


@pytest.mark.parametrize(("choices", "flagged"), [(2, False), (3, True)])
def test_variants_are_counted_against_the_selectors(choices: int, flagged: bool) -> None:
    options = "".join(f'<option value="s{n}">{n}</option>' for n in range(choices))
    html = page(f'<select name="size">{options}</select>{BUY}', json_ld(SIZES))
    assert extract(html, URL).variants_incomplete is flagged


def test_shopify_variants() -> None:
    variants = [
        {"id": 1, "price": 2000, "available": True},
        {"id": 2, "price": 3000, "available": False},
    ]
    product = json.dumps({"handle": "kettle", "variants": variants})
    html = page(f'<p>$20.00</p>{BUY}<script type="application/json">{product}</script>')
    reading = extract(html, URL + "?variant=2")
    assert (price_of(reading), reading.availability) == ("30 USD", "out_of_stock")


def test_woocommerce_variations() -> None:
    variations = [
        {"attributes": {"attribute_size": size}, "display_price": price, "is_in_stock": True}
        for size, price in (("s", 20), ("l", 30))
    ]
    form = f"<form data-product_variations='{json.dumps(variations)}'>{BUY}</form>"
    reading = extract(page(f'<p class="price">$20 – $30</p>{form}'), URL + "?attribute_size=l")
    assert (reading.price, len(reading.variants)) == (30, 2)


@pytest.mark.parametrize(
    ("url", "canonical", "trusted"),
    [
        ("https://shop.example/collections/pots/products/kettle", URL, True),
        (URL + "?utm_source=mail", URL, True),
        (URL + "?variant=2", URL, False),
        (URL, "https://shop.example/", False),
        (URL, "https://other.example/products/kettle", False),
        (URL + "-red", URL, False),
        ("https://shop.example/de/products/kettle", URL, False),
    ],
)
def test_canonical(url: str, canonical: str, trusted: bool) -> None:
    html = page(f"<p>$30</p>{BUY}", f'<link rel="canonical" href="{canonical}">')
    assert extract(html, url).canonical == (canonical if trusted else None)


def test_layout_and_place_ignore_amounts_and_sales_but_not_a_redesign() -> None:
    def shape(box: str) -> tuple[str, str]:
        reading = extract(page(box + BUY), URL)
        return reading.layout, reading.evidence["price"].place

    plain = shape('<p class="price"><span>$40</span></p>')
    assert shape('<p class="price"><span>$1,234.50</span></p>') == plain
    assert (
        shape('<p class="price price--sale"><del>$40</del><ins><span>$30</span></ins></p>') == plain
    )
    assert (
        shape('<p class="price on-sale"><s>$40</s> <span class="sale">$30</span> Save $10</p>')
        == plain
    )
    assert shape('<div class="plan"><p class="price"><span>$40</span></p></div>')[0] != plain[0]
    assert shape('<p class="price"><span>$40</span></p><p>Case of 12: $480</p>')[0] != plain[0]


TWO_PRICES = page(f'<p class="price">$30</p>{BUY}<p class="trade">$1.250</p><i id="s">Agotado</i>')


def test_selectors_are_binding() -> None:
    hints = Hints(price_selector=".trade", stock_selector="#s", locale="es-CL")
    reading = extract(TWO_PRICES, URL, hints=hints)
    assert (price_of(reading), reading.availability) == ("1250 CLP", "out_of_stock")
    assert extract(TWO_PRICES, URL, hints=Hints(price_selector=".gone")).price is None


def test_any_candidate_can_be_chosen() -> None:
    for candidate in extract(TWO_PRICES, URL).candidates:
        hints = Hints(
            chosen_signal=candidate.evidence.signal, chosen_place=candidate.evidence.place
        )
        assert extract(TWO_PRICES, URL, hints=hints).price == candidate.amount
    assert extract(TWO_PRICES, URL, hints=Hints(chosen_place="p.gone")).price is None


def test_a_shops_currency_settles_a_shared_mark_but_never_renames_another() -> None:
    assert extract(TWO_PRICES, URL, hints=Hints(currency="CAD")).currency == "CAD"
    assert extract(page(f"<p>€30</p>{BUY}"), URL, hints=Hints(currency="CAD")).currency == "EUR"


def test_json_endpoint() -> None:
    body = json.dumps({"offers": [{"cents": 6499, "left": 0}], "unit": "EUR"})
    hints = Hints(
        price_path="offers.0.cents",
        stock_path="offers.0.left",
        currency_path="unit",
        price_in_minor_units=True,
    )
    reading = extract(body, URL, hints=hints)
    assert (price_of(reading), reading.availability) == ("64.99 EUR", "out_of_stock")
    assert "offers.0.cents" in (extract("{}", URL, hints=hints).problem or "")


@pytest.mark.parametrize(
    "fields",
    [{"currency": "EURO"}, {"locale": "xx-YY"}, {"price_selector": "p[["}, {"id_pattern": "("}],
)
def test_bad_hints_are_refused(fields: dict[str, str]) -> None:
    with pytest.raises(ValueError, match=r"is not"):
        Hints(**fields)  # type: ignore[arg-type]


def test_the_headers_charset_is_used() -> None:
    body = page(f"<p>1 500 руб.</p>{BUY}").encode("cp1251")
    assert (
        price_of(extract(body, URL, content_type="text/html; charset=windows-1251")) == "1500 RUB"
    )
