import gzip
import tracemalloc

import pytest

from lowtide.reading import Hints
from lowtide.sources.sitemaps import Entry, read_sitemap
from lowtide.sources.templates import endpoint_for, link_for

ONE = """<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="i">
<url><loc>
  https://s.example/é?a=1&amp;b=2 </loc><lastmod>1970-01-01T01:00:01+01:00</lastmod>
<image:image><image:loc>https://s.example/a.png</image:loc></image:image></url>
<url><loc><![CDATA[https://s.example/b]]></loc><lastmod>yesterday</lastmod></url></urlset>"""


@pytest.mark.parametrize(
    "body",
    [
        ONE.encode(),
        b"\xef\xbb\xbf\r\n " + ONE.encode(),
        gzip.compress(ONE.encode()),
        ONE.replace("UTF-8", "UTF-16").encode("utf-16"),
        ONE.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    ],
    ids=["plain", "padded", "gzip", "utf-16", "latin-1"],
)
def test_entries(body):
    assert list(read_sitemap(body)) == [
        Entry("https://s.example/é?a=1&b=2", 1000, False),
        Entry("https://s.example/b", None, False),
    ]


@pytest.mark.parametrize(
    ("cause", "body"),
    [
        ("DOCTYPE", lambda: b'<!DOCTYPE a [<!ENTITY a "aa">]><urlset>&a;</urlset>'),
        ("<html>", lambda: b"<html></html>"),
        ("no element", lambda: b""),
        ("nested", lambda: b"<urlset>" + b"<a>" * 100),
        ("over 1 MB", lambda: b"<urlset a='" + b"a" * 3_000_000),
        ("unzipped", lambda: gzip.compress(ONE.encode())[:-20]),
        ("over 50 MB", lambda: gzip.compress(b"<urlset>" + b" " * (51 << 20), 1)),
    ],
)
def test_refusals(cause, body):
    with pytest.raises(ValueError, match=cause):
        list(read_sitemap(body()))


def test_links_before_the_limit_are_given_in_flat_memory():
    entry = b"<url><loc>https://s.example/%s</loc></url>" % (b"p" * 100)
    body, count = gzip.compress(b"<urlset>" + entry * 50_001 + b"</urlset>"), 0
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="over 50,000 links"):
            for _ in read_sitemap(body):
                count += 1
        assert tracemalloc.get_traced_memory()[1] < 1_500_000
    finally:
        tracemalloc.stop()
    assert count == 50_000


def test_a_link_or_sku_stays_text_in_a_template():
    link, hints = "https://s.example/p/a&b-12/?v=1%262", Hints(id_pattern=r"-(\d+)")
    filled = endpoint_for("{path}.js?i={id}&s={slug}&v={query.v}", link, hints)
    assert filled == "https://s.example/p/a&b-12.js?i=12&s=a%26b-12&v=1%262"
    assert link_for("/p/{sku}", "../a?b", "https://s.example") == "https://s.example/p/..%2Fa%3Fb"
    with pytest.raises(ValueError, match="nothing to fill"):
        endpoint_for("/api/{query.size}/{query.v}", link, hints)
    with pytest.raises(ValueError, match="may select a variant"):
        endpoint_for("/api/{id}", link, hints)
