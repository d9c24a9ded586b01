"""Invented pages on which the reader must choose between amounts, or say that it cannot."""

import json
from datetime import date
from decimal import Decimal

import pytest

from lowtide.reading import Hints, PageKind, extract

URL = "https://shop.example/products/kettle"
BUY = "<button>Add to cart</button>"


def page(box, head=""):
    return f"<title>Copper Kettle</title>{head}<main><h1>Copper Kettle</h1><div>{box}</div></main>"


def json_ld(*items):
    return f'<script type="application/ld+json">{json.dumps(items)}</script>'


def product(*offers, **more):
    return {"@type": "Product", "name": "Copper Kettle", "offers": offers, **more}


def usd(price, **more):
    return {"price": price, "priceCurrency": "USD", **more}


EQUALS = page(f"<p class=price>$30</p><hr><p>Hammered.</p><p class=price>$45</p>{BUY}")


def test_amounts_that_nothing_tells_apart_are_offered_and_not_guessed():
    reading = extract(EQUALS, URL)
    assert (reading.kind, reading.price, reading.unsure) == (PageKind.PRODUCT, None, True)
    assert {(c.amount, c.currency) for c in reading.candidates} == {(30, "USD"), (45, "USD")}
    first, second = (candidate.probability for candidate in reading.candidates)
    assert 0.75 > first >= second > 0.2


@pytest.mark.parametrize("field", ["won_places", "corrected_places"])
def test_the_shops_other_pages_settle_a_tie_but_do_not_bind(field):
    for candidate in extract(EQUALS, URL).candidates:
        hints = Hints(**{field: (f"visible: {candidate.evidence.place}",)})
        assert extract(EQUALS, URL, hints=hints).price == candidate.amount
        assert extract(page(f"<p class=cost>$12</p>{BUY}"), URL, hints=hints).price == 12


def test_a_candidate_keeps_its_caption():
    reading = extract(page(f"<p>Pay <b>$24</b> with our store card</p><p>$30</p>{BUY}"), URL)
    found = [(c.amount, c.caption) for c in reading.candidates]
    assert (reading.price, found) == (30, [(30, ""), (24, "Pay … with our store card")])


@pytest.mark.parametrize(
    "box",
    [
        "<style>.v{display:none}.v.on{display:block}</style><p class=v>$20</p><p class='v on'>$30",
        "<style>@media print{.a{display:none}}.b{display:none}</style><p class=b>$9<p class=a>$30",
        "<label><input type=radio>S <b>$20</b></label><label><input type=radio checked>L <b>$30</b>"
        "</label>",
        "<select><option>S - $20<option selected>L - $30</select>",
        "<p class=price><i>$</i><i>3</i><i>0</i></p>",
        '<x-price><template shadowrootmode="open"><b>$30</b></template></x-price>',
        '<template id="B:0"></template><div hidden id="S:0"><p class=price>$30</p></div>',
        '<!--$?--><template id="B:0"></template><p class=price>$10</p><!--/$-->'
        '<div hidden id="S:0"><!--$?--><template id="B:1"></template><p>$20</p><!--/$-->'
        '<div hidden id="S:1"><p class=price>$30</p></div></div>',
        "<p class=price style='opacity: 0'>$20</p><p class=price style='opacity:0.9'>$30</p>",
        "<style>.a{opacity:0}</style><p class='price a'>$20</p><p class=price>$30</p>",
        "<style>.a{opacity:0;animation:in 1s}.b{opacity:0}</style><p class=b>$9<p class=a>$30",
        '<x-price :price="30.00" currency="USD"></x-price>',
        """<script>window.S = JSON.parse('{\\"product\\":{\\"price\\":\\"$30\\"}}')</script>""",
        '<script>self.__next_f.push([1,"5:[{\\"name\\":\\"Copper Kettle\\",'
        '\\"price\\":30}]"])</script>',
        "<span class=old-price>$30</span>",
    ],
)
def test_the_page_is_seen_as_a_shopper_sees_it(box):
    assert extract(page(f"{box}</p>{BUY}"), URL).price == 30


@pytest.mark.parametrize(
    ("box", "head", "expected"),
    [
        ("<p>1.2万円</p>", "", (12000, "JPY")),
        ("<p>35만 9,000원</p>", "", (359000, "KRW")),
        ("<p>$30</p><small>All prices are in AUD.</small>", "", (30, "AUD")),
        ("<p class=price>€30</p>", json_ld(product(usd(30))), (30, "EUR")),
        (
            "",
            json_ld(product({"lowPrice": 30, "highPrice": 50, "priceCurrency": "USD"})),
            (30, "USD"),
        ),
    ],
)
def test_amount_and_currency(box, head, expected):
    reading = extract(page(box + BUY, head), URL)
    assert (reading.price, reading.currency) == expected


def test_an_undeclared_encoding_is_guessed_by_the_shops_country():
    reading = extract(page(f"<p>£30</p>{BUY}").encode("cp1252"), "https://shop.co.uk/kettle")
    assert (reading.price, reading.currency) == (30, "GBP")


@pytest.mark.parametrize(("day", "price"), [(1, 30), (15, 20), (30, 30)])
def test_an_offer_holds_only_between_its_dates(day, price):
    head = json_ld(product(usd(20, validFrom="2026-06-10", validThrough="2026-06-20"), usd(30)))
    assert extract(head, URL, today=date(2026, 6, day)).price == price


@pytest.mark.parametrize(
    "other",
    [
        usd(20, eligibleCustomerType="http://purl.org/goodrelations/v1#Reseller"),
        {"priceSpecification": usd(60, unitCode="KGM")},
    ],
)
def test_an_offer_for_the_trade_or_by_weight_is_not_the_price(other):
    assert extract(json_ld(product(other, usd(30))), URL).price == 30


def test_variants_listed_side_by_side_are_one_family():
    sizes = [
        product(usd(price, url=f"?size={size}"), name=name, sku=size, isVariantOf={"@id": "#k"})
        for size, name, price in (("s", "Copper Kettle", 20), ("l", "Large, 2 litres", 30))
    ]
    reading = extract(page(BUY, json_ld(*sizes)), URL + "?size=l")
    assert (reading.price, len(reading.variants)) == (30, 2)


def test_sizes_in_embedded_state_have_their_own_stock():
    sizes = [{"id": n, "size": f"{n}", "price": 30, "inStock": n == 2} for n in (1, 2)]
    state = json.dumps(
        {"product": {"title": "Copper Kettle", "price": 30, "sizes": sizes}, "cdn": "shopify"},
        separators=(",", ":"),
    )
    script = f'<script id="__NEXT_DATA__" type="application/json">{state}</script>'
    html = page(f"<p>$30</p>{BUY}", json_ld(product(usd(30, availability="InStock"))) + script)
    variants = extract(html, URL).variants
    assert [variant.availability for variant in variants] == ["out_of_stock", "in_stock"]
    assert extract(html, variants[0].url).availability == "out_of_stock"


def test_a_search_page_that_declares_a_result_is_a_listing():
    html = json_ld(product(usd(30))) + "<h1>Search results for kettle</h1><p>$30</p>"
    assert extract(html, "https://shop.example/search?q=kettle").kind is PageKind.LISTING


def test_a_table_layout_without_a_heading():
    html = (
        f"<title>Shop</title><table><tr><td>Kettle<tr><td>販売価格<td>3,980円<tr><td>{BUY}</table>"
    )
    assert extract(html, URL).price == Decimal(3980)


@pytest.mark.parametrize(
    "box",
    [
        f"{BUY}<p>* Items that are out of stock ship later</p>",
        f"<style>.gone{{display:none}}</style><p class=gone>Sold out</p>{BUY}",
        "<span class=badge>Sold out</span><form action=/cart/add><button type=submit>Get it",
    ],
)
def test_a_footnote_or_hidden_badge_is_not_sold_out(box):
    assert extract(page(f"<p class=price>$30</p>{box}"), URL).availability == "in_stock"


@pytest.mark.parametrize("field", ["won_places", "corrected_places"])
@pytest.mark.parametrize(
    "html",
    [
        page(f"<p class=price>$30</p><p>Hammered.</p><p>Lid <b class=cost>$25</b></p>{BUY}"),
        page(f"<p class=price>$30</p>{BUY}", json_ld(product(usd(45)))),
        page("<p>Sold out</p><div><p>Kettle and cups</p><p class=price>$55</p></div>"),
    ],
)
def test_what_another_layout_taught_changes_no_answer(field, html):
    alone = extract(html, URL)
    assert alone.candidates
    for each in alone.candidates:
        hints = Hints(**{field: (f"{each.evidence.signal}: {each.evidence.place}",)})
        assert extract(html, URL, hints=hints) == alone


def test_a_drop_that_leaves_the_page_unsure_is_read_where_the_price_was():
    box = "<p class=price>${}.00</p><p>Hammered.</p><ul><li>$12.00</li></ul>" + BUY
    before, after = (extract(page(box.format(n)), URL) for n in (60, 36))
    assert (before.price, after.price) == (60, None)
    found = before.evidence["price"]
    hints = Hints(last_place=f"{found.signal}: {found.place}")
    assert extract(page(box.format(36)), URL, hints=hints).price == 36


def test_a_deep_drop_in_a_declared_price_is_no_new_layout():
    box = "<p class=price>${}.00</p><p>Boxed</p><p class=cost>$99.00</p>" + BUY
    readings = [extract(page(box.format(n), json_ld(product(usd(n)))), URL) for n in (60, 6)]
    assert [each.price for each in readings] == [60, 6]
    assert readings[0].layout == readings[1].layout
