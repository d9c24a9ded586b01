"""Feeds and sitemaps in the forms that shops and affiliate networks publish."""

import gzip
import io
import tracemalloc
import zipfile
from decimal import Decimal

import pytest

from actors.poller.answer import Answer
from actors.poller.feeds import feed_messages
from lowtide.ids import product_id
from lowtide.reading.feeds import FeedError, FeedRow, parse_feed
from lowtide.settings import parse
from lowtide.sources.bodies import whole_rows
from lowtide.sources.polls import Poll
from lowtide.sources.sitemaps import read_sitemap

LINK = "https://shop.example/café?a=1&b=2"
ROW = FeedRow(LINK, "K1", Decimal("12.50"), "EUR", "in_stock")
FIELDS = """<g:id>K1</g:id><g:shipping><g:price>4.95 EUR</g:price></g:shipping>
<g:price>15.00 EUR</g:price><g:sale_price> 12.50 EUR </g:sale_price>
<g:availability>in_stock</g:availability>"""
GOOGLE = 'xmlns:g="http://base.google.com/ns/1.0"'
RSS = f"""<rss {GOOGLE}><channel><link>https://shop.example</link>
<item><link><![CDATA[{LINK}]]></link>{FIELDS}</item></channel></rss>"""
ATOM = f"""<feed {GOOGLE}><entry><id>tag:1</id><link rel="enclosure" href="https://cdn.example"/>
<link href="{LINK.replace("&", "&amp;")}"/>{FIELDS}</entry></feed>"""
AWIN = f"""aw_deep_link,aw_product_id,merchant_product_id,search_price,currency,merchant_deep_link,\
in_stock\nhttps://network.example/c,9,K1,12.50,EUR,{LINK},1\n"""
JSON = f'[{{"link": "{LINK}", "id": "K1", "price": "12.50 EUR", "availability": "in stock"}}]'


def zipped(body):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("feed", body)
    return file.getvalue()


def messages(body):
    settings = parse('[shops."shop.example"]\nfeed = "https://shop.example/feed"')
    shop = settings.shop_named("shop.example")
    return feed_messages(Answer(Poll("feed", shop.feed), body, None, 1, shop, settings))


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zipped])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [RSS, ATOM, AWIN, JSON], ids=["rss", "atom", "awin", "json"])
def test_forms_of_one_feed(text, encoding, pack):
    body = pack(text.encode(encoding))
    assert parse_feed(body).rows == (ROW,)
    assert encoding == "utf-16" or whole_rows(body) == body


def test_xml_names_its_own_encoding():
    body = f'\n<?xml version="1.0" encoding="ISO-8859-1"?>{RSS}'.encode("latin-1")
    assert parse_feed(body).rows == (ROW,)


@pytest.mark.parametrize(
    ("cause", "body"),
    [
        ("a web page", b"<!DOCTYPE html><html>Sign in"),
        ("DOCTYPE", b'<!DOCTYPE rss [<!ENTITY a "b">]><rss/>'),
        ("starts with <urlset>", b"<urlset/>"),
        ("cannot be unzipped", gzip.compress(RSS.encode())[:-20]),
        ("cannot be read", RSS.encode()[:-10]),
        ("a line of over", gzip.compress(b"a" * 3_000_000)),
    ],
    ids=range(6),
)
def test_a_feed_that_is_refused_says_why_and_gives_no_row(cause, body):
    with pytest.raises(FeedError, match=cause):
        next(messages(body))


def test_a_network_link_leads_to_the_shop_and_no_further():
    link = "https://network.example/click?id=7&murl=https%3A%2F%2F{}%2Fkettle"
    rows = [f"{link.format(host)}|$5" for host in ("other.example", "shop.example")]
    problem, fed = messages("\n".join(["Product URL|Retail Price", *rows]).encode())
    assert "not on this shop's hosts" in problem
    assert (fed.subject, fed.observation.cents) == (product_id("https://shop.example/kettle"), 500)


def test_memory_does_not_grow_with_the_feed():
    item = "<item><link>https://shop.example/{}</link><price>$5</price><d>{}</d></item>"
    items = "".join(item.format(n, "x" * 3000) for n in range(2000))
    body = gzip.compress(f"<rss>{items}</rss>".encode())
    tracemalloc.start()
    try:
        assert sum(not isinstance(each, str) for each in messages(body)) == 2000
        assert tracemalloc.get_traced_memory()[1] < len(items) / 3
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_sitemap_in_plain_text(pack):
    body = pack(b"\xef\xbb\xbfhttps://shop.example/a\r\n\r\n https://shop.example/b")
    assert [entry.url[-2:] for entry in read_sitemap(body)] == ["/a", "/b"]
