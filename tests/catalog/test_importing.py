"""What a catalog file's rows come to."""

import io

import pytest

from lowtide.catalog.editing import by_sku
from lowtide.catalog.files.importing import CatalogFile
from lowtide.reading.currencies import Market

A, B = "https://a.example/k", "https://b.example/k"


def read(text):
    """The fields and links of the SKU K, and the file's faults."""
    file = CatalogFile(io.BytesIO(text.encode()), Market(currency="USD"), lambda url: (url, "s"))
    rows, flaws = by_sku(list(file))
    _, fields, links = rows["K"]
    return fields, [link.url for link in links], [(flaw.line, flaw.reason) for flaw in flaws]


@pytest.mark.parametrize("price", ["price", "Price (USD)"])
def test_the_price_beside_a_rows_link_is_not_taken_as_the_own_price(price):
    fields, links, ((line, reason),) = read(f"sku,shop,url,{price}\nK,a,{A},9\nK,b,{B},8")
    assert (fields, links, line) == ({}, [A, B], 2)
    assert "call it `own price`" in reason


@pytest.mark.parametrize(
    "text",
    [
        f"sku,own price,price,url\nK,10,9,{A}\nK,10,8,{B}",
        f"sku,price,a url,b url\nK,10,{A},{B}",
        f"sku,price,a,b\nK,10,{A},{B}",
    ],
)
def test_a_price_that_is_plainly_the_own_is_taken(text):
    assert read(text) == ({"own_cents": 1000}, [A, B], [])


def test_rows_that_disagree_on_a_price_keep_their_links_and_give_no_price():
    fields, links, ((line, reason),) = read(f"sku,price,rival\nK,9,{A}\nK,8,{B}\nK,8,")
    assert (fields, links, line) == ({}, [A, B], 3)
    assert "another own price" in reason


@pytest.mark.parametrize("name", ["title", "brand", "model", "mpn"])
def test_another_thing_under_the_same_sku_is_left_out(name):
    fields, links, ((line, reason),) = read(f"sku,{name},url\nK,One,{A}\nK,Two,{B}")
    assert (fields, links, line) == ({name: "One"}, [A], 3)
    assert f"another {name}" in reason
    assert read(f"sku,{name},url\nK,One,{A}\nK,ONE,{B}")[1:] == ([A, B], [])


@pytest.mark.parametrize("between", [" ", "\n", "\r\n", ",", ", ", "; ", " | "])
def test_two_links_in_a_cell_are_two_links(between):
    assert read(f'sku,rival\nK,"{A}{between}{B}"')[1:] == ([A, B], [])


def test_a_link_within_a_link_stays_whole():
    assert read(f'sku,rival\nK,"{A},1?to={B}"')[1] == [f"{A},1?to={B}"]
