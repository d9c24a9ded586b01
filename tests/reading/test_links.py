import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lowtide.carts import without_cart_action
from lowtide.domains import domain_of
from lowtide.reading import Hints
from lowtide.settings import Settings, Shop
from lowtide.sources.robots import ROBOTS_BYTES_MAX, Robots, robots_text
from lowtide.urls import host_of, normalise


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        (" HTTPS://Shop.Example.:443 ", "https://shop.example/"),
        ("http://bücher.example:8080/a b/../ü", "http://xn--bcher-kva.example:8080/%C3%BC"),
        ("https://s.example/p?v=2&utm_source=x&gclid=1&id=7#top", "https://s.example/p?id=7&v=2"),
        (
            "https://s.example/p?cid=5&clid_x=1&sc_size=m",
            "https://s.example/p?cid=5&clid_x=1&sc_size=m",
        ),
        ("https://s.example/item?ref=AB123", "https://s.example/item?ref=AB123"),
        ("https://s.example/p#variationId=5", "https://s.example/p#variationId=5"),
        ("https://s.example/p.html#/2-size-m", "https://s.example/p.html#/2-size-m"),
        (
            "https://www.amazon.de/K/dp/B07FW264WL/ref=x?tag=y",
            "https://www.amazon.de/dp/B07FW264WL",
        ),
        ("https://www.amazon.com/s?k=kettle", "https://www.amazon.com/s?k=kettle"),
        (
            "https://www.ebay.fr/itm/k/293565036718?hash=1&var=9",
            "https://www.ebay.fr/itm/293565036718?var=9",
        ),
    ],
)
def test_normalise(link: str, expected: str) -> None:
    assert normalise(link) == expected


def test_hints_name_the_parameters_and_the_id() -> None:
    assert normalise("https://s.example/p?a=1&b=2", Hints(keep_params=("b",))).endswith("/p?b=2")
    hints = Hints(id_pattern=r"-(\d+)\.html", id_path="/p/{id}")
    assert normalise("https://s.example/kettle-12.html", hints) == "https://s.example/p/12"


@pytest.mark.parametrize(
    ("link", "reason"),
    [
        ("ftp://s.example/", "http"),
        ("s.example/p", "http"),
        ("https://me:pw@s.example/", "password"),
        ("https:///p", "no host"),
        ("https://s example/", "malformed"),
        ("https://s.example:99999/", "port"),
        ("https://s.example/a\nb", "control"),
        ("https://s.example/" + "a" * 2048, "2,048"),
    ],
)
def test_refusals_give_the_reason(link: str, reason: str) -> None:
    with pytest.raises(ValueError, match=reason):
        normalise(link)


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("ab/.%2eE?&=#ü +;"))
def test_normalising_twice_changes_nothing(rest: str) -> None:
    once = normalise("https://s.example/" + rest)
    assert normalise(once) == once


def test_host_of() -> None:
    assert host_of("https://S.example:443/p") == "s.example"
    assert host_of("http://[::1]:8901/p") == "[::1]:8901"


def test_robots_rules() -> None:
    text = "User-agent: *\nDisallow: /\n\nUser-agent: lowtide\nDisallow: /cart\nCrawl-delay: 2.5\n"
    robots = Robots(text + "Sitemap: https://s.example/map.xml")
    assert robots.allows("https://s.example/p")
    assert not robots.allows("https://s.example/cart?x=1")
    assert (robots.crawl_delay_s, robots.sitemaps) == (2.5, ["https://s.example/map.xml"])


def test_another_crawlers_group_is_not_ours() -> None:
    text = "User-agent: low\nAllow: /\n\nUser-agent: *\nDisallow: /\n"
    assert not Robots(text).allows("https://s.example/p")


@pytest.mark.parametrize(("status", "expected"), [(200, "x"), (404, ""), (429, None), (503, None)])
def test_robots_status(status: int, expected: str | None) -> None:
    assert robots_text(status, b"\xef\xbb\xbfx") == expected


def test_a_long_robots_file_is_cut_at_a_line() -> None:
    text = robots_text(200, b"Allow: /public/page\n" * 50_001) or ""
    assert len(text) <= ROBOTS_BYTES_MAX
    assert text.endswith("page\n")


@pytest.mark.parametrize("name", ["Lowtide/0.1", "lowtide/2", "LOWTIDE/0.1 (+https://s.example)"])
def test_our_group_may_name_a_version(name: str) -> None:
    robots = Robots(f"User-agent: *\nAllow: /\n\nUser-agent: {name}\nDisallow: /p\nCrawl-delay: 3")
    assert (robots.allows("https://s.example/p"), robots.crawl_delay_s) == (False, 3)


def test_our_groups_are_merged_and_a_longer_name_is_not_ours() -> None:
    groups = {"Lowtide": "/a", "Lowtide/0.1": "/b", "Lowtide-images/1": "/c", "*": "/d"}
    robots = Robots("".join(f"User-agent: {n}\rDisallow: {path}\r" for n, path in groups.items()))
    allowed = [robots.allows(f"https://s.example{path}") for path in groups.values()]
    assert allowed == [False, False, True, True]


@pytest.mark.parametrize(
    ("query", "kept"),
    [
        ("?add-to-cart=12", ""),
        ("?add-to-cart=12&quantity=2&variation_id=7&_wpnonce=a1", "?variation_id=7"),
        ("?Add_To_Basket=1&size=m#variant=2", "?size=m#variant=2"),
        ("?add%2Dto%2Dcart%5B%5D=1", ""),
        ("?action=buy_now&products_id=5", "?products_id=5"),
        ("?action=ADD2BASKET&id=5", "?id=5"),
        ("?download_id=5&edd_action=add_to_cart", "?download_id=5"),
        ("?action=view&quantity=6", "?action=view&quantity=6"),
    ],
)
def test_a_link_puts_nothing_in_a_cart(query: str, kept: str) -> None:
    page = "https://s.example/p"
    assert normalise(page + query) == without_cart_action(page + query) == page + kept


def test_no_hint_keeps_a_cart_action() -> None:
    hints = Hints(keep_params=("add-to-cart",))
    assert normalise("https://s.example/p?add-to-cart=1", hints) == "https://s.example/p"


@pytest.mark.parametrize(
    ("path", "refused"),
    [
        ("/cart/add?id=4", True),
        ("/de/cart/3957:1,88:2", True),
        ("/checkout/cart/add/product/4/", True),
        ("/cart.php?action=add&product_id=4", True),
        ("/index.php?add=1&controller=cart&id_product=4", True),
        ("/golf-cart/add-on-seat", False),
        ("/cart/adder?add=1", False),
    ],
)
def test_the_address_of_a_cart_is_refused(path: str, refused: bool) -> None:
    assert bool(Settings().refusal(Shop(), f"https://s.example{path}")) == refused


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("m.eu.shop.co.uk", "shop.co.uk"),
        ("a.myshopify.com", "a.myshopify.com"),
        ("img.a.myshopify.com", "a.myshopify.com"),
        ("m.shop.xn--55qx5d.cn", "shop.xn--55qx5d.cn"),
        ("m.shop.example:8080", "shop.example:8080"),
        ("127.0.0.1:8080", "127.0.0.1:8080"),
        ("[::ffff:127.0.0.1]", "[::ffff:127.0.0.1]"),
        ("localhost", "localhost"),
    ],
)
def test_registrable_domains(host: str, domain: str) -> None:
    assert domain_of(host) == domain
