"""Long menus are not parsed, and nothing about the product may go with them."""

import json
from decimal import Decimal

import pytest

from lowtide.reading import extract
from lowtide.reading.parsing.menus import without_menus

LINKS = "".join(f'<a href="/c/{n}">Category {n}</a>' for n in range(30))
TITLE, BOX = "<h1>Lamp</h1>", "<p class=price>$20.00</p><button>Add to cart</button>"
OFFER = json.dumps({"@type": "Product", "name": "Lamp", "offers": {"price": "20.00"}})
DECLARED = f'<script type="application/ld+json">{OFFER}</script>'


def test_menus_are_emptied():
    page = "<header>{0}</header><nav id=a><nav>{1}</nav>{1}</nav>{2}<footer>{0}</footer>"
    emptied = f"<header></header><nav id=a></nav>{TITLE}<footer></footer>"
    assert without_menus(page.format(LINKS, LINKS, TITLE).encode()) == emptied.encode()


@pytest.mark.parametrize(
    "html",
    [
        f"<nav>{LINKS}{TITLE}{BOX}",
        f"<nav>{LINKS}{TITLE}{BOX}</nav>",
        f"<header>{LINKS}<h2>Lamp</h2></header>{BOX}",
        f"{TITLE}<footer>{LINKS}{DECLARED}</footer>",
        f"<header>{LINKS}<style>.x{{display:none}}</style></header>{TITLE}<p class=x>$9</p>{BOX}",
        f"{TITLE}<script>a='<nav>'</script>{BOX}{LINKS}<script>b='</nav>'</script>",
        f"{TITLE}<nav-tabs>{BOX}{LINKS}</nav-tabs><nav></nav>",
    ],
    ids=["unclosed", "holds all", "no h1", "script", "style", "in scripts", "component"],
)
def test_the_price_survives(html):
    assert extract(f"<title>Lamp</title>{html}", "https://shop.example/p").price == Decimal(20)


def test_a_menu_may_name_the_currency():
    html = f"{TITLE}{BOX}<footer>{LINKS}<p>All prices are in AUD</p></footer>"
    assert extract(html, "https://shop.example/p").currency == "AUD"
