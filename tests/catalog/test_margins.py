"""Own prices, plausible bounds and suggested prices, as pure rules."""

from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gateway.api.catalogs.views import item_view
from lowtide.catalog.files.suggestions import SUGGESTIONS, suggestion_row
from lowtide.catalog.model import Bounds, Comparison, Pricing
from lowtide.catalog.prices.item_prices import IMPLAUSIBLE, own_price
from lowtide.products.offers import Identity
from tests.catalog.test_cells import CATALOG, listed

CENTS = st.integers(1, 2000)
PERCENTS = st.decimals(0, Decimal("99.99"), places=2)
RULES = st.builds(Pricing, beat_cents=st.integers(0, 500), least_margin=PERCENTS) | st.builds(
    Pricing, beat_percent=PERCENTS, least_margin=st.just(Decimal(0)) | PERCENTS
)


def case(rivals, rule=CATALOG.pricing, **fields):
    _, item, prices, now = listed("Kettle", *(("a", "confirmed", {"cents": c}) for c in rivals))
    return replace(CATALOG, pricing=rule), replace(item, **fields), prices, now


@given(st.lists(CENTS, max_size=3), RULES, *[st.none() | CENTS] * 3)
def test_a_suggestion_is_the_nearest_price_to_its_aim_that_keeps_both_floors(
    rivals, rule, own, cost, minimum
):
    asked = case(rivals, rule, own_cents=own, cost_cents=cost, map_cents=minimum)
    shown = item_view(*asked).suggestion
    row = dict(zip(SUGGESTIONS, suggestion_row(*asked), strict=True))
    assert (row["suggested_cents"], row["reason"]) == (shown.cents, shown.reason)

    def allowed(cents):
        if cents < max(minimum or 0, 1):
            return False
        if cost is None:
            return not rule.least_margin
        return Fraction(100 * (cents - cost), cents) >= Fraction(rule.least_margin)

    def beats(cents):
        return cents <= min(rivals) * (100 - rule.beat_percent) / 100 - rule.beat_cents

    if shown.cents is None:
        assert not rivals or not any(allowed(c) and beats(c) for c in range(1, min(rivals) + 1))
    elif shown.set_by == "cheapest":
        assert allowed(shown.cents) and beats(shown.cents) and not beats(shown.cents + 1)
    else:
        assert allowed(shown.cents) and not allowed(shown.cents - 1)
        assert not beats(shown.cents) if rivals else shown.cents > own


@pytest.mark.parametrize(
    ("rivals", "rule", "fields", "cents", "reason"),
    [
        ([900, 800], Pricing(), {}, 800, "matches $8.00 at a"),
        ([800], Pricing(beat_percent=Decimal("2.5")), {}, 780, "beats $8.00 at a by 2.5%"),
        (
            [800],
            Pricing(50, least_margin=Decimal(30)),
            {"cost_cents": 600},
            858,
            "held at the least margin of 30%; beating $8.00 at a by $0.50 would go under it",
        ),
        ([800], Pricing(), {"map_cents": 850}, 850, "held at the minimum advertised price;"),
        ([800], Pricing(least_margin=Decimal(5)), {}, None, "it has no cost"),
        ([], Pricing(), {"own_cents": 500, "cost_cents": 600}, 600, "raised to the cost;"),
    ],
)
def test_a_suggestion_gives_its_reason(rivals, rule, fields, cents, reason):
    shown = item_view(*case(rivals, rule, **fields)).suggestion
    assert shown.cents == cents and shown.reason.startswith(reason)


@pytest.mark.parametrize(
    ("bounds", "ranked"),
    [
        (Bounds(min_cents=400, max_cents=3000), [400, 3000]),
        (Bounds(min_percent=40, max_percent=300), [400, 3000]),
        (Bounds(min_cents=1000, max_percent=400), [3000, 3001]),
    ],
)
def test_a_price_outside_the_bounds_is_shown_but_neither_ranked_nor_followed(bounds, ranked):
    catalog, *rest = case([399, 400, 3000, 3001], own_cents=1000)
    view = item_view(replace(catalog, comparison=Comparison(bounds=bounds)), *rest)
    assert [each.cents for each in view.listings if each.rank] == ranked
    assert {each.excluded for each in view.listings} == {None, IMPLAUSIBLE}
    assert view.suggestion.cents == ranked[0]


@pytest.mark.parametrize(
    ("page", "cents", "problem"),
    [
        ({"cents": 950, "at": 1, "availability": "out_of_stock"}, 950, None),
        (None, 1000, "it has not been read yet"),
        ({"cents": None}, 1000, "its page shows no price"),
        ({"cents": 950, "currency": "EUR"}, 1000, "there is no exchange rate for EUR"),
        ({"cents": 950, "identity": Identity(gtin="96385074")}, 1000, "its page has another GTIN"),
    ],
)
def test_the_given_price_stands_while_the_own_link_gives_none(page, cents, problem):
    catalog, item, prices, _ = listed("Kettle", ("mine", "confirmed", page))
    item = replace(item, links=(), own_link=item.links[0], own_cents=1000, gtin="04006381333931")
    own = own_price(catalog, item, prices)
    assert (own.cents, own.problem) == (cents, problem)
