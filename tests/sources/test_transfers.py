"""Bodies that are cut short, encodings and cookies, over real sockets."""

import gzip

import aiohttp
import brotli
import pytest
from aiohttp import web

from actors.fetcher.once import read_once
from lowtide.errors import UserError
from lowtide.settings import Network, Settings, Shop
from tests.support.fixtures import QUICK, shown, track, until
from tests.support.site import Site, answer, product_page

PAGE = product_page("1299.00").encode()
TO_THE_PRICE = PAGE[: PAGE.rindex(b"99.00")]
WRITES_PER_PAGE = b"<script>frame.write('<body></body>')</script>" + b"<p>text</p>" * 1000


async def get(shop, path="/k", **rules):
    shops = {"example": Shop(hosts=(shop.host,), requests_per_second=100, **rules)}
    settings = Settings(network=Network(allow_private=("127.0.0.0/8",)), shops=shops)
    return (await read_once(shop.url + path, settings)).price


def raw(body, *headers, status=200):
    """Writes the answer as it is given, and closes the connection."""

    async def handle(request):
        head = "\r\n".join([f"HTTP/1.1 {status} -", "Connection: close", *headers, "", ""])
        request.transport.write(head.encode() + body)
        request.transport.close()
        return web.Response()

    return handle


def sized(body, *headers, status=200):
    return raw(body, f"Content-Length: {len(body)}", *headers, status=status)


CUT = {
    "gzip": sized(gzip.compress(PAGE)[:-20], "Content-Encoding: gzip"),
    "br": raw(brotli.compress(PAGE)[:-20], "Content-Encoding: br"),
    "length": raw(TO_THE_PRICE, f"Content-Length: {len(PAGE)}"),
    "chunked": raw(b"%x\r\n%s\r\n" % (len(PAGE), PAGE), "Transfer-Encoding: chunked"),
    "closed": raw(PAGE[: PAGE.index(b"</h1>") + 5]),
    "before a proxy": sized(TO_THE_PRICE),
    "after a comment": raw(b"<!-- node 7 -->\n" + TO_THE_PRICE),
    "after a script's </body>": raw(TO_THE_PRICE.replace(b"<h1", WRITES_PER_PAGE + b"<h1", 1)),
}


@pytest.mark.parametrize("how", CUT)
async def test_a_page_that_is_cut_short_is_not_read(shop, how):
    shop.routes["/k"] = CUT[how]
    with pytest.raises(UserError, match="cut short"):
        await get(shop)


async def test_whole_pages_pass_however_they_end(shop):
    for route in (
        raw(PAGE),
        sized(PAGE.removesuffix(b"</body></html>")),
        sized(PAGE + b"took 3 ms" * 100),
        sized(gzip.compress(PAGE), "Content-Encoding: X-Gzip"),
    ):
        shop.routes["/k"] = route
        assert await get(shop) == 1299


async def test_an_unknown_encoding_is_named_but_hides_no_status(shop):
    shop.routes["/k"] = sized(b"\x1f\x9d", "Content-Encoding: compress")
    with pytest.raises(UserError, match="not understood: 'compress'"):
        await get(shop)
    shop.routes["/k"] = sized(b"not packed", "Content-Encoding: gzip", status=429)
    with pytest.raises(UserError, match="HTTP 429"):
        await get(shop)


RULES = gzip.compress(b"User-agent: *\n" + b"# note\n" * 50 + b"Disallow: /k\n")


@pytest.mark.parametrize(
    "route",
    [sized(RULES[:-16], "Content-Encoding: gzip"), 430, answer(202, x_amzn_waf_action="challenge")],
    ids=["cut short", "430", "challenge"],
)
async def test_a_robots_txt_that_did_not_arrive_allows_nothing(shop, route):
    shop.routes |= {"/robots.txt": route, "/k": PAGE}
    with pytest.raises(UserError):
        await get(shop)
    assert not shop.hits("/k")


async def test_a_feed_that_is_cut_short_gives_no_half_price(start, shop):
    rows = f"url,currency,price\n{shop.url}/a,USD,9.00\n{shop.url}/k,USD,1299.00\n".encode()
    shop.routes["/feed"] = raw(rows[:-6])
    server = await start(rules=f'{QUICK}\nfeed = "{shop.url}/feed"\nfeed_interval = "1s"')

    async def says(words):
        return words in str(await server.admin.get("/shops/example/polls"))

    await until(lambda: says("the last row may be cut short"))
    shop.routes["/feed"] = sized(gzip.compress(rows)[:-12], "Content-Encoding: gzip")
    await until(lambda: says("the answer was cut short"))


async def test_an_import_that_is_cut_short_gives_no_half_target(server, shop):
    rows = f"url,target\n{shop.sell('/k', '1400.00')},1299.00\n".encode()
    packed = gzip.compress(rows, 0)[:-14]
    headers = {"Content-Encoding": "gzip", "Authorization": f"Bearer {server.admin.key}"}
    async with aiohttp.request("POST", f"{server.url}/imports", data=packed, headers=headers) as r:
        assert (r.status, "Content-Encoding" in (await r.json())["detail"]) == (415, True)


def gate(*cookies, to):
    return sized(b"", f"Location: {to}", *(f"Set-Cookie: {each}" for each in cookies), status=302)


async def test_cookies_follow_their_rules_and_stay_with_their_shop(shop):
    cookies = ("a=1", "b=x/y=; Path=/p", "c=1; Path=/cart", "d=1; Max-Age=0", "e=1; Secure")
    cookies += ("f=1; Domain=other.example", "country=US")
    async with Site() as other:
        shop.routes |= {"/k": gate(*cookies, to="/p/k"), "/p/k": gate(to=f"{other.url}/k")}
        other.routes["/k"] = PAGE
        await get(shop, cookies={"country": "DE"})
        sent = shop.hits("/p/k")[0].headers["Cookie"]
        assert sorted(sent.split("; ")) == ["a=1", "b=x/y=", "country=DE"]
        assert "Cookie" not in other.hits("/k")[0].headers


async def test_a_cookie_lasts_for_one_visit(server, shop):
    async def page(request):
        known = request.cookies.get("seen") == "1"
        return await (answer(200, PAGE.decode()) if known else gate("seen=1", to="/k"))(request)

    shop.routes["/k"] = page
    alert = await track(server.admin, f"{shop.url}/k", 100)
    await shown(server.admin, alert["product_id"], 129900)
    await until(lambda: len(shop.hits("/k")) >= 4)
    assert ["Cookie" in seen.headers for seen in shop.hits("/k")[:4]] == [False, True] * 2
