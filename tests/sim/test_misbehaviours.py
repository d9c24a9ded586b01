"""Each misbehaviour is what it claims to be, as Lowtide's own reader sees it."""

import zlib
from contextlib import nullcontext
from random import Random

import brotli
import pytest

from actors.network.unpacking import zstd
from lowtide import extract
from sim.shop import Catalog, Misbehaviour, Storefront
from sim.shop.episodes import LASTING_REQUESTS
from sim.shop.feed import FEED_PATH
from sim.shop.memory import MemoryWeb
from sim.shop.misbehaviour import REFUSALS
from sim.shop.observer import Recorder

ORIGIN = "https://shop.example"
NOW = 1_800_000_000.0


def open_shop(*always, seed=0, clock=lambda: NOW, **options):
    options.setdefault("chances", dict.fromkeys(always, 1))
    shop = Storefront(ORIGIN, Catalog(1), Random(seed), clock, Recorder(), **options)
    shop.sell(shop.catalog.products[0], 129_900)
    return shop, shop.catalog.products[0]


def read(shop, product):
    return extract(shop.answer(product.path, {}).body, ORIGIN + product.path)


def cents(shop, product):
    return int(read(shop, product).price * 100)


@pytest.mark.parametrize("full_size", [False, True])
def test_a_typo_lasts_one_fetch_and_follows_true_pages(full_size):
    shop, product = open_shop(Misbehaviour.TYPO, full_size=full_size)
    prices = [cents(shop, product) for _ in range(8)]
    assert prices == [*[129_900] * 3, 1, *[129_900] * 3, 12_990]
    assert [each.false_cents or each.cents for each in shop.observer.take().served] == prices


@pytest.mark.parametrize(
    ("validator", "condition"), [("etag", "if-none-match"), ("last-modified", "if-modified-since")]
)
def test_validators_move_with_the_price_until_they_stick(validator, condition):
    shop, product = open_shop(validator=validator)

    def status_after(price):
        known = shop.answer(product.path, {}).headers[validator]
        if price:
            shop.sell(product, price)
        return shop.answer(product.path, {condition: known}).status

    assert [status_after(None), status_after(100_000)] == [304, 200]
    shop.begin(Misbehaviour.STUCK_VALIDATORS, product)
    assert status_after(90_000) == 304
    flaws = [each.flaw for each in shop.observer.take().served if each.via == "304"]
    assert flaws == [None, Misbehaviour.STUCK_VALIDATORS]
    assert cents(shop, product) == 90_000


@pytest.mark.parametrize("full_size", [False, True])
def test_a_cut_body_ends_inside_the_price(full_size):
    shop, product = open_shop(Misbehaviour.CUT_BODY, full_size=full_size)
    answers = [shop.answer(product.path, {"accept-encoding": "gzip, br, zstd"}) for _ in range(20)]
    bodies = {each.headers["content-encoding"]: each.body for each in answers}
    assert zlib.decompressobj(31).decompress(bodies["gzip"]).endswith(b">$129")
    assert zstd.ZstdDecompressor().decompress(bodies["zstd"]).endswith(b">$129")
    stream = brotli.Decompressor()
    text = stream.process(bodies["br"])
    while more := stream.process(b""):
        text += more
    assert text.endswith(b">$129")
    assert not stream.is_finished()


def test_branches_look_alike_but_each_names_itself_and_has_its_own_price():
    shop, _ = open_shop(Misbehaviour.BRANCH)
    first, second = shop.catalog.products
    shop.sell(first, second.cents)
    one, other = read(shop, first), read(shop, second)
    assert (one.sku, one.title, one.price) == (other.sku, other.title, other.price)
    assert [one.canonical, other.canonical] == [ORIGIN + first.path, ORIGIN + second.path]
    shop.sell(second, 1000)
    assert cents(shop, first) != cents(shop, second) == 1000


def test_a_list_of_variants_lags_behind_their_own_pages():
    now = [NOW]
    shop, first = open_shop(Misbehaviour.VARIANTS, clock=lambda: now[0])
    second = first.variants[1]
    old = second.cents
    shop.sell(second, 1000)

    def listed():
        return next(int(v.price * 100) for v in read(shop, first).variants if v.sku == second.sku)

    assert (cents(shop, first), cents(shop, second), listed()) == (129_900, 1000, old)
    now[0] += shop.sibling_lag_s
    assert listed() == 1000


def test_the_feed_has_typos_and_sales_that_have_not_begun():
    shop, product = open_shop()
    shop.begin(Misbehaviour.FEED_TYPO, product)
    shop.begin(Misbehaviour.FUTURE_SALE, product)
    rows = [shop.answer(FEED_PATH, {}).body.decode().split("in_stock,")[1] for _ in range(3)]
    assert rows == [
        "0.01 USD,,\n",
        "1299.00 USD,1039.20 USD,2027-11-11T08:00+0000/2027-11-18T08:00+0000\n",
        "1299.00 USD,,\n",
    ]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("kind", "holds"),
    [
        (Misbehaviour.BIG_DROP, lambda p: len(set(p)) == 1 and p[0] <= 77_940),
        (Misbehaviour.ALTERNATING_PRICE, lambda p: p == [109_116, 129_900] * 3),
        (Misbehaviour.WAVERING_DROP, lambda p: len(set(p)) > 1 and max(p) <= 77_940),
        (Misbehaviour.TWO_TEMPLATES, lambda p: len(set(p)) == 1 and p[0] <= 77_940),
        (Misbehaviour.SALE_MARKUP, lambda p: set(p) in ({77_940}, {103_920})),
        (Misbehaviour.INSTALMENTS, lambda p: set(p) == {10_825}),
    ],
)
def test_an_episode_is_read_as_the_shop_says_it_was_served(kind, holds, seed):
    shop, product = open_shop(seed=seed)
    shop.begin(kind, product)
    prices = [cents(shop, product) for _ in range(LASTING_REQUESTS)]
    assert holds(prices)
    assert [each.false_cents or each.cents for each in shop.observer.take().served] == prices


def test_refusals_serve_no_price():
    shops = [open_shop(k, seed=n)[0] for k in (*REFUSALS, "members only") for n in range(8)]
    assert {shop.answer("/p/0", {}).status for shop in shops} == {200, 202, 401, 403, 405, 429, 430}
    assert not any(shop.observer.take().served for shop in shops)


async def test_links_redirect_and_a_cookie_opens_the_page():
    kinds = Misbehaviour.SHORT_LINK, Misbehaviour.MOVED_LINK, Misbehaviour.COOKIE_REDIRECT
    shop, product = open_shop(*kinds)
    web = MemoryWeb({"shop.example": shop})

    async def get(path, **headers):
        return await web.get(ORIGIN + path, headers, nullcontext, bytes_max=10**6)

    assert [(await get(link)).headers["location"] for link in product.links] == ["/p/0"] * 2
    cookie = (await get("/p/0")).headers["set-cookie"].partition(";")[0]
    assert b">$1299.00<" in (await get("/p/0", Cookie=cookie)).body


def test_one_seed_gives_the_same_answers_with_everything_on():
    def answers(seed):
        chances = dict.fromkeys(Misbehaviour, 0.05)
        shop = Storefront(
            ORIGIN, Catalog(20), Random(seed), lambda: NOW, Recorder(), chances=chances
        )
        shop.change_chance = 0.2
        paths = [*shop.by_path, FEED_PATH] * 10
        return [shop.answer(path, {"accept-encoding": "gzip, br"}) for path in paths]

    assert answers(1) == answers(1) != answers(2)
