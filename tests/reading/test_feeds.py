import json
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import pytest

from lowtide.reading import Hints
from lowtide.reading.feeds import Feed, FeedError, FeedRow, parse_feed
from lowtide.times import from_datetime

ROW = FeedRow(None, "K1", Decimal("1299.50"), "EUR", "in_stock")


@pytest.mark.parametrize(
    "body",
    [
        b"sku,price,currency,stock\nK1,1299.50,EUR,in stock\n",
        b"Prices in May\r\n\r\nSKU ; Price ; Currency ; Stock\r\nK1;1.299,50;eur;3\r\n;;;\r\n",
        'sku,price,in_stock\nK1,"€1,299.50",TRUE'.encode("utf-16"),
        b"id\tprice\tsale_price\tavailability\nK1\t1500.00 EUR\t1299.50 EUR\tin_stock",
        b'[{"sku": "K1", "price": 1299.50, "currency": "EUR", "inStock": true}]',
        b'{"products": [{"sku": "K1", "price": "1299.50 EUR", "stock": 4}]}',
    ],
)
def test_forms_of_one_feed(body: bytes) -> None:
    assert parse_feed(body).rows == (ROW,)


def test_a_bad_row_is_named_and_the_rest_are_read() -> None:
    feed = parse_feed(b"sku,price\nA,$5\nB,call us\nC,$1,299.00\nD,-$5\nE,5\nF,$0\n")
    assert [row.sku for row in feed.rows] == ["A"]
    assert [problem[:6] for problem in feed.problems] == [f"line {n}" for n in range(3, 8)]


def test_an_ambiguous_amount_needs_a_locale() -> None:
    body = b"sku;price;currency\nK1;1.299;EUR\n"
    with pytest.raises(FeedError, match=r"line 2: '1.299'.*locale"):
        parse_feed(body)
    assert parse_feed(body, hints=Hints(locale="de-DE")).rows[0].price == 1299


@pytest.mark.parametrize("body", [b"", b"<html>", b"name,colour\na,b", b"[1,", b'{"a": 1}'])
def test_what_is_not_a_feed(body: bytes) -> None:
    with pytest.raises(FeedError):
        parse_feed(body)


NOW = from_datetime(datetime(2027, 3, 15, 12, tzinfo=UTC))


def on_sale(dates: str, headings: str = "sale_price_effective_date", **options: Any) -> Feed:
    body = f"id\tprice\tsale_price\t{headings}\nK1\t100 USD\t60 USD\t{dates}\nK2\t5 USD\n"
    return parse_feed(body.encode(), **{"now": NOW} | options)


@pytest.mark.parametrize(
    ("dates", "price"),
    [
        ("", 60),
        ("2027-11-24T13:00-0800/2027-11-29T15:30-0800", 100),
        ("2026-11-24T13:00Z/2026-11-29T15:30Z", 100),
        ("2027-03-15T03:59-0800/2027-03-15T04:01-0800", 60),
        ("2027-03-15T04:01-08:00/2027-03-16T00:00-08:00", 100),
        ("2027-03-01T00:00:00.000Z / 2027-03-15T12:59:00+0100", 100),
        ("2027-03-15T06:45:09-5/2027-03-15T07:59:58-5", 60),
        ("2027-03-01 00:00:00 UTC/2027-03-20 00:00:00 UTC", 60),
        ("2027-03-01/2027-03-20", 60),
        ("20270401/20270420", 100),
        ("2027/03/01/2027/03/20", 60),
        ("3/13/2027 - 3/20/2027", 60),
        ("01.04.2027–20.04.2027", 100),
        ("Mar 1, 2027 to Mar 20, 2027", 60),
        ("2027-03-01T00:00Z,2027-03-20T00:00Z", 60),
        ("2027-03-01/", 60),
        ("../2027-03-01", 100),
        ("0001-01-01/9999-12-31", 60),
    ],
)
def test_a_sale_counts_only_within_its_dates(dates: str, price: int) -> None:
    assert [row.price for row in on_sale(dates).rows] == [price, 5]


@pytest.mark.parametrize(
    "headings",
    ["special_from_date\tspecial_to_date", "Date sale price starts\tDate sale price ends"],
)
@pytest.mark.parametrize(
    ("dates", "price"),
    [("2027-03-01\t2027-03-20", 60), ("2027-04-01\t", 100), ("\t2027-03-01", 100)],
)
def test_a_sales_dates_in_two_columns(headings: str, dates: str, price: int) -> None:
    assert on_sale(dates, headings).rows[0].price == price


@pytest.mark.parametrize(
    "dates",
    [
        "next November",
        "2027-03-01",
        "/",
        "2027-03-01/soon",
        "2027-03-20/2027-03-01",
        "01/03/2027 - 04/03/2027",
        "1701011200/1901011200",
    ],
)
def test_a_row_whose_dates_cannot_be_read_is_left_out_and_named(dates: str) -> None:
    feed = on_sale(dates)
    assert [row.sku for row in feed.rows] == ["K2"]
    assert feed.problems[0].startswith("line 2: the sale's dates")


def test_dates_with_no_time_zone_are_in_the_shops_country() -> None:
    today = "2027-03-15/2027-03-15"
    assert "time zone" in on_sale(today).problems[0]
    assert on_sale(today, hints=Hints(locale="de-DE")).rows[0].price == 60
    assert on_sale(today, hints=Hints(locale="en-NZ")).rows[0].price == 100


def test_a_dated_sale_needs_the_time() -> None:
    assert [row.sku for row in on_sale("2027-03-01/2027-03-20", now=None).rows] == ["K2"]


def test_a_sales_dates_in_json() -> None:
    forms = ["2027-11-01/2027-11-05", {"startTime": "2027-03-01T00:00:00Z"}, {"on": "Friday"}, [1]]
    row = {"sku": "K", "price": "9 USD", "salePrice": "6 USD"}
    body = json.dumps([row | {"salePriceEffectiveDate": dates} for dates in forms])
    feed = parse_feed(body.encode(), now=NOW)
    assert ([row.price for row in feed.rows], len(feed.problems)) == ([9, 6], 2)
