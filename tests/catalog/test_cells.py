"""What a matrix shows of an item, on a screen and in an export."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.api.catalogs.changes.changes import change_view
from gateway.api.catalogs.views import item_view
from lowtide.catalog.changes.links import LinkChange
from lowtide.catalog.files import rows
from lowtide.catalog.files.changes import CHANGES, change_row
from lowtide.catalog.mapping import judge
from lowtide.catalog.model import Catalog, Item, Link
from lowtide.catalog.prices.item_prices import ItemPrices, LinkPrice
from lowtide.products.offers import Identity, Offer
from lowtide.times import DAY

NOW, SHOPS = 20_000 * DAY, ["a", "b"]
CATALOG = Catalog("", "", "", "USD", 0)


def listed(title, *listings):
    """Each listing is a shop, a decision, and what its page said, if it was read."""
    links = tuple(Link(str(n), each[0], None, each[1]) for n, each in enumerate(listings))
    item, prices = Item("", "K", title=title, links=links), ItemPrices("")
    for link, (*_, page) in zip(links, listings, strict=True):
        if page is not None:
            usual = {"at": NOW, "source": "fetch", "reader": 1, "currency": "USD"}
            offer = Offer(link.url, link.url, **usual | page)
            mapping = judge(item, offer.identity, link.decision)
            prices.listings[link.url] = LinkPrice(mapping, offer=offer)
    return CATALOG, item, prices, NOW


PAGES = st.fixed_dictionaries(
    {
        "cents": st.integers(1, 5),
        "currency": st.sampled_from(["USD", "EUR"]),
        "availability": st.sampled_from(["in_stock", "out_of_stock"]),
        "at": st.sampled_from([NOW, NOW - 3 * DAY]),
    }
)
DECISIONS = st.sampled_from(["confirmed", "rejected", None])


@given(st.lists(st.tuples(st.sampled_from(SHOPS), DECISIONS, st.none() | PAGES), max_size=6))
def test_the_screens_cells_are_the_exports(listings):
    case = listed("Kettle", *listings)
    view = item_view(*case)
    row = dict(zip(rows.matrix_columns(SHOPS), rows.matrix_row(*case, SHOPS), strict=True))
    for shop in SHOPS:
        exported = tuple(row[f"{shop} {name}"] for name in ("cents", "age_seconds", "note"))
        if (cell := view.cells.get(shop)) is None:
            assert exported == (None, None, "no link")
            continue
        assert exported == (cell.cents, cell.age_seconds, cell.note)
        own = {each.url: each for each in view.listings if each.shop == shop}
        if ranked := [each.compared_cents for each in own.values() if each.rank]:
            assert cell.cents == min(ranked)
        if own[cell.url].decision == "rejected":
            assert cell.cents is None
            assert all(each.decision == "rejected" for each in own.values())


AMOUNTS = st.none() | st.integers(1, 10**15)


@given(st.builds(LinkChange, at=st.integers(0, NOW), old_cents=AMOUNTS, new_cents=AMOUNTS))
def test_a_change_on_the_screen_is_its_row_in_the_export(change):
    row = dict(zip(CHANGES, change_row(change), strict=True))
    del row["run_id"]
    assert msgspec.structs.asdict(change_view(change)) == row


@pytest.mark.parametrize(
    ("title", "second", "expected"),
    [
        ("beans 1 kg", Identity("beans 250 g"), (2400, "kg", "other size")),
        ("beans", Identity("beans 250 g"), (2400, "kg", "other size")),
        ("beans 1 kg", Identity("beans 1 kg", "250 g"), (2400, "kg", "other size")),
        ("beans 1 kg", Identity("beans 250 g", "Dark"), (2400, "kg", "other size")),
        ("beans 1 kg", Identity("beans 2.2 lb"), (600, "kg", None)),
        ("beans 1 kg", Identity("beans"), (600, "kg", None)),
        ("beans 4 x 250 g", Identity("beans 250 g"), (600, "kg", None)),
    ],
)
def test_a_listing_of_another_size_has_its_own_unit_price_and_no_rank(title, second, expected):
    case = listed(
        title,
        ("a", "confirmed", {"cents": 2000, "identity": Identity("beans 1 kg")}),
        ("b", "confirmed", {"cents": 600, "identity": second}),
    )
    shown = [(each.unit_cents, each.unit, each.excluded) for each in item_view(*case).listings]
    assert shown == [(2000, "kg", None), expected]
    exported = [dict(zip(rows.LISTINGS, row, strict=True)) for row in rows.listing_rows(*case)]
    assert [(row["unit_cents"], row["unit"], row["excluded"]) for row in exported] == shown
