import asyncio
import gzip
import itertools
import json
import socket
import time
from decimal import Decimal

import aiohttp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

import lowtide
from sim.shop import Catalog, Shop, ShopProcess, splice
from sim.shop.wire import KERNEL_TIMES


async def fetch(url, **options):
    async with aiohttp.ClientSession(auto_decompress=False) as session:
        answer = await session.get(url, **options)
        return answer.status, await answer.read()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text() | st.text().map(splice.Fixed)))
def test_spliced_parts_are_one_valid_gzip_stream(parts):
    assert gzip.decompress(splice.gzipped(parts)) == splice.plain(parts)


async def test_a_page_has_real_size_and_shows_the_recorded_price():
    async with Shop(Catalog(10)) as shop:
        shop.set_price(3, 6405)
        _, packed = await fetch(shop.url(3))
    body = gzip.decompress(packed)
    page = LexborHTMLParser(body)
    data = json.loads(page.css_first('script[type="application/ld+json"]').text())

    assert 420_000 < len(body) < 440_000
    assert 4.5 < len(body) / len(packed) < 5.3
    assert page.css_first(".price").text() == "$64.05"
    assert data["offers"]["price"] == "64.05"
    assert len(page.css(".card__price")) == 6
    assert [(page.product, page.cents) for page in shop.take_record().served] == [(3, 6405)]
    assert lowtide.extract(body, shop.url(3)).price == Decimal("64.05")


async def test_the_price_is_not_at_a_fixed_distance_from_either_end():
    async with Shop(Catalog(1)) as shop:
        plain = {"Accept-Encoding": "identity"}
        bodies = [(await fetch(shop.url(0), headers=plain))[1] for _ in range(8)]
    assert len(set(bodies)) == 8
    assert len({body.index(b'class="price"') for body in bodies}) > 4
    assert len({len(body) - body.index(b'class="price"') for body in bodies}) > 4


def test_one_fetch_in_ten_shows_a_new_price_within_a_quarter_of_the_last():
    shop = Shop(Catalog(1))
    shop.set_change_chance(0.1)
    for _ in range(3000):
        shop.answer("/p/0", {"accept-encoding": "gzip"})
    prices = [page.cents for page in shop.take_record().served]
    moves = [new / old for old, new in itertools.pairwise(prices) if new != old]
    assert 250 < len(moves) < 350
    assert all(0.75 < move < 1.251 for move in moves)


async def test_every_request_counts_as_an_arrival_but_only_products_as_served():
    async with ShopProcess(Catalog(2)) as shop:
        await shop.call(Shop.set_price, 1, 500)
        assert (await fetch(f"http://{shop.host}/robots.txt"))[1].startswith(b"User-agent")
        assert (await fetch(f"http://{shop.host}/p/2"))[0] == 404
        await fetch(shop.url(1) + "?utm_source=mail")
        record = await shop.call(Shop.take_record)
        assert (await shop.call(Shop.take_record)).arrivals_ns == []
    assert len(record.arrivals_ns) == 3
    assert [(page.product, page.cents) for page in record.served] == [(1, 500)]
    with pytest.raises(aiohttp.ClientConnectorError):
        await fetch(shop.url(1))


@pytest.mark.skipif(not KERNEL_TIMES, reason="needs Linux")
async def test_a_stalled_shop_still_knows_when_a_request_arrived():
    async with Shop(Catalog(1)) as shop:
        # The kernel turns stamping on in the background.
        await asyncio.sleep(0.1)
        with socket.create_connection(("127.0.0.1", shop.port)) as client:
            before = time.time_ns()
            client.sendall(b"GET /robots.txt HTTP/1.1\r\n\r\n")
            time.sleep(0.1)
            stalled_until = time.time_ns()
            await asyncio.to_thread(client.recv, 1000)
    (arrived,) = shop.take_record().arrivals_ns
    assert before <= arrived < stalled_until


async def test_a_slow_reader_gets_whole_pages_for_requests_split_anywhere():
    async with Shop(Catalog(1)) as shop:
        reader, writer = await asyncio.open_connection("127.0.0.1", shop.port)
        requests = b"GET /p/0 HTTP/1.1\r\n\r\n" * 30
        for piece in (requests[:19], requests[19:]):
            writer.write(piece)
            await asyncio.sleep(0.05)
        for _ in range(30):
            head = await reader.readuntil(b"\r\n\r\n")
            assert (await reader.readexactly(int(head.split()[-1]))).endswith(b"</html>")
        writer.close()
