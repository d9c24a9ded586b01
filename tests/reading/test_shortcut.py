import asyncio
from random import Random
from types import SimpleNamespace

import msgspec
import pytest

from actors.budget.protocol import Order
from actors.core.web import Response
from actors.fetcher.intake import Intake
from actors.fetcher.reading import Shortcut, read
from lowtide.observations import Unchanged
from lowtide.reading import Fingerprint, Hints, extract, fingerprint, unchanged
from lowtide.reading.shortcut.fingerprint import offers_of
from lowtide.scheduling.shop_state import ShopState
from lowtide.times import DAY
from sim.shop.restless import KINDS, stirred

URL = "https://shop.example/kettle"
# Right above a price their words might describe it, so the outline cannot pass them.
AS_CAPTIONS = ("review", "promotion", "seller card", "add-ons")


def page(seed: int) -> bytes:
    """The same offer among bytes that differ, in length too, for every seed."""
    token = f"{seed}a7" * (8 + seed)
    filler = "<p>Hammered by hand, and lined with tin.</p>" * 120
    return f"""<html><head><title>Copper Kettle</title><meta name="csrf" content="{token}">
    <script>var now = {10**seed};</script>
    <script type="application/ld+json">{{"@type": "Product", "name": "Copper Kettle", "offers":
    {{"price": "79.99", "priceCurrency": "USD", "availability": "InStock"}}}}</script></head>
    <body><p>{"Visitors today. " * 500 * seed}</p>{filler}<h1>Copper Kettle</h1><!-- {token} -->
    <p class="price">$79.99</p><form><input type="hidden" value="{token}">
    <button>Add to cart</button></form>{filler}<aside>Seen by {seed} people</aside>""".encode()


def same(body: bytes, known: Fingerprint) -> bool:
    return unchanged(body, known, URL)


def taken(body: bytes) -> Fingerprint:
    found = fingerprint(body, extract(body, URL), URL)
    assert found is not None
    return found


@pytest.mark.parametrize("seed", range(6))
def test_survives_bytes_that_differ_on_every_request(seed: int) -> None:
    assert same(page(seed), taken(page(3)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"79.99"', b'"64.99"'),
        (b"$79.99", b"$64.99"),
        (b"$79.99</p>", b"$79.99</p><p>Now $64.99</p>"),
        (b'class="price"', b'class="old-price"'),
        (b"InStock", b"OutOfStock"),
        (b"USD", b"CAD"),
        (b"<button>", b"<button disabled>"),
        (b"<button>", b"<button hidden>"),
        (b"<button>", b'<button style="display:none">'),
        (b"<form>", b"<form hidden>"),
        (b"</form>", b'</form><p class="stock">Out of stock</p>'),
        (b"</head>", b'<meta property="og:availability" content="oos"></head>'),
        (b"<aside>", b'<link itemprop="availability" href="https://schema.org/SoldOut"><aside>'),
        (b"<h1>Copper", b"<h1>Steel"),
    ],
)
def test_notices_a_change(old: bytes, new: bytes) -> None:
    assert not same(page(1).replace(old, new), taken(page(1)))


def test_is_small_and_belongs_to_one_version_of_the_reader() -> None:
    stored = msgspec.json.encode(found := taken(page(1)))
    assert len(stored) < 400
    assert msgspec.json.decode(stored, type=Fingerprint) == found
    assert not same(page(1), msgspec.structs.replace(found, version=0))


def test_a_page_without_a_price_has_none() -> None:
    assert fingerprint(b"<h1>Hello</h1>", extract(b"<h1>Hello</h1>", URL), URL) is None
    assert not same(b"", taken(page(1)))


def test_text_that_the_page_repeats_elsewhere_is_still_found() -> None:
    noise = f'<p>{"Un achat 45 fois. " * 20}</p><img alt="45"><script>"<b>45</b>"</script>' * 40
    box = "<h1>Théière</h1><p class=price><b>45</b>&nbsp;€</p><button>J&#39;achète</button>"
    body = f"<title>Théière</title><nav>{noise}</nav>{box}<nav>{noise}</nav>".encode()
    found = taken(body)
    assert sum(anchor.tags for anchor in found.window) < 500
    assert not same(body.replace(b"<b>45</b>&", b"<b>39</b>&"), found)


def test_a_page_in_another_encoding() -> None:
    html = '<meta charset="windows-1251"><h1>Чайник</h1><p>450 руб.</p><button>В корзину</button>'
    found = taken(html.encode("cp1251"))
    assert same(html.encode("cp1251"), found)
    assert not same(html.replace("В корзину", "Распродан").encode("cp1251"), found)


@pytest.mark.parametrize("kind", KINDS)
def test_survives_a_restless_page_and_still_sees_its_price_move(kind: str) -> None:
    random = Random(kind)
    first = stirred(page(1), [kind], random)
    known = fingerprint(first, extract(first, URL), URL, by_values=kind in AS_CAPTIONS)
    assert known is not None
    for seed in range(4):
        later = stirred(page(seed), [kind], random)
        assert same(later, known)
        assert not same(later.replace(b"$79.99", b"$78.99"), known)


def test_a_count_may_change_but_not_to_none_in_stock() -> None:
    def left(count: int) -> bytes:
        return page(1).replace(b"<form>", b"<p>Only %d left in stock</p><form>" % count)

    assert same(left(3), taken(left(12)))
    assert not same(left(0), taken(left(12)))


def test_a_miss_suspends_one_layout_until_a_week_passes_without_another() -> None:
    state = ShopState("shop").after_miss("a", 0).after_miss("b", 0).after_miss("b", 3 * DAY)
    assert set(state.suspended_layouts(6 * DAY)) == {"a", "b"}
    assert state.suspended_layouts(8 * DAY) == ("b",)
    assert state.suspended_layouts(10 * DAY) == ()


def test_an_earlier_fingerprint_is_renewed_when_only_digits_change() -> None:
    cheaper = page(2).replace(b"79.99", b"64.99")
    found = fingerprint(cheaper, extract(cheaper, URL), URL, earlier=taken(page(1)))
    assert found is not None
    assert found.window == taken(page(1)).window
    assert same(page(4).replace(b"79.99", b"64.99"), found)
    assert not same(page(2), found)
    assert not same(cheaper.replace(b"</form>", b"</form><p>Sold out</p>"), found)


def test_a_page_with_much_markup_after_its_price_is_skipped_too() -> None:
    gap = b"<div>" + b" " * 400_000 + b"</div>"
    wide = page(1).replace(b"</form>", b"</form>" + gap)
    assert same(page(2).replace(b"</form>", b"</form>" + gap), taken(wide))
    assert not same(wide.replace(gap, gap + b"<p>Sold out</p>"), taken(wide))


def outlined(body: bytes, hints: Hints | None = None) -> Fingerprint:
    found = fingerprint(body, extract(body, URL, hints=hints), URL, hints, by_values=False)
    assert found is not None
    return found


def boxed(above: str = "", box: str = "<div id=p><p>$79.99</p></div>", below: str = "") -> bytes:
    rest = "<p>Hammered by hand, and lined with tin.</p>" * 120
    return f"""<title>Copper Kettle</title><h1>Copper Kettle</h1>{above}<div>{box}</div>
    <p><button>Add to cart</button></p>{below}{rest}""".encode()


def test_lines_that_tell_nothing_come_and_go_without_any_parsing() -> None:
    story = '<section><h3>Ann says</h3><div><img src="/a.jpg"><p>Lovely shine</p></div></section>'
    cards = '<ul class="related-goods"><li>Jug $12.00</li><li>Mug, sold out</li></ul>'
    known = outlined(boxed())
    assert same(boxed(story * 3 + cards, below=cards + story), known)
    assert same(boxed(), outlined(boxed(story + cards)))


def test_numbers_in_attributes_may_change_unless_they_are_amounts() -> None:
    def box(visit: int, amount: int) -> bytes:
        return boxed(box=f'<p id="b{visit}" data-at="{visit}" data-price="{amount}">$79</p>')

    assert same(box(1712, 50), outlined(box(98, 50)))
    assert not same(box(98, 25), outlined(box(98, 50)))


@pytest.mark.parametrize(
    "box",
    [
        "<div id=p hidden><p>$79.99</p></div>",
        "<s><div id=p><p>$79.99</p></div></s>",
        '<div class="related"><div id=p><p>$79.99</p></div></div>',
        "<h4>Engraving</h4><div id=p><p>$79.99</p></div>",
        "<p>Members pay</p><div id=p><p>$79.99</p></div>",
        "<div id=p><p>$79.99</p><p>per month</p></div>",
        '<div id=p><p>$79.99</p></div><p class="price">64.99</p>',
        '<div id=p><p>$79.99</p></div><div class="related"><p>Sold out</p>',
    ],
)
def test_notices_a_change_around_the_line_of_the_price(box: str) -> None:
    assert not same(boxed(box=box), outlined(boxed()))


def test_a_style_may_change_its_numbers_but_not_to_zero() -> None:
    def box(opacity: int) -> bytes:
        return boxed(box=f'<p style="opacity: {opacity}">$79.99</p>')

    assert same(box(2), outlined(box(1)))
    assert not same(box(0), outlined(box(1)))


def test_new_markup_does_not_push_a_notice_out_of_the_margin() -> None:
    below = "<p>Made in Mali.</p>" * 8 + "<p>Sold out</p>"
    for tags in (15, 500):
        assert not same(boxed("<p></p>" * tags, below=below), outlined(boxed()))


def test_a_bare_number_that_a_selector_finds_is_watched() -> None:
    def box(amount: int) -> bytes:
        return boxed(box=f'<p>Ours</p><p class="x">{amount}</p><p>Handmade</p>')

    known = outlined(box(80), Hints(price_selector=".x", currency="USD"))
    assert same(box(80), known)
    assert not same(box(64), known)


@pytest.mark.parametrize("by_values", [False, True])
def test_sees_a_notice_anywhere_between_a_title_and_a_distant_price(by_values: bool) -> None:
    def gallery(notice: str) -> bytes:
        pictures = '<div><img src="/kettle.jpg"></div>' * 1_000
        return boxed(
            f"{'<p>Lined with tin.</p>' * 15}{pictures}{notice}{pictures}{'<p>Shiny.</p>' * 12}"
        )

    body, sold_out = gallery(""), gallery("<p>Sold out</p>")
    known = fingerprint(body, extract(body, URL), URL, by_values=by_values)
    assert known is not None
    assert extract(sold_out, URL).availability == "out_of_stock"
    assert same(gallery("<p>New!</p>"), known)
    assert not same(sold_out, known)


def test_markup_under_the_title_pushes_nothing_out_of_the_window() -> None:
    known, more = taken(boxed()), "<p></p>" * 100
    assert same(boxed(more), outlined(boxed()))
    assert not same(boxed(more, below="<p>Sold out</p>"), known)


@pytest.mark.parametrize(
    ("before", "after", "is_same"),
    [
        ("Free shipping over $35", "Free shipping over $50", True),
        ("You are $12.50 away from a gift", "", True),
        ("In stock, arrives Monday", "In stock, arrives Friday", True),
        ("<button>Ask Ada</button>", "<button class=busy>Ask Femi</button>", True),
        ("Free shipping over $35", "$35", False),
        ("In stock, arrives Monday", "Not in stock, arrives Monday", False),
        ("In stock: <b>4</b>", "In stock: <b>0</b>", False),
        ("<button>Ask Ada</button>", "<button name=add>Ask Ada</button>", False),
    ],
)
def test_only_what_the_reader_would_use_counts(before: str, after: str, is_same: bool) -> None:
    known = outlined(boxed(below=f"<p>{before}</p>"))
    assert same(boxed(below=f"<p>{after}</p>"), known) is is_same


def test_a_fingerprint_that_release_0_1_0_left_in_the_log_is_decoded_and_never_matches() -> None:
    logged = b'[1, "62f919e223b31e3c", [["<h1>Copper Kettle</h", 8000, 2048, 2048]]]'
    assert not same(page(1), msgspec.json.decode(logged, type=Fingerprint))


def test_a_page_that_is_never_skipped_is_seldom_compared_until_it_settles() -> None:
    async def visits(bodies: list[bytes]) -> list[str]:
        known, done = None, []
        for number, body in enumerate(bodies):
            fetched = SimpleNamespace(url=URL, response=Response(200, {}, body))
            order = Order("p", number, URL, 0)
            seen, _ = await read(fetched, order, known, Hints(), Shortcut.BELIEVED, Intake(None))
            compared = "compared" if known and known.fingerprint else "read"
            done.append("skipped" if isinstance(seen, Unchanged) else compared)
            known = getattr(seen, "validators", known)
        return done

    restless = [boxed(below=f"<p>Was ${80 + n}.00</p>") for n in range(25)]
    done = asyncio.run(visits(restless + restless[-1:] * 10))
    assert done[:25].count("compared") == 5
    assert done[-4:] == ["skipped"] * 4


@pytest.mark.parametrize(
    ("box", "old", "new", "hints"),
    [
        (
            "<p>$79.99</p><p>Tin.</p><p class=s><b>9</b> in stock</p>",
            ">9<",
            ">0<",
            {"stock_selector": ".s"},
        ),
        ("<div class=price><div>$79</div><div><i>.</i><i>99</i></div></div>", ">99", ">49", {}),
        ("<div class=price><div>$</div><div><i>1</i><i>,299</i></div></div>", "299", "199", {}),
        ("<p class=a>Bundle $79<sup>99</sup></p>", "79", "59", {"price_selector": ".a"}),
        ("<p>$79.99</p><p>Tin.</p><p><button>Soon</button></p>", "Soon", "Add <i>to bag</i>", {}),
    ],
)
def test_notices_a_change_in_a_part_of_a_text(box: str, old: str, new: str, hints: dict) -> None:
    body, chosen = boxed(box=box).replace(b"Add to cart", b""), Hints(**hints)
    later = body.replace(old.encode(), new.encode())
    before = extract(body, URL, hints=chosen)
    assert offers_of(extract(later, URL, hints=chosen)) != offers_of(before)
    known = fingerprint(body, before, URL, chosen)
    assert known is None or not unchanged(later, known, URL, chosen)


@pytest.mark.parametrize("name", ["price", "line"])
def test_a_remark_that_holds_the_declared_price_is_watched(name: str) -> None:
    shown = b'<p class="%b">$79.99 delivery included</p>' % name.encode()
    body = page(1).replace(b'<p class="price">$79.99</p>', shown)
    assert not same(body.replace(b"$79.99", b"$59.99"), outlined(body))
