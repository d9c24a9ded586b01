import gzip
import io

import openpyxl

from lowtide import extract
from lowtide.importing.sheets import Sheet
from tests.support.fixtures import track
from tests.support.site import answer, product_page


async def test_half_an_emoji_in_a_title_stops_nothing(server, shop):
    shop.routes["/k"] = product_page("5.00").replace('"name": "Trail', '"name": "\\ud83d Trail')
    alert = await track(server.admin, f"{shop.url}/k", 100)
    assert alert["current_cents"] == 500 and "Trail Kettle" in alert["title"]


async def test_colours_that_share_a_canonical_link_stay_apart(server, shop):
    link, alerts = f'<link rel="canonical" href="{shop.url}/shirt"></head>', []
    for colour, price in (("red", "20.00"), ("blue", "30.00"), ("green", "20.00")):
        page = product_page(price, title=f"Shirt, {colour}", sku=colour)
        shop.routes[f"/{colour}/shirt"] = page.replace("</head>", link)
        alerts.append(await track(server.admin, f"{shop.url}/{colour}/shirt", 100))
    assert [alert["current_cents"] for alert in alerts] == [2000, 3000, 2000]
    assert len({alert["product_id"] for alert in alerts}) == 3


def test_a_workbook_cell_shown_as_a_percentage_is_one():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["target"], [0.15], [0.15]):
        book.active.append(row)
    book.active["A2"].number_format = "0%"
    book.save(file)
    rows = Sheet(file, {"target": ("target",)}, [("target",)])
    assert [row.cells["target"] for row in rows] == ["15%", "0.15"]


async def test_a_signed_redirect_is_followed_as_it_was_sent(server, shop):
    async def signed(request):
        return await answer(200 if "a%2Fb" in request.raw_path else 403, product_page("9.00"))(
            request
        )

    shop.routes |= {"/short": answer(302, Location="/k?sig=a%2Fb"), "/k": signed}
    assert (await track(server.admin, f"{shop.url}/short", 1))["current_cents"] == 900


async def test_a_percentage_of_no_price_says_what_it_waits_for(server, shop):
    body = {"product_url": shop.sell("/k", "0.00", in_stock=False), "drop_percent": 10}
    status, alert = await server.admin.call("POST", "/alerts", body)
    assert (status, alert["problem"]) == (202, "it is sold out and shows no price yet")


def test_a_copy_of_a_known_shops_page_is_read_as_at_home(shared_pages):
    page = gzip.decompress((shared_pages / "amazon-de-printer.html.gz").read_bytes())
    assert (
        extract(page, "http://127.0.0.1/p").price
        == extract(page, "https://www.amazon.de/").price
        > 0
    )
