"""A new way of reading a page is not a change of its price."""

from decimal import Decimal

import pytest
from msgspec.structs import replace

from actors.budget.protocol import Order
from actors.fetcher.reading import hints_of, reader_key
from lowtide.changes import STOCK
from lowtide.observations import Cause, Failure
from lowtide.products import verification
from lowtide.products.events import PricesMisread
from lowtide.reading import Candidate, Hints
from lowtide.reading.model import Evidence
from lowtide.verification.corrections import Choice
from lowtide.verification.places import Places
from lowtide.verification.quarantine import Verdict
from tests.support.products import Watched, seen


def page(read_at, amounts, **more):
    candidates = tuple(
        Candidate(Decimal(cents) / 100, "USD", "current", Evidence("visible", place, ""), "")
        for place, cents in amounts.items()
    )
    return seen(amounts[read_at], place=f"visible: {read_at}", candidates=candidates, **more)


def read_at_a():
    watched = Watched(90_000, 85_000)
    watched.fetch(page("a", {"a": 90_000, "b": 80_000}))
    return watched


def was_corrected(watched):
    return any(isinstance(event, PricesMisread) for event in watched.events)


@pytest.mark.parametrize(
    ("place", "amounts", "redesigned", "is_correction"),
    [
        ("b", {"a": 90_000, "b": 80_000}, False, True),
        ("b", {"b": 80_000}, False, True),  # the hint hides the old place
        ("a", {"a": 900}, False, True),  # the hint settles the decimal mark
        ("a", {"a": 80_000}, False, False),
        ("b", {"a": 80_000, "b": 80_000}, False, False),
        ("b", {"b": 80_000}, True, False),
    ],
)
def test_new_hints_correct_only_what_was_misread(place, amounts, redesigned, is_correction):
    watched = read_at_a()
    if redesigned:
        watched.fetch(Failure(Cause.UNREADABLE, "no price"))
    for _ in range(2):
        watched.fetch(page(place, amounts, hints="new"))
    assert watched.product.confirmed.cents == amounts[place]
    assert (was_corrected(watched), bool(watched.confirmed)) == (is_correction, not is_correction)


@pytest.mark.parametrize("how", [{"reader": "99"}, {"learned": "more"}])
def test_a_reader_that_looks_elsewhere_waits_for_an_admin_and_then_corrects(how):
    watched, reread = read_at_a(), page("b", {"a": 90_000, "b": 80_000}, basis="new", **how)
    for _ in range(6):
        watched.fetch(reread)
    assert watched.product.hold.needs_decision
    verification.decide(watched.product, Verdict.RELEASED, 80_000, watched.conditions)
    watched.fetch(reread)
    assert watched.product.confirmed.cents == 80_000
    assert was_corrected(watched)
    assert watched.confirmed == []


@pytest.mark.parametrize(("reader", "is_held"), [("", False), ("99", True)])
def test_a_restock_that_only_a_new_reader_sees_is_held(reader, is_held):
    watched = Watched(80_000, 85_000)
    watched.fetch(replace(seen(80_000), availability="out_of_stock"))
    watched.fetch(seen(80_000, reader=reader))
    assert (watched.product.hold is not None, watched.product.buyable is None) == (is_held, is_held)


@pytest.mark.parametrize("cents", [80_000, None])
@pytest.mark.parametrize(
    ("reader", "wants_to_know", "is_held"),
    [("", True, False), ("99", True, True), ("99", False, False)],
)
def test_a_sell_out_that_only_a_new_reader_sees_is_not_announced(
    cents, reader, wants_to_know, is_held
):
    watched = Watched(80_000, 70_000)
    if wants_to_know:
        watched.product.watch.falls[STOCK] = 0
    sold_out = replace(seen(cents, reader=reader), availability="out_of_stock")
    for _ in range(6):
        watched.fetch(sold_out)
    assert watched.confirmed == ([] if is_held else [cents])
    verification.decide(watched.product, Verdict.RELEASED, cents, watched.conditions)
    watched.fetch(sold_out)
    assert (watched.product.hold, watched.product.buyable) == (None, None)


def test_rejecting_a_new_readers_stock_lasts_and_does_not_reject_the_price():
    watched = Watched(80_000, 70_000)
    watched.product.watch.falls[STOCK] = 0
    sold_out = replace(seen(80_000, reader="99"), availability="out_of_stock")
    watched.fetch(sold_out)
    verification.decide(watched.product, Verdict.REJECTED, 80_000, watched.conditions)
    watched.fetch(sold_out)
    assert not watched.product.hold.needs_decision
    for cents in (81_000, 80_000):
        watched.fetch(seen(cents, reader="99"))
    assert watched.confirmed == [81_000, 80_000]


def test_a_place_counts_once_two_products_had_it_and_until_it_is_turned_down():
    places = Places().after(["a", "b", "a"], [])
    assert places.won == ("a",)
    places = places.after([], [("a", "b")])
    assert (places.won, places.corrected) == ((), ("b",))


def test_only_a_choice_makes_validators_lapse():
    def order(**more):
        return hints_of(Order("000p", 1, "https://shop.test/", 0, **more), Hints())

    assert order(won_places=("a",)).won_places == ("a",)
    assert reader_key(order(won_places=("a",), corrected_places=("b",))) == reader_key(Hints())
    assert reader_key(order(choice=Choice("visible", "a", 1))) != reader_key(Hints())
